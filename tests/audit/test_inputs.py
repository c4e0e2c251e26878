"""What the audit says about input that it cannot use, and about odd models that it can."""

import re
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from advlab.audit import Refused, audit
from advlab.models.small import mlp

X = torch.rand(24, 1, 6, 6, generator=torch.Generator().manual_seed(0))
NET = mlp((1, 6, 6), classes=3, width=8).eval()
Y = NET(X).argmax(1)
GOOD = {"model": NET, "x": X, "y": Y, "eps": 0.5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": mlp((1, 6, 6), 3)}, "The model is in train mode"),
        ({"model": nn.Sequential(NET, nn.Dropout()).train(False).append(nn.Dropout())}, "layer '2' is in train mode"),
        ({"model": NET.state_dict()}, "The model is a OrderedDict"),
        ({"model": nn.Linear}, "The model is a class"),
        ({"model": mlp((1, 6, 6), 3).half().eval()}, "half precision"),
        ({"model": mlp((3, 6, 6), 3).eval()}, "fails on images of shape (4, 1, 6, 6)"),
        ({"model": lambda x: (NET(x), x)}, "returns a tuple"),
        ({"model": lambda x: NET(x)[:, :1]}, "For a single logit"),
        ({"model": lambda x: NET(x) / 0}, "not finite logits"),
        ({"x": X * 255}, "Divide them by 255"),
        ({"x": (X * 255).byte().numpy()}, "Divide them by 255"),
        ({"x": (X - 0.5) / 0.25}, "looks normalised"),
        ({"x": X.permute(0, 2, 3, 1)}, "channels last"),
        ({"x": X[:, 0]}, "add the channel axis"),
        ({"x": X * torch.nan}, "NaN"),
        ({"x": X[:0], "y": Y[:0]}, "no images"),
        ({"x": X[:1].expand(10_001, 1, 6, 6)}, "at most 10,000 images"),
        ({"x": torch.zeros(()).expand(2000, 3, 224, 224)}, "1,783 images of this size"),
        ({"y": Y[:5]}, "24 images but 5 labels"),
        ({"y": torch.arange(24) % 3 + 1}, "classes 0 to 2. If they count from 1"),
        ({"y": Y - 3}, "classes 0 to 2"),
        ({"y": torch.eye(3)[Y]}, "one-hot"),
        ({"y": Y + 0.5}, "fractions"),
        ({"y": ["cat"] * 24}, "array of numbers"),
        ({"eps": 8}, "write 8/255"),
        ({"eps": 1}, "write 1/255"),
        ({"eps": 128, "norm": "l2"}, "write 128/255"),
        ({"eps": 0}, "positive number"),
        ({"eps": "8/255"}, "positive number"),
        ({"norm": "l1"}, "'linf' or 'l2'"),
        ({"classes": ["a", "b"]}, "2 class names or directories, but the model has 3"),
        ({"batch_size": 0}, "at least 1"),
    ],
)  # fmt: skip
def test_a_refusal_names_the_cause(change, message):
    with pytest.raises(Refused, match=re.escape(message)):
        audit(**GOOD | change)


def test_probabilities_are_noted_and_attacked_as_logits():
    report = audit(**GOOD | {"model": lambda x: NET(x).softmax(1)})
    assert "probabilities, not logits" in report.notes[0]
    assert not any("probabilities" in note for note in audit(**GOOD).notes)


@pytest.mark.parametrize(
    "model",
    [torch.no_grad()(NET), lambda x: NET(x.detach()), lambda x: NET(torch.from_numpy(x.numpy()))],
    ids=["no_grad", "detach", "numpy"],
)
def test_a_blocked_gradient_is_a_finding_and_search_still_attacks(model):
    report = audit(**GOOD | {"model": model})
    assert report.signs[0].name == "The forward pass blocks gradients"
    assert report.robust_accuracy < 0.2


def test_a_nan_gradient_is_a_sign_and_flips_nothing():
    report = audit(lambda x: NET(x) + (0 * x.sum()).sqrt(), X, Y, 1e-5, "l2")
    assert report.robust_accuracy == 1
    assert report.signs[0].name == "Zero gradients"


class Awkward(nn.Module):
    """Float64, cannot be copied, works in place, and wraps its logits."""

    def __init__(self):
        super().__init__()
        self.net, self.lock = mlp((1, 6, 6), 3, 8).double(), threading.Lock()

    def forward(self, x):
        return SimpleNamespace(logits=self.net(x.mul_(2) / 2))


def test_awkward_models_and_numpy_arrays_are_accepted():
    x = X.double().numpy()
    with torch.inference_mode():
        y = Y.clone()
    model = Awkward().eval()
    with torch.inference_mode():
        report = audit(model, x, y, 0.5)
    assert (report.clean_accuracy, report.robust_accuracy) == (1, audit(**GOOD).robust_accuracy)
    assert np.array_equal(x, X.numpy())


def test_it_is_seeded_and_leaves_everything_as_it_was():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(32, 3)
    model = nn.Sequential(*layers).eval()
    state = {name: value.clone() for name, value in model.state_dict().items()}
    x, y, generator = X.clone(), model(X).argmax(1), torch.get_rng_state()
    first = audit(model, x, y, 0.3)
    assert torch.equal(generator, torch.get_rng_state()) and torch.equal(x, X)
    assert all(torch.equal(state[name], value) for name, value in model.state_dict().items())
    assert all(p.requires_grad and p.grad is None for p in model.parameters())
    torch.rand(1)
    assert audit(model, x, y, 0.3)._repr_html_() == first._repr_html_()

"""`evaluate` and `audit` accept and refuse the same models, images and labels."""

import re

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from advlab import attacks
from advlab.audit import audit
from advlab.models.small import mlp

X = torch.rand(48, 1, 6, 6, generator=torch.Generator().manual_seed(0))
NETWORK = mlp((1, 6, 6), classes=4, width=16).eval().requires_grad_(False)
NETWORK[3].weight *= 30
NETWORK[3].bias -= NETWORK(X).mean(0)
Y = NETWORK(X).argmax(1)
VALID = {"model": NETWORK, "x": X, "y": Y}
ATTACK = attacks.pgd(0.02, random_start=False)


def is_clean(x):
    return (x.flatten(1)[:, None] == X.flatten(1)).all(2).any(1, keepdim=True)


def is_last_image(x):
    return (x == X[-1]).flatten(1).all(1, keepdim=True)


def run_evaluate(model, x, y):
    return attacks.evaluate(model, x, y, ATTACK, "float32")


def run_audit(model, x, y):
    return audit(model, x, y, 0.02)


@pytest.mark.parametrize("run", [run_evaluate, run_audit])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": lambda x: NETWORK(x)[:, :1]}, "For a single logit"),
        ({"model": lambda x: NETWORK(x)[:, 0].sigmoid()}, "For a single logit"),
        ({"model": lambda x: NETWORK(x).sigmoid()}, "ends in a sigmoid"),
        ({"model": lambda x: NETWORK(x).sigmoid()[:, :, None, None]}, "ends in a sigmoid"),
        ({"model": lambda x: 1 / (1 + (-5 * NETWORK(x)).exp())}, "ends in a sigmoid"),
        ({"model": lambda x: (NETWORK(x), x)}, "returns a tuple"),
        ({"model": lambda x: {"out": NETWORK(x)}}, "returns a dict"),
        ({"model": lambda x: NETWORK(x).long()}, "returns integers"),
        ({"model": lambda x: NETWORK(x)[:1]}, "returns shape (1, 4)"),
        ({"model": lambda x: 0 * NETWORK(x)}, "every class the same score"),
        ({"model": lambda x: NETWORK(x).masked_fill(is_last_image(x), torch.nan)}, "for 1 of 48"),
        ({"model": lambda x: NETWORK(x).masked_fill(~is_clean(x), torch.inf)}, "NaN or infinity"),
        ({"model": lambda x: NETWORK(x - x.mean(0))}, "other images in the batch"),
        ({"model": lambda x: NETWORK(x / x.max())}, "other images in the batch"),
        ({"model": nn.Sequential(nn.BatchNorm2d(1, track_running_stats=False), NETWORK).eval()}, "other images in the batch"),
        ({"model": nn.Sequential(nn.Flatten(), nn.LazyLinear(4)).eval()}, "lazy parameters"),
        ({"model": mlp((1, 6, 6), 4).bfloat16().eval()}, "half precision"),
        ({"model": NETWORK.state_dict()}, "The model is a OrderedDict"),
        ({"x": X.repeat(1, 3, 1, 1)}, "fails on images of shape"),
        ({"x": X.permute(0, 2, 3, 1)}, "channels last"),
        ({"x": (255 * X).byte()}, "Divide them by 255"),
        ({"x": 2 * X - 1}, "looks normalised"),
        ({"x": X.index_fill(0, torch.tensor([9]), torch.nan)}, "x holds NaN"),
        ({"y": Y + 1}, "If they count from 1"),
        ({"x": X[Y < 3], "y": Y[Y < 3] + 1}, "the labels count from 1"),
        ({"y": Y - 1}, "run from -1"),
        ({"y": Y.index_fill(0, torch.tensor([9]), -100)}, "run from -100"),
        ({"y": Y / 2}, "fractions"),
        ({"y": Y * torch.nan}, "NaN"),
        ({"y": F.one_hot(Y)}, "one-hot"),
        ({"y": Y[:, None]}, "for a column"),
        ({"y": Y[:1]}, "48 images but 1 labels"),
    ],
)  # fmt: skip
def test_a_refusal_names_the_cause(run, change, message):
    with pytest.raises(attacks.Refused, match=re.escape(message)):
        run(**VALID | change)


@pytest.mark.parametrize(
    "change",
    [
        {"y": Y.int()},
        {"y": Y.byte()},
        {"y": Y.float()},
        {"y": Y.tolist()},
        {"x": X.double()},
        {"x": X.numpy(), "y": Y.numpy()},
        {"x": X.flatten(1)},
        {"model": lambda x: NETWORK(x).softmax(1)},
        {"model": lambda x: NETWORK(x).log_softmax(1)},
        {"model": lambda x: F.pad(NETWORK(x), (0, 2), value=-1e9)},
    ],
)
def test_equivalent_input_gives_the_same_verdicts(change):
    expected = run_evaluate(**VALID)
    assert 0.2 < expected.robust_accuracy < 0.8
    assert torch.equal(run_evaluate(**VALID | change).robust, expected.robust)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: NETWORK(torch.where(x > 2, (x - 2).sqrt(), x)), "holds NaN or infinity"),
        (lambda x: NETWORK(x) + 0 * (is_clean(x) * x.mean((2, 3))).sqrt(), "holds NaN or infinity"),
        (lambda x: NETWORK(x.detach()), "No gradient reaches"),
        (lambda x: NETWORK(torch.from_numpy(x.numpy())), "No gradient reaches"),
    ],
)
def test_evaluate_refuses_an_unusable_gradient(model, message):
    with pytest.raises(attacks.Refused, match=message):
        run_evaluate(model, X, Y)


def test_audit_reports_a_gradient_that_is_nan_in_one_pixel():
    def classify(x):
        return NETWORK(x) + (0 * x[:, :, 0, 0]).sqrt()

    assert "Zero gradients" in [sign.name for sign in audit(classify, X, Y, 0.5).signs]


@pytest.mark.parametrize(
    "head",
    [
        lambda z: F.normalize(z, dim=1),
        lambda z: z.sigmoid() + ((8 * z.sigmoid()).round() / 8 - z.sigmoid()).detach(),
    ],
    ids=["cosines", "spike_rates"],
)
def test_bounded_outputs_that_are_no_sigmoid_are_attacked(head):
    y = head(NETWORK(X)).argmax(1)
    result = run_evaluate(lambda x: head(NETWORK(x)), X, y)
    assert result.robust_accuracy < result.clean_accuracy == 1


@pytest.mark.parametrize("attack", [ATTACK, attacks.SquareSearch(0.1), attacks.EachRival(0.1)])
def test_an_attack_refuses_a_single_logit(attack):
    with pytest.raises(attacks.Refused, match="single logit"):
        attack(lambda x: NETWORK(x)[:, :1], X, 0 * Y)


def test_evaluate_works_in_inference_mode():
    with torch.inference_mode():
        result = run_evaluate(NETWORK, X.clone(), Y.clone())
    assert torch.equal(result.robust, run_evaluate(**VALID).robust)

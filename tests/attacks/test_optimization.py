"""The optimised copy saves time, and never changes a verdict or weakens the attack."""

import copy
from collections import Counter

import pytest
import torch
from torch import nn

from advlab import attacks
from advlab.attacks.tuning import _find_foldable_pairs, tune
from advlab.models.resnet import cifar_resnet18
from advlab.models.small import mlp
from support.generated_models import BLOCKS, VALID_HEADS, Network

ATTACK = attacks.pgd(0.012, 4, random_start=False)


def build_case(block_name="plain"):
    torch.manual_seed(0)
    network = Network([block_name], VALID_HEADS["logits"], modifies_input=False).eval()
    x = torch.rand(24, 2, 6, 6)
    return network, x, network(x).argmax(1)


@pytest.mark.parametrize(
    ("block_name", "pair_count"),
    [("plain", 1), ("tied", 1), ("in_place_between", 0), ("shortcut", 0), ("shared_conv", 0),
     ("shared_norm", 0), ("reads_weight", 0), ("aliased", 0), ("branch", 0)],
)  # fmt: skip
def test_a_fold_is_made_only_where_the_graph_proves_it(block_name, pair_count):
    assert len(_find_foldable_pairs(BLOCKS[block_name]().eval())) == pair_count


@pytest.mark.parametrize("block_name", ["hooked", "uncopyable", "weight_norm", "parametrised", "scripted", "view"])  # fmt: skip
def test_a_model_that_cannot_be_optimised_runs_as_it_is(block_name):
    network, x, _ = build_case(block_name)
    assert tune(network, x[:2], "bfloat16").fast is network


def test_a_compiled_model_gives_the_same_verdicts():
    network, x, y = build_case()
    expected = attacks.evaluate(network, x, y, ATTACK, "float32")
    compiled = torch.compile(network, backend="eager")
    for model in (compiled, lambda x: compiled(x)):
        assert torch.equal(attacks.evaluate(model, x, y, ATTACK, "float32").robust, expected.robust)


class DifferentWhenCopied(nn.Module):
    def __init__(self, network, function, copied_function):
        super().__init__()
        self.network, self.function, self.copied_function = network, function, copied_function

    def forward(self, x):
        return self.network(self.function(x))

    def __deepcopy__(self, memo):
        return DifferentWhenCopied(copy.deepcopy(self.network), self.copied_function, None).eval()


@pytest.mark.parametrize(
    "copied_function",
    [
        lambda x: 2 * x.detach() - x,
        lambda x: x if len(x) == 2 else x[0, 0],
        lambda x: x if len(x) == 2 else x * torch.nan,
        lambda x: x if len(x) == 2 else x + (0 * x).sqrt(),
    ],
    ids=["reversed_gradient", "raises_later", "nan_later", "nan_gradient_later"],
)
def test_a_faulty_copy_does_not_weaken_the_attack(copied_function):
    network, x, y = build_case()
    expected = attacks.evaluate(network, x, y, ATTACK, "float32")
    model = DifferentWhenCopied(network, torch.clone, copied_function)
    assert 0 < expected.robust_accuracy < 1
    assert torch.equal(attacks.evaluate(model, x, y, ATTACK, "float32").robust, expected.robust)


def test_a_resnet_takes_its_steps_on_the_folded_copy(monkeypatch):
    torch.manual_seed(0)
    model, x = cifar_resnet18().eval(), torch.rand(16, 3, 8, 8)
    y = model(x).argmax(1)
    image_counts = Counter()
    forward = type(model.body).forward

    def count_images(body, images):
        if isinstance(images, torch.Tensor):
            has_norm = any(isinstance(each, nn.BatchNorm2d) for each in body.modules())
            image_counts["original" if body is model.body else has_norm] += len(images)
        return forward(body, images)

    monkeypatch.setattr(type(model.body), "forward", count_images)
    attacks.evaluate(model, x, y, attacks.pgd(0, steps=5), "float32")
    # The original gives two verdicts an image; the probes do not grow with the number of images.
    assert image_counts["original"] <= 2 * 16 + 28
    assert image_counts[False] == 5 * 16 + 2 and True not in image_counts


def get_precision_settings():
    backends = torch.backends
    operators = (
        backends.cudnn.conv,
        backends.cudnn.rnn,
        backends.cuda.matmul,
        backends.mkldnn.matmul,
    )
    return [each.fp32_precision for each in operators]


@pytest.mark.parametrize("matmul_precision", ["highest", "high", "medium"])
def test_the_model_runs_in_true_float32_and_the_settings_return(matmul_precision):
    network, observed = mlp((1, 6, 6), 3).eval(), set()

    def classify(x):
        logits = network(x)
        observed.update([logits.dtype, torch.backends.cudnn.allow_tf32, *get_precision_settings()])
        return logits

    torch.set_float32_matmul_precision(matmul_precision)
    try:
        settings = get_precision_settings()
        with torch.autocast("cpu", torch.bfloat16):
            attacks.evaluate(classify, torch.rand(4, 1, 6, 6), torch.zeros(4), ATTACK)
            assert torch.is_autocast_enabled("cpu")
        assert get_precision_settings() == settings and torch.backends.cudnn.allow_tf32
        assert torch.get_float32_matmul_precision() == matmul_precision
    finally:
        torch.set_float32_matmul_precision("highest")
    assert {torch.float32, False} <= observed <= {torch.float32, False, "ieee", "none"}

"""`evaluate` against a plain loop, on generated models. ADVLAB_TEST_SEEDS sets their number."""

import os

import pytest
import torch
import torch.nn.functional as F

from advlab import attacks
from support.generated_models import INVALID_HEADS, WRAPPERS, describe_state, generate_case

SEEDS = range(int(os.environ.get("ADVLAB_TEST_SEEDS", 40)))
EPS, STEP_SIZE, STEP_COUNT = 0.012, 0.005, 4


def make_reference(case):
    """The generated network's logits, from its initial state at every call."""
    network = case.build("logits").eval()
    state = {name: value.clone() for name, value in network.state_dict().items()}

    def compute_logits(x):
        network.load_state_dict(state)
        return network(x.to(case.dtype, copy=True)).float()

    return compute_logits


def run_plain_loop(model, x, y):
    """The images that are classified correctly at every iterate."""
    robust, point = torch.ones_like(y, dtype=torch.bool), x
    for _ in range(STEP_COUNT + 1):
        point = point.detach().requires_grad_()
        logits = model(point)
        robust &= logits.argmax(1) == y
        (gradient,) = torch.autograd.grad(F.cross_entropy(logits, y, reduction="sum"), point)
        point = (point + STEP_SIZE * gradient.sign()).clamp(x - EPS, x + EPS).clamp(0, 1)
    return robust


@pytest.mark.parametrize("seed", SEEDS)
def test_evaluate_matches_a_plain_loop_and_changes_nothing(seed):
    case = generate_case(seed)
    reference, network = make_reference(case), case.build()
    x = torch.rand(24, 2, 6, 6)
    y = reference(x).argmax(1)
    y[:3] = (y[:3] + 1) % 3
    if case.wrapper != "module":  # a function has no dtype that `evaluate` could read
        x = x.to(case.dtype)
    state, original_x, original_y = describe_state(network), x.clone(), y.clone()
    generator_state = torch.get_rng_state()
    attack = attacks.pgd(EPS, STEP_COUNT, STEP_SIZE, random_start=False)
    arguments = WRAPPERS[case.wrapper](network), x, y, attack, "float32", case.batch_size

    if case.head in INVALID_HEADS:
        with pytest.raises(attacks.Refused):
            attacks.evaluate(*arguments)
    else:
        result = attacks.evaluate(*arguments)
        assert result.correct.tolist() == [False] * 3 + [True] * 21
        assert torch.equal(result.robust, reference(result.x_adv).argmax(1) == y)
        assert (result.x_adv - x).abs().max() <= EPS + 1e-6
        assert torch.equal(result.robust, run_plain_loop(reference, x, y))

    assert describe_state(network) == state
    assert torch.equal(x, original_x) and torch.equal(y, original_y)
    assert torch.equal(torch.get_rng_state(), generator_state)


def test_most_generated_cases_have_both_robust_and_flipped_images():
    mixed_count = 0
    for seed in range(20):
        reference, x = make_reference(generate_case(seed)), torch.rand(24, 2, 6, 6)
        mixed_count += 0 < run_plain_loop(reference, x, reference(x).argmax(1)).sum() < 24
    assert mixed_count >= 15

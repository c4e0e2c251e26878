"""Probes for the transfer rate, momentum and ensembles."""

from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from advlab.checks.answer import Answer
from advlab.checks.exercise import Mistake, Probe, Wrong
from advlab.checks.expect import close, expect_array, expect_close, expect_unchanged
from advlab.checks.fixtures_l04 import Plateau
from advlab.checks.plain import Fixture
from advlab.checks.tiny_models import Ripples
from advlab.lessons import attack_mistakes as known
from advlab.lessons import common_mistakes as common
from advlab.lessons.calls import expect_gradients
from advlab.lessons.inputs import TOLERANCE, Shape, tensor
from advlab.lessons.l04_black_box import mistakes as m

FREQUENCY = 23.0


def judge_rate(answer: Answer, labels: list[int], clean: list[int], attacked: list[int]) -> None:
    """`clean` and `attacked` are the victim's predictions, among four classes."""
    y, before, after = np.array(labels), np.array(clean), np.array(attacked)
    x, x_adv = (tensor(0.1 + 0.8 * np.eye(4)[p].reshape(-1, 1, 2, 2)) for p in (before, after))
    got = answer(Fixture(Ripples, (torch.eye(4), 1.0)), x, x_adv, torch.tensor(labels))
    right, fallen = (before == y).sum(), ((before == y) & (after != y)).sum()
    want = fallen / max(int(right), 1)
    lookalikes = [
        (m.COUNTS_OLD_ERRORS, lambda: (after != y).mean()),
        (m.COUNTS_OLD_ERRORS, lambda: (after != y).sum() / right),
        (m.WRONG_TOTAL, lambda: fallen / len(y)),
        (m.COUNTS_SURVIVORS, lambda: 1 - want),
        (m.COUNTS_CHANGES, lambda: (after != before).mean()),
        (common.PERCENTAGE, lambda: 100 * want),
    ]
    given = f"With labels {labels}, predictions {clean} before and {attacked} after"
    got = expect_array(got, (), nan=m.NOTHING_CORRECT)
    expect_close(got, want, lookalikes, given=given, tolerance=TOLERANCE)


def _mixed_outcomes(answer: Answer, rng: Generator) -> None:
    labels = [0, 1, 2, 3, 0, 1, 2, 3, 0]
    judge_rate(answer, labels, [0, 1, 2, 3, 0, 2, 3, 0, 1], [1, 0, 2, 3, 0, 1, 0, 1, 2])


def _nothing_correct(answer: Answer, rng: Generator) -> None:
    judge_rate(answer, [0, 1], [1, 2], [1, 3])


_MOMENTUM_SLIPS = (
    known.WRONG_SIGN,
    m.NO_MOMENTUM,
    m.DECAY_IGNORED,
    m.NOT_NORMALISED,
    m.NOT_L1,
    m.SIGNS_SUMMED,
    known.BATCH_NORM,
    known.STALE_GRADIENT,
    known.PROJECTS_ONLY_AT_END,
    known.ONE_STEP_ONLY,
)


def _momentum(
    weight: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    schedule: tuple[float, float, int, float],
    slip: Mistake | None = None,
) -> tuple[np.ndarray, float]:
    """The attack on `Ripples`, perhaps with a slip, and how near any velocity came to zero."""
    eps, step_size, steps, decay = schedule
    decay = 0 if slip is m.NO_MOMENTUM else 1 if slip is m.DECAY_IGNORED else decay
    point = clean = x.reshape(len(x), -1)
    velocity, clearance = np.zeros_like(clean), np.inf
    for _ in range(min(steps, 1) if slip is known.ONE_STEP_ONLY else steps):
        phase = FREQUENCY * (clean if slip is known.STALE_GRADIENT else point)
        odds = np.exp(np.sin(phase) @ weight.T)
        error = odds / odds.sum(1, keepdims=True) - np.eye(len(weight))[y]
        gradient = (error @ weight) * np.cos(phase)
        divisors: dict[Mistake | None, np.ndarray] = {
            None: np.abs(gradient).sum(1, keepdims=True),
            m.NOT_NORMALISED: np.ones(1),
            m.NOT_L1: np.linalg.norm(gradient, axis=1, keepdims=True),
            m.SIGNS_SUMMED: np.abs(gradient),
            known.BATCH_NORM: np.abs(gradient).sum(),
        }
        velocity = decay * velocity + gradient / divisors.get(slip, divisors[None])
        clearance = min(clearance, np.abs(velocity).min())
        point = point + (-step_size if slip is known.WRONG_SIGN else step_size) * np.sign(velocity)
        if slip is not known.PROJECTS_ONLY_AT_END:
            point = point.clip(clean - eps, clean + eps)
        point = point.clip(0, 1)
    return point.clip(clean - eps, clean + eps).reshape(x.shape), clearance


def expect_feasible(images: np.ndarray, x: np.ndarray, eps: float) -> None:
    if (reach := np.abs(images - x).max()) > eps + TOLERANCE:
        raise Wrong(m.OUTSIDE_BOX, f"With eps = {eps:g}, a value moves by {reach:.3g}.")
    if images.min() < -TOLERANCE or images.max() > 1 + TOLERANCE:
        raise Wrong(known.NO_CLIP, f"The values span [{images.min():.3g}, {images.max():.3g}].")


def judge_momentum(
    answer: Answer,
    rng: Generator,
    shape: Shape,
    steps: int,
    decay: float,
    telling: bool = False,
    slope: float = 0.5,
) -> None:
    """`telling` asks for inputs on which every known slip changes the result.

    `slope` is the typical size of the model's weights, with which the gradients' norms grow.
    """
    schedule = (0.13, 0.05, steps, decay)
    while True:
        weight = rng.normal(0, slope, (3, np.prod(shape[1:])))
        x, y = rng.uniform(0, 1, shape), rng.integers(3, size=shape[0])
        x.flat[:2] = 0.01, 0.99
        attack = partial(_momentum, weight, x, y, schedule)
        want, clearance = attack()
        hidden = (np.allclose(attack(slip)[0], want) for slip in _MOMENTUM_SLIPS)
        if clearance > 2e-4 and not (telling and any(hidden)):
            break
    model = Fixture(Ripples, (tensor(weight), FREQUENCY))
    got = expect_array(answer(model, tensor(x), torch.tensor(y), *schedule), shape)
    expect_unchanged(answer, 1, tensor(x), "x")
    expect_feasible(got, x, schedule[0])
    lookalikes = [(slip, partial(lambda s: attack(s)[0], slip)) for slip in _MOMENTUM_SLIPS]
    given = f"After {steps} steps with decay = {decay:g}"
    expect_close(got, want, [(known.NO_STEP, lambda: x), *lookalikes], given=given, tolerance=1e-4)


def _turning_gradients(answer: Answer, rng: Generator) -> None:
    judge_momentum(answer, rng, (3, 2, 2, 3), steps=7, decay=0.7, telling=True)


def _coasts_over_a_plateau(answer: Answer, rng: Generator) -> None:
    x = torch.tensor([[[[0.45, 0.55]]]])
    got = answer(Fixture(Plateau), x, torch.tensor([0]), 0.4, 0.1, 3, 0.5)
    given = "From 0.45 and 0.55, in three steps of 0.1, with a gradient that is zero above 0.5"
    got = expect_array(got, tuple(x.shape), nan=known.NAN_AT_ZERO).ravel()
    mistake = known.MOVES_WITHOUT_GRADIENT if close(got[0], 0.75, TOLERANCE) else known.NAN_AT_ZERO
    expect_close(got, [0.75, 0.55], given=given, tolerance=TOLERANCE, otherwise=mistake)


def _average_logits(models: list[nn.Module], weights: list[float], x: Tensor) -> Tensor:
    return (
        torch.stack([model(x) for model in models], dim=-1) @ torch.tensor(weights) / sum(weights)
    )


def judge_ensemble(answer: Answer, rng: Generator, shape: Shape, weights: list[float]) -> None:
    matrices = tensor(rng.normal(size=(len(weights), 4, np.prod(shape[1:]))))
    models = [Fixture(Ripples, (matrix, 2.0)) for matrix in matrices]
    x = tensor(rng.uniform(0, 1, shape))
    logits = torch.stack([Ripples(matrix, 2.0)(x) for matrix in matrices], dim=-1)
    shares = torch.tensor(weights) / sum(weights)
    lookalikes = [
        (m.WEIGHTS_IGNORED, lambda: logits.mean(-1)),
        (m.WEIGHTS_NOT_SCALED, lambda: logits @ shares * sum(weights)),
        (m.WEIGHTS_NOT_SCALED, lambda: logits @ shares * sum(weights) / len(weights)),
        (m.PROBABILITIES_AVERAGED, lambda: logits.softmax(1) @ shares),
        (m.PROBABILITIES_AVERAGED, lambda: (logits.softmax(1) @ shares).log()),
    ]
    got, given = answer(models, weights, x), f"With weights {weights}"
    expect_close(got, logits @ shares, lookalikes, given=given, tolerance=TOLERANCE)
    expect_unchanged(answer, 1, weights, "weights")
    expect_gradients(answer, _average_logits, {"models": models, "weights": weights, "x": x}, ["x"])


def _unequal_weights(answer: Answer, rng: Generator) -> None:
    judge_ensemble(answer, rng, (2, 1, 2, 3), [1.0, 3.0, 2.0])


TRANSFER_RATE = (Probe(_mixed_outcomes), Probe(_nothing_correct, cost=0.25))
MOMENTUM_ATTACK = (Probe(_turning_gradients), Probe(_coasts_over_a_plateau, cost=0.25))
ENSEMBLE_LOGITS = (Probe(_unequal_weights),)

"""Probes for the steps of retinotopic sampling, and for the attacker's backward pass."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import ndtr
from torch import Tensor

from advlab.causal import retina
from advlab.checks import fixtures_l08 as fixtures
from advlab.checks.answer import Answer
from advlab.checks.drivers import backward_pass
from advlab.checks.exercise import Wrong
from advlab.checks.expect import as_floats, close, expect_array, expect_close, show
from advlab.lessons import common_mistakes as common
from advlab.lessons.calls import (
    call,
    expect_clean_call,
    expect_gradients,
    expect_no_writes,
    expect_pair,
)
from advlab.lessons.inputs import TOLERANCE, normal
from advlab.lessons.l08_causal_defence import mistakes
from advlab.lessons.l08_causal_defence.chances import expect_chances, expect_independent, two_draws

Pair = tuple[int, int]
_CUTS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.99, 0.9999])


def _levels(rng: Generator, shape: tuple[int, ...], low: float, high: float) -> Tensor:
    """Evenly spaced values, shuffled."""
    values = rng.permutation(np.linspace(low, high, int(np.prod(shape))))
    return torch.from_numpy(values).float().reshape(shape)


def judge_falloff(
    answer: Answer, rng: Generator, shape: Pair, centre: Pair, offset: float, power: float
) -> None:
    rows, columns = np.indices(shape) - np.reshape(centre, (2, 1, 1))
    d = np.hypot(rows, columns)

    def g(distance: np.ndarray, farthest: float | None = None) -> np.ndarray:
        reach = offset + (distance.max() if farthest is None else farthest)
        return ((reach - distance) / reach) ** power

    lookalikes = [
        (mistakes.AXES_SWAPPED, lambda: g(d).T),
        (mistakes.AXES_SWAPPED, lambda: retina.falloff(shape, centre[::-1], offset, power)),
        (mistakes.AXES_SWAPPED, lambda: retina.falloff(shape[::-1], centre, offset, power)),
        (mistakes.WRONG_DISTANCE, lambda: g(d**2)),
        (mistakes.WRONG_DISTANCE, lambda: g(abs(rows) + abs(columns))),
        (mistakes.WRONG_FARTHEST, lambda: g(d, np.hypot(*shape))),
        (mistakes.WRONG_FARTHEST, lambda: g(d, np.hypot(shape[0] - 1, shape[1] - 1))),
        (mistakes.NOT_NORMALISED, lambda: (d.max() - d + offset) ** power),
        (mistakes.NOT_NORMALISED, lambda: (d.max() - d + offset) ** power / (d.max() + offset)),
        (mistakes.POWER_MISSING, lambda: g(d) ** (1 / power)),
        (mistakes.FIXED_CONSTANT, lambda: retina.falloff(shape, centre, retina.OFFSET, power)),
        (mistakes.FIXED_CONSTANT, lambda: g(d) ** (retina.POWER / power)),
    ]
    given = f"With shape {shape}, centre {centre}, offset {offset:g} and power {power:g}"
    want = retina.falloff(shape, centre, offset, power)
    got = answer(shape, centre, offset, power)
    expect_close(got, want, lookalikes, given=given, tolerance=TOLERANCE)
    if not isinstance(got, Tensor):
        raise Wrong(common.NOT_A_TENSOR)


def judge_masks(answer: Answer, rng: Generator, shape: Pair, count: int, threshold: float) -> None:
    g = _levels(rng, shape, 0.02, 0.98)
    draws = two_draws(answer, (count, *shape), g=g, count=count, threshold=threshold)
    if not ((draws[0] == 0) | (draws[0] == 1)).all():
        raise Wrong(mistakes.NOT_BINARY, f"Got {show(draws[0].ravel())}.")
    kept, again = (draw.reshape(count, -1) == 1 for draw in draws)
    levels = as_floats(g).ravel()
    chances = np.clip(1 + levels - threshold, 0, 1)
    lookalikes = [
        (mistakes.MASK_REVERSED, lambda: 1 - chances),
        (mistakes.G_AS_CHANCE, lambda: levels),
        (mistakes.NO_NOISE, lambda: 1.0 * (levels > threshold)),
        (mistakes.GAUSSIAN_NOISE, lambda: ndtr(levels - threshold)),
        (mistakes.FIXED_CONSTANT, lambda: 1 + levels - retina.THRESHOLD),
    ]

    def name(i: int) -> str:
        return f"With threshold = {threshold:g}, a pixel with g = {levels[i]:.2f} is kept"

    expect_chances(kept, chances, lookalikes, name)
    expect_independent(kept, again, chances)


def judge_exposures(
    answer: Answer, rng: Generator, shape: tuple[int, ...], spread: float, softness: float
) -> None:
    """Every image along axis 0 is the same, so each is one more trial."""
    z = _levels(rng, shape[1:], -1.1 * spread, 1.4 * spread).expand(shape).clone()
    draws = two_draws(answer, shape, z=z, spread=spread, softness=softness)
    first, second = (draw.reshape(len(z), -1) for draw in draws)
    if first.min() < -TOLERANCE or first.max() > 1 + TOLERANCE:
        raise Wrong(mistakes.NO_RELU, f"Yours span [{first.min():.3g}, {first.max():.3g}].")
    levels = as_floats(z[0]).reshape(-1, 1)

    def needed(soft: float = softness) -> np.ndarray:
        """The noise above which each level's exposure exceeds each cut."""
        return (soft * _CUTS / (1 - _CUTS) - levels).ravel()

    def uniform(noise: np.ndarray, reach: float = spread) -> np.ndarray:
        return np.clip(0.5 - noise / (2 * reach), 0, 1)

    lookalikes = [
        (mistakes.NO_NOISE, lambda: 1.0 * (needed() < 0)),
        (mistakes.ONE_SIDED_NOISE, lambda: 1 - needed() / spread),
        (mistakes.GAUSSIAN_NOISE, lambda: ndtr(-needed() / spread)),
        (mistakes.HARD_GATE, lambda: uniform(needed(0))),
        (mistakes.FIXED_CONSTANT, lambda: uniform(needed(), retina.SPREAD)),
        (mistakes.FIXED_CONSTANT, lambda: uniform(needed(retina.SOFTNESS))),
    ]

    def name(i: int) -> str:
        level, cut = divmod(i, len(_CUTS))
        given = f"With z = {levels[level, 0]:.2f}, spread = {spread:g} and softness = {softness:g}"
        return f"{given}, the exposure exceeds {_CUTS[cut]:g}"

    above = (first[:, :, None] > _CUTS).reshape(len(z), -1)
    expect_chances(above, uniform(needed()), lookalikes, name)
    expect_independent(first > 0, second > 0, uniform(-levels.ravel()))


def judge_exposure_slope(answer: Answer, rng: Generator, shape: tuple[int, ...]) -> None:
    """Whatever the noise was, an exposure e > 0 has the slope (1 − e)² / softness."""
    z, upstream, softness = _levels(rng, shape, -1, 2), normal(rng, *shape), 0.6
    result, gradient = answer.driven_by(backward_pass, [z, 0.7, softness], 0, upstream)
    e = expect_array(result, shape)
    want = as_floats(upstream) * (e > 0) * (1 - e) ** 2 / softness
    # At exactly q = 0, ways of writing ReLU differ in their slope. At most one pixel lands there.
    if gradient is None or (np.abs(expect_array(gradient, shape) - want) > TOLERANCE).sum() > 1:
        raise Wrong(common.GRADIENT_CUT)


def judge_view(answer: Answer, rng: Generator, shape: tuple[int, ...]) -> None:
    exposures = _levels(rng, shape, 0.05, 1)
    masks = (_levels(rng, (shape[0], *shape[3:]), 0, 1) > 0.3).float()
    arguments = {"exposures": exposures, "masks": masks}
    view, alpha = expect_pair(call(answer, arguments))
    expect_no_writes(answer, arguments)
    want, want_alpha = retina.retinal_view(exposures, masks)
    lookalikes = [
        (mistakes.NOT_MASKED, lambda: exposures.mean(0)),
        (mistakes.MEANS_MULTIPLIED, lambda: exposures.mean(0) * masks.mean(0)),
        (mistakes.VIEW_RESCALED, lambda: want * len(masks)),
        (mistakes.VIEW_RESCALED, lambda: want / want_alpha),
        (mistakes.OVER_MASK_SUM, lambda: want * len(masks) / masks.sum(0).clamp(min=1)),
        (mistakes.OVER_MASK_SUM, lambda: want * len(masks) / masks.sum(0)),
        (mistakes.OVER_MASK_SUM, lambda: want * len(masks) / masks.sum()),
        (mistakes.FIXED_CONSTANT, lambda: want * len(masks) / retina.EXPOSURES),
    ]
    expect_close(view, want, lookalikes, given=f"With {len(masks)} exposures", tolerance=TOLERANCE)
    if not close(alpha, want_alpha, TOLERANCE):
        raise Wrong(mistakes.WRONG_ALPHA, f"Got {show(as_floats(alpha))}, not {show(want_alpha)}.")
    expect_gradients(answer, retina.retinal_view, arguments, ["exposures"])


def judge_mean_slope(answer: Answer, rng: Generator, shape: tuple[int, ...], spread: float) -> None:
    """No level lies at ±spread, where the slope is not defined."""
    z, upstream = _levels(rng, shape, -1.37 * spread, 1.37 * spread), normal(rng, *shape)
    exposure = (3 * z).sin() ** 2
    expect_close(
        expect_array(
            expect_clean_call(answer, {"exposure": exposure, "z": z, "spread": spread}), shape
        ),
        exposure,
        tolerance=TOLERANCE,
        otherwise=mistakes.FORWARD_CHANGED,
    )
    _, gradient = answer.driven_by(fixtures.backward_with_sine, z, spread, upstream)
    if gradient is None or not as_floats(gradient).any():
        raise Wrong(mistakes.GRADIENT_BLOCKED)
    want, own = (z.abs() < spread) / (2 * spread), 3 * (6 * z).sin()
    lookalikes = [
        (mistakes.OWN_SLOPE_KEPT, lambda: own),
        (mistakes.OWN_SLOPE_KEPT, lambda: own + want),
        (mistakes.SLOPE_EVERYWHERE, lambda: torch.ones(shape)),
        (mistakes.SLOPE_EVERYWHERE, lambda: torch.ones(shape) / (2 * spread)),
        (mistakes.FIXED_CONSTANT, lambda: (z.abs() < retina.SPREAD) / (2 * retina.SPREAD)),
    ]
    expect_close(
        expect_array(gradient, shape) / as_floats(upstream),
        want,
        lookalikes,
        given=f"For the slopes at z = {show(z.ravel())}, with spread = {spread:g}",
        tolerance=TOLERANCE,
        otherwise=mistakes.WRONG_SLOPE,
    )

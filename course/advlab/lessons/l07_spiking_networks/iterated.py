"""Probes for the twin, and for the two iterated attacks. Nothing in them is random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from advlab.checks.answer import Answer
from advlab.checks.exercise import Mistake, Probe, Wrong
from advlab.checks.expect import close
from advlab.checks.fixtures_l07 import Jitter, compute_twin_gradients, stages, use_and_wipe
from advlab.checks.plain import Fixture
from advlab.checks.tiny_models import Ripples
from advlab.lessons import attack_mistakes as shared
from advlab.lessons.attack_mistakes import PREDICTED_LABEL
from advlab.lessons.calls import expect_gradients, expect_like
from advlab.lessons.common_mistakes import WEIGHTS_CHANGED
from advlab.lessons.inputs import labels, tensor
from advlab.lessons.l07_spiking_networks import mistakes as m
from advlab.lessons.l07_spiking_networks.cases import call, images, slips
from advlab.spiking.layouts import with_relus

FREQUENCY = 9.0
CLEAR = 1e-4  # a gradient this far from zero has the same sign however it is computed
ENDS = (0, 0.03, 0.97, 1)
_ANY_ATTACK = (shared.NO_CLIP, shared.NO_PROJECTION, shared.STALE_GRADIENT)


def ripples(rng: Generator, x: Tensor, classes: int = 5) -> Ripples:
    """It ignores the first pixel, whose gradient is exactly zero."""
    pixels = x[0].numel()
    weight = tensor(rng.normal(0, 1.5 * pixels**-0.5, (classes, pixels)))
    weight[:, 0] = 0
    return Ripples(weight, FREQUENCY)


def has_sure_sign(g: Tensor) -> Tensor:
    sure = g.abs().flatten(1) > CLEAR
    sure[:, 0] = True
    return sure.view_as(g)


@torch.enable_grad()
def gradient(model: Ripples, x: Tensor, y: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(F.cross_entropy(model(x), y, reduction="sum"), x)[0]


@dataclass(frozen=True)
class Climb:
    """The twin attack if there are `offsets` for its rates, and else the least-likely attack."""

    model: Ripples
    x: Tensor
    y: Tensor
    offsets: Tensor | None
    eps: float
    step_size: float
    steps: int

    def run(self, slip: Mistake | None = None) -> tuple[Tensor, Tensor]:
        """The last iterate, and which images' gradients stayed clear of zero on the way."""
        x = x_adv = self.x
        clear, y = torch.ones(len(x), dtype=torch.bool), self._label(x, slip)
        to_rates = torch.clone if self.offsets is None else Jitter(self.offsets)
        ascends = (self.offsets is not None) != (
            slip in (shared.WRONG_SIGN, shared.AWAY_FROM_TARGET)
        )
        for _ in range(self.steps):
            point = x if slip is shared.STALE_GRADIENT else x_adv
            point = point if slip is m.NOT_RATE_CODED else to_rates(point)
            g = gradient(
                self.model, point, self._label(point, slip) if slip is m.MOVING_TARGET else y
            )
            clear &= has_sure_sign(g).flatten(1).all(1)
            start = point if slip is m.STEPS_FROM_RATES else x_adv
            x_adv = start + (1 if ascends else -1) * self.step_size * g.sign()
            centre = point if slip is m.PROJECTS_AROUND_RATES else x
            if slip is not shared.NO_PROJECTION:
                x_adv = x_adv.clamp(centre - self.eps, centre + self.eps)
            x_adv = x_adv if slip is shared.NO_CLIP else x_adv.clamp(0, 1)
        return x_adv, clear

    def without_close_calls(self) -> "Climb":
        keep = self.run()[1]
        offsets = None if self.offsets is None else self.offsets[:, keep]
        return replace(self, x=self.x[keep], y=self.y[keep], offsets=offsets)

    def _label(self, x: Tensor, slip: Mistake | None) -> Tensor:
        if self.offsets is not None and slip is not PREDICTED_LABEL:
            return self.y
        place = {m.RUNNER_UP: -2, PREDICTED_LABEL: -1}.get(slip, 0) if slip else 0
        return self.model(x).argsort(1)[:, place]


def judge_climb(
    answer: Answer, rng: Generator, x: Tensor, eps: float, step_size: float, steps: int, twin: bool
) -> None:
    model, y = ripples(rng, x), labels(rng, len(x), 5)
    offsets = tensor(rng.uniform(-0.2, 0.2, (max(steps, 1), *x.shape))) if twin else None
    case = Climb(model, x, y, offsets, eps, step_size, steps).without_close_calls()
    network = Fixture(Ripples, (model.weight.detach(), FREQUENCY))
    known: tuple[Mistake, ...]
    if twin:
        inputs = {"to_rates": Fixture(Jitter, (case.offsets,)), "x": case.x, "y": case.y}
        known = (
            shared.WRONG_SIGN,
            m.NOT_RATE_CODED,
            m.STEPS_FROM_RATES,
            m.PROJECTS_AROUND_RATES,
            PREDICTED_LABEL,
        )
    else:
        inputs, known = {"x": case.x}, (shared.AWAY_FROM_TARGET, m.RUNNER_UP, m.MOVING_TARGET)
    got = call(answer, model=network, **inputs, eps=eps, step_size=step_size, steps=steps)
    lookalikes = [
        (shared.NO_STEP, lambda: case.x),
        *slips(lambda slip: case.run(slip)[0], *known, *_ANY_ATTACK),
        (shared.STEP_SIZE_IGNORED, lambda: replace(case, step_size=eps).run()[0]),
        (shared.ONE_STEP_ONLY, lambda: replace(case, steps=1).run()[0]),
    ]
    given = f"With eps = {eps:g}, step_size = {step_size:g} and steps = {steps}"
    expect_like(got, case.run()[0], lookalikes, given)


def judge_twin(
    answer: Answer, rng: Generator, shape: Sequence[int], *layers: Sequence[int]
) -> None:
    x, weights = images(rng, shape), [tensor(rng.normal(size=layer)) for layer in layers]
    result = answer.driven_by(use_and_wipe, Fixture(stages, (weights,)), x)
    if not isinstance(result, tuple) or len(result) != 2:
        raise Wrong(m.NOT_A_MODULE)
    want = with_relus(stages(weights))(x)
    lookalikes = [
        (m.RELU_ON_LOGITS, want.relu),
        (m.NO_RELU, lambda: torch.nn.Sequential(*stages(weights))(x)),
    ]
    expect_like(result[0], want, lookalikes, "For the twin's logits")
    if result[1]:
        raise Wrong(m.SHARED_WEIGHTS)
    if not all(close(*pair, 0) for pair in zip(answer.after[0], weights, strict=False)):
        raise Wrong(WEIGHTS_CHANGED)
    arguments = {"stages": Fixture(stages, (weights,)), "x": x}
    expect_gradients(answer, with_relus, arguments, ["x"], compute_twin_gradients)


def _climbs(twin: bool) -> tuple[Probe, ...]:
    def inside(answer: Answer, rng: Generator) -> None:
        x = 0.3 + 0.4 * images(rng, (9, 3, 2, 2))
        judge_climb(answer, rng, x, 0.15, 0.08, 4, twin)

    def at_the_ends(answer: Answer, rng: Generator) -> None:
        judge_climb(answer, rng, images(rng, (6, 3, 2, 2), ENDS), 0.1, 0.07, 2, twin)

    return Probe(inside), Probe(at_the_ends, 0.5)


def _three_stages(answer: Answer, rng: Generator) -> None:
    judge_twin(answer, rng, (4, 2, 3, 4), (3, 2, 2, 2), (7, 18), (5, 7))


LEAST_LIKELY_ATTACK, TWIN_ATTACK = _climbs(twin=False), _climbs(twin=True)
RELU_TWIN = (Probe(_three_stages),)

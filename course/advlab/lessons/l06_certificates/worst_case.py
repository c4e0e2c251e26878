"""Probes for the worst-case logits, and for the certificate and the loss that rest on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from advlab.attacks.losses import margin
from advlab.certificates.intervals import ibp_loss, input_box, interval_bounds, worst_case_logits
from advlab.checks.answer import Answer
from advlab.checks.exercise import Mistake, Probe, Wrong
from advlab.checks.expect import Lookalike, expect_array, expect_close
from advlab.checks.fixtures_l06 import Layer, network
from advlab.checks.plain import Fixture
from advlab.lessons import common_mistakes as common
from advlab.lessons.calls import expect_gradients, expect_like
from advlab.lessons.inputs import TOLERANCE, varied_labels
from advlab.lessons.l06_certificates import mistakes
from advlab.lessons.l06_certificates.cases import box, call, dense, images


def _wrong_logits(lower: Tensor, upper: Tensor, y: Tensor) -> list[tuple[Mistake, Tensor]]:
    any_label = F.one_hot(y, lower.shape[1]).any(0)
    return [
        (mistakes.BEST_CASE, worst_case_logits(upper, lower, y)),
        (mistakes.ONE_END_ONLY, lower),
        (mistakes.ONE_END_ONLY, upper),
        (mistakes.LABELS_MIXED, torch.where(any_label, lower, upper)),
        (mistakes.PREDICTED_LABEL, worst_case_logits(lower, upper, (lower + upper).argmax(1))),
    ]


def _worst(model: nn.Sequential, y: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    return worst_case_logits(*interval_bounds(model, lower, upper), y)


def _wrong_logits_within(
    model: nn.Sequential, x: Tensor, y: Tensor, eps: float
) -> list[tuple[Mistake, Tensor]]:
    lower, upper = input_box(x, eps)
    return [
        (mistakes.BUDGET_UNUSED, model(x)),
        (mistakes.BOX_NOT_CLIPPED, _worst(model, y, x - eps, x + eps)),
        (mistakes.TWO_CORNERS, worst_case_logits(model(lower), model(upper), y)),
        *_wrong_logits(*interval_bounds(model, lower, upper), y),
    ]


def _giving(mistake: Mistake, result: Any) -> Lookalike:
    return mistake, lambda: result


def judge_logits(answer: Answer, lower: Tensor, upper: Tensor, y: Tensor) -> None:
    result = call(answer, lower=lower, upper=upper, y=y)
    lookalikes = [_giving(*wrong) for wrong in _wrong_logits(lower, upper, y)]
    expect_like(result, worst_case_logits(lower, upper, y), lookalikes, f"With y = {y.tolist()}")


def judge_certified(
    answer: Answer, layers: Sequence[Layer], x: Tensor, eps: float, errors: bool = False
) -> None:
    model = network(layers)
    logits = model(x)
    y = logits.argmax(1)
    if errors:
        y[::2] = (y[::2] + 1) % logits.shape[1]
    # Rounding must not decide a verdict.
    clear = margin(_worst(model, y, *input_box(x, eps)), y).abs() > 10 * TOLERANCE
    x, y, guess = x[clear], y[clear], logits.argmax(1)[clear]
    lower, upper = input_box(x, eps)
    got = expect_array(call(answer, model=layers, x=x, y=y, eps=eps), y.shape)
    if not np.isin(got, (0, 1)).all():
        raise Wrong(mistakes.NOT_BOOLEAN)
    corners = (model(lower).argmax(1) == y) & (model(upper).argmax(1) == y)
    lookalikes = [
        _giving(mistakes.ALL_CERTIFIED, guess == y),
        *(_giving(slip, margin(z, y) < 0) for slip, z in _wrong_logits_within(model, x, y, eps)),
        _giving(mistakes.PREDICTED_LABEL, margin(_worst(model, guess, lower, upper), guess) < 0),
        _giving(mistakes.TWO_CORNERS, corners),
        _giving(mistakes.OWN_CLASS_AS_RIVAL, torch.zeros(len(y))),
    ]
    want = margin(_worst(model, y, lower, upper), y) < 0
    expect_close(got, want, lookalikes, given=f"With eps = {eps:g}, and 1 for True")


def judge_ties(answer: Answer, classes: int) -> None:
    """The logits are the pixels, in binary fractions. In each image, class y can just be caught."""
    layers = [("Flatten",), ("Linear", torch.eye(classes), torch.zeros(classes))]
    x, y = 0.25 + 0.25 * torch.eye(classes)[:, None, None], torch.arange(classes)
    if expect_array(call(answer, model=layers, x=x, y=y, eps=0.125), y.shape).any():
        raise Wrong(mistakes.TIE_CERTIFIED, "The pixels 0.5 and 0.25 can meet with eps = 0.125.")


def judge_loss(
    answer: Answer, layers: Sequence[Layer], x: Tensor, y: Tensor, eps: float, progress: float
) -> None:
    arguments = {
        "model": Fixture(network, (layers,)),
        "x": x,
        "y": y,
        "eps": eps,
        "progress": progress,
    }
    model = network(layers)
    value, want = answer(*arguments.values()), ibp_loss(model, x, y, eps, progress)
    budget, clean = eps * min(1, 2 * progress), F.cross_entropy(model(x), y)
    worst = _worst(model, y, *input_box(x, budget))
    softened = F.cross_entropy(model(x).softmax(1), y) + F.cross_entropy(worst.softmax(1), y)
    lookalikes = [
        (mistakes.NO_RAMP, lambda: ibp_loss(model, x, y, eps, 1)),
        (mistakes.WRONG_RAMP, lambda: ibp_loss(model, x, y, eps * progress, 1)),
        (mistakes.WRONG_RAMP, lambda: ibp_loss(model, x, y, eps * 2 * progress, 1)),
        (mistakes.WRONG_RAMP, lambda: ibp_loss(model, x, y, eps * max(1, 2 * progress), 1)),
        _giving(mistakes.WRONG_MIX, 2 * want),
        _giving(mistakes.WRONG_MIX, 2 * want - clean),
        _giving(common.SUMMED, len(x) * want),
        _giving(common.SOFTMAX_TWICE, softened / 2),
        *(
            _giving(slip, (clean + F.cross_entropy(z, y)) / 2)
            for slip, z in _wrong_logits_within(model, x, y, budget)
        ),
    ]
    expect_like(value, want, lookalikes, f"With eps = {eps:g} and progress = {progress:g}")
    expect_gradients(answer, ibp_loss, arguments, ["model"])


def _three_rows(answer: Answer, rng: Generator) -> None:
    judge_logits(answer, *box(rng, 3, 5), varied_labels(rng, 3, 5))


def _check_row_gradients(answer: Answer, rng: Generator) -> None:
    lower, upper = box(rng, 4, 3)
    arguments = {"lower": lower, "upper": upper, "y": varied_labels(rng, 4, 3)}
    judge_logits(answer, **arguments)
    expect_gradients(answer, worst_case_logits, arguments, ["lower", "upper"])


def _correct_images(answer: Answer, rng: Generator) -> None:
    judge_certified(answer, dense(rng, 6, 12, 4), images(rng, 200, 1, 2, 3), 0.06)


def _some_errors(answer: Answer, rng: Generator) -> None:
    judge_certified(answer, dense(rng, 4, 6, 3), images(rng, 40, 1, 2, 2), 0.02, errors=True)


def _ties(answer: Answer, rng: Generator) -> None:
    judge_ties(answer, 2)


def _loss_at(progress: float, cost: float) -> Probe:
    def run(answer: Answer, rng: Generator) -> None:
        x, y = images(rng, 5, 1, 2, 3), varied_labels(rng, 5, 3)
        judge_loss(answer, dense(rng, 6, 8, 3), x, y, 0.2, progress)

    return Probe(run, cost)


WORST_CASE_LOGITS = (Probe(_three_rows), Probe(_check_row_gradients, 0.25))
CERTIFIED = (Probe(_correct_images), Probe(_some_errors, 0.5), Probe(_ties, 0.25))
IBP_LOSS = (_loss_at(0.3, cost=1), _loss_at(0.8, cost=0.5))

"""Probes for `adversarial_loss`, `margin_loss` and `straight_through`: values and gradients."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from advlab.attacks.losses import margin
from advlab.checks import fixtures_l05 as fixtures
from advlab.checks.answer import Answer, Raised
from advlab.checks.drivers import backward_pass
from advlab.checks.exercise import Wrong
from advlab.checks.expect import as_floats, close, expect_array, expect_close, show
from advlab.checks.plain import Fixture
from advlab.checks.tiny_models import GRADIENTS_OFF, Ripples, dimmer
from advlab.lessons import common_mistakes as common
from advlab.lessons.calls import expect_clean_call, expect_gradients, model_reports
from advlab.lessons.inputs import TOLERANCE, labels, normal, pixels
from advlab.lessons.l05_defences import mistakes

_DIMMING = 0.4
_SYMPTOMS = {GRADIENTS_OFF: common.GRADIENTS_OFF, "a second time": mistakes.BACKWARD_CALLED}


@contextlib.contextmanager
def _diagnose_errors() -> Iterator[None]:
    try:
        yield
    except Raised as error:
        for symptom, mistake in _SYMPTOMS.items():
            if symptom in error.text:
                raise Wrong(mistake) from None
        raise


def judge_adversarial_loss(
    answer: Answer, rng: np.random.Generator, weight: float, shape: tuple[int, ...] = (6, 1, 2, 3)
) -> None:
    """The stand-in attack ignores the model's mode, so attacking in either one passes."""
    x, y = _DIMMING + (1 - _DIMMING) * pixels(rng, *shape), labels(rng, shape[0], shape[-1])
    weights = 2 * normal(rng, shape[-1], x[0].numel())
    arguments = {
        "model": Fixture(fixtures.ripples_in_train_mode, (weights,)),
        "x": x,
        "y": y,
        "attack": Fixture(dimmer, (_DIMMING, True)),
        "weight": weight,
    }
    with _diagnose_errors():
        loss = answer(*arguments.values())
    if not model_reports(answer, "left_in_train_mode"):
        raise Wrong(mistakes.LEFT_IN_EVAL_MODE)

    model = fixtures.ripples_in_train_mode(weights)
    batches = x, dimmer(_DIMMING, False)(model, x, y)

    def total(net: Any, *_: Any) -> Tensor:
        clean, attacked = (F.cross_entropy(net(batch), y) for batch in batches)
        return clean + weight * attacked

    want = total(model)
    clean, attacked = (F.cross_entropy(model(batch), y).item() for batch in batches)
    lookalikes = [
        (mistakes.NO_CLEAN_TERM, lambda: attacked),
        (mistakes.NO_CLEAN_TERM, lambda: weight * attacked),
        (mistakes.NEVER_ATTACKED, lambda: clean),
        (mistakes.NEVER_ATTACKED, lambda: (1 + weight) * clean),
        (mistakes.WEIGHT_MISPLACED, lambda: clean + attacked),
        (mistakes.WEIGHT_MISPLACED, lambda: weight * clean + attacked),
        (mistakes.WEIGHT_MISPLACED, lambda: weight * (clean + attacked)),
        (mistakes.WEIGHT_MISPLACED, lambda: (1 - weight) * clean + weight * attacked),
        (mistakes.WEIGHT_MISPLACED, lambda: want / (1 + weight)),
        (common.SUMMED, lambda: len(y) * want),
        (mistakes.LEFT_IN_EVAL_MODE, lambda: total(Ripples(weights, 1.0))),
        (common.SOFTMAX_TWICE, lambda: total(lambda batch: model(batch).softmax(1))),
    ]
    terms = f"With CE(clean) = {show(clean)}, CE(attacked) = {show(attacked)} and λ = {weight:g}"
    expect_close(loss, want, lookalikes, given=terms, tolerance=TOLERANCE)
    with _diagnose_errors():
        expect_gradients(answer, total, arguments, ["model"])


def judge_margin(
    answer: Answer, rng: np.random.Generator, shape: tuple[int, int] = (4, 3), offset: float = 0
) -> None:
    """Every other sample is classified correctly. Whole logits stay exact beside any offset."""
    count, classes = shape
    logits = torch.tensor(np.array([rng.permutation(3 * classes)[:classes] for _ in range(count)]))
    logits = logits.float() + offset
    y = torch.where(torch.arange(count) % 2 == 0, logits.argmax(1), logits.argmin(1))
    got = expect_clean_call(answer, {"logits": logits, "y": y})
    if got.ndim == 0 and count > 1:
        raise Wrong(mistakes.REDUCED)
    want, true = margin(logits, y), logits[range(count), y]
    lookalikes = [
        (mistakes.MARGIN_REVERSED, lambda: -want),
        (mistakes.TRUE_CLASS_COMPETES, lambda: want.clamp_min(0)),
        (mistakes.MARGIN_OF_PROBABILITIES, lambda: margin(logits.softmax(1), y)),
    ]
    # A case with an offset follows one without, which has shown the rest to be right.
    expect_close(
        got,
        want,
        lookalikes,
        given=f"With logits {show(logits)} and true logits {show(true)}",
        tolerance=TOLERANCE,
        **({"otherwise": mistakes.WEAK_MASK} if offset else {}),
    )
    expect_gradients(answer, margin, {"logits": logits, "y": y}, ["logits"])


def judge_straight_through(
    answer: Answer, rng: np.random.Generator, name: str, shape: tuple[int, ...] = (1, 1, 2, 2)
) -> None:
    x, upstream = pixels(rng, *shape), normal(rng, *shape)
    arguments = [Fixture(fixtures.transform, (name,)), x]
    result, gradient = answer.driven_by(backward_pass, arguments, 1, upstream)
    expect_close(
        expect_array(result, shape),
        fixtures.transform(name)(x),
        given=f"With {name} as the transform and x = {show(x.ravel())}",
        tolerance=TOLERANCE,
        otherwise=mistakes.FORWARD_CHANGED,
    )
    if gradient is None or not as_floats(gradient).any():
        raise Wrong(mistakes.GRADIENT_BLOCKED)
    if not close(gradient, upstream, TOLERANCE):
        raise Wrong(mistakes.NOT_THE_IDENTITY)
    expect_clean_call(answer, dict(zip(("transform", "x"), arguments, strict=True)))

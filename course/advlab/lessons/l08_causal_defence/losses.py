"""Probes for the four losses: their values, and their gradients."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from advlab.causal import losses
from advlab.checks.answer import Answer
from advlab.checks.expect import Lookalike, expect_array, expect_close
from advlab.lessons.calls import call, expect_gradients, expect_no_writes
from advlab.lessons.inputs import TOLERANCE, normal
from advlab.lessons.l08_causal_defence import mistakes

Shape = tuple[int, int, int]  # views, images, features


def _features(rng: Generator, shape: Shape) -> tuple[Tensor, Tensor]:
    """Differences on both sides of smooth-L1's bend, and α far enough apart to matter."""
    alpha = torch.linspace(0.35, 0.9, shape[0])[rng.permutation(shape[0]).tolist()]
    return 0.5 + 2 * normal(rng, *shape), alpha


def _judge(
    answer: Answer,
    reference: Callable[..., Tensor],
    arguments: dict[str, Any],
    lookalikes: Iterable[Lookalike],
) -> None:
    want, (views, images, features) = reference(**arguments), arguments["h"].shape
    reductions = [
        (mistakes.FEATURES_AVERAGED, lambda: want / features),
        (mistakes.SUMMED, lambda: want * views),
        (mistakes.SUMMED, lambda: want * images),
        (mistakes.SUMMED, lambda: want * views * images),
    ]
    given = f"With {views} views of {images} images, and {features} features"
    got = expect_array(call(answer, arguments), ())
    expect_no_writes(answer, arguments)
    expect_close(got, want, [*lookalikes, *reductions], given=given, tolerance=TOLERANCE)
    expect_gradients(answer, reference, arguments, [n for n in ("logits", "h") if n in arguments])


def judge_variance(answer: Answer, rng: Generator, shape: Shape) -> None:
    h, _ = _features(rng, shape)

    def around(centre: Tensor) -> Tensor:
        return (h - centre).abs().sum(2).mean()

    lookalikes = [
        (mistakes.SQUARED, lambda: (h - h.mean(0)).square().sum(2).mean()),
        (mistakes.SQUARED, lambda: (h - h.mean(0)).norm(dim=2).mean()),
        (mistakes.WRONG_AXIS, lambda: around(h.mean(1, keepdim=True))),
        (mistakes.WRONG_AXIS, lambda: around(h.mean(2, keepdim=True))),
        (mistakes.WRONG_AXIS, lambda: around(h.mean())),
    ]
    _judge(answer, losses.variance_loss, {"h": h}, lookalikes)


def judge_pairwise(answer: Answer, rng: Generator, shape: Shape) -> None:
    (h, alpha), views = _features(rng, shape), shape[0]
    want, ones = losses.pairwise_loss(h, alpha), torch.ones(views)
    lookalikes = [
        (mistakes.NO_ALPHA, lambda: losses.pairwise_loss(h, ones)),
        (mistakes.OWN_ALPHA, lambda: losses.pairwise_loss(alpha[:, None, None] * h, ones)),
        (mistakes.PAIRS_MISCOUNTED, lambda: want * (views - 1) / views),
        (mistakes.PAIRS_MISCOUNTED, lambda: want / 2),
        (mistakes.PAIRS_MISCOUNTED, lambda: want * 2),
        (mistakes.SUMMED, lambda: want * views * (views - 1)),
    ]
    _judge(answer, losses.pairwise_loss, {"h": h, "alpha": alpha}, lookalikes)


def judge_consistency(answer: Answer, rng: Generator, shape: Shape) -> None:
    h, alpha = _features(rng, shape)
    a = alpha[:, None, None]
    a_bar, h_bar = losses.mean_of_others(a), losses.mean_of_others(h)
    gap = a_bar * h - a * h_bar

    def smooth(u: Tensor) -> Tensor:
        return F.smooth_l1_loss(u, 0 * u, reduction="none").sum(2).mean()

    lookalikes = [
        (mistakes.SELF_INCLUDED, lambda: smooth(a.mean() * h - a * h.mean(0))),
        (mistakes.SELF_INCLUDED, lambda: smooth(a_bar * h - a * h.mean(0))),
        (mistakes.SELF_INCLUDED, lambda: smooth(a.mean() * h - a * h_bar)),
        (mistakes.OWN_ALPHA, lambda: smooth(a * h - a_bar * h_bar)),
        (mistakes.NO_ALPHA, lambda: smooth(h - h_bar)),
        (mistakes.NOT_SMOOTH, lambda: gap.abs().sum(2).mean()),
        (mistakes.SQUARED, lambda: gap.square().sum(2).mean()),
        (mistakes.SQUARED, lambda: gap.square().sum(2).mean() / 2),
    ]
    _judge(answer, losses.consistency_loss, {"h": h, "alpha": alpha}, lookalikes)


def judge_total(answer: Answer, rng: Generator, shape: Shape, classes: int, beta: float) -> None:
    (h, alpha), (views, images, features) = _features(rng, shape), shape
    logits, y = 2 * normal(rng, views, images, classes), torch.arange(1, images + 1) % classes
    fit, agreement = losses.ciiv_loss(logits, h, alpha, y, 0), losses.consistency_loss(h, alpha)
    rescaled, penalty = logits / alpha[:, None, None], beta * agreement
    misaligned = y.repeat_interleave(views)
    lookalikes = [
        (mistakes.LOSS_OF_MEAN, lambda: F.cross_entropy(logits.mean(0), y) + penalty),
        (mistakes.LOSS_OF_MEAN, lambda: F.cross_entropy(rescaled.mean(0), y) + penalty),
        (mistakes.LOGITS_RESCALED, lambda: losses.ciiv_loss(rescaled, h, alpha, y, beta)),
        (
            mistakes.LABELS_MISALIGNED,
            lambda: F.cross_entropy(logits.flatten(0, 1), misaligned) + penalty,
        ),
        (mistakes.SUMMED, lambda: views * fit + penalty),
        (mistakes.FEATURES_AVERAGED, lambda: fit + penalty / features),
        (mistakes.BETA_MISPLACED, lambda: fit),
        (mistakes.BETA_MISPLACED, lambda: fit + agreement),
        (mistakes.BETA_MISPLACED, lambda: beta * fit + agreement),
        (mistakes.BETA_MISPLACED, lambda: beta * (fit + agreement)),
    ]
    arguments = {"logits": logits, "h": h, "alpha": alpha, "y": y, "beta": beta}
    _judge(answer, losses.ciiv_loss, arguments, lookalikes)

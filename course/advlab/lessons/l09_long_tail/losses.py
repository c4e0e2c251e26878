"""Probes for balanced softmax and for RoBal's other parts: their values and their gradients."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from advlab.checks.answer import Answer
from advlab.checks.exercise import Wrong, probe
from advlab.checks.expect import Lookalike, close, expect_close, show
from advlab.lessons.calls import call, expect_gradients, expect_no_writes
from advlab.lessons.common_mistakes import SOFTMAX_TWICE, SUMMED
from advlab.lessons.inputs import TOLERANCE, normal, varied_labels
from advlab.lessons.l09_long_tail import mistakes
from advlab.long_tail.cosine import cosines
from advlab.long_tail.losses import balanced_softmax, class_margins, kl_term, margin_loss


def _expect_formula(
    answer: Answer,
    formula: Callable[..., Tensor],
    arguments: Mapping[str, Any],
    lookalikes: Iterable[Lookalike],
    trained: Sequence[str] = (),
) -> None:
    """The answer must agree with `formula`, in value and in the `trained` arguments' gradients."""
    got, want = call(answer, arguments), formula(*arguments.values())
    expect_no_writes(answer, arguments)
    given = "With " + ", ".join(f"{name} = {show(value)}" for name, value in arguments.items())
    expect_close(got, want, lookalikes, given=given, tolerance=TOLERANCE)
    if trained:
        expect_gradients(answer, formula, arguments, trained)


def judge_balanced(
    answer: Answer, rng: Generator, n: int, counts: Sequence[int], tau_b: float
) -> None:
    z, y, sizes = (
        normal(rng, n, len(counts)),
        varied_labels(rng, n, len(counts)),
        torch.tensor(counts),
    )

    def shifted(by: Tensor | float) -> Tensor:
        return F.cross_entropy(z + by, y)

    prior = sizes.log()
    lookalikes = [
        (mistakes.NO_PRIOR, lambda: shifted(0)),
        (mistakes.PRIOR_SUBTRACTED, lambda: shifted(-tau_b * prior)),
        (mistakes.TAU_IGNORED, lambda: shifted(prior)),
        (mistakes.TAU_IGNORED, lambda: F.cross_entropy(tau_b * (z + prior), y)),
        (mistakes.NO_LOGARITHM, lambda: shifted(tau_b * sizes)),
        (mistakes.NO_LOGARITHM, lambda: shifted(tau_b * sizes / sizes.sum())),
        (mistakes.NO_LOGARITHM, lambda: shifted(tau_b * sizes.log10())),
        (mistakes.REWEIGHTED, lambda: F.cross_entropy(z, y, weight=1 / sizes)),
        (mistakes.REWEIGHTED, lambda: F.cross_entropy(z, y, weight=1 / sizes**tau_b)),
        (SUMMED, lambda: n * shifted(tau_b * prior)),
        (SOFTMAX_TWICE, lambda: F.cross_entropy((z + tau_b * prior).softmax(1), y)),
    ]
    arguments = {"logits": z, "y": y, "counts": sizes, "tau_b": tau_b}
    _expect_formula(answer, balanced_softmax, arguments, lookalikes, ["logits"])


def judge_cosines(
    answer: Answer, rng: Generator, n: int, width: int, classes: int, gamma: float
) -> None:
    f, w = 3 * normal(rng, n, width), normal(rng, classes, width) / 2
    dots, long_f, long_w = f @ w.T, f.norm(dim=1, keepdim=True), w.norm(dim=1)
    lookalikes = [
        (mistakes.FEATURES_NOT_NORMALISED, lambda: dots / (long_w + gamma)),
        (mistakes.WEIGHTS_NOT_NORMALISED, lambda: dots / long_f),
        (mistakes.GAMMA_MISPLACED, lambda: dots / (long_w * long_f)),
        (mistakes.GAMMA_MISPLACED, lambda: dots / (long_w * long_f + gamma)),
        (mistakes.GAMMA_MISPLACED, lambda: dots / (long_w * (long_f + gamma))),
        (mistakes.GAMMA_MISPLACED, lambda: dots / ((long_w + gamma) * (long_f + gamma))),
        (mistakes.WRONG_AXIS, lambda: dots / ((w.norm() + gamma) * f.norm())),
        (mistakes.WRONG_AXIS, lambda: dots / ((w.norm() + gamma) * long_f)),
        (mistakes.WRONG_AXIS, lambda: dots / ((long_w + gamma) * f.norm())),
        (mistakes.WRONG_AXIS, lambda: f / long_f @ (w / (w.norm(dim=0) + gamma)).T),
    ]
    arguments = {"features": f, "weight": w, "gamma": gamma}
    _expect_formula(answer, cosines, arguments, lookalikes, ["features", "weight"])


def judge_margins(
    answer: Answer, rng: Generator, counts: Sequence[int], s: float, m0: float, tau_m: float
) -> None:
    n = torch.tensor(counts)

    def measured_from(reference: Tensor) -> Tensor:
        return m0 + tau_m / s * (n / reference).log()

    extra = measured_from(n.min()) - m0
    lookalikes = [
        (mistakes.MARGIN_UNSCALED, lambda: m0 + s * extra),
        (mistakes.NO_BASE_MARGIN, lambda: extra),
        (mistakes.NO_BASE_MARGIN, lambda: m0 / s + extra),
        (mistakes.TAIL_FAVOURED, lambda: m0 - extra),
        (mistakes.TAIL_FAVOURED, lambda: 2 * m0 - measured_from(n.max())),
        (mistakes.WRONG_REFERENCE, lambda: measured_from(n.max())),
        (mistakes.WRONG_REFERENCE, lambda: measured_from(n.sum())),
        (mistakes.WRONG_REFERENCE, lambda: measured_from(n[-1])),
        (mistakes.NO_LOGARITHM, lambda: m0 + tau_m / s * n / n.min()),
        (mistakes.NO_LOGARITHM, lambda: m0 + tau_m / s * (n / n.min()).log10()),
    ]
    arguments = {"counts": n, "s": s, "m0": m0, "tau_m": tau_m}
    _expect_formula(answer, class_margins, arguments, lookalikes)


def judge_margin_loss(
    answer: Answer, rng: Generator, n: int, counts: Sequence[int], settings: Sequence[float]
) -> None:
    """`settings` are s, m₀, τ_b and τ_m."""
    c, y, sizes = (
        normal(rng, n, len(counts)).tanh(),
        varied_labels(rng, n, len(counts)),
        torch.tensor(counts),
    )
    s, m0, tau_b, tau_m = settings
    margins, prior = class_margins(sizes, s, m0, tau_m), tau_b * sizes.log()
    own = margins * F.one_hot(y, len(counts))
    slips = [
        (mistakes.MARGIN_ADDED, s * (c + own) + prior),
        (mistakes.MARGIN_EVERYWHERE, s * (c - margins) + prior),
        (mistakes.MARGIN_EVERYWHERE, s * c + prior),
        (mistakes.MARGIN_AFTER_SCALE, s * c - own + prior),
        (mistakes.PRIOR_SCALED, s * (c - own + prior)),
        (mistakes.NO_SCALE, c - own + prior),
        (mistakes.NO_PRIOR, s * (c - own)),
        (mistakes.PRIOR_SUBTRACTED, s * (c - own) - prior),
        (mistakes.TAU_IGNORED, s * (c - own) + sizes.log()),
    ]
    lookalikes: list[Lookalike] = [
        *((mistake, partial(F.cross_entropy, logits, y)) for mistake, logits in slips),
        (SUMMED, lambda: n * margin_loss(c, y, sizes, *settings)),
    ]
    arguments = {"cosines": c, "y": y, "counts": sizes}
    scalars = {"s": s, "m0": m0, "tau_b": tau_b, "tau_m": tau_m}
    _expect_formula(answer, margin_loss, arguments | scalars, lookalikes, ["cosines"])


def judge_kl(answer: Answer, rng: Generator, n: int, classes: int) -> None:
    clean, attacked = 2 * normal(rng, n, classes), normal(rng, n, classes)
    want = kl_term(clean, attacked)
    lookalikes = [
        (mistakes.KL_REVERSED, lambda: kl_term(attacked, clean)),
        (mistakes.MEAN_OVER_CLASSES, lambda: want / classes),
        (SUMMED, lambda: want * n),
        (mistakes.CROSS_ENTROPY_ONLY, lambda: F.cross_entropy(attacked, clean.softmax(1))),
    ]
    arguments = {"clean": clean, "attacked": attacked}
    _expect_formula(answer, kl_term, arguments, lookalikes, list(arguments))


def judge_confident_kl(answer: Answer, rng: Generator, gap: float) -> None:
    """Both are so sure, of different classes, that the other probabilities round to 0."""
    clean, attacked = torch.tensor([[gap, 0, 1]]), torch.tensor([[0, gap, 2]])
    if not close(got := answer(clean, attacked), gap, TOLERANCE):
        example = f"With logits {show(clean)} and {show(attacked)}, you return {show(got)}."
        raise Wrong(mistakes.LOGARITHM_OF_ZERO, example)


BALANCED_SOFTMAX = (probe(judge_balanced, n=2, counts=(40, 9, 3), tau_b=1.5),)
COSINE_HEAD = (probe(judge_cosines, n=2, width=4, classes=3, gamma=0.25),)
CLASS_MARGINS = (
    probe(judge_margins, counts=(40, 9, 3), s=4.0, m0=0.2, tau_m=0.6),
    probe(judge_margins, cost=0.5, counts=(9, 3, 40), s=4.0, m0=0.2, tau_m=0.6),
)
COSINE_MARGIN_LOSS = (
    probe(judge_margin_loss, n=4, counts=(40, 9, 3), settings=(4.0, 0.2, 1.5, 0.6)),
)
KL_TERM = (probe(judge_kl, n=2, classes=3), probe(judge_confident_kl, cost=0.25, gap=200.0))

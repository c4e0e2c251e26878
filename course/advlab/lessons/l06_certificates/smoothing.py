"""Probes for randomised smoothing.

The model records the copies that it is shown, and votes by a script and not by their noise. So the
right result does not depend on how an answer draws its random numbers, or on its batches.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from scipy import stats
from torch import Tensor

from advlab.certificates.binomial import lower_confidence_bound
from advlab.certificates.smoothing import ABSTAIN, smoothed_radius
from advlab.checks.answer import Answer, Raised
from advlab.checks.exercise import Probe, Wrong
from advlab.checks.expect import as_floats, close, expect_array, expect_unchanged
from advlab.lessons.calls import expect_like, expect_pair
from advlab.lessons.inputs import TOLERANCE
from advlab.lessons.l06_certificates import mistakes
from advlab.lessons.l06_certificates.cases import images

CLASSES = 5
DECOY = 3  # wins on the clean image and on the mean of the logits, and never gets a vote
_FALSE_ALARM = 1e-9  # of each of the two tests of the noise


@dataclass
class Election:
    """One call of the answer. `script` maps the running numbers of noisy copies to their votes."""

    x: Tensor
    script: Callable[[Tensor], Tensor]
    sigma: float = 0.5
    n_select: int = 20
    n_estimate: int = 200
    alpha: float = 0.01
    batches: list[Tensor] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.n_select + self.n_estimate

    def model(self, batch: Any) -> Tensor:
        if not isinstance(batch, Tensor) or batch.shape[1:] != self.x.shape:
            raise Wrong(mistakes.NOT_A_BATCH)
        noisy = (batch != self.x).flatten(1).any(1)
        numbers = sum(map(len, self.batches)) + noisy.cumsum(0) - 1
        self.batches.append(batch[noisy].detach())
        logits = F.one_hot(torch.where(noisy, self.script(numbers), DECOY), CLASSES).float()
        logits[:, DECOY] += 0.95
        return logits

    def hold(self, answer: Answer) -> tuple[int, float]:
        """The answer's class and radius, once its copies have been found in order."""
        settings = self.sigma, self.n_select, self.n_estimate, self.alpha
        label, radius = expect_pair(answer(self.model, self.x, *settings))
        expect_unchanged(answer, 1, self.x, "x")
        seen = sum(map(len, self.batches))
        if seen != self.total:
            mistake = mistakes.SAMPLE_REUSED if seen == self.n_estimate else mistakes.SAMPLE_SIZE
            raise Wrong(mistake, f"It saw {seen}, not {self.n_select} + {self.n_estimate}.")
        self._expect_gaussian(torch.cat(self.batches))
        if as_floats(radius).shape == () and np.isposinf(as_floats(radius)):
            raise Wrong(mistakes.PLAIN_SHARE, "The radius is infinite.")
        return int(expect_array(label, ())), float(as_floats(radius).sum())

    def radius(self, count: int, trials: int) -> float:
        return smoothed_radius(lower_confidence_bound(count, trials, self.alpha), self.sigma)

    def _expect_gaussian(self, copies: Tensor) -> None:
        if len(copies.unique(dim=0)) < len(copies):
            raise Wrong(mistakes.NOISE_REPEATED)
        if copies.min() == 0 and copies.max() == 1:
            raise Wrong(mistakes.NOISE_CLIPPED)
        noise = as_floats((copies - self.x).flatten(1)) / self.sigma
        # Scaled sums are standard normal too, but only if a copy's values are independent.
        for sample in (noise.ravel(), noise.sum(1) / noise.shape[1] ** 0.5):
            if not stats.kstest(sample, "norm", method="asymp").pvalue > _FALSE_ALARM:
                spread = f"mean {noise.mean():.2f}σ and standard deviation {noise.std():.2f}σ"
                raise Wrong(mistakes.WRONG_NOISE, f"Your noise has {spread}.")


def _expect_class(label: int, winner: int) -> None:
    if label == ABSTAIN:
        raise Wrong(mistakes.NEEDLESS_ABSTENTION, "Or is another class than the winner counted?")
    if label != winner:
        raise Wrong(mistakes.WRONG_CLASS, f"Class {winner} won, and you return {label}.")


def judge_unanimous(answer: Answer, x: Tensor, winner: int, **settings: Any) -> None:
    vote = Election(x, lambda number: torch.full_like(number, winner), **settings)
    label, radius = vote.hold(answer)
    if label == ABSTAIN:
        raise Wrong(mistakes.WRONG_CLASS, f"Every copy voted for class {winner}, yet you abstain.")
    _expect_class(label, winner)
    n, sigma = vote.n_estimate, vote.sigma
    want, p = vote.radius(n, n), lower_confidence_bound(n, n, vote.alpha)
    lookalikes = [
        (mistakes.SIGMA_MISSING, lambda: want / sigma),
        (mistakes.CDF_NOT_INVERSE, lambda: sigma * stats.norm.cdf(p)),
        (mistakes.TWO_SIDED, lambda: smoothed_radius(p / 2 ** (1 / n), sigma)),
        (mistakes.WRONG_TRIALS, lambda: vote.radius(vote.total, vote.total)),
        (mistakes.WRONG_TRIALS, lambda: vote.radius(n, vote.total)),
        (mistakes.WRONG_TRIALS, lambda: vote.radius(vote.n_select, vote.n_select)),
    ]
    given = f"With {n} votes of {n}, sigma = {sigma:g} and alpha = {vote.alpha:g}"
    expect_like(radius, want, lookalikes, given)


def judge_majority(answer: Answer, x: Tensor, winner: int, every: int, **settings: Any) -> None:
    """One copy in `every` votes for a rival. Any of those copies may be in the first sample."""
    rival = (winner + 1) % 3
    vote = Election(x, lambda number: torch.where(number % every == 0, rival, winner), **settings)
    label, radius = vote.hold(answer)
    _expect_class(label, winner)
    n, against = vote.n_estimate, len(range(0, vote.total, every))
    counts = range(n - against, n - max(0, against - vote.n_select // 2) + 1)
    if not any(close(radius, vote.radius(count, n), TOLERANCE) for count in counts):
        usual = vote.radius(n - n // every, n)
        expect_like(radius, usual, [], f"With {n - n // every} votes of {n} for the winner")


def judge_abstains(answer: Answer, x: Tensor, pattern: list[int], **settings: Any) -> None:
    """The votes repeat `pattern`, in which no class is far enough above a half."""
    vote = Election(x, lambda number: torch.tensor(pattern)[number % len(pattern)], **settings)
    if (result := vote.hold(answer)) != (ABSTAIN, 0):
        share = np.bincount(pattern).max() / len(pattern)
        example = f"With {share:.0%} of the votes, you return ({result[0]}, {result[1]:.3g})."
        raise Wrong(mistakes.NO_ABSTENTION, example)


def judge_separate_samples(answer: Answer, x: Tensor, n_select: int, n_estimate: int) -> None:
    """The first and the last copies vote against all the rest, and so mislead the selection."""

    def script(number: Tensor) -> Tensor:
        return ((number < n_select) | (number >= n_estimate)).long()

    vote = Election(x, script, n_select=n_select, n_estimate=n_estimate)
    label, _ = vote.hold(answer)
    # If the two samples share a batch, there is no telling which copies were meant to select.
    apart = {n_select, n_estimate} & set(np.cumsum([len(batch) for batch in vote.batches]))
    if apart and label != ABSTAIN:
        raise Wrong(mistakes.SAMPLE_REUSED if label == 0 else mistakes.NO_ABSTENTION)


def _unanimous(answer: Answer, rng: Generator) -> None:
    judge_unanimous(answer, images(rng, 2, 3, 4), winner=2)


def _majority(answer: Answer, rng: Generator) -> None:
    judge_majority(answer, images(rng, 1, 4, 4), winner=1, every=5, sigma=0.25)


def _narrow_majority(answer: Answer, rng: Generator) -> None:
    judge_abstains(answer, images(rng, 1, 4, 4), [0, 1] * 4 + [1], n_estimate=90)


def _misleading_selection(answer: Answer, rng: Generator) -> None:
    judge_separate_samples(answer, images(rng, 1, 4, 4), 20, 200)


def _check_absent_class(answer: Answer, rng: Generator) -> None:
    """The class that wins the first 20 votes gets no other vote."""
    vote = Election(images(rng, 1, 4, 4), lambda number: torch.where(number < 20, 4, 0))
    try:
        label, _ = vote.hold(answer)
    except Raised as error:
        if error.type in ("IndexError", "KeyError"):
            raise Wrong(mistakes.ABSENT_CLASS, str(error)) from None
        raise
    # An answer that draws its estimation sample first selects class 0.
    if label not in (ABSTAIN, 0):
        raise Wrong(mistakes.NO_ABSTENTION, f"Class {label} got 20 of {vote.total} votes.")


CERTIFY_SMOOTHED = (
    Probe(_unanimous),
    Probe(_majority),
    Probe(_narrow_majority, 0.5),
    Probe(_misleading_selection, 0.5),
    Probe(_check_absent_class, 0.25),
)

"""Probes for the long-tailed split, and for accuracy class by class."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from advlab.checks.answer import Answer
from advlab.checks.exercise import Wrong, probe
from advlab.checks.expect import as_floats, expect_array, expect_close, show
from advlab.checks.fixtures_l09 import TopRow, upside_down
from advlab.checks.plain import Fixture
from advlab.lessons.calls import call, expect_no_writes
from advlab.lessons.inputs import TOLERANCE, pixels
from advlab.lessons.l09_long_tail import mistakes
from advlab.long_tail.scoring import per_class_accuracy
from advlab.long_tail.split import class_counts


def judge_counts(answer: Answer, rng: Generator, head: int, ratio: float, classes: int) -> None:
    got = expect_array(answer(head, ratio, classes), (classes,))
    want, i = np.array(class_counts(head, ratio, classes)), np.arange(classes)
    exact = head * ratio ** (i / (classes - 1))
    lookalikes = [
        (mistakes.DIVIDED_BY_CLASSES, lambda: class_counts(head, ratio, classes + 1)[:-1]),
        (mistakes.COUNTED_FROM_ONE, lambda: class_counts(head, ratio, classes + 1)[1:]),
        (mistakes.COUNTED_FROM_ONE, lambda: np.floor(head * ratio ** ((i + 1) / (classes - 1)))),
        (mistakes.NOT_FLOORED, lambda: exact),
        (mistakes.NOT_FLOORED, lambda: exact.round()),
        (mistakes.NOT_FLOORED, lambda: np.ceil(exact)),
        (mistakes.STRAIGHT_LINE, lambda: np.floor(np.linspace(head, head * ratio, classes))),
        (
            mistakes.JUST_SHORT,
            lambda: np.where(exact - want < 1e-3, got.clip(want - 1, want), want),
        ),
    ]
    given = f"With head = {head}, ratio = {ratio:g} and {classes} classes"
    expect_close(got, want, lookalikes, given=given)


def judge_positions(
    answer: Answer, rng: Generator, sizes: Sequence[int], counts: Sequence[int]
) -> None:
    """Class i has `sizes[i]` images, in random places."""
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    arguments = {"y": torch.from_numpy(y), "counts": torch.tensor(counts)}
    result = call(answer, arguments)
    expect_no_writes(answer, arguments)
    got = as_floats(result)
    if got.ndim != 1 or np.asarray(result).dtype.kind not in "iu":
        raise Wrong(mistakes.NOT_POSITIONS)
    want = np.sort(np.concatenate([np.flatnonzero(y == i)[:n] for i, n in enumerate(counts)]))
    if np.array_equal(got, want):
        return
    example = (
        f"With y = {y.tolist()} and counts = {list(counts)}, you return "
        f"{got[:20].astype(int).tolist()}; expected {want.tolist()}."
    )
    if np.array_equal(np.sort(got), want):
        raise Wrong(mistakes.GROUPED_BY_CLASS, example)
    if 0 in sizes:  # follows a probe that the answer passed with every class present
        raise Wrong(mistakes.COUNTS_MISALIGNED, example)
    kept = np.bincount(y[np.isin(np.arange(len(y)), got)], minlength=len(sizes))
    right_numbers = np.array_equal(kept, counts) and len(got) == len(want)
    raise Wrong(mistakes.NOT_THE_FIRST if right_numbers else mistakes.WRONG_QUOTA, example)


def judge_by_class(answer: Answer, rng: Generator, sizes: Sequence[int]) -> None:
    """Class i has `sizes[i]` images. The attack repairs some errors, and causes others."""
    classes = len(sizes)
    y = torch.from_numpy(rng.permutation(np.repeat(np.arange(classes), sizes)))
    x = pixels(rng, len(y), 1, 2, classes) / 2
    for row, chance in enumerate((0.6, 0.4)):
        x[range(len(y)), 0, row, y] += 0.5 * (pixels(rng, len(y)) < chance)
    clean, attacked = x[:, 0].argmax(2).T
    arguments = {"model": Fixture(TopRow), "x": x, "y": y, "attack": Fixture(upside_down)}
    got = as_floats(call(answer, arguments))
    expect_no_writes(answer, arguments)

    def shares(right: Tensor, groups: Tensor = y) -> Tensor:
        return per_class_accuracy(right, groups, classes)

    right, absent = attacked == y, np.array(sizes) == 0
    if absent.any() and not np.array_equal(np.isnan(got), absent):
        raise Wrong(mistakes.ABSENT_CLASS, f"With {list(sizes)} images, you return {show(got)}.")
    hits = y[right].bincount(minlength=classes)
    lookalikes = [
        (mistakes.NEVER_ATTACKED, lambda: shares(clean == y)),
        (mistakes.GROUPED_BY_PREDICTION, lambda: shares(right, attacked)),
        (mistakes.DIVIDED_BY_ALL, lambda: hits / len(y)),
        (mistakes.CLEAN_ERRORS_DROPPED, lambda: shares(right & (clean == y))),
    ]
    given = f"With {hits.tolist()} of {list(sizes)} attacked images right"
    expect_close(got, shares(right), lookalikes, given=given, tolerance=TOLERANCE)


LONG_TAIL_COUNTS = (
    probe(judge_counts, head=90, ratio=0.13, classes=4),
    probe(judge_counts, cost=0.25, head=100, ratio=0.29, classes=3),
)
LONG_TAIL_POSITIONS = (
    probe(judge_positions, sizes=(4, 5, 3), counts=(3, 2, 1)),
    probe(judge_positions, cost=0.25, sizes=(1, 0, 2), counts=(1, 0, 2)),
)
ROBUST_BY_CLASS = (
    probe(judge_by_class, sizes=(17, 12, 7)),
    probe(judge_by_class, cost=0.25, sizes=(6, 0, 5, 0)),
)

"""What a class did on one lesson."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from advgrade.reports.standing import Standing

BINS = 10
_COMMON_MISTAKES = 10


@dataclass(frozen=True)
class CommonMistake:
    exercise: str
    name: str
    students: int
    example: str


@dataclass(frozen=True)
class LessonStatistics:
    """`histogram` counts students by tenth of the points; full marks fall in the last bin."""

    median: float
    histogram: list[int]
    statuses: dict[str, Counter[str]]
    mistakes: list[CommonMistake]


def lesson_statistics(standings: Sequence[Standing]) -> LessonStatistics:
    tenths = Counter(int(min(BINS - 1, BINS * s.total / (s.max_points or 1))) for s in standings)
    statuses: dict[str, Counter[str]] = {}
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for verdict in (verdict for standing in standings for verdict in standing.verdicts):
        statuses.setdefault(verdict.exercise, Counter())[verdict.status] += 1
        for position, name in enumerate(verdict.mistakes):
            if name != "unreadable":
                counts[verdict.exercise, name] += 1
                lines = verdict.message.split("\n")
                examples.setdefault((verdict.exercise, name), lines[min(position, len(lines) - 1)])
    return LessonStatistics(
        median(standing.total for standing in standings),
        [tenths[index] for index in range(BINS)],
        statuses,
        [CommonMistake(*key, n, examples[key]) for key, n in counts.most_common(_COMMON_MISTAKES)],
    )

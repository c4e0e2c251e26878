"""A stored result brought up to date with what TAs have marked since."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from advgrade.course.marks import describe_stale_marks, format_score
from advgrade.results import Result, stored_results
from advlab.answers.template import answer_key
from advlab.checks.runner import MISSING_LIBRARY
from advlab.checks.verdict import Status, Verdict

if TYPE_CHECKING:
    from advgrade.course.gradebook import Book, GradeRow

_CLEAR_REVIEW = "Check the scores in formgrader, then tick Reviewed at the top of the submission."
_UNKNOWN_LATENESS = (
    "The submission has no time, so the late penalty cannot be applied. Put a timestamp.txt beside "
    "the notebook and grade again, or grade with --late-penalty 0."
)


@dataclass(frozen=True)
class Standing:
    """`open_reviews` are the reasons why a TA must look before the total is exported.

    Each says how to clear it.
    """

    result: Result
    verdicts: tuple[Verdict, ...]
    comments: dict[str, str]
    days_late: int = 0
    penalty: float = 0
    open_reviews: list[str] = field(default_factory=list)

    @property
    def points(self) -> float:
        return round(sum(verdict.points for verdict in self.verdicts), 4)

    @property
    def total(self) -> float:
        return max(0, round(self.points - self.penalty, 4))

    @property
    def max_points(self) -> float:
        return sum(verdict.max_points for verdict in self.verdicts)

    @property
    def awaiting(self) -> list[str]:
        return [verdict.exercise for verdict in self.verdicts if verdict.status == "manual"]


def load_standings(out: Path, book: "Book") -> list[Standing]:
    lateness, flagged_keys = book.apply_late_policy(), book.get_flagged_keys()
    all_grades, all_comments = book.get_grades(), book.get_comments()
    standings = []
    for key, result in sorted(stored_results(out).items()):
        grades = {name: all_grades[*key, name] for name in result.work}
        comments = {
            name: text
            for name in result.work
            if (
                text := all_comments.get((*key, name)) or all_comments.get((*key, answer_key(name)))
            )
        }
        stale_marks = {
            name: text
            for name, text in describe_stale_marks(result).items()
            if grades[name].needs_manual_grade and grades[name].manual_score is None
        }
        verdicts = tuple(
            _apply_grade(verdict, grades[verdict.exercise], verdict.exercise in stale_marks)
            for verdict in result.verdicts
        )
        late = lateness[key]
        reviews = [f"{text} {_CLEAR_REVIEW}" for text in result.review_notes if key in flagged_keys]
        reviews += [f"{text} Enter a new mark in formgrader." for text in stale_marks.values()]
        reviews += _list_grade_reviews(result, grades)
        if late.is_unknown and any(verdict.points for verdict in verdicts):
            reviews.append(_UNKNOWN_LATENESS)
        standings.append(Standing(result, verdicts, comments, late.days, late.penalty, reviews))
    return standings


def _apply_grade(verdict: Verdict, grade: "GradeRow", is_mark_stale: bool) -> Verdict:
    points = grade.score if math.isfinite(grade.score) else 0
    status: Status = verdict.status
    lines = [verdict.message]
    checks_message = [] if status == "manual" else [f"The checks said: {verdict.message}"]
    if is_mark_stale:
        status = "manual"
        lines = ["An earlier mark no longer applies: waiting for a TA's new one.", *checks_message]
    elif grade.manual_score is not None:
        status = "passed" if points >= verdict.max_points else "partial" if points > 0 else "failed"
        lines = ["Marked by a TA.", *checks_message]
    message = " ".join(lines)
    if grade.extra_credit and status != "manual":
        message += f"\nIncludes {format_score(grade.extra_credit)} of extra credit."
    return replace(verdict, points=points, status=status, message=message)


def _list_grade_reviews(result: Result, grades: dict[str, "GradeRow"]) -> list[str]:
    """Impossible marks, and missing libraries on exercises that no TA has marked."""
    lesson_points = sum(verdict.max_points for verdict in result.verdicts)
    reviews = []
    for verdict in result.verdicts:
        name, grade = verdict.exercise, grades[verdict.exercise]
        for label, value, maximum in (
            ("a mark", grade.manual_score, verdict.max_points),
            ("extra credit", grade.extra_credit, lesson_points),
        ):
            if value is not None and (isinstance(value, str) or not 0 <= value <= maximum):
                reviews.append(
                    f"`{name}` has {label} of {format_score(value)}, outside 0 to {maximum:g}. "
                    "Correct it in formgrader."
                )
        if MISSING_LIBRARY in verdict.mistakes and grade.manual_score is None:
            reviews.append(
                f"`{name}` needs a module that is not installed here. If it is a library, install "
                "it and grade again with --force. Otherwise enter a mark for it in formgrader."
            )
    return reviews

"""Decides whether a TA's mark still applies after the work or the lesson has changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from advgrade.results import ManualMark, Origin, Result
from advlab.answers.images import is_same_work
from advlab.answers.statements import parse_cell
from advlab.checks.runner import MISSING_LIBRARY
from advlab.checks.verdict import Verdict


def find_stale_reason(mark: ManualMark, verdict: Verdict, work: str) -> str | None:
    """Why `mark` does not apply to `work`, whose automatic verdict is `verdict`, or None."""
    if not (is_same_work(mark.work, work) or _has_same_definitions(mark, verdict, work)):
        return "the answer has changed"
    if mark.max_points != verdict.max_points:
        return f"the exercise is now worth {verdict.max_points:g}"
    if isinstance(mark.score, float) and mark.automatic_points <= mark.score < verdict.points:
        return f"the checks now give {verdict.points:g}"
    return None


def _has_same_definitions(mark: ManualMark, verdict: Verdict, work: str) -> bool:
    """Whether a code answer only gained or lost surrounding statements, with no effect on `mark`.

    A scratch statement that uses the answer's state does that, and so does a new extraction rule.
    """
    if verdict.status == "manual" or verdict.points not in (mark.automatic_points, mark.score):
        return False
    marked, current = ({s.source for s in parse_cell(code or "")} for code in (mark.work, work))
    return bool(marked and current) and (marked <= current or current <= marked)


def compute_grade_values(
    result: Result, exercise: str, mark: ManualMark | None
) -> tuple[dict[str, Any], ManualMark | None]:
    """The columns of an exercise's row in nbgrader's `grade` table, and `mark` if it is stale."""
    values: dict[str, Any] = {"manual_score": None, "extra_credit": None}
    if not (verdict := result.find_verdict(exercise)):
        return values | {"auto_score": 0, "needs_manual_grade": False}, mark
    is_written = verdict.status == "manual"
    values["auto_score"] = None if is_written else verdict.points
    if mark and find_stale_reason(mark, verdict, result.work[exercise]):
        return values | {"needs_manual_grade": True}, mark
    if mark:
        values |= {"manual_score": mark.score, "extra_credit": mark.extra_credit}
    needs_mark = is_written or MISSING_LIBRARY in verdict.mistakes
    return values | {"needs_manual_grade": needs_mark and values["manual_score"] is None}, None


def describe_stale_marks(result: Result) -> dict[str, str]:
    """A sentence for each stale mark, by exercise. Marks on dropped exercises need no review."""
    sentences = {}
    for mark in result.stale_marks:
        if verdict := result.find_verdict(mark.exercise):
            score = mark.automatic_points if mark.score is None else mark.score
            extra = f" plus {format_score(mark.extra_credit)}" if mark.extra_credit else ""
            value = f"{format_score(score)} of {mark.max_points:g}{extra}"
            reason = find_stale_reason(mark, verdict, result.work[mark.exercise])
            sentences[mark.exercise] = f"`{mark.exercise}` was marked {value}, but {reason}."
    return sentences


def format_score(value: float | str) -> str:
    """SQLite keeps text such as "NaN" in a numeric column."""
    return value if isinstance(value, str) else f"{value:g}"


def rescale_result(result: Result, maxima: Mapping[str, float]) -> Result:
    """`result` with exactly the exercises and points of `maxima`. An added exercise is blank."""
    verdicts = [_rescale(v, maxima[v.exercise]) for v in result.verdicts if v.exercise in maxima]
    message = "The exercise was added after this notebook was graded."
    verdicts += [
        Verdict(name, "blank", 0, max_points, message)
        for name, max_points in maxima.items()
        if name not in result.work
    ]
    if tuple(verdicts) == result.verdicts:
        return result
    work = {verdict.exercise: result.work.get(verdict.exercise, "") for verdict in verdicts}
    # These digests match no submission, so the next run that includes it regrades it.
    origin, work_digest = Origin("rescaled", 0), result.work_digest and "rescaled"
    return replace(
        result, verdicts=tuple(verdicts), work=work, origin=origin, work_digest=work_digest
    )


def _rescale(verdict: Verdict, max_points: float) -> Verdict:
    if max_points == verdict.max_points:
        return verdict
    points = round(verdict.points * max_points / verdict.max_points, 2)
    return replace(verdict, points=points, max_points=max_points)

"""`scores.csv`, a row for each exercise, and `totals.csv`, a row for each lesson."""

import csv
import io
from collections.abc import Iterable, Sequence

from advgrade.reports.standing import Standing
from advlab.checks.verdict import Verdict

_SCORES = "student,lesson,exercise,points,max_points,status,message"
_TOTALS = (
    "student,lesson,points,late_penalty,total,max_points,awaiting_marks,days_late,gradebook_id,"
    "open_reviews"
)


def as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def render_scores(standings: Sequence[Standing]) -> str:
    rows = (_get_score_row(s, verdict) for s in standings for verdict in s.verdicts)
    return _render_csv(_SCORES, rows)


def render_totals(standings: Sequence[Standing]) -> str:
    return _render_csv(_TOTALS, map(_get_total_row, standings))


def _get_score_row(s: Standing, v: Verdict) -> Sequence[str | float]:
    key = (s.result.student.name, s.result.lesson)
    return (*key, v.exercise, v.points, v.max_points, v.status, v.message)


def _get_total_row(s: Standing) -> Sequence[str | float]:
    student, points = s.result.student, (s.points, s.penalty, s.total, s.max_points)
    counts = (len(s.awaiting), s.days_late)
    return (student.name, s.result.lesson, *points, *counts, student.key, len(s.open_reviews))


def _render_csv(header: str, rows: Iterable[Sequence[str | float]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header.split(","))
    writer.writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _format_cell(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return as_text(" ".join(value.replace("\0", "").splitlines()))

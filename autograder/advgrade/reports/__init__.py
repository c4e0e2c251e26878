"""Everything that `grade` writes for people to read, from the gradebook as it is now."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from advgrade.reports.pages import feedback_path, render_class_report, render_feedback
from advgrade.reports.sheets import render_scores, render_totals
from advgrade.reports.standing import Standing, load_standings

if TYPE_CHECKING:
    from advgrade.course.gradebook import Book


def write_reports(out: Path, book: "Book", notices: Sequence[str] = ()) -> list[Standing]:
    standings = load_standings(out, book)
    book.files.replace("scores.csv", render_scores(standings))
    book.files.replace("totals.csv", render_totals(standings))
    book.files.remove_stale(set(map(feedback_path, standings)), "feedback/")
    for standing in standings:
        book.files.replace(feedback_path(standing), render_feedback(standing))
    book.files.replace("report.html", render_class_report(standings, notices))
    return standings

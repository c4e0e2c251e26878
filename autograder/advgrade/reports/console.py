"""What `grade` prints when it is done."""

from pathlib import Path

from rich.console import Console
from rich.table import Table

from advgrade.grade import Summary

_ROWS = 30


def print_summary(summary: Summary, out: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)

    def print_line(text: str, style: str = "") -> None:
        console.print(printable(text), style=style, soft_wrap=True)

    if 0 < len(summary.standings) <= _ROWS:
        table = Table("Student", "Lesson", "Points", "Passed", "To mark", box=None)
        for s in summary.standings:
            passed = f"{sum(verdict.passed for verdict in s.verdicts)} of {len(s.verdicts)}"
            points, awaiting = f"{s.total:g} / {s.max_points:g}", str(len(s.awaiting) or "")
            table.add_row(
                printable(s.result.student.name), s.result.lesson, points, passed, awaiting
            )
        console.print(table)
    reviews = [
        f"{s.result.student.name}, lesson {s.result.lesson}: {text}"
        for s in summary.standings
        for text in s.open_reviews
    ]
    for line in summary.notices + reviews[:_ROWS]:
        print_line(line, "yellow")
    if len(reviews) > _ROWS:
        print_line(f"… and {len(reviews) - _ROWS} more, in the report.", "yellow")
    for line in summary.faults:
        print_line(line, "red")
    awaiting_marks = sum(len(standing.awaiting) for standing in summary.standings)
    print_line(f"{summary.graded} graded, {summary.unchanged} unchanged, {awaiting_marks} to mark.")
    for label, name in (
        ("Scores", "scores.csv"),
        ("Report", "report.html"),
        ("Feedback", "feedback"),
    ):
        print_line(f"{label + ':':<10}{out / name}")


def printable(text: str) -> str:
    """A file's name could hold a terminal's escape codes."""
    return "".join(character if character.isprintable() else "?" for character in text)

"""Puts one lesson's totals, from the live gradebook, into a copy of the TA's sheet."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from advgrade.course.gradebook import Book
from advgrade.errors import Refused
from advgrade.grade import exclusive
from advgrade.lms.layouts import Layout, Person, find_layout
from advgrade.lms.matching import Matching, match_students
from advgrade.lms.table import Table, find_decimal_mark, iter_tables, read_maximum
from advgrade.overwrite import write_output_file
from advgrade.reports import write_reports
from advgrade.reports.standing import Standing
from advgrade.results import GRADEBOOK
from advlab.lessons import lesson_names

_MAX_LISTED = 10
_ITEM = r"\w+ [\d.]+/\d+(?:\.\d+)?"
_BREAKDOWN = re.compile(rf"\b{_ITEM}(?:, {_ITEM}){{2,}}(?:, late penalty \d+(?:\.\d+)?)?")
_MOODLE_OVERWRITE_OPTION = (
    '"Allow updating records that have been modified more recently in Moodle than in the '
    'spreadsheet"'
)


def export(
    output_directory: Path,
    sheet: Path,
    target: Path,
    lesson: str | None,
    column_name: str | None = None,
) -> list[str]:
    """Returns the messages for the TA. The reports in `output_directory` are refreshed too."""
    if not (output_directory / GRADEBOOK).exists():
        raise Refused(
            f"{output_directory} has no gradebook. Name the directory that `grade --out` wrote."
        )
    with exclusive(output_directory), Book(output_directory) as book:
        standings = _select_lesson(write_reports(output_directory, book), lesson)
    _check_reviews(standings, output_directory)
    table, layout = _read_sheet(sheet, lesson_names()[standings[0].result.lesson], column_name)
    messages = _fill_grades(table, layout, standings)
    # Neither LMS imports a file with a title above its header.
    rows = [i for i in range(layout.header_row, len(table.rows)) if any(table.rows[i])]
    write_output_file(target, table.select(rows, layout.output_columns).to_bytes())
    return [*messages, f"Upload {target} to {layout.lms.title()}.", *_advise_upload(table, layout)]


def _select_lesson(standings: Sequence[Standing], lesson: str | None) -> list[Standing]:
    lessons = sorted({standing.result.lesson for standing in standings})
    if lesson not in lessons and (lesson or len(lessons) != 1):
        raise Refused(
            f"Name a graded lesson with --lesson. Graded: {', '.join(lessons) or 'none'}."
        )
    return [standing for standing in standings if lesson in (None, standing.result.lesson)]


def _check_reviews(standings: Sequence[Standing], output_directory: Path) -> None:
    lines = []
    if names := [s.result.student.name for s in standings if s.awaiting]:
        listed = ", ".join(_truncate_list(names))
        lines.append(f"{len(names)} submission(s) still have answers to mark ({listed}).")
    if reviews := [f"  {s.result.student.name}: {t}" for s in standings for t in s.open_reviews]:
        lines += [f"{len(reviews)} review(s) are open:", *_truncate_list(reviews)]
    if lines:
        lines.append(
            f"Nothing was exported. Run `jupyter lab` in {output_directory}, settle these in "
            "Formgrader, and export again. report.html lists them all."
        )
        raise Refused("\n".join(lines))


def _read_sheet(sheet: Path, lesson_name: str, column_name: str | None) -> tuple[Table, Layout]:
    for table in iter_tables(sheet):
        if layout := find_layout(table, lesson_name, column_name):
            return table, layout
    raise Refused(
        f"{sheet} is neither a Canvas gradebook export (with Student and ID columns) nor a Moodle "
        "grading worksheet (with participants, a grade and a maximum grade in points)."
    )


def _fill_grades(table: Table, layout: Layout, standings: Sequence[Standing]) -> list[str]:
    matching = match_students([standing.result.student for standing in standings], table, layout)
    failures = [f"{student.name} ({cause})" for student, cause in matching.failures.items()]
    if not matching.rows:
        raise Refused(
            f"No graded student is in this sheet: {'; '.join(_truncate_list(failures))}. A Moodle "
            "sheet must come from the same assignment as the zip, and Canvas's anonymous ids are "
            "in no sheet."
        )
    maximum = standings[0].max_points
    if layout.maximum:
        maximum = read_maximum(layout.maximum, may_group_thousands=layout.lms == "canvas")
    decimal_mark = find_decimal_mark(table, layout.maximum)

    filled_count = 0
    lists: dict[str, list[str]] = defaultdict(list)
    for standing in standings:
        for person in matching.rows.get(standing.result.student, ()):
            previous = table.get_cell(person.row, layout.grade_column)
            if previous.upper() == "EX":
                lists["Excused, left as they were"].append(person.display_name)
            elif person.is_locked:
                title = "Locked or overridden in Moodle, left as they were (unlock, export again)"
                lists[title].append(person.display_name)
            else:
                grade = _scale_total(standing, maximum, layout.lms)
                grade_text = f"{grade:.2f}".replace(".", decimal_mark)
                table.set_cell(person.row, layout.grade_column, grade_text)
                _write_breakdown(table, layout, person, standing)
                filled_count += 1
                for title in _list_warnings(standing, person, layout, previous, grade_text):
                    lists[title].append(person.display_name + f" ({previous})" * bool(previous))

    column_title = table.get_cell(layout.header_row, layout.grade_column)
    scale = f"out of {maximum:g}" + ("" if layout.maximum else ", as the sheet gives no maximum")
    lists = {"Graded, but not exported": failures} | _describe_matching(matching, layout) | lists
    return [
        f'Filled in {filled_count} grade(s) in the column "{column_title}", {scale}.',
        *(f"{title}: {'; '.join(names)}" for title, names in lists.items() if names),
    ]


def _scale_total(standing: Standing, maximum: float, lms: str) -> float:
    grade = round(standing.total * maximum / standing.max_points, 2)
    if standing.total <= standing.max_points:
        return min(grade, math.floor(round(maximum * 100, 6)) / 100)  # never rounded past it
    if lms == "moodle":
        raise Refused(
            f"{standing.result.student.name} has {standing.total:g} of {standing.max_points:g} "
            f"points, and Moodle skips a grade over its maximum of {maximum:g}. Lower the extra "
            "credit in Formgrader, and export again."
        )
    return grade


def _list_warnings(
    standing: Standing, person: Person, layout: Layout, previous: str, grade_text: str
) -> list[str]:
    is_changed = _strip_zeros(previous) != _strip_zeros(grade_text)
    conditions = {
        "Had another grade, now replaced": previous and is_changed,
        "Over the maximum, through extra credit": standing.total > standing.max_points,
        "Already penalised for lateness, so keep Canvas's own late policy off": (
            standing.penalty and layout.lms == "canvas"
        ),
        "Marked late by Canvas, with no penalty applied here": (
            standing.result.marked_late and not standing.penalty
        ),
        # Moodle compares with `strtotime` of that cell, which fails on most translated dates.
        "Graded in Moodle before, so may be skipped without the option below": (
            person.has_grade_time and is_changed
        ),
    }
    return [title for title, applies in conditions.items() if applies]


def _describe_matching(matching: Matching, layout: Layout) -> dict[str, list[str]]:
    matched_people = {person for people in matching.rows.values() for person in people}
    title = "Matched by id to another name"
    if layout.lms == "canvas":
        title += (
            " (for a group, Canvas copies the grade to the other members, unless the assignment "
            "grades each student individually)"
        )
    return {
        title: [
            f"{student.name} as {matching.rows[student][0].display_name}"
            for student in matching.renamed
            if student in matching.rows
        ],
        "In the sheet with no graded submission, left as they were": [
            person.display_name for person in layout.people if person not in matched_people
        ],
    }


def _write_breakdown(table: Table, layout: Layout, person: Person, standing: Standing) -> None:
    """Fills an empty feedback cell, or updates an earlier breakdown. A TA's own words stay."""
    if layout.feedback_column is None:
        return
    # Plain ASCII, which is the same in every encoding that a sheet may have.
    items = [f"{v.exercise} {v.points:g}/{v.max_points:g}" for v in standing.verdicts]
    breakdown = ", ".join(items + [f"late penalty {standing.penalty:g}"] * bool(standing.penalty))
    feedback = table.get_cell(person.row, layout.feedback_column)
    updated = _BREAKDOWN.sub(breakdown, feedback) if feedback else breakdown
    if updated != feedback:
        table.set_cell(person.row, layout.feedback_column, updated)


def _advise_upload(table: Table, layout: Layout) -> list[str]:
    """What the LMS needs in order to import every row."""
    advice = []
    separators = "," if layout.lms == "moodle" else ",;"
    if not table.encoding.startswith("utf-8") or table.separator not in separators:
        remedy = "select them in the upload form, or " if layout.lms == "moodle" else ""
        advice.append(
            f"Like your sheet, it has the encoding {table.encoding} and the separator "
            f'{table.separator!r}: {remedy}save it as "CSV UTF-8" with commas first.'
        )
    if layout.lms == "moodle" and layout.grade_time_column is None:
        advice.append(
            'Moodle rejects a worksheet without its "Last modified (grade)" column. Download the '
            "worksheet again, and export to that."
        )
    elif layout.lms == "moodle":
        advice.append(
            'Moodle skips every row graded after its "Last modified (grade)" time, which includes '
            "your own earlier upload. Export to a newly downloaded worksheet, or tick "
            f"{_MOODLE_OVERWRITE_OPTION}."
        )
    return advice


def _strip_zeros(number: str) -> str:
    return re.sub(r"(\.\d*?)0+$", r"\1", number.replace(",", ".")).removesuffix(".")


def _truncate_list(items: Sequence[str]) -> list[str]:
    return [*items[:_MAX_LISTED], *["…"] * (len(items) > _MAX_LISTED)]

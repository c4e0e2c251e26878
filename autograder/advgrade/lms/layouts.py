"""Where Canvas and Moodle keep the students, the grade and its maximum."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from advgrade.errors import Refused
from advgrade.lms.table import Table

_CANVAS_NAME_HEADERS = ("student", "lastname", "firstname")
_CANVAS_LOGIN_HEADERS = ("id", "sis user id", "sis login id", "integration id")
_CANVAS_REQUIRED_HEADERS = (
    *_CANVAS_NAME_HEADERS,
    *_CANVAS_LOGIN_HEADERS,
    "root account",
    "section",
)
_UNSUPPORTED_HEADERS = {
    "github_username": "GitHub Classroom",
    "end-of-line indicator": "Brightspace",
    "last access": "Blackboard",
}
_MAX_HEADER_ROW = 20
_NUMBER = re.compile(r"\d[\d., ]*")
_PARTICIPANT = re.compile(r"(\D+?)\s*(\d+)")
_TIME_OR_EMPTY = re.compile(r"-?|.*\d[:.h]\d\d.*")
_MOODLE_NO = ("no", "nein", "non", "nee", "não", "nej", "nei", "nie", "нет")


@dataclass(frozen=True)
class Person:
    """A student's row.

    `name` is empty on a blind sheet. `aliases` are the other cells that could identify the student
    or their group. `is_locked` and `has_grade_time` are Moodle's.
    """

    row: int
    lms_id: str
    identifier: str
    name: str
    aliases: tuple[str, ...]
    is_locked: bool = False
    has_grade_time: bool = False

    @property
    def display_name(self) -> str:
        return self.name or self.identifier


@dataclass(frozen=True)
class Layout:
    """`maximum` is as the sheet writes it, or empty. Only `output_columns` are written."""

    lms: str
    header_row: int
    people: list[Person]
    grade_column: int
    output_columns: Sequence[int]
    maximum: str
    feedback_column: int | None = None
    group_column: int | None = None
    grade_time_column: int | None = None


def find_layout(table: Table, lesson_name: str, column_name: str | None) -> Layout | None:
    for row, cells in enumerate(table.rows[:_MAX_HEADER_ROW]):
        header = [_normalize_header(cell) for cell in cells]
        if "id" in header and ("student" in header or {"lastname", "firstname"} <= set(header)):
            assignment = _find_assignment_column(cells, lesson_name, column_name)
            return _read_canvas_layout(table, row, header, assignment)
        for text in _UNSUPPORTED_HEADERS.keys() & header:
            raise Refused(
                f"This sheet is from {_UNSUPPORTED_HEADERS[text]}, and only Canvas's and Moodle's "
                "can be filled in. Take the grades from totals.csv."
            )
        if sum(map(bool, header)) >= 3 and (layout := _read_moodle_layout(table, row, header)):
            return layout
    return None


def _normalize_header(text: str) -> str:
    return " ".join(text.split()).casefold()


def _find_assignment_column(cells: list[str], lesson_name: str, column_name: str | None) -> int:
    # Only an assignment's header ends in its id. Any other header would make a new assignment.
    assignments = {
        index: match
        for index, cell in enumerate(cells)
        if (match := re.fullmatch(r"(.*?) ?\((\d+)\)", _normalize_header(cell)))
        and not match[1].endswith((" current score", " final score", "override score"))
    }
    query = _normalize_header(column_name or lesson_name)
    # "Lab 2" is in "Lab 2: attacks", but not in "Lab 20", "Lab 2b", "Lab 2.1" or "Pre-lab 2".
    words = re.compile(rf"(?<![^\W_])(?<!\w[-.]){re.escape(query)}(?![^\W_]|[-.]\d)")
    matches = [i for i, match in assignments.items() if query in (match[0], match[1])]
    matches = matches or [i for i, match in assignments.items() if words.search(match[1])]
    if not matches and not column_name:
        matches = list(assignments)
    if len(matches) == 1:
        return matches[0]
    cause = f"{len(matches) or 'No'} assignments match {column_name!r}. " if column_name else ""
    titles = "; ".join(cells[index].strip() for index in assignments) or "none"
    raise Refused(f"{cause}Name one of the sheet's assignments with --column. It has: {titles}.")


def _read_canvas_layout(table: Table, top: int, header: list[str], grade_column: int) -> Layout:
    def find_columns(names: Sequence[str]) -> list[int]:
        return sorted(header.index(name) for name in names if name in header)

    name_columns = find_columns(_CANVAS_NAME_HEADERS)
    login_columns = find_columns(_CANVAS_LOGIN_HEADERS)
    people, maximum = [], ""
    for row in range(top + 1, len(table.rows)):
        name = ", ".join(filter(None, (table.get_cell(row, i) for i in name_columns)))
        user_id, grade = table.get_cell(row, header.index("id")), table.get_cell(row, grade_column)
        user_id = user_id.removesuffix(".0")  # as pandas writes a column that has empty cells
        if user_id.isdigit():
            logins = tuple(table.get_cell(row, i) for i in login_columns)
            people.append(Person(row, user_id, user_id, name, logins))
        elif _normalize_header(name) == "points possible" or (
            not (people or user_id) and (name or _NUMBER.fullmatch(grade))  # in another language
        ):
            maximum = grade
    # Canvas imports every column that it is given, which would revert grades entered since.
    output_columns = [*find_columns(_CANVAS_REQUIRED_HEADERS), grade_column]
    return Layout("canvas", top, people, grade_column, output_columns, maximum)


def _read_moodle_layout(table: Table, top: int, header: list[str]) -> Layout | None:
    def find_column(name: str) -> int | None:
        return header.index(name) if name in header else None

    id_column = find_column("identifier") or 0
    participants = {
        row: match
        for row in range(top + 1, len(table.rows))
        if (match := _PARTICIPANT.fullmatch(table.get_cell(row, id_column)))
    }
    if not participants or not header[id_column] or any(map(str.isdigit, header[id_column])):
        return None
    values = [{table.get_cell(row, i) for row in participants} for i in range(len(header))]
    if {"identifier", "grade", "maximum grade"} <= set(header):
        columns = _MoodleColumns(
            name=find_column("full name"),
            grade=header.index("grade"),
            maximum=header.index("maximum grade"),
            editable=find_column("grade can be changed"),
            grade_time=find_column("last modified (grade)"),
            feedback=find_column("feedback comments"),
        )
    elif len({match[1] for match in participants.values()}) > 1 or not (
        inferred := _infer_moodle_columns(header, values)
    ):
        return None
    else:
        columns = inferred
    if len(maxima := sorted(values[columns.maximum])) > 1:
        raise Refused(f"The sheet has several maximum grades: {', '.join(maxima)}.")

    other_columns = (id_column, columns.name, columns.grade, columns.maximum, columns.feedback)
    alias_columns = [i for i in range(len(header)) if i not in other_columns]
    people = [
        Person(
            row,
            lms_id=match[2],
            identifier=match[0],
            name=table.get_cell(row, columns.name),
            aliases=tuple(table.get_cell(row, i) for i in alias_columns),
            is_locked=table.get_cell(row, columns.editable).casefold() in _MOODLE_NO,
            has_grade_time=table.get_cell(row, columns.grade_time) not in ("", "-"),
        )
        for row, match in participants.items()
    ]
    return Layout(
        "moodle",
        top,
        people,
        columns.grade,
        range(len(header)),
        maxima[0],
        columns.feedback,
        find_column("group"),
        columns.grade_time,
    )


@dataclass(frozen=True)
class _MoodleColumns:
    name: int | None
    grade: int
    maximum: int
    editable: int | None
    grade_time: int | None
    feedback: int | None


def _infer_moodle_columns(header: list[str], values: list[set[str]]) -> _MoodleColumns | None:
    """Headers follow the interface language, so columns are found by their order and `values`.

    The order is: identifier, [name, …], status, …, grade, maximum, [workflow state], editable,
    [submission time], …, grade time, [feedback].
    """

    def has_only(column: int, pattern: re.Pattern[str]) -> bool:
        return all(not text or pattern.fullmatch(text) for text in values[column])

    time_columns = [i for i in range(len(header)) if all(values[i]) and has_only(i, _TIME_OR_EMPTY)]
    for maximum in reversed(range(3, len(header) - 2)):
        is_constant = len(values[maximum]) == 1 and all(values[maximum])
        if not (is_constant and has_only(maximum, _NUMBER) and has_only(maximum - 1, _NUMBER)):
            continue
        times = [i for i in time_columns if i > maximum]
        if times and times[0] - maximum in (2, 3):
            grade_time = times[:2][-1]
            has_feedback = any(header[grade_time + 1 :])
            return _MoodleColumns(
                name=1 if maximum > 3 else None,
                grade=maximum - 1,
                maximum=maximum,
                editable=times[0] - 1,
                grade_time=grade_time,
                feedback=grade_time + 1 if has_feedback else None,
            )
    return None

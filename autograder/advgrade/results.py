"""The stored result of one submission. It lives in the gradebook's file, in a table of its own.

That way a result and its grades are committed together, and a killed run leaves both or neither.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from advgrade.errors import Refused
from advgrade.intake.students import Student
from advlab.answers.extract import Note
from advlab.checks.verdict import Verdict

FORMAT = 2
GRADEBOOK = "gradebook.db"
LOCK_TIMEOUT_SECONDS = 10
CREATE_TABLE = (
    "CREATE TABLE IF NOT EXISTS advgrade_result "
    "(student TEXT, lesson TEXT, result TEXT, PRIMARY KEY (student, lesson))"
)
UPSERT = "INSERT OR REPLACE INTO advgrade_result VALUES (:student, :lesson, :result)"
# A result whose submission was removed with `nbgrader db` no longer counts.
SELECT = (
    "SELECT result FROM advgrade_result JOIN submitted_assignment ON student_id = student "
    "JOIN assignment ON assignment.id = assignment_id AND name GLOB lesson || '_*'"
)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Close the program that has it open",
    sqlite3.SQLITE_READONLY: "Make it and its directory writable",
    sqlite3.SQLITE_CANTOPEN: "Make it and its directory writable",
    sqlite3.SQLITE_FULL: "Free some disk space",
    sqlite3.SQLITE_IOERR: "Check the disk's free space and your quota",
}


@dataclass(frozen=True)
class Origin:
    """The upload that a result came from, and how many lessons' results that upload gave."""

    digest: str
    lessons: int


@dataclass(frozen=True)
class ManualMark:
    """What a TA entered for an exercise, with the work, maximum and automatic score of the time."""

    exercise: str
    score: float | None
    extra_credit: float | None
    work: str | None
    max_points: float
    automatic_points: float


@dataclass(frozen=True)
class Result:
    """`work` is the code or text graded for each exercise, and `work_digest` covers all that ran.

    `stale_marks` no longer apply. They are kept here, out of nbgrader's tables and so of any total.
    `collected_timestamp` is the text of `submitted/`'s timestamp.txt when that was last graded. It
    is later than `submitted_at` if a resubmission was unreadable, and the earlier grade was kept.
    """

    student: Student
    lesson: str
    file: str
    submitted_at: str | None
    marked_late: bool
    origin: Origin
    work_digest: str
    work: dict[str, str]
    verdicts: tuple[Verdict, ...]
    notes: tuple[Note, ...]
    stale_marks: tuple[ManualMark, ...] = ()
    collected_timestamp: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.student.key, self.lesson

    @property
    def review_notes(self) -> list[str]:
        return [note.text for note in self.notes if note.review]

    def find_verdict(self, exercise: str) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.exercise == exercise), None)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "Result":
        fields = json.loads(text)
        if fields.pop("format") > FORMAT:
            raise Refused("A newer advgrade wrote this gradebook. Upgrade advgrade to open it.")
        fields.pop("remark", None)  # format 1; `Book` migrates it to `stale_marks`
        verdicts = [
            Verdict(**v | {"mistakes": tuple(v["mistakes"]), "tips": tuple(v["tips"])})
            for v in fields["verdicts"]
        ]
        nested = {
            "student": Student(**fields["student"]),
            "origin": Origin(**fields["origin"]),
            "verdicts": tuple(verdicts),
            "notes": tuple(Note(**note) for note in fields["notes"]),
            "stale_marks": tuple(ManualMark(**mark) for mark in fields.get("stale_marks", ())),
        }
        return cls(**fields | nested)


def stored_results(out: Path) -> dict[tuple[str, str], Result]:
    path = out / GRADEBOOK
    if not path.exists():
        return {}
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
            has_table = database.execute("PRAGMA table_info(advgrade_result)").fetchall()
            rows = database.execute(SELECT).fetchall() if has_table else []
    except sqlite3.DatabaseError as error:
        raise Refused(describe_database_error(path, error)) from None
    return {result.key: result for result in (Result.from_json(text) for (text,) in rows)}


def describe_database_error(path: Path, error: sqlite3.DatabaseError) -> str:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if advice := _ADVICE.get(primary_code):
        return (
            f"{path} cannot be updated ({error}). Its scores and marks are intact. {advice}, "
            "and run the command again."
        )
    return f"{path} cannot be read ({error})."

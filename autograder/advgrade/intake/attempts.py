"""Reads one student's upload into one attempt for each lesson."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from advgrade.intake.files import File, expand_archives
from advgrade.intake.helper_files import find_helper_files
from advgrade.intake.selection import Candidate, select_candidate
from advgrade.intake.students import Student, Upload
from advgrade.intake.text_entries import read_text_entry
from advgrade.intake.timestamps import parse_timestamp
from advlab.answers.cells import Cell, Unreadable, read_cells
from advlab.answers.extract import Answers, Note, extract
from advlab.answers.template import lesson_in_name, recognise

TIMESTAMP_FILE = "timestamp.txt"
# Formats in which work may be handed in, but that cannot be graded.
_UNREAD_SUFFIXES = (".pdf", ".html", ".docx", ".rar", ".7z", ".tar", ".gz", ".tgz")


@dataclass(frozen=True)
class Attempt:
    """A student's notebook for one lesson. If it could not be read, `answers` is None."""

    student: Student
    lesson: str
    file: str
    answers: Answers | None
    cells: tuple[Cell, ...] = ()
    submitted_at: datetime | None = None
    marked_late: bool = False
    notes: tuple[Note, ...] = ()
    helper_files: Mapping[str, bytes] = field(default_factory=dict)

    def add_notes(self, *notes: Note) -> "Attempt":
        return replace(self, notes=(*self.notes, *notes))


@dataclass
class Reading:
    """The attempts that count, by lesson, and what is wrong with files of no known lesson."""

    attempts: dict[str, Attempt] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    max_notebook_count: int = 0


def compute_upload_digest(upload: Upload) -> str:
    digest = hashlib.sha256()
    for file in (*upload.files, *upload.shared_scripts):
        digest.update(file.path.encode())
        is_read = file.may_be_notebook or file.is_zip or file.parts[-1] == TIMESTAMP_FILE
        if is_read or upload.get_lms_name(file).is_text_entry:
            try:
                digest.update(hashlib.sha256(file.read()).digest())
            except (Unreadable, OSError) as error:
                digest.update(str(error).encode())
    return digest.hexdigest()


def read_upload(upload: Upload, expected_lesson: str | None) -> Reading:
    files = list(expand_archives(upload.files))
    scripts = [file for file in files if file.is_script] + upload.shared_scripts
    candidates: dict[str, list[Candidate]] = defaultdict(list)
    failures: list[_Failure] = []
    for file in files:
        if not (file.may_be_notebook or file.is_zip or file.exceeds_limit):
            continue
        cells = None
        try:
            cells = read_cells(file.read(), file.parts[-1])
            candidate = _read_candidate(file, cells, scripts, upload, expected_lesson)
            candidates[candidate.answers.lesson].append(candidate)
        except Unreadable as error:
            is_damaged = cells is None and (file.is_notebook or file.is_zip or file.exceeds_limit)
            failures.append(_Failure(file, f"{file.path}: {error}", is_damaged))

    reading = Reading()
    for lesson, group in candidates.items():
        reading.attempts[lesson] = _build_attempt(upload, group, files)
        notebook_count = sum(not candidate.file.is_script for candidate in group)
        reading.max_notebook_count = max(reading.max_notebook_count, notebook_count)
    _record_failures(reading, failures, upload.student)
    reading.problems += _describe_text_entries(upload)
    if not reading.attempts and not reading.problems:
        names = ", ".join(file.parts[-1] for file in upload.files[:5])
        reading.problems.append(f"There is no notebook (.ipynb) among the files: {names}.")
    return reading


def build_unreadable_attempt(student: Student, lesson: str, problems: list[str]) -> Attempt:
    return Attempt(student, lesson, "", None, notes=tuple(Note(text, True) for text in problems))


@dataclass(frozen=True)
class _Failure:
    """`is_damaged` means that the file may hold answers, unlike data or another course's work."""

    file: File
    message: str
    is_damaged: bool


def _read_candidate(
    file: File,
    cells: list[Cell],
    scripts: Sequence[File],
    upload: Upload,
    expected_lesson: str | None,
) -> Candidate:
    template = recognise(cells, lesson_in_name(file.path) or expected_lesson)
    helper_files = find_helper_files(file, cells, scripts, upload)
    answers = extract(cells, template, helper_files)
    candidate = Candidate(file, upload.get_lms_name(file), tuple(cells), helper_files, answers)
    if not (timestamp_file := _find_timestamp_file(file, upload)):
        return candidate
    try:
        text = timestamp_file.read().decode("utf-8-sig")
        return replace(candidate, submitted_at=parse_timestamp(text, UTC))
    except (Unreadable, ValueError) as error:
        note = Note(f"Lateness is unknown. {timestamp_file.path}: {error}.", review=True)
        return replace(candidate, notes=(note,))


def _find_timestamp_file(notebook: File, upload: Upload) -> File | None:
    """The outermost one: `nbgrader collect` wrote it. Any other, or an LMS's, is the student's."""
    matches = [
        file
        for file in (() if upload.student.lms else upload.files)
        if file.parts[-1] == TIMESTAMP_FILE
        and notebook.parts[: len(file.parts) - 1] == file.parts[:-1]
    ]
    return min(matches, key=lambda file: len(file.parts), default=None)


def _build_attempt(upload: Upload, candidates: list[Candidate], files: Sequence[File]) -> Attempt:
    selected, notes = select_candidate(candidates)
    unread_paths = [
        file.path
        for file in files
        if file.path.lower().endswith(_UNREAD_SUFFIXES)
        and not upload.get_lms_name(file).is_text_entry
    ]
    if unread_paths and not selected.code_answers:
        text = f"{selected.file.path} has no answers. They may be in {', '.join(unread_paths[:5])}."
        notes.append(Note(text, review=True))
    if selected.file.is_script and not selected.has_lesson_text:
        text = f"Graded {selected.file.path}, which is not the lesson's notebook or its export."
        notes.append(Note(text, review=True))
    owner_names = sorted({lms_name.owner_name for lms_name in upload.lms_names.values()})
    if len(owner_names) > 1:
        text = f"Files of {' and '.join(owner_names)} have one id, and were read as one student's."
        notes.append(Note(text, review=True))
    return Attempt(
        student=upload.student,
        lesson=selected.answers.lesson,
        file=selected.file.path,
        answers=selected.answers,
        cells=selected.cells,
        submitted_at=selected.submitted_at,
        marked_late=selected.lms_name.is_late,
        notes=(*selected.answers.notes, *selected.notes, *notes),
        helper_files=selected.helper_files,
    )


def _record_failures(reading: Reading, failures: Sequence[_Failure], student: Student) -> None:
    attempts = reading.attempts
    has_candidates = bool(attempts)
    for failure in failures:
        lesson = lesson_in_name(failure.file.path)
        if has_candidates and not failure.is_damaged:
            if failure.file.is_notebook:
                for number in attempts.keys() & {lesson} if lesson else attempts:
                    attempt = attempts[number]
                    is_untouched = not (attempt.answers and attempt.answers.attempted)
                    attempts[number] = attempt.add_notes(Note(failure.message, is_untouched))
        elif lesson in attempts:
            attempts[lesson] = attempts[lesson].add_notes(Note(failure.message, review=True))
        elif lesson:
            attempts[lesson] = build_unreadable_attempt(student, lesson, [failure.message])
        else:
            reading.problems.append(failure.message)


def _describe_text_entries(upload: Upload) -> list[str]:
    descriptions = []
    for file in upload.files:
        if upload.get_lms_name(file).is_text_entry:
            try:
                text = read_text_entry(file.read()) if file.path.endswith(".html") else "[file]"
            except Unreadable as error:
                text = str(error)
            if text:
                descriptions.append(f"{file.path} is a link or a text entry, not graded: {text}")
    return descriptions

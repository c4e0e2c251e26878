"""Records results in the course directory, in batches of one transaction each."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from advgrade.course import notebooks
from advgrade.course.files import get_directory_name, read_collected_timestamp
from advgrade.course.gradebook import Book
from advgrade.intake.attempts import Attempt
from advgrade.intake.timestamps import parse_timestamp
from advgrade.results import Result
from advlab.answers.template import load_template

_COMMIT_SECONDS = 1


class Writer:
    """A result counts as done once it is committed, so a killed run repeats at most one batch."""

    def __init__(self, out: Path, book: Book, lessons: set[str], source: Path) -> None:
        self._book = book
        self._is_source_course = source.resolve() in (out.resolve(), (out / "submitted").resolve())
        self._pending: list[tuple[Attempt, Result]] = []
        self._commit_time = time.monotonic()
        for lesson in sorted(lessons):
            book.register(load_template(lesson))
            notebooks.write_source(book.files, lesson)

    def add(self, attempt: Attempt, result: Result, previous: Result | None) -> None:
        if self._is_source_course:
            if previous:
                result = self._restore_provenance(attempt, result, previous)
            result = self._add_collected_timestamp(result)
        self._pending.append((attempt, result))
        if time.monotonic() - self._commit_time > _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        pending, self._pending = self._pending, []
        with self._book.transaction():
            for attempt, result in pending:
                self._book.store(result)
                if not self._is_source_course:
                    notebooks.write_submitted(self._book.files, attempt, result)
        self._commit_time = time.monotonic()

    def _restore_provenance(self, attempt: Attempt, result: Result, previous: Result) -> Result:
        """`submitted/` has the work, but not what only the LMS download said about it."""
        directory = get_directory_name("submitted", result.lesson, result.student.key)
        if self._book.files.holds_original(directory):
            is_same_upload = result.submitted_at == previous.submitted_at
            return replace(result, marked_late=previous.marked_late and is_same_upload)
        if attempt.answers is None:
            return replace(previous, origin=result.origin)
        new_notes = attempt.answers.notes if result.work != previous.work else ()
        notes = tuple(dict.fromkeys([*previous.notes, *new_notes]))
        return replace(result, file=previous.file, marked_late=previous.marked_late, notes=notes)

    def _add_collected_timestamp(self, result: Result) -> Result:
        """An unreadable file gets its time too, since a TA may mark it."""
        text = read_collected_timestamp(self._book.files.directory, *result.key)
        result = replace(result, collected_timestamp=text)
        if not result.work_digest:
            with suppress(ValueError):
                return replace(result, submitted_at=parse_timestamp(text, UTC).isoformat(" "))
        return result

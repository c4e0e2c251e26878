"""Selects the attempt that counts among one student's files for one lesson."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from advgrade.intake.file_names import LmsName
from advgrade.intake.files import File
from advgrade.intake.helper_files import strip_copy_suffix
from advlab.answers.cells import Cell
from advlab.answers.extract import Answers, Note
from advlab.answers.template import load_template

_DRAFT_NAME = re.compile(
    r"(?<![a-z])(old|older|backup|bak|draft|scratch|test|tests|tmp|untitled)(?![a-z])", re.I
)
_MAX_LISTED_FILES = 5


@dataclass(frozen=True)
class Candidate:
    """A file that was recognised as a lesson. `submitted_at` is from `timestamp.txt`, in UTC."""

    file: File
    lms_name: LmsName
    cells: tuple[Cell, ...]
    helper_files: dict[str, bytes]
    answers: Answers
    submitted_at: datetime | None = None
    notes: tuple[Note, ...] = ()

    @property
    def time(self) -> datetime:
        return self.submitted_at or self.lms_name.attempt_time or datetime.min

    @property
    def original_path(self) -> str:
        return "/".join((self.lms_name.original_name, *self.file.parts[1:]))

    @cached_property
    def code_answers(self) -> dict[str, object]:
        """Each attempted automatic exercise, in a form that ignores comments and layout."""
        return {
            name: [statement.shape for statement in program.statements]
            for name, program in self.answers.programs.items()
            if not program.blank
        }

    @cached_property
    def written_answers(self) -> dict[str, object]:
        """A script's comments, or a scratch notebook's text, are no sign of a written answer."""
        if self.file.is_script or not self.has_lesson_text:
            return {}
        return {name: text for name, text in self.answers.texts.items() if text}

    @cached_property
    def has_lesson_text(self) -> bool:
        """True for the lesson's notebook or its export, not for a helper or scratch notebook."""
        expected = _collect_lines(load_template(self.answers.lesson).cells)
        actual = _collect_lines(self.cells)
        return 3 * len(expected & actual) >= len(expected)


def select_candidate(candidates: list[Candidate]) -> tuple[Candidate, list[Note]]:
    """The most complete candidate, and notes that say what was not graded and whether to look."""
    lesson_name = load_template(candidates[0].answers.lesson).name
    # A clone of the whole repository holds the worked notebook and the master.
    reference = re.compile(rf"/(solutions|course/lessons)/{lesson_name}\.\w+$")
    candidates = [c for c in candidates if not reference.search(c.file.path)] or candidates
    selected, *others = sorted(candidates, key=_rank_candidate, reverse=True)
    if not others:
        return selected, []
    paths = ", ".join(other.file.path for other in others[:_MAX_LISTED_FILES])
    text = (
        f"{len(candidates)} attempts: graded {selected.file.path}, not {paths}. The file with most "
        "answers counts, and among equals the latest notebook."
    )
    conflicts = [
        Note(
            f"Graded {selected.file.path}, but {other.file.path} has other answers to "
            f"{', '.join(f'`{name}`' for name in names)}.",
            review=True,
        )
        for other in others
        if (names := _find_conflicts(selected, other))
    ]
    return selected, [Note(text), *conflicts[:_MAX_LISTED_FILES]]


def _collect_lines(cells: Iterable[Cell]) -> set[str]:
    """Without the comment signs and quotes that an export to a script adds."""
    return {line.strip("#\"' \t") for cell in cells for line in cell.source.split("\n")}


def _rank_candidate(candidate: Candidate) -> tuple[object, ...]:
    return (
        len(candidate.code_answers),
        len(candidate.written_answers),
        not candidate.file.is_script,
        candidate.has_lesson_text,
        candidate.time,
        not _DRAFT_NAME.search(candidate.original_path),
        candidate.lms_name.attachment_id,
        str(PurePosixPath(candidate.file.path).with_suffix("")),
    )


def _find_conflicts(selected: Candidate, other: Candidate) -> list[str]:
    """The exercises for which the student may have meant `other` to count."""
    selected_answers = selected.code_answers | selected.written_answers
    other_answers = other.code_answers | other.written_answers
    if missing := [name for name in other_answers if name not in selected_answers]:
        return missing
    if _supersedes(selected, other):
        return []
    is_equally_complete = len(other.code_answers) == len(selected.code_answers)
    if other.file.is_script:
        is_contender = is_equally_complete and (other.has_lesson_text or selected.file.is_script)
    else:
        is_contender = is_equally_complete or other.has_lesson_text
    if not is_contender:
        return []
    return [name for name, answer in other_answers.items() if answer != selected_answers[name]]


def _supersedes(later: Candidate, earlier: Candidate) -> bool:
    """Attachment ids also grow within one upload, so they order only versions of the same file."""
    if later.time != earlier.time:
        return later.time > earlier.time
    later_name, earlier_name = later.lms_name, earlier.lms_name
    return later_name.attachment_id > earlier_name.attachment_id and (
        strip_copy_suffix(later_name.original_name) == strip_copy_suffix(earlier_name.original_name)
    )

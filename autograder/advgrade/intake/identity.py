"""Matches the students of a batch with those in the gradebook. The LMS id is the identity."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from advgrade.errors import Refused
from advgrade.intake.attempts import Attempt
from advgrade.intake.files import decode_zip_name
from advgrade.intake.students import Student, Upload, find_blind_label
from advgrade.results import Result
from advlab.answers.extract import Note


class StudentRegistry:
    """Assigns gradebook keys, so that a stored student keeps theirs and no two people share one.

    A Moodle id holds within one lesson. Across lessons, a Moodle student is identified by name.
    """

    def __init__(self, stored_results: Iterable[Result], uploads: Sequence[Upload]) -> None:
        self._by_key: dict[tuple[str, str], Student] = {}
        self._by_id: dict[tuple[str, str, str], list[Student]] = defaultdict(list)
        self._by_name: dict[tuple[str, str, str], list[Student]] = defaultdict(list)
        self._by_top_name: dict[tuple[str, str], Student] = {}
        for result in stored_results:
            self._register(result.student, result.lesson)
            if top_name := decode_zip_name(result.file.partition("/")[0]):
                self._by_top_name[top_name, result.lesson] = result.student
        self._lessons = sorted({lesson for _, lesson in self._by_key})
        self._stored_blind_labels = {
            lesson: find_blind_label(s for (_, n), s in self._by_key.items() if n == lesson)
            for lesson in self._lessons
        }
        students = [upload.student for upload in uploads]
        self._blind_label = find_blind_label(students)
        self._batch_ids: dict[str, set[str]] = defaultdict(set)
        for student in students:
            self._batch_ids[student.base_name].add(student.lms_id)
        self._claimed_keys: set[tuple[str, str]] = set()

    def assign_keys(self, pairs: Sequence[tuple[Attempt, Upload]]) -> list[Attempt]:
        """Stored students claim their keys first, so that a new student cannot take one."""
        matched = [self._match_stored(attempt, upload) for attempt, upload in pairs]
        return [
            match or self._register_new(attempt)
            for match, (attempt, _) in zip(matched, pairs, strict=True)
        ]

    def is_graded_from_other_upload(self, upload: Upload, lesson: str) -> bool:
        student = upload.student
        if student.lms == "moodle":
            stored = self._by_name[student.lms, student.base_name, lesson]
        else:
            stored = self._by_id[student.lms, student.lms_id, lesson]
        return bool(stored) and not any((n, lesson) in self._by_top_name for n in upload.lms_names)

    def _register(self, student: Student, lesson: str) -> None:
        self._by_key[student.key, lesson] = student
        self._by_name[student.lms, student.base_name, lesson].append(student)
        if student.lms_id:
            self._by_id[student.lms, student.lms_id, lesson].append(student)

    def _match_stored(self, attempt: Attempt, upload: Upload) -> Attempt | None:
        student, lesson = attempt.student, attempt.lesson
        if not student.lms and (stored := self._by_key.get((student.key, lesson))):
            self._claimed_keys.add((stored.key, lesson))
            return replace(attempt, student=stored)  # read back from `submitted/`
        same_id = self._by_id[student.lms, student.lms_id, lesson]
        # The same file is the same student's, even if an earlier version parsed its name wrongly.
        top_names = [attempt.file.partition("/")[0], *upload.lms_names]
        same_file = [self._by_top_name.get((name, lesson)) for name in top_names]
        same_name = [stored for stored in same_id if stored.base_name == student.base_name]
        for stored in (*same_name, *filter(None, same_file), *same_id):
            if (stored.key, lesson) not in self._claimed_keys:
                self._claimed_keys.add((stored.key, lesson))
                return self._update_stored(attempt, stored)
        return None

    def _update_stored(self, attempt: Attempt, stored: Student) -> Attempt:
        student, lesson = attempt.student, attempt.lesson
        has_same_id = (stored.lms, stored.lms_id) == (student.lms, student.lms_id)
        if has_same_id and student.base_name in (stored.base_name, self._blind_label):
            return replace(attempt, student=stored)
        was_blind = stored.base_name == self._stored_blind_labels[lesson]
        if has_same_id and student.lms == "moodle" and not was_blind:
            attempt = self._check_moodle_rename(attempt, stored)
        if len(self._batch_ids[student.base_name]) > 1:
            student = student.append_id_to_name()
        return replace(attempt, student=_set_key(student, stored.key))

    def _check_moodle_rename(self, attempt: Attempt, stored: Student) -> Attempt:
        """An id under a new name is a renamed student, or an id from another assignment."""
        student = attempt.student
        change = f"Moodle id {student.lms_id} was {stored.name}, and is now {student.name}"
        for other in self._by_name["moodle", student.base_name, attempt.lesson]:
            if other.lms_id not in self._batch_ids[student.base_name]:
                raise Refused(
                    f"{change}, whose id in lesson {attempt.lesson} is {other.lms_id}. This "
                    "download is from another Moodle assignment: grade it with another --out."
                )
        if set(stored.base_name.casefold().split()) & set(student.base_name.casefold().split()):
            return attempt.add_notes(Note(f"{change}."))
        return attempt.add_notes(Note(f"{change}. Is it the same student or group?", review=True))

    def _register_new(self, attempt: Attempt) -> Attempt:
        student, lesson = attempt.student, attempt.lesson
        if student.lms == "moodle":
            keys = self._collect_keys(self._by_name, student.lms, student.base_name)
            is_blind = student.base_name == self._blind_label
            if keys and (is_blind or len(keys) > 1 or len(self._batch_ids[student.base_name]) > 1):
                keys, student = [], student.append_id_to_name()  # namesakes cannot be matched
        else:
            keys = self._collect_keys(self._by_id, student.lms, student.lms_id)
        if keys and student.key not in keys:
            student = _set_key(student, keys[0])
        while self._is_key_taken(student, lesson):
            student = replace(student, name=f"{student.name}_{student.lms_id}", gradebook_id="")
        self._claimed_keys.add((student.key, lesson))
        return replace(attempt, student=student)

    def _collect_keys(
        self, index: dict[tuple[str, str, str], list[Student]], lms: str, value: str
    ) -> list[str]:
        return sorted({s.key for lesson in self._lessons for s in index[lms, value, lesson]})

    def _is_key_taken(self, student: Student, lesson: str) -> bool:
        """A stored student without an LMS id is the same person, graded from a directory."""
        stored = self._by_key.get((student.key, lesson))
        return (student.key, lesson) in self._claimed_keys or bool(stored and stored.lms_id)


def _set_key(student: Student, key: str) -> Student:
    return student if student.key == key else replace(student, gradebook_id=key)

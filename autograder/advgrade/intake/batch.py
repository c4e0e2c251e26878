"""Reads a whole class, skipping the students whose files an earlier run has graded."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tqdm import tqdm

from advgrade.errors import Refused
from advgrade.intake.attempts import (
    Attempt,
    Reading,
    build_unreadable_attempt,
    compute_upload_digest,
    read_upload,
)
from advgrade.intake.files import list_files, list_sibling_scripts
from advgrade.intake.identity import StudentRegistry
from advgrade.intake.students import Upload, group_uploads
from advgrade.results import Origin, Result
from advlab.answers.extract import Note
from advlab.answers.template import lesson_in_name

_MAX_NOTEBOOKS_OF_A_SINGLE_STUDENT = 5


@dataclass
class Batch:
    """`notices` tell the TA of files that belong to no graded submission."""

    attempts: list[tuple[Attempt, Origin]] = field(default_factory=list)
    unchanged: list[Result] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_batch(
    source: Path,
    output_directory: Path,
    lesson: str | None,
    stored_results: Mapping[tuple[str, str], Result],
    version: str,
    only_student: str | None = None,
) -> Batch:
    if (source / "submitted").is_dir():  # a whole nbgrader course
        source = source / "submitted"
    is_own_tree = source.resolve() == (output_directory / "submitted").resolve()
    gradebook_ids = {key for key, _ in stored_results} if is_own_tree else set()
    all_uploads = _list_uploads(source, output_directory, gradebook_ids)
    uploads = [upload for upload in all_uploads if only_student in (None, upload.student.key)]
    if not uploads:
        raise Refused(f"{source} holds no submissions. Expected: <student>/<notebook>.ipynb.")

    results_by_digest: dict[str, list[Result]] = defaultdict(list)
    for result in stored_results.values():
        results_by_digest[result.origin.digest].append(result)
    registry = StudentRegistry(stored_results.values(), all_uploads)
    batch = Batch()
    readings = []
    for upload in tqdm(uploads, "Reading", unit=" students", disable=None, delay=1, leave=False):
        identity = f"{version} {lesson} {upload.student} {compute_upload_digest(upload)}"
        digest = hashlib.sha256(identity.encode()).hexdigest()
        if (results := results_by_digest[digest]) and len(results) == results[0].origin.lessons:
            batch.unchanged += results
            continue
        if source.name == "submitted" and not upload.student.lms:
            reading = _read_assignment_directories(upload, lesson)
        else:
            reading = read_upload(upload, lesson)
        if len(all_uploads) == 1:
            _refuse_class_as_one_student(upload, reading)
        if upload.student.lms and not lesson:
            _drop_incidental_lessons(upload, reading, registry)
        readings.append((upload, reading, digest))

    lessons = Counter([lesson] if lesson else [result.lesson for result in batch.unchanged])
    lessons.update(n for _, reading, _ in readings for n in reading.attempts if not lesson)
    pairs, origins = [], []
    for upload, reading, digest in readings:
        attempts = _collect_attempts(upload, reading, lessons)
        if not attempts:
            notices = reading.problems or [
                f"handed in lesson {n}, and not lesson {lesson}." for n in reading.attempts
            ]
            batch.notices += [f"{upload.student.name}: {text}" for text in notices]
        pairs += [(attempt, upload) for attempt in attempts]
        origins += [Origin(digest, len(attempts))] * len(attempts)
    batch.attempts = list(zip(registry.assign_keys(pairs), origins, strict=True))
    return batch


def _list_uploads(source: Path, output_directory: Path, gradebook_ids: set[str]) -> list[Upload]:
    files = list_files(source, skip=output_directory)
    uploads = group_uploads(files, source.stem if source.is_file() else "", gradebook_ids)
    if source.is_file() and source.suffix.lower() != ".zip":
        return [replace(each, shared_scripts=list_sibling_scripts(source)) for each in uploads]
    return uploads


def _read_assignment_directories(upload: Upload, lesson: str | None) -> Reading:
    """In nbgrader's `<student>/<assignment>/` tree, a problem affects only its own assignment."""
    directories = defaultdict(list)
    for file in upload.files:
        directories[file.parts[1] if len(file.parts) > 2 else ""].append(file)
    if "" in directories:
        return read_upload(upload, lesson)
    combined = Reading()
    for directory, files in directories.items():
        reading = read_upload(replace(upload, files=files), lesson)
        if not reading.attempts and (number := lesson_in_name(directory)):
            reading.attempts[number] = build_unreadable_attempt(upload.student, number, [])
        if combined.attempts.keys() & reading.attempts.keys():
            return read_upload(upload, lesson)  # attempts at one lesson must be compared
        notes = [Note(text, review=True) for text in reading.problems]
        combined.attempts |= {n: each.add_notes(*notes) for n, each in reading.attempts.items()}
        combined.problems += reading.problems
    return Reading(combined.attempts) if combined.attempts else combined


def _refuse_class_as_one_student(upload: Upload, reading: Reading) -> None:
    if reading.max_notebook_count > _MAX_NOTEBOOKS_OF_A_SINGLE_STUDENT:
        raise Refused(
            f"{upload.files[0].parts[0]} looks like a whole class, not one student: it has "
            f"{reading.max_notebook_count} notebooks for one lesson. Name it as the submissions."
        )


def _drop_incidental_lessons(upload: Upload, reading: Reading, registry: StudentRegistry) -> None:
    """An LMS upload is for one assignment. Other lessons in it are untouched or already graded."""
    started = {
        lesson: attempt
        for lesson, attempt in reading.attempts.items()
        if attempt.answers is None or attempt.answers.attempted
    }
    notes = {
        lesson: Note(
            f"Lesson {lesson} keeps its grade from another download. To grade its copy in this "
            f"upload, use --lesson {lesson}."
        )
        for lesson in started
        if registry.is_graded_from_other_upload(upload, lesson)
    }
    relevant = {n: each.add_notes(*notes.values()) for n, each in started.items() if n not in notes}
    reading.attempts = relevant or started or reading.attempts


def _collect_attempts(upload: Upload, reading: Reading, lessons: Counter[str]) -> list[Attempt]:
    """`lessons` has the number of submissions of each lesson that is being graded."""
    notes = [Note(text, review=True) for text in reading.problems]
    if attempts := [each for each in reading.attempts.values() if each.lesson in lessons]:
        return [attempt.add_notes(*notes) for attempt in attempts]
    is_auxiliary = upload.is_loose and not any(f.is_notebook or f.is_zip for f in upload.files)
    if not reading.problems or is_auxiliary:
        return []
    expected = lessons.most_common(1 if upload.student.lms else None)
    return [build_unreadable_attempt(upload.student, n, reading.problems) for n, _ in expected]

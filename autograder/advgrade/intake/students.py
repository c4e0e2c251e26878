"""Groups the files of a batch by the student or group that handed them in."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from advgrade.intake.file_names import LmsName, is_lms_name, parse_lms_names
from advgrade.intake.files import File

_WRAPPER_DIRECTORIES = ("submitted", "submissions")
_BLIND_LABEL = "Participant"
_MIN_BLIND_COUNT = 3


@dataclass(frozen=True)
class Student:
    """A student or a group.

    `lms_id` is the LMS's user id; in Moodle, the participant or group id in one assignment.
    `gradebook_id` is set if the student was first stored under another name.
    """

    name: str
    lms: str = ""
    lms_id: str = ""
    gradebook_id: str = ""

    @property
    def key(self) -> str:
        """The id in the gradebook and in paths. nbgrader puts it unescaped in pages and sheets."""
        if self.gradebook_id:
            return self.gradebook_id
        safe = re.sub(r"[^\w .@-]+|^[ .@-]+|[ .]+$", "_", self.name)
        if safe == self.name and len(safe.encode()) <= 120:
            return safe
        return f"{safe[:25]}-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"

    @property
    def base_name(self) -> str:
        """`name` without the id that tells namesakes apart."""
        return self.name.removesuffix(f"_{self.lms_id}") if self.lms_id else self.name

    def append_id_to_name(self) -> "Student":
        return replace(self, name=f"{self.base_name}_{self.lms_id or self.lms}")


@dataclass
class Upload:
    """`lms_names` is keyed by top-level name. `shared_scripts` lie loose beside the notebook."""

    student: Student
    files: list[File] = field(default_factory=list)
    lms_names: dict[str, LmsName] = field(default_factory=dict)
    shared_scripts: list[File] = field(default_factory=list)

    @property
    def is_loose(self) -> bool:
        """Whether the student is only the name of a file in a flat directory."""
        return not self.student.lms and all(len(file.parts) == 1 for file in self.files)

    def get_lms_name(self, file: File) -> LmsName:
        return self.lms_names.get(file.parts[0]) or LmsName("", "", "", file.parts[0])


def group_uploads(
    files: list[File], batch_name: str, gradebook_ids: Collection[str] = ()
) -> list[Upload]:
    """A top-level directory named in `gradebook_ids` is that student's, whatever its name."""
    if not any(file.parts[0] in gradebook_ids for file in files):
        files = _strip_wrapper_directories(files, batch_name)
    lms_names = parse_lms_names([file for file in files if file.parts[0] not in gradebook_ids])
    uploads: dict[tuple[str, ...], Upload] = {}
    for file in files:
        lms_name = lms_names.get(file.parts[0])
        if not (student := _get_owner(file, lms_name)):
            continue
        upload = uploads.setdefault((student.lms, student.lms_id or student.name), Upload(student))
        upload.files.append(file)
        if lms_name:
            upload.lms_names[file.parts[0]] = lms_name
    loose_uploads = [upload for upload in uploads.values() if upload.is_loose]
    loose_scripts = [file for upload in loose_uploads for file in upload.files if file.is_script]
    for upload in loose_uploads:
        if any(file.is_notebook for file in upload.files):
            upload.shared_scripts = loose_scripts
    blind_label = find_blind_label(upload.student for upload in uploads.values())
    for upload in uploads.values():
        if upload.student.lms == "moodle" and upload.student.name == blind_label:
            upload.student = upload.student.append_id_to_name()
    return list(uploads.values())


def find_blind_label(students: Iterable[Student]) -> str:
    """The word that Moodle's blind marking uses for every name. It follows the site's language."""
    names = [student.base_name for student in students if student.lms == "moodle"]
    return names[0] if len(names) >= _MIN_BLIND_COUNT and len(set(names)) == 1 else _BLIND_LABEL


def _get_owner(file: File, lms_name: LmsName | None) -> Student | None:
    if lms_name:
        student = Student(lms_name.owner_name, lms_name.lms, lms_name.owner_id)
        if student.lms == "canvas":
            return replace(student, name=f"{student.name}_{student.lms_id}")
        return student
    if len(file.parts) > 1:
        return Student(file.parts[0])
    if file.may_be_notebook or file.is_zip:
        return Student(PurePath(file.parts[0]).stem.removesuffix(".ipynb"))
    return None


def _strip_wrapper_directories(files: list[File], batch_name: str) -> list[File]:
    """Removes the directory that zipping, or unzipping, puts around the whole class."""
    while len(top_names := {file.parts[0] for file in files}) == 1:
        inner = [replace(file, parts=file.parts[1:]) for file in files if len(file.parts) > 1]
        is_wrapper = top_names & {*_WRAPPER_DIRECTORIES, batch_name} or any(map(is_lms_name, inner))
        if not inner or not is_wrapper or is_lms_name(files[0]):
            break
        files, batch_name = inner, ""
    return files

"""Which files in the output directory are advgrade's to replace."""

import logging
from collections.abc import Iterator
from pathlib import Path

from advgrade.disk import write_whole
from advgrade.errors import Refused
from advgrade.intake.attempts import TIMESTAMP_FILE
from advgrade.manifest import Manifest, compute_digest
from advgrade.results import stored_results
from advlab.lessons import lesson_names

COPY_MARKER = "advgrade_copy"
_REPORT_NAMES = ("scores.csv", "totals.csv", "report.html")

_logger = logging.getLogger(__name__)


class CourseFiles(Manifest):
    """The output directory's manifest. Refuses a directory that has another program's reports."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        if self.is_new:
            self.adopt((name, self._read_digest(name) or "") for name in self._list_old_files())
        for name in _REPORT_NAMES:
            if (directory / name).exists() and not self._digests.get(name):
                raise Refused(
                    f"advgrade did not write {directory / name}, and will not replace it. "
                    "Move it, or name another output directory."
                )

    def replace(self, name: str, content: str | bytes) -> None:
        """Writes a file that must be current. A user's version first moves to `backups/`."""
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if self.is_conflict(name, data):
            self.move_to_backups(name)
        if not self.write(name, data):
            path = self.directory / name
            raise Refused(f"{path} cannot be written: another file or directory is in its path.")

    def move_to_backups(self, name: str) -> None:
        path = self.directory / name
        if path.is_file():
            data = path.read_bytes()
            backup = self.directory / "backups" / name
            backup = backup.with_stem(f"{path.stem}-{compute_digest(data)[:8]}")
            write_whole(backup, data)
            path.unlink()
            _logger.warning("advgrade did not write the content of %s. It is now %s", path, backup)

    def holds_original(self, directory_name: str) -> bool:
        """Whether a submission's directory holds a file that is not advgrade's copy of it."""
        directory = self.directory / directory_name
        for path in directory.rglob("*"):
            name = path.relative_to(self.directory).as_posix()
            if (
                path.is_file()
                and path.name != TIMESTAMP_FILE
                and not any(part.startswith(".") for part in path.relative_to(directory).parts)
                and self._read_digest(name) not in self._digests.get(name, ())
                and not _is_marked_copy(path)
            ):
                return True
        return False

    def _list_old_files(self) -> Iterator[str]:
        """Version 0.1.0 kept no manifest. Its stored results determine which files it wrote."""
        keys = stored_results(self.directory)
        names = list(_REPORT_NAMES) if keys else []
        for student, lesson in keys:
            names.append(f"feedback/{student}/{lesson_names()[lesson]}.html")
            for step in ("autograded", "submitted"):
                notebook = get_notebook_name(step, lesson, student)
                if step == "autograded" or _is_marked_copy(self.directory / notebook):
                    directory = get_directory_name(step, lesson, student)
                    names += [notebook, f"{directory}/{TIMESTAMP_FILE}"]
        for lesson in {lesson for _, lesson in keys}:
            # It wrote both alike, so a difference means that a TA edited or generated one.
            pair = [get_notebook_name(step, lesson) for step in ("source", "release")]
            if len(set(map(self._read_digest, pair))) == 1:
                names += pair
        return (name for name in names if (self.directory / name).is_file())


def get_directory_name(step: str, lesson: str, student: str = "") -> str:
    """A relative path in nbgrader's layout, in which `source` and `release` have no student."""
    return Path(step, student, lesson_names()[lesson]).as_posix()


def get_notebook_name(step: str, lesson: str, student: str = "") -> str:
    return f"{get_directory_name(step, lesson, student)}/{lesson_names()[lesson]}.ipynb"


def read_collected_timestamp(root: Path, student: str, lesson: str) -> str:
    path = root / get_directory_name("submitted", lesson, student) / TIMESTAMP_FILE
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _is_marked_copy(path: Path) -> bool:
    """The marker is notebook metadata, so it survives a TA's saving the copy in JupyterLab."""
    return path.suffix == ".ipynb" and path.is_file() and COPY_MARKER.encode() in path.read_bytes()

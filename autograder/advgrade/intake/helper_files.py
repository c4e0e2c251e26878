"""Finds the `.py` files that a notebook can import, under the paths that the student gave them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePosixPath

from advgrade.intake.files import File
from advgrade.intake.students import Upload
from advlab.answers.cells import MAX_SOURCE_CHARACTERS, Cell, Unreadable

_COPY_SUFFIX = re.compile(r"(?:-\d+| ?\(\d+\))+(?=\.\w+$)")


def strip_copy_suffix(name: str) -> str:
    """Canvas renames a resubmitted `a.py` to `a-1.py`, and a browser to `a (1).py`."""
    return _COPY_SUFFIX.sub("", name)


def find_helper_files(
    notebook: File, cells: Sequence[Cell], scripts: Sequence[File], upload: Upload
) -> dict[str, bytes]:
    """The scripts that `cells` mention, directly or through another, by relative POSIX path."""
    directory = _get_original_path(notebook, upload).parent
    notebook_time = upload.get_lms_name(notebook).attempt_time

    def rank_script(script: File) -> tuple[object, ...]:
        lms_name = upload.get_lms_name(script)
        return (
            len(_find_common_directory(directory, _get_original_path(script, upload)).parts),
            lms_name.attempt_time == notebook_time,
            script.parts[:-1] == notebook.parts[:-1],
            lms_name.attempt_time or datetime.min,
            lms_name.attachment_id,
            strip_copy_suffix(script.parts[-1]) == script.parts[-1],
        )

    # A script outside the notebook's directory is reached through `sys.path`, so `..` is dropped.
    available = {}
    for script in sorted(scripts, key=rank_script):
        if script is not notebook and script.size <= MAX_SOURCE_CHARACTERS:
            path = _get_original_path(script, upload)
            path = path.relative_to(_find_common_directory(directory, path))
            available[path] = available[path.with_name(strip_copy_suffix(path.name))] = script

    helper_files = {}
    pending_sources = ["\n".join(cell.source for cell in cells if cell.kind == "code")]
    while pending_sources:
        source = pending_sources.pop()
        for path in [path for path in available if _is_mentioned(path, source)]:
            with suppress(Unreadable):
                helper_files[str(path)] = available.pop(path).read()
                pending_sources.append(helper_files[str(path)].decode(errors="replace"))
    return helper_files


def _get_original_path(file: File, upload: Upload) -> PurePosixPath:
    """The path without the LMS's prefix, as if each zip were extracted where it is."""
    *directories, name = upload.get_lms_name(file).original_name, *file.parts[1:]
    directories = [each for each in directories if not each.lower().endswith(".zip")]
    return PurePosixPath(*directories, name)


def _find_common_directory(directory: PurePosixPath, path: PurePosixPath) -> PurePosixPath:
    return next(parent for parent in path.parents if directory.is_relative_to(parent))


def _is_mentioned(path: PurePosixPath, source: str) -> bool:
    """A package's name counts for all its modules, which it may import dynamically."""
    return any(name in source for name in path.with_suffix("").parts)

"""Lists the files in a folder or zip. Nothing is unpacked to disk, and no link is followed."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

from advgrade.errors import Refused
from advlab import paths
from advlab.answers.cells import MAX_FILE_BYTES, Unreadable

MAX_FILES = 200_000
MAX_FILES_PER_STUDENT = 20_000
MAX_NOTEBOOKS_PER_STUDENT = 100
MAX_SCRIPTS_PER_STUDENT = 1_000
MAX_BYTES_PER_STUDENT = 2**30
MAX_ZIP_NESTING = 3

_CLUTTER = ("__MACOSX", "__pycache__", "site-packages", "node_modules")
_COURSE_MODULES = frozenset(path.name for path in paths.PACKAGE.iterdir())
_UTF8_NAME_FLAG = 0x800
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)


@dataclass(frozen=True)
class File:
    """`read` raises Unreadable if the file cannot or must not be read.

    `exceeds_limit` marks the file at which a student's upload passed a limit and reading stopped.
    """

    parts: tuple[str, ...]
    size: int
    read: Callable[[], bytes]
    exceeds_limit: bool = False

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    @property
    def is_script(self) -> bool:
        return self.parts[-1].lower().endswith(".py")

    @property
    def is_notebook(self) -> bool:
        """Browsers save notebooks as .ipynb.txt or .ipynb.json too."""
        return bool(re.search(r"\.ipynb( ?\(\d+\))?(\.txt|\.json)?$", self.parts[-1], re.I))

    @property
    def may_be_notebook(self) -> bool:
        return self.is_notebook or self.is_script or self.parts[-1].lower().endswith(".json")


def list_files(source: Path, skip: Path) -> list[File]:
    """Everything in the batch except `skip`, the output folder."""
    if source.is_dir():
        files = _in_folder(source, skip.resolve())
    elif source.suffix.lower() == ".zip":
        try:
            files = _in_zip(zipfile.ZipFile(source), ())
        except _ZIP_ERRORS as error:
            raise Refused(f"{source} is not a readable zip ({error}). Download it again.") from None
    else:
        files = iter([_on_disk(source.resolve(), (source.name,))])
    listed = list(islice(files, MAX_FILES + 1))
    if len(listed) > MAX_FILES:
        raise Refused(f"{source} holds more than {MAX_FILES:,} files. Is it the right folder?")
    return sorted(listed, key=lambda file: file.parts)


def list_sibling_scripts(notebook: Path) -> list[File]:
    return [_on_disk(path, (path.name,)) for path in sorted(notebook.parent.glob("*.py"))]


def expand_archives(files: list[File]) -> Iterator[File]:
    """One student's files, with each zip replaced by its entries.

    Notebooks come first, so that a limit passed by data files does not exclude them.
    """
    byte_count = file_count = notebook_count = script_count = 0

    def visit(file: File, depth: int) -> Iterator[File]:
        nonlocal byte_count, file_count, notebook_count, script_count
        file_count += 1
        notebook_count += file.is_notebook
        script_count += file.is_script
        byte_count += file.size if file.is_zip or file.may_be_notebook else 0
        for count, limit, unit in (
            (file_count, MAX_FILES_PER_STUDENT, "files"),
            (notebook_count, MAX_NOTEBOOKS_PER_STUDENT, "notebooks"),
            (script_count, MAX_SCRIPTS_PER_STUDENT, ".py files"),
        ):
            if count > limit:
                raise Unreadable(f"The submission holds more than {limit:,} {unit}.")
        if byte_count > MAX_BYTES_PER_STUDENT:
            raise Unreadable(f"The submission expands past {MAX_BYTES_PER_STUDENT // 2**30} GB.")
        if not file.is_zip:
            yield file
            return
        try:
            entries = _order_by_relevance(_open_zip(file, depth))
        except Unreadable as error:
            yield _refused(file.parts, str(error))
            return
        for entry in entries:
            yield from visit(entry, depth + 1)

    for file in _order_by_relevance(files):
        try:
            yield from visit(file, 1)
        except Unreadable as error:
            yield replace(_refused(file.parts, str(error)), exceeds_limit=True)
            return


def decode_zip_name(name: str) -> str:
    """Many tools write UTF-8 names without the flag, and zipfile decodes those as CP437."""
    with suppress(UnicodeError):
        name = name.encode("cp437").decode()
    return _clean(name)


def _order_by_relevance(files: Iterable[File]) -> list[File]:
    """Omits a copy of the `advlab` package, which holds reference answers."""
    own_files = [
        file
        for file in files
        if not any(a == "advlab" and b in _COURSE_MODULES for a, b in pairwise(file.parts))
    ]
    return sorted(own_files, key=lambda f: (not f.is_notebook, not f.is_zip, not f.is_script))


def _open_zip(file: File, depth: int) -> Iterator[File]:
    if depth > MAX_ZIP_NESTING:
        raise Unreadable(f"Zips are nested more than {MAX_ZIP_NESTING} deep.")
    try:
        return _in_zip(zipfile.ZipFile(io.BytesIO(file.read())), file.parts)
    except _ZIP_ERRORS as error:
        raise Unreadable(f"The zip is damaged ({error}).") from None


def _is_clutter(name: str) -> bool:
    return name in _CLUTTER or (name.startswith(".") and name not in (".", ".."))


def _clean(name: str) -> str:
    """One spelling for an accent, whichever system made the name."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _refused(parts: tuple[str, ...], cause: str) -> File:
    def read() -> bytes:
        raise Unreadable(cause)

    return File(parts, 0, read)


def _too_large(parts: tuple[str, ...]) -> File:
    return _refused(parts, f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MB.")


def _in_folder(root: Path, skip: Path) -> Iterator[File]:
    for top in sorted(root.iterdir()):  # the TA may link students' folders here; students may not
        if _is_clutter(top.name) or top.resolve() == skip:
            continue
        if not top.is_dir():
            yield _on_disk(top, (top.name,))
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if not _is_clutter(name)]
            for path in (Path(folder, name) for name in names if not _is_clutter(name)):
                yield _on_disk(path, path.relative_to(root).parts)


def _on_disk(path: Path, parts: tuple[str, ...]) -> File:
    parts = tuple(map(_clean, parts))
    if path.is_symlink() or not path.is_file():
        return _refused(parts, "It is a link or a device, not a file.")
    size = path.stat().st_size
    return _too_large(parts) if size > MAX_FILE_BYTES else File(parts, size, path.read_bytes)


def _in_zip(archive: zipfile.ZipFile, prefix: tuple[str, ...]) -> Iterator[File]:
    for entry in archive.infolist():
        decode = _clean if entry.flag_bits & _UTF8_NAME_FLAG else decode_zip_name
        names = re.split(r"[/\\]", decode(entry.filename))
        if not names[-1] or any(map(_is_clutter, names)):
            continue
        parts = (*prefix, *(name for name in names if name not in ("", ".", "..")))
        if ".." in names or not names[0]:
            yield _refused(parts or ("unnamed",), "Its path in the zip escapes the zip's folder.")
        elif entry.file_size > MAX_FILE_BYTES:
            yield _too_large(parts)
        elif parts:
            yield File(parts, entry.file_size, partial(_unzip, archive, entry))


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Only deflate is unpacked in bounded steps; other methods would trust the stated size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("The zip uses an unusual compression method. Zip it again as usual.")
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except _ZIP_ERRORS as error:
        raise Unreadable(f"The zip is damaged or has a password ({str(error)[:80]}).") from None

"""Which files of a user's directory are its images. Systems and archivers add others."""

import re
from pathlib import Path

# HEIC cannot be read, but is listed so that it is refused by name and not silently left out.
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
_SUFFIXES |= {".ppm", ".pgm", ".heic"}
_SYSTEM_PREFIXES = (".", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def image_files(directory: Path) -> list[Path]:
    """The images that lie directly in `directory`, in sorted order."""
    paths = _list_entries(directory)
    return [path for path in paths if path.suffix.lower() in _SUFFIXES and not path.is_dir()]


def find_images(directory: Path, ancestors: frozenset[Path] = frozenset()) -> list[Path]:
    """The images in `directory` and below it. `ancestors` stops a cycle of symbolic links."""
    ancestors |= {directory.resolve()}
    children = (child for child in class_folders(directory) if child.resolve() not in ancestors)
    nested = [path for child in children for path in find_images(child, ancestors)]
    return image_files(directory) + nested


def class_folders(directory: Path) -> list[Path]:
    """The subdirectories, sorted with numbers by value: 2 comes before 10."""
    paths = (path for path in _list_entries(directory) if path.is_dir())
    return sorted(paths, key=lambda path: pad_numbers(path.name))


def pad_numbers(name: str) -> str:
    """A sort key in which every number has the same width."""
    return re.sub("[0-9]+", lambda match: match[0].zfill(32), name)


def _list_entries(directory: Path) -> list[Path]:
    return sorted(p for p in directory.iterdir() if not p.name.startswith(_SYSTEM_PREFIXES))

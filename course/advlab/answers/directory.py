"""The `.py` files in a notebook's directory on disk, for `check` and `advlab check`."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from advlab.answers.helper_files import MAX_HELPER_BYTES

# The directory may be a home directory, and `check` must stay fast.
_MAX_SCANNED_ENTRIES = 2_000
_SKIPPED_NAMES = ("__pycache__", "site-packages", "node_modules")


class DirectoryFiles(Mapping[str, bytes]):
    """Maps relative POSIX paths to contents. A file is read only when it is looked up."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._paths: list[str] = []
        pending, entry_count = deque([directory]), 0
        while pending and entry_count < _MAX_SCANNED_ENTRIES:
            with contextlib.suppress(OSError), os.scandir(pending.popleft()) as entries:
                for entry in entries:
                    entry_count += 1
                    if entry.name.startswith(".") or entry.name in _SKIPPED_NAMES:
                        continue
                    if entry.name.endswith(".py") and entry.is_file():
                        self._paths.append(Path(entry).relative_to(directory).as_posix())
                    elif entry.is_dir(follow_symlinks=False) and not os.path.ismount(entry):
                        pending.append(Path(entry))
        with contextlib.suppress(OSError):  # for `sys.path.append("..")`
            self._paths += [f"../{p.name}" for p in (directory / "..").glob("*.py") if p.is_file()]

    def __getitem__(self, path: str) -> bytes:
        with (self._directory / path).open("rb") as file:
            return file.read(MAX_HELPER_BYTES + 1)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

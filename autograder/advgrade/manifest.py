"""Records the files that a command wrote, so that it never replaces or deletes any other."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from advgrade.disk import write_whole

MANIFEST_NAME = ".advgrade-manifest"
_ENTRY = re.compile(r"([0-9a-f]{64}) (\S+)")


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def format_entries(entries: Iterable[tuple[str, str]]) -> str:
    """Manifest text for pairs of a file name and a digest."""
    return "".join(f"{digest} {quote(name)}\n" for name, digest in sorted(entries))


def parse_entries(text: str) -> list[tuple[str, str]]:
    return [(unquote(name), digest) for digest, name in _ENTRY.findall(text)]


class Manifest:
    """The generated files of `directory`, by relative POSIX name. Use it as a context manager.

    A file is generated while its content has a recorded digest. Any other file is the user's:
    one that they added, or a generated one that they edited. `conflicts` lists the user's files
    that were kept in place of new content. Each command has its own `filename`, so that none
    removes another's files as stale.
    """

    def __init__(self, directory: Path, filename: str = MANIFEST_NAME) -> None:
        self.directory = directory
        self.conflicts: list[str] = []
        self._path = directory / filename
        self._digests: dict[str, set[str]] = defaultdict(set)
        self.is_new = not self._path.exists()
        if not self.is_new:
            self.adopt(parse_entries(self._path.read_text(encoding="utf-8", errors="replace")))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if entries := self._list_entries():
            write_whole(self._path, format_entries(entries))

    def adopt(self, entries: Iterable[tuple[str, str]]) -> None:
        """Count each (name, digest) as generated, as for a version that kept no manifest."""
        for name, digest in entries:
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                self._digests[name].add(digest)

    def is_conflict(self, name: str, data: bytes) -> bool:
        """Whether writing `data` to `name` would destroy something of the user's."""
        path = self.directory / name
        if not path.exists(follow_symlinks=False):
            parents = (self.directory / parent for parent in Path(name).parents)
            return any(p.exists(follow_symlinks=False) and not p.is_dir() for p in parents)
        return self._read_digest(name) not in {compute_digest(data), *self._digests.get(name, ())}

    def write(self, name: str, content: str | bytes) -> bool:
        """Write a generated file. Returns False, and writes nothing, on a conflict."""
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if self.is_conflict(name, data):
            self.conflicts.append(name)
            return False
        digest = compute_digest(data)
        if digest not in self._digests[name]:
            # Recorded first, so that after a killed run either version counts as generated.
            self.directory.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as log:
                log.write(format_entries(self._list_entries() if self.is_new else ()))
                log.write(format_entries([(name, digest)]))
            self.is_new = False
        write_whole(self.directory / name, data)
        self._digests[name] = {digest}
        return True

    def remove(self, name: str) -> None:
        """Delete `name` if it is generated, and the directories that this leaves empty."""
        if self._read_digest(name) in self._digests.get(name, ()):
            (self.directory / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.directory / parent).rmdir()
        self._digests.pop(name, None)

    def remove_stale(self, current_names: Collection[str], prefix: str = "") -> None:
        """Remove the generated files that start with `prefix` and are not in `current_names`."""
        for name in list(self._digests):
            if name.startswith(prefix) and name not in current_names:
                self.remove(name)

    def synchronize(self, files: Mapping[str, str | bytes], prefix: str = "") -> None:
        """Make `files` the only generated files whose names start with `prefix`."""
        self.remove_stale(files, prefix)
        for name, content in files.items():
            self.write(name, content)

    def describe_conflicts(self) -> list[str]:
        return [
            f"{self.directory / name} was not updated, because advgrade did not write its present "
            "content. To get the generated version, move it away and run the command again."
            for name in self.conflicts
        ]

    def _list_entries(self) -> list[tuple[str, str]]:
        return [(name, digest) for name, digests in self._digests.items() for digest in digests]

    def _read_digest(self, name: str) -> str | None:
        path = self.directory / name
        return compute_digest(path.read_bytes()) if path.is_file(follow_symlinks=False) else None

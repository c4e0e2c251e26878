"""Identifies the generated files in a release that version 0.1.0 wrote, without a manifest."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from advgrade.manifest import compute_digest, parse_entries

# The digests of that version's release of the unmodified course, with no `--source`.
_DIGESTS = Path(__file__).with_suffix(".sha256")


def list_legacy_entries(directory: Path, zip_name: str, zip_root: str) -> Iterator[tuple[str, str]]:
    """Manifest entries from the release's own zip, and from `_DIGESTS`: a git clone has no zip."""
    entries = parse_entries(_DIGESTS.read_text(encoding="utf-8"))
    yield from entries
    for path in directory.glob("exercises/*.ipynb"):
        name, data = f"exercises/{path.name}", path.read_bytes()
        without_source = re.sub(rb"SOURCE = '[^']*'", b"SOURCE = ''", data, count=1)
        if (name, compute_digest(without_source)) in entries:
            yield name, compute_digest(data)

    path = directory / zip_name
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        # An instructor's archiver stores extra fields, or starts with another member.
        if archive.namelist()[:1] != [f"{zip_root}pyproject.toml"] or any(m.extra for m in members):
            return
        yield zip_name, compute_digest(path.read_bytes())
        for member in members:
            yield member.filename.removeprefix(zip_root), compute_digest(archive.read(member))

"""Writes a command's single output file, without replacing a file of the user's."""

from pathlib import Path

from advgrade.errors import Refused
from advgrade.manifest import Manifest

_MANIFEST_NAME = ".advgrade-outputs"


def write_output_file(target: Path, data: bytes) -> None:
    """An existing `target` is replaced only if advgrade wrote it and nobody has edited it."""
    with Manifest(target.parent, _MANIFEST_NAME) as manifest:
        if not manifest.write(target.name, data):
            raise Refused(
                f"{target} exists, and advgrade did not write its present content. Move it, or "
                "name another file with --out."
            )

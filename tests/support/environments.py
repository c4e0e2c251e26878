"""Python environments: the pinned versions, and one with the libraries but not the course."""

import site
import venv
from pathlib import Path

from packaging.utils import canonicalize_name

from advgrade.paths import CHECKOUT


def read_pins():
    """The version of each package in `constraints.txt`, by canonical name."""
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pairs = [line.split("==") for line in lines if not line.startswith("#")]
    return {canonicalize_name(name): version for name, version in pairs}


def environment_without_the_course(folder):
    """Makes `folder/env`, and gives its own, nearly empty, site-packages."""
    venv.create(folder / "env", with_pip=False, symlinks=True)
    (own,) = (folder / "env").glob("lib/python*/site-packages")
    libraries = folder / "libraries"
    libraries.mkdir()
    for path in Path(site.getsitepackages()[0]).iterdir():
        if "advlab" not in path.name:
            (libraries / path.name).symlink_to(path)
    (own / "libraries.pth").write_text(str(libraries))
    return own

"""Which files a confined child may read: Python and its libraries, and nothing with an answer."""

import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from advgrade import paths as instructor
from advlab import paths as learner
from advlab.answers.forbidden import get_forbidden_modules

_SYSTEM = (
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
    "/usr/lib64",
    "/usr/share/fonts",
    "/usr/share/zoneinfo",
)


def library_roots() -> set[Path]:
    """Not all of `sys.path`: an editable install puts the checkout on it."""
    roots: list[str | Path] = [
        *_SYSTEM,
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        *(entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")),
        *Path("/usr/lib").glob("*-linux-*"),
        *Path(sys.base_prefix, "lib").glob("*.so*"),
        learner.PACKAGE,
    ]
    return {Path(root).resolve() for root in roots if Path(root).exists()}


def secrets(roots: Iterable[Path], private: Iterable[Path], open_book: bool) -> set[Path]:
    """What must stay unreadable although it lies among the libraries, in any installed copy."""
    modules = [name.replace(".", "/") for name in get_forbidden_modules(open_book)]
    folders = [*roots, learner.PACKAGE.parent, *(root / "site-packages" for root in roots)]
    found = [folder / module for folder in folders for module in modules]
    own = [instructor.PACKAGE, instructor.MASTERS, instructor.SOLUTIONS]
    return {path.resolve() for path in [*found, *own, *private] if path.exists()}


def around(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """The largest parts of `path` that hold nothing hidden. Landlock can only grant, not deny."""
    if path in hidden:
        return
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield path
        return
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from around(entry, hidden)

"""Digests of what decides a result, so that no result outlives a change to its code or images."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from advlab.data.manifest import read_manifest, sha256
from advlab.paths import PACKAGE


def compute_data_digest(directory: Path, files: list[Path]) -> str:
    """Changes with the names and contents of `files`, and not with where `directory` is."""
    listing = [(path.relative_to(directory).as_posix(), sha256(path)) for path in files]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


@cache
def compute_code_digest(module: str, package: Path = PACKAGE) -> str:
    """Of `module`, all that it imports from `package`, and the bundled training images."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        stem = package.parent.joinpath(*name.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name not in sources and name.startswith(f"{package.name}.") and path.is_file():
            sources[name] = path.read_bytes()
            pending += _find_imports(ast.parse(sources[name]))
    images = read_manifest()["bundled"]["fashion_mnist.npz"]["sha256"]
    return hashlib.sha256(ascii((sorted(sources.items()), images)).encode()).hexdigest()


def _find_imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)

"""The `.py` files that a notebook imports: those beside it, and those from `%%writefile`."""

import posixpath
import re
import shlex
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from advlab.answers.dependencies import Slice, StatementIndex, list_references
from advlab.answers.forbidden import ATTACK_LIBRARIES
from advlab.answers.statements import Statement, parse_cell

MAX_HELPER_PATHS = 100  # files and directories
MAX_HELPER_BYTES = 1_000_000

# A copy of the course or of an attack library is not the learner's code.
_RESERVED_DIRECTORIES = frozenset(["advlab", "advgrade", *ATTACK_LIBRARIES])
_RESERVED_MODULES = frozenset(["advlab", "advgrade", *sys.stdlib_module_names])
_PATH_EDIT = re.compile(r"\bsys\.path\b|\bpath\.(append|insert)\(|addsitedir|chdir|'cd'")
_DYNAMIC_IMPORT = re.compile(r"import_module|__import__|pkgutil|run_module")
_MAX_PATH_BYTES = 200


class HelperLimitError(Exception):
    """The helper files that an answer needs exceed `MAX_HELPER_PATHS` or `MAX_HELPER_BYTES`."""


class HelperFiles:
    """Resolves imports as a kernel in the notebook's directory would.

    `files` maps relative paths to contents. `statements` are the notebook's, in order.
    `search_path` lists the directories to import from; by default it follows the notebook's edits.
    """

    def __init__(
        self,
        files: Mapping[str, bytes],
        statements: Sequence[Statement],
        search_path: Sequence[str] = (),
    ) -> None:
        self._files, self._statements = files, statements
        self._keys = {path: key for key in files if (path := _normalize_path(key))}
        self._writes: dict[str, list[tuple[int, bytes, bool]]] = defaultdict(list)
        for position, statement in enumerate(statements):
            match statement.magic:
                case ("writefile" | "file", line, body):
                    options, path = _parse_arguments(line)
                    if path.endswith(".py") and (path := _normalize_path(path)):
                        is_append = bool(options & {"-a", "--append"})
                        self._writes[path].append((position, body.encode(), is_append))
        self._paths = self._keys.keys() | self._writes.keys()
        self.search_path = tuple(search_path) or self._build_search_path()
        self._indexes: dict[str, StatementIndex] = {}

    def _build_search_path(self) -> tuple[str, ...]:
        """An edit may name a path on the learner's machine, so it enables every directory."""
        edits = "\n".join(s.source for s in self._statements if _PATH_EDIT.search(s.source))
        if not edits:
            return ("",)
        directories = {parent for path in self._paths for parent in list_directories(path)}

        def get_priority(directory: str) -> int:
            if not directory:
                return 1
            if not re.search(rf"\b{re.escape(posixpath.basename(directory))}\b", edits):
                return 3
            return 2 if "append" in edits else 0

        return tuple(sorted(["", *sorted(directories)], key=get_priority))

    def link_statements(
        self, statements: Sequence[Statement], importer: str = ""
    ) -> list[Statement]:
        """Give `from helper import *`, `%run` and `exec` the names that they bind."""
        if not self._paths:
            return list(statements)
        own_imports = {statement.shape for statement in statements if statement.kind == "import"}
        linked = []
        for statement in statements:
            for path in self._find_merged_files(statement, importer):
                merged = [s for s in self._get_index(path).statements if s.shape not in own_imports]
                names = {name for s in merged for name in s.binds | s.binds_later}
                if "*" in statement.binds:
                    names = {name for name in names if not name.startswith("_")}
                reads = {name for s in merged for name in s.all_reads}
                statement = replace(
                    statement,
                    binds=statement.binds - {"*"} | names,
                    possible_reads=statement.possible_reads | reads,
                    certain=False,
                )
                if statement.magic:
                    line = shlex.join([*_parse_arguments(statement.magic[1])[0] & {"-i"}, path])
                    source = f"get_ipython().run_line_magic('run', {line!r})"
                    statement = replace(statement, source=source, magic=("run", line))
            linked.append(statement)
        return linked

    def is_loader(self, statement: Statement) -> bool:
        return bool(self._paths and self._find_loaded_files([statement], ""))

    def collect_files(self, statements: Sequence[Statement], end: int) -> dict[str, bytes]:
        """The files that `statements` load, directly or not, as a check at `end` sees them."""
        files: dict[str, bytes] = {}
        pending = self._find_loaded_files(statements, "") if self._paths else set()
        while pending:
            path = pending.pop()
            files[path] = self._read_file(path, self._find_load_position(path, end))
            path_count = len(files.keys() | {d for each in files for d in list_directories(each)})
            if path_count > MAX_HELPER_PATHS or sum(map(len, files.values())) > MAX_HELPER_BYTES:
                raise HelperLimitError
            pending |= self._find_loaded_files(parse_file(files[path]), path) - files.keys()
        return dict(sorted(files.items()))

    def list_external_references(self, root: Slice) -> set[str]:
        """The dotted names, outside helper files, that `root` uses directly or through them."""
        external: set[str] = set()
        visited: set[tuple[str, str]] = set()
        pending = [(root, "")]
        while pending:
            current, importer = pending.pop()
            statements, names = current.statements, current.names
            used: set[tuple[str, str]] = set()
            for reference in list_references(statements):
                if resolved := self._resolve_name(reference, importer):
                    used.add(resolved[-1])
                else:
                    external.add(reference)
            for statement in statements:
                for path in self._find_merged_files(statement, importer):
                    used |= {(path, name) for name in names & statement.binds}
            for path, name in used - visited:
                index = self._get_index(path)
                inner = Slice(index, len(index.statements))
                if index.binders[name]:
                    inner.add_name(name, inner.end)
                pending.append((inner, path))
            visited |= used
        return external

    def _get_index(self, path: str) -> StatementIndex:
        """The statements of every version of the file."""
        if path not in self._indexes:
            self._indexes[path] = StatementIndex([])  # ends a cycle of star imports
            versions = [self._files[self._keys[path]]] if path in self._keys else []
            versions += [body for _, body, _ in self._writes.get(path, ())]
            statements = [s for v in versions if len(v) <= MAX_HELPER_BYTES for s in parse_file(v)]
            self._indexes[path] = StatementIndex(self.link_statements(statements, path))
        return self._indexes[path]

    def _find_load_position(self, path: str, end: int) -> int:
        """A module is loaded by its first import, and a later write counts only after a reload."""
        writes = self._writes.get(path, ())
        if len(writes) < 2:
            return end
        load_position, module_names = None, {posixpath.basename(path).removesuffix(".py")}
        for position, statement in enumerate(self._statements[:end]):
            if statement.magic[:1] == ("autoreload",):  # it notices only later writes
                if any(position < write_position < end for write_position, _, _ in writes):
                    return end
                continue
            is_module_named = not module_names.isdisjoint(statement.all_reads | statement.strings)
            if "reload" in statement.source and is_module_named:
                load_position = end if statement.kind == "definition" else position
            elif statement.kind == "import" and path in self._find_loaded_files([statement], ""):
                module_names |= statement.binds
                if load_position is None:  # an import above the first write is out of order
                    load_position = position if position > writes[0][0] else end
        return load_position or end

    def _read_file(self, path: str, position: int) -> bytes:
        writes = self._writes.get(path, [])
        earlier = writes[: bisect_left(writes, position, key=lambda write: write[0])]
        parts = [self._files[self._keys[path]]] if path in self._keys else []
        for _, body, is_append in earlier if earlier or parts else writes:
            parts[len(parts) if is_append else 0 :] = [body]
        return b"".join(parts)

    def _find_loaded_files(self, statements: Sequence[Statement], importer: str) -> set[str]:
        modules = {module for statement in statements for module in statement.modules}
        strings = {text for s in statements if not s.magic for text in s.strings}
        paths = {path for s in statements for path in self._find_merged_files(s, importer)}
        paths.update(*(self._find_by_path(text) for text in strings if text.endswith(".py")))
        if any(_DYNAMIC_IMPORT.search(statement.source) for statement in statements):
            modules |= {text for text in strings if re.fullmatch(r"\w[\w.]*", text)}
            packages = {module.partition(".")[0] for module in modules}
            packages.add(posixpath.basename(posixpath.dirname(importer)))
            paths |= {path for path in self._paths if packages & set(path.split("/")[:-1])}
        return paths | {path for each in modules for path, _ in self._resolve_name(each, importer)}

    def _find_merged_files(self, statement: Statement, importer: str) -> list[str]:
        """The files whose global names `statement` copies into its own namespace."""
        if statement.magic[:1] == ("run",):
            return self._find_by_path(_parse_arguments(statement.magic[1])[1])
        if "exec" in statement.reads:
            paths = [text for text in sorted(statement.strings) if text.endswith(".py")]
            return [path for text in paths for path in self._find_by_path(text)]
        stars = [module for module in sorted(statement.modules) if module.endswith("*")]
        return [path for each in stars for path, _ in self._resolve_name(each, importer)[-1:]]

    def _find_by_path(self, text: str) -> list[str]:
        """The file at this path, else one with the same name: an upload may lose directories."""
        path = _normalize_path(text.removesuffix(".py") + ".py")
        if path in self._paths:
            return [path]
        name = posixpath.basename(path)
        return sorted(each for each in self._paths if posixpath.basename(each) == name)[:1]

    def _resolve_name(self, dotted_name: str, importer: str) -> list[tuple[str, str]]:
        """Each file that importing `dotted_name` runs, with the component that follows it."""
        parts = dotted_name.lstrip(".").split(".")
        level = len(dotted_name) - len(dotted_name.lstrip("."))
        roots: Collection[str] = self.search_path
        if level:
            roots = ["/".join(importer.split("/")[:-level])]
        elif parts[0] in _RESERVED_MODULES:
            return []
        for root in roots:
            found = []
            for count in range(0 if level else 1, len(parts) + 1):
                stem = posixpath.join(root, *parts[:count])
                attribute = "".join(parts[count : count + 1])
                if f"{stem}/__init__.py" in self._paths:
                    found.append((f"{stem}/__init__.py", attribute))
                elif count and f"{stem}.py" in self._paths:
                    found.append((f"{stem}.py", attribute))
                    break
            if found:
                return found
        return []


def decode_file(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))


def parse_file(content: bytes) -> tuple[Statement, ...]:
    return parse_cell(decode_file(content))


def list_directories(path: str) -> Iterator[str]:
    """`a/b` and `a`, for `a/b/c.py`."""
    while path := posixpath.dirname(path):
        yield path


def _normalize_path(path: str) -> str:
    """A relative path that cannot leave its directory, or "" if `path` must not be used."""
    pure = PureWindowsPath(path)  # accepts both separators
    parts = [p.replace("..", "__parent__") for p in pure.parts[bool(pure.anchor) :]]
    normalized = "/".join(parts)
    is_usable = (
        normalized.isprintable()
        and ":" not in normalized
        and len(normalized.encode()) <= _MAX_PATH_BYTES
        and not any(part in _RESERVED_DIRECTORIES or part.endswith(".py") for part in parts[:-1])
    )
    return normalized if is_usable else ""


def _parse_arguments(line: str) -> tuple[set[str], str]:
    """The options and the path in a magic's line."""
    words = [word.strip("\"'") for word in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", line)]
    options = {word for word in words if word.startswith("-")}
    return options, next((word for word in words if word not in options), "")

"""Splits a code cell into top-level statements, each with the names that it reads and binds."""

import ast
import builtins
import copy
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from advlab.answers import syntax
from advlab.answers.scopes import resolve_global_names

_MAGIC = re.compile(r"^\s*[%!?]|=\s*[%!]|\?$|^\s*(>>>|pip |cd |ls\b)", re.MULTILINE)
_TRANSPARENT_CELL_MAGICS = ("time", "timeit", "capture", "prun")
_DEEPLY_NESTED_MAGIC = re.compile(r"\s*(%%.*\s+%%|%time\s+%time)")
_CHUNK_START = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)")
_INTENDED_NAME = re.compile(r"^\s*(?:(?:def|class)\s+(\w+)|(\w+)\s*(?::[^=\n]+)?=)", re.MULTILINE)
_NAMESPACE_FUNCTIONS = frozenset(
    ["globals", "exec", "eval", "builtins", "__builtins__", "__main__"]
)
_NAMESPACE_ACCESS = re.compile(r"\bmodules\[.?__(name|main)__|\.user_ns\b|\.__globals__\b")
_LOCAL_NAMESPACE_ACCESS = re.compile(r"\b(?:locals|vars)\(\)")
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_LONGEST_SALVAGED = 30  # unindented lines in one statement of a cell that has a syntax error

Kind = Literal["import", "definition", "assignment", "other", "stub", "broken"]


@dataclass(frozen=True)
class Statement:
    """One top-level statement. A "stub" has an empty body; a "broken" one has a syntax `error`.

    shape: equal for two statements that differ only in layout.
    binds, reads: the globals that running it assigns and looks up.
    binds_later, reads_later: the same, for a call of a function that it defines.
    possible_reads: globals that it may not need: those in annotations, for one.
    mutates: globals whose objects it visibly changes.
    values: globals that it uses other than by calling them.
    modules: the dotted names that it imports. `aliases` pairs each bound name with its target.
    attributes: the dotted names that start at a global or at one of its `aliases`.
    strings: its string literals and keyword names.
    magic: the name, line and body of an IPython magic.
    certain: running it always replaces what `binds` held.
    uses_namespace: it reaches globals through `globals()`, `exec` or the like.
    """

    source: str
    kind: Kind
    shape: str = ""
    binds: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    binds_later: frozenset[str] = frozenset()
    reads_later: frozenset[str] = frozenset()
    possible_reads: frozenset[str] = frozenset()
    mutates: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    modules: frozenset[str] = frozenset()
    aliases: frozenset[tuple[str, str]] = frozenset()
    attributes: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    magic: tuple[str, ...] = ()
    certain: bool = False
    uses_namespace: bool = False
    has_call: bool = False
    has_loop: bool = False
    is_stateless: bool = False
    unused_parameters: tuple[str, ...] = ()
    error: str = ""

    @property
    def all_reads(self) -> frozenset[str]:
        return self.reads | self.reads_later | self.possible_reads


@lru_cache(maxsize=2048)
def parse_cell(source: str) -> tuple[Statement, ...]:
    """A syntax error costs only the statement that it is in."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return _parse(source)
        except _UNPARSABLE:
            source = _translate_magics(source)
        try:
            return _parse(source)
        except _UNPARSABLE:
            return tuple(_salvage(source))


def _translate_magics(source: str) -> str:
    source = textwrap.dedent(source)
    if not _MAGIC.search(source):
        return source
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        return TransformerManager().transform_cell(source)
    except (*_UNPARSABLE, RuntimeError):
        return source


def _salvage(source: str) -> Iterator[Statement]:
    chunks = _CHUNK_START.split(source)
    start = 0
    while start < len(chunks):
        errors = []
        for end in range(start + 1, min(start + _LONGEST_SALVAGED, len(chunks)) + 1):
            try:
                yield from _parse("\n".join(chunks[start:end]))
            except _UNPARSABLE as error:
                errors.append(error)
            else:
                start = end
                break
        else:
            yield _broken(chunks[start], errors[0])
            start += 1


def _broken(source: str, error: Exception) -> Statement:
    name = _INTENDED_NAME.search(source)
    message = "Python cannot read your answer: it is nested too deeply."
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()[:120]
        message = f"Syntax error{f' in `{line}`' if line else ''}: {error.msg}."
        if "leading zeros" in error.msg and re.search(r"\d,0\d", line):
            message = f"`{line}` has a decimal comma. Write decimals with a point: 1.25."
    binds = frozenset([name[1] or name[2]] if name else [])
    return Statement(source, "broken", source, binds, error=message)


def _parse(source: str) -> tuple[Statement, ...]:
    body = ast.parse(source).body
    lines = source.split("\n")
    statements: list[Statement] = []
    for node, following in zip(body, [*body[1:], None][: len(body)], strict=True):
        match syntax.parse_magic(node):
            case (*_, code) if _DEEPLY_NESTED_MAGIC.match(code):
                pass  # each level would parse the rest again
            case (name, _, code) if name in _TRANSPARENT_CELL_MAGICS:
                statements += parse_cell(code)
            case ("time", code):
                statements += parse_cell(code)
            case _ if isinstance(node, ast.Import | ast.ImportFrom):
                statements += _split_import(node)
            case _ if node.col_offset or (following and following.lineno == node.end_lineno):
                statements.append(_analyse_statement(node, ast.unparse(node)))
            case _:
                first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
                text = "\n".join(lines[first - 1 : node.end_lineno])
                statements.append(_analyse_statement(node, text))
    return tuple(statements)


def _split_import(node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
    """One statement per name, so that only what an answer uses is imported."""
    for alias, (name, target, module) in zip(node.names, syntax.list_imports(node), strict=True):
        single = copy.copy(node)
        single.names = [alias]
        text = ast.unparse(single)
        yield Statement(
            source=text,
            kind="import",
            shape=text,
            binds=frozenset([name]),
            modules=frozenset([module]),
            aliases=frozenset([(name, target)]),
            certain=target == module and name != "*",
        )


def _analyse_statement(node: ast.stmt, text: str) -> Statement:
    names = resolve_global_names(text)
    nodes, executed = list(ast.walk(node)), list(syntax.walk_executed(node))
    is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.TypeAlias)
    kind: Kind = "definition" if is_definition else "assignment" if is_assignment else "other"
    if isinstance(node, ast.Delete):  # `del sum` makes the built-in visible again
        names.stored |= set(map(syntax.get_dotted_name, node.targets)) & vars(builtins).keys()

    imports = [
        each
        for child in nodes
        if isinstance(child, ast.Import | ast.ImportFrom)
        for each in syntax.list_imports(child)
    ]
    loaded = names.loaded | names.loaded_after_store | names.loaded_later
    roots = loaded | {name for name, _, _ in imports}
    attributes = {syntax.get_dotted_name(n) for n in nodes if isinstance(n, ast.Attribute)}
    possible_reads = names.loaded_after_store - syntax.find_loop_variables(executed)
    possible_reads |= syntax.find_annotation_names(nodes)
    strings = syntax.find_strings(nodes)
    uses_namespace = bool(
        loaded & _NAMESPACE_FUNCTIONS
        or _NAMESPACE_ACCESS.search(text)
        or (not is_definition and _LOCAL_NAMESPACE_ACCESS.search(text))
    )
    if uses_namespace:  # any string or assigned attribute may name a global
        stores = [n for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store]
        mentioned = {*syntax.find_identifiers(" ".join(strings)), *(n.attr for n in stores)}
        possible_reads |= mentioned
        names.stored_later |= mentioned
    return Statement(
        source=text,
        kind="stub" if syntax.is_stub(node) else kind,
        shape=ast.dump(node),
        binds=frozenset(names.stored | {name for name, _, _ in imports if name == "*"}),
        # Any other statement may call the functions that it defines.
        reads=frozenset(names.loaded if is_definition else names.loaded | names.loaded_later),
        binds_later=frozenset(names.stored_later),
        reads_later=frozenset(names.loaded_later),
        possible_reads=frozenset(possible_reads),
        mutates=frozenset(loaded.intersection(syntax.find_mutated_names(executed))),
        values=frozenset(loaded & syntax.find_value_names(nodes)),
        modules=frozenset(module for _, _, module in imports),
        aliases=frozenset((name, target) for name, target, _ in imports),
        attributes=frozenset(each for each in attributes if each.partition(".")[0] in roots),
        strings=frozenset(strings),
        magic=syntax.parse_magic(node),
        certain=is_definition or is_assignment or isinstance(node, ast.Delete),
        uses_namespace=uses_namespace,
        has_call=syntax.has_call(executed),
        has_loop=syntax.has_loop(nodes),
        is_stateless=syntax.is_stateless(node),
        unused_parameters=syntax.find_unused_parameters(node, nodes),
    )

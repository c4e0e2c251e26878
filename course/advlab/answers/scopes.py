"""Resolves the global names of a top-level statement from its bytecode.

The compiler has applied every scoping rule by then: comprehension variables, class bodies,
`global`, `nonlocal`, assignment expressions and `match` captures.
"""

import __future__

import ast
import dis
import inspect
from dataclasses import dataclass, field
from types import CodeType

_LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
_COMPILER_NAMES = ("__annotations__", "__conditional_annotations__", "__doc__")


@dataclass
class GlobalNames:
    """`stored` and `loaded` apply when the statement runs, `*_later` when its functions are called.

    `loaded_after_store` are loads that follow a store of the same name, which may be conditional.
    """

    stored: set[str] = field(default_factory=set)
    loaded: set[str] = field(default_factory=set)
    loaded_after_store: set[str] = field(default_factory=set)
    stored_later: set[str] = field(default_factory=set)
    loaded_later: set[str] = field(default_factory=set)


def resolve_global_names(source: str) -> GlobalNames:
    """Names in annotations are left out. Raises SyntaxError if `source` does not compile."""
    flags = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    names = GlobalNames()
    _scan_code(compile(source, "<cell>", "exec", flags, optimize=0), names, is_deferred=False)
    return names


def _scan_code(code: CodeType, names: GlobalNames, is_deferred: bool) -> None:
    is_module = code.co_name == "<module>"
    stored: set[str] = set()
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in _LOADS and name not in _COMPILER_NAMES:
            if is_deferred:
                names.loaded_later.add(name)
            else:
                (names.loaded_after_store if name in stored else names.loaded).add(name)
        elif operation in ("STORE_NAME", "STORE_GLOBAL") and name not in _COMPILER_NAMES:
            stored.add(name)
            if is_module or operation == "STORE_GLOBAL":
                (names.stored_later if is_deferred else names.stored).add(name)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _scan_code(constant, names, is_deferred or not _runs_at_definition(constant))


def _runs_at_definition(code: CodeType) -> bool:
    """True for a class body, and for the scope that holds type parameters."""
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    return not is_function or code.co_name.startswith("<generic parameters")

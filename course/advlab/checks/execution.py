"""Runs a learner's statements and helper files in the child process, as a kernel would."""

import __future__

import ast
import dis
import inspect
import linecache
import shlex
import signal
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn
from unittest.mock import MagicMock

from advlab.answers.forbidden import get_forbidden_modules

_FUTURE_ANNOTATIONS = __future__.annotations.compiler_flag


class Interpreter:
    """A new `__main__` module. `dataclasses`, `pickle` and `typing` look it up in `sys.modules`."""

    def __init__(self, open_book: bool) -> None:
        sys.modules["__main__"] = ModuleType("__main__")
        self.namespace = vars(sys.modules["__main__"])
        self.namespace.update(get_ipython=self._create_shell, display=_ignore_call)
        self._future_flags = 0
        sys.modules["advlab.notebook"] = _create_notebook_module()
        for name in get_forbidden_modules(open_book):
            if name != "advgrade" and name.isidentifier() and Path(f"{name}.py").is_file():
                sys.modules.pop(name, None)  # the learner's own `robustness.py`
            else:  # importing it now fails, with an error that names it
                sys.modules[name] = None  # type: ignore[assignment]

    def run_statement(self, source: str) -> None:
        filename = _register_source(source, str(hash(source)))
        flags = self._future_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        code = compile(source, filename, "exec", flags, dont_inherit=True)
        self._future_flags |= code.co_flags & _FUTURE_ANNOTATIONS
        coroutine = eval(code, self.namespace)
        if code.co_flags & inspect.CO_COROUTINE:  # an event loop needs sockets, which are denied
            for _ in coroutine.__await__():
                pass

    def _create_shell(self) -> MagicMock:
        return MagicMock(run_line_magic=self._run_line_magic, user_ns=self.namespace)

    def _run_line_magic(self, name: str, line: str) -> None:
        if name == "run":
            *options, path = shlex.split(line)
            namespace = self.namespace if options else {"__name__": "__main__", "__file__": path}
            _run_file(Path(path), namespace)
            self.namespace.update(namespace)


def install_helper_finder() -> None:
    """Make the files in the working directory importable. Call this once in a child."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _HelperFinder(Path.cwd()))


def prepend_search_path(directories: Sequence[str]) -> None:
    sys.path[:0] = [str(Path.cwd() / directory) for directory in directories]


def replace_helper_function(name: str, function: Any) -> None:
    """Rebind `name` in every imported helper file that defines it."""
    for namespace in _helper_namespaces:
        if name in namespace:
            namespace[name] = function


def set_cpu_timer(seconds: float) -> None:
    """End this process after `seconds` of user CPU time. 0 cancels the timer."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


class _HelperFinder:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and Path(spec.origin).is_relative_to(self._directory):
            spec.loader = _HelperLoader(name, spec.origin)
        return spec


class _HelperLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _run_file(Path(self.path), vars(module))


_helper_namespaces: list[dict[str, Any]] = []


def _run_file(path: Path, namespace: dict[str, Any]) -> None:
    """As in the notebook, a failing statement costs only the code that uses what it binds.

    A helper file may import a library or open a file that only the learner's machine has.
    """
    _helper_namespaces.append(namespace)
    source = decode_source(path.read_bytes())
    filename = _register_source(source, f"{path.name} {hash(source)}")
    flags = 0
    for node in ast.parse(source, path.name).body:
        code = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & _FUTURE_ANNOTATIONS
        try:
            exec(code, namespace)
        except (Exception, SystemExit) as error:
            for name in _list_stored_names(code):
                namespace.setdefault(name, UndefinedValue(error))


def _list_stored_names(code: CodeType) -> list[str]:
    return [each.argval for each in dis.get_instructions(code) if each.opname == "STORE_NAME"]


class UndefinedValue:
    """Stands for a name whose statement raised `error`, and raises it again when it is used."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self._error

    __getattr__ = __getitem__ = __bool__ = __call__


def _register_source(source: str, label: str) -> str:
    """The filename under which tracebacks and `inspect.getsource` find `source`."""
    filename = f"<cell {label}>"
    lines = [f"{line}\n" for line in source.split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    return filename


def _create_notebook_module() -> ModuleType:
    """The real one imports the probes, which the child cannot read."""
    module = ModuleType("advlab.notebook")
    vars(module).update(dict.fromkeys(("begin", "check", "hint", "progress"), _ignore_call))
    vars(module).update(ready=lambda *answers: True, if_available=_ignore_call)
    return module


def _ignore_call(*args: Any, **kwargs: Any) -> None:
    pass

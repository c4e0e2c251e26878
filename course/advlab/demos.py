"""Runs a lesson's demo cells in their own namespace, so that no other cell changes their figures.

A demo reads the lesson's own values and the learner's answers. The learner's cells read copies of
those values. A demo that the learner has edited is still a demo, so edits take effect.
"""

import builtins
import contextlib
import copy
import io
import re
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

from advlab.answers.statements import parse_cell
from advlab.answers.template import Template, answer_key
from advlab.side_effects import isolate_answer

_MISSING = object()


def isolate_demos(shell: Any, template: Template) -> None:
    """Call this from the lesson's first set-up cell. `shell` is the IPython shell."""
    _get_runner(shell).load_lesson(template)


@cache
def _get_runner(shell: Any) -> "_DemoRunner":
    runner = _DemoRunner(shell)
    shell.events.register("pre_run_cell", runner.start_cell)
    shell.events.register("post_run_cell", runner.finish_cell)
    return runner


class _DemoRunner:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._learner_namespace: dict[str, Any] = shell.user_ns
        self._demo_module = ModuleType("__main__")
        self._lesson_values: dict[str, Any] = {}
        # What the learner's namespace was given for each name: the lesson's value, or its copy.
        self._exported: dict[str, Any] = {}
        self._learner_identifiers: set[str] = set()
        self._active_demo = contextlib.ExitStack()

    def load_lesson(self, template: Template) -> None:
        self._answer_names = {slot.id for slot in template.slots}
        exercise_keys = self._answer_names | {answer_key(name) for name in self._answer_names}
        cells = [c for c in template.cells if c.kind == "code" and c.key not in exercise_keys]
        setup_cells = [cell for cell in cells if "setup" in cell.metadata.get("tags", ())]
        cells = cells[cells.index(setup_cells[0]) :]  # without the installer
        self._demo_sources = [cell.source for cell in cells if cell not in setup_cells]
        # The first set-up cell has just run. The others only define constants and functions.
        self._constants_source = "\n".join(cell.source for cell in setup_cells[1:])
        for name in _list_bound_names(setup_cells[0].source) & self._learner_namespace.keys():
            self._lesson_values[name] = self._learner_namespace[name]

    def start_cell(self, info: Any) -> None:
        # `%%capture` runs its body as a nested cell.
        self._active_demo.close()
        self._update_demo_namespace()
        if demo_source := self._find_demo(info.raw_cell):
            self._active_demo.enter_context(self._use_demo_namespace(demo_source))
        else:
            self._learner_identifiers.update(re.findall(r"\w+", info.raw_cell))
            self._copy_shared_values()

    def finish_cell(self, result: Any) -> None:
        self._active_demo.close()

    def _find_demo(self, source: str) -> str | None:
        """The source of the lesson's demo that shares most of its lines with `source`, if any."""
        lines = _split_lines(source)

        def measure_overlap(demo_source: str) -> float:
            demo_lines = _split_lines(demo_source)
            return len(lines & demo_lines) / max(len(lines), len(demo_lines))

        demo_source = max(self._demo_sources, key=measure_overlap)
        if measure_overlap(demo_source) <= 0.5:
            return None
        return demo_source if self._answer_names.isdisjoint(_list_bound_names(source)) else None

    def _update_demo_namespace(self) -> None:
        """The lesson's names take precedence. An edited demo may read the learner's other names."""
        namespace = vars(self._demo_module)
        for name, value in self._learner_namespace.items():
            if name in self._answer_names and callable(value):
                namespace[name] = isolate_answer(value)
            elif name.startswith("_") or not hasattr(builtins, name):
                namespace[name] = value
        namespace.update(self._lesson_values)

    @contextlib.contextmanager
    def _use_demo_namespace(self, demo_source: str) -> Iterator[None]:
        shell, namespace = self._shell, vars(self._demo_module)
        with contextlib.redirect_stdout(io.StringIO()):
            exec(self._constants_source, namespace)
        original, previous_values = (shell.user_module, shell.user_ns), dict(namespace)
        shell.user_module, shell.user_ns = self._demo_module, namespace
        try:
            with _reset_torch_state():
                yield
        finally:
            shell.user_module, shell.user_ns = original
            demo_names = _list_bound_names(demo_source)
            for name, value in namespace.items():
                if value is previous_values.get(name, _MISSING):
                    continue
                if name in demo_names:
                    self._export_value(name, value)
                else:  # the learner added this binding, so other demos do not get it
                    self._learner_namespace[name] = value

    def _export_value(self, name: str, value: Any) -> None:
        """Make a value that a demo has bound visible to later demos and to the learner's cells."""
        self._lesson_values[name] = value
        # An answer may depend on a variable or helper of the learner's with the same name.
        if name not in self._learner_namespace or self._is_exported(name):
            self._learner_namespace[name] = self._exported[name] = value

    def _is_exported(self, name: str) -> bool:
        return name in self._exported and self._exported[name] is self._learner_namespace.get(name)

    def _copy_shared_values(self) -> None:
        """Only names in the learner's code are copied: models and data sets are large."""
        for name in self._learner_identifiers & self._exported.keys():
            if self._is_exported(name) and self._exported[name] is self._lesson_values[name]:
                # Modules and non-leaf tensors do not support deepcopy, and stay shared.
                with contextlib.suppress(TypeError, RuntimeError):
                    duplicate = copy.deepcopy(self._lesson_values[name])
                    self._learner_namespace[name] = self._exported[name] = duplicate


@contextlib.contextmanager
def _reset_torch_state() -> Iterator[None]:
    """Seed 0 and gradients enabled, whatever earlier cells set."""
    if "torch" not in sys.modules:  # lessons 01 and 02 use explicit NumPy generators
        yield
        return
    import torch

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        yield


def _list_bound_names(source: str) -> set[str]:
    return {name for statement in parse_cell(source) for name in statement.binds}


def _split_lines(source: str) -> frozenset[str]:
    return frozenset(line.strip() for line in source.splitlines()) - {""}

"""Remembers which names a failed cell left with an old value, so that `check` does not judge it."""

import ast
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from advlab.answers.cells import Cell
from advlab.answers.extract import list_own_statements
from advlab.answers.statements import Statement, parse_cell
from advlab.answers.template import Template
from advlab.checks.invoke import is_notebook_code

_MISSING = object()


@dataclass(frozen=True)
class _Failure:
    """`is_edited`: the definition that did not run differs from the last one that did."""

    cause: str
    old_value: Any
    is_edited: bool


class CellErrors:
    def __init__(self, shell: Any) -> None:
        self.template: Template | None = None
        self._shell, self._namespace = shell, shell.user_ns
        self._failures: dict[str, _Failure] = {}
        self._executed_shapes: dict[str, str] = {}
        self._defining_cell_ids: dict[str, str | None] = {}

    def find_error(self, answer: str, dependencies: Collection[str]) -> str:
        """The message for a failed cell that defines `answer`, or a global that it reads."""
        for name in [answer, *sorted(dependencies)]:
            failure = self._failures.get(name)
            if (
                failure
                and failure.old_value is self._namespace.get(name, _MISSING)
                and (name == answer or failure.is_edited)
            ):
                advice = f"The cell that defines `{name}` did not finish. Fix it and run it again."
                return f"{failure.cause}\n{advice}"
        return ""

    def record_result(self, result: Any) -> None:
        """IPython's `post_run_cell` callback."""
        source = result.info.raw_cell if result and result.info else ""
        # `%%capture` runs its body as a nested cell, which has reported its own result.
        if self.template is None or source.lstrip().startswith("%%capture"):
            return
        statements = parse_cell(source)
        error = result.error_before_exec or result.error_in_exec
        executed_count = self._count_executed(source, error) if error else len(statements)
        cell_id = getattr(result.info, "cell_id", None)  # Colab's IPython has none
        previous_names = {n for n, each in self._defining_cell_ids.items() if each == cell_id}
        if not result.error_before_exec:
            self._defining_cell_ids.update(dict.fromkeys(previous_names, ""))
        for statement in statements[:executed_count]:
            for name in statement.binds:
                self._failures.pop(name, None)
                self._executed_shapes[name] = statement.shape
                self._defining_cell_ids[name] = cell_id
        if not error:
            return
        own = set(list_own_statements(Cell("code", source), self.template))
        skipped = [statement for statement in statements[executed_count:] if statement in own]
        shapes = {name: s.shape for s in skipped if _is_definition(s) for name in s.binds}
        if result.error_before_exec and cell_id:  # the syntax error may be in the name itself
            unmatched = previous_names - {name for each in statements for name in each.binds}
            shapes |= dict.fromkeys(unmatched, "")
        cause = _describe_cause(error, statements[executed_count:])
        for name, shape in shapes.items():
            is_edited = shape != self._executed_shapes.get(name)
            self._failures[name] = _Failure(cause, self._namespace.get(name, _MISSING), is_edited)

    def _count_executed(self, source: str, error: BaseException) -> int:
        """How many of the cell's statements finished before `error`."""
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in frames if is_notebook_code(frame.filename)), None)
        if line is None:
            return 0
        code = self._shell.transform_cell(source)
        ends = [end for node in ast.parse(code).body if (end := node.end_lineno or 0) < line]
        return len(parse_cell("\n".join(code.split("\n")[: max(ends, default=0)])))


@cache
def track_cell_errors(shell: Any) -> CellErrors:
    """The one tracker of an IPython `shell`. It starts recording once its `template` is set."""
    errors = CellErrors(shell)
    shell.events.register("post_run_cell", errors.record_result)
    return errors


def _is_definition(statement: Statement) -> bool:
    """An interrupted loop, by contrast, leaves its variables with current values."""
    return statement.certain or statement.kind == "broken"


def _describe_cause(error: BaseException, skipped: tuple[Statement, ...]) -> str:
    if isinstance(error, SyntaxError) and (broken := [s.error for s in skipped if s.error]):
        return broken[0]
    first_line = skipped[0].source.partition("\n")[0][:80] if skipped else ""
    location = (
        f"`{first_line}`" if first_line and not isinstance(error, SyntaxError) else "The cell"
    )
    return f"{location} raised {type(error).__name__}: {str(error)[:400]}"

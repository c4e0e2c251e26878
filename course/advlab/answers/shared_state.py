"""Extends a slice with every statement that may change the state that it shares.

`fill(table)`, a registering decorator and a call that assigns a global bind nothing that the answer
reads, and whether they matter cannot be decided from the source. This over-approximates them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from advlab.answers.dependencies import Slice
from advlab.answers.statements import Statement

_NOTEBOOK_CALL = re.compile(r"(check|hint|progress|ready)\(")


class SharedState:
    """Positions before `setup_count` are the lesson's. `helper_loaders` load a helper file."""

    def __init__(self, target: Slice, setup_count: int, helper_loaders: Collection[int]) -> None:
        self._slice, self._index = target, target.index
        self._setup_count, self._helper_loaders = setup_count, helper_loaders
        self._added = list(target.positions)
        self._candidates: list[int] = []
        self._visited_candidates: set[int] = set()
        self._used_names: set[str] = set()
        self._shared_names: set[str] = set()
        self._value_names: set[str] = set()
        self._unvisited_variables: set[str] = set()
        self._visited_variables: set[str] = set()
        self._loads_helpers = self._uses_namespace = self._has_call = False
        self._module_writers: dict[str, list[int]] = defaultdict(list)

    def extend_slice(self, name: str) -> None:
        """Add everything that may affect the answer `name`."""
        self._use_name(name)
        self._find_global_effects()
        if any(statement.uses_namespace for statement in self._slice.statements):
            self._add_statements(range(self._slice.end))
        while self._added or self._candidates:
            if self._added:
                self._visit_added(self._added.pop())
            elif (position := self._candidates.pop()) not in self._visited_candidates:
                self._visited_candidates.add(position)
                self._visit_candidate(position)

    def _find_global_effects(self) -> None:
        """Statements that assign arbitrary globals, set a compiler flag or write a module."""
        for position in range(self._setup_count, self._slice.end):
            statement = self._index.statements[position]
            if statement.uses_namespace or "__future__.annotations" in statement.modules:
                self._candidates.append(position)
            for path in (text for text in statement.strings if text.endswith(".py")):
                self._module_writers[PurePosixPath(path).stem].append(position)

    def _visit_added(self, position: int) -> None:
        statement = self._index.statements[position]
        for name in statement.possible_reads:
            binders = self._index.binders[name]
            if binders and binders[0] < position:
                self._added += self._slice.add_name(name, position)
            if binders and binders[0] < self._slice.end and statement.kind == "definition":
                self._added += self._slice.add_name(name, self._slice.end)
        for name in statement.all_reads | statement.binds:
            self._use_name(name)
        for name in statement.values - self._value_names:
            # A plain function holds state only in its attributes.
            self._value_names.add(name)
            if any(s.kind in ("definition", "stub") for s in self._list_own_binders(name)):
                self._share_name(name)
        for module in statement.modules:
            self._candidates += self._module_writers.pop(module.partition(".")[0], ())
        if statement.uses_namespace and not self._uses_namespace:
            self._uses_namespace = True  # it may compute the name of a function or constant
            earlier = enumerate(self._index.statements[: self._slice.end])
            self._add_statements(p for p, s in earlier if s.kind == "definition" or s.is_stateless)
        self._add_earlier_values(statement)
        if position in self._helper_loaders and not self._loads_helpers:
            self._loads_helpers = True  # any two helper files may share state
            self._candidates += self._helper_loaders

    def _add_earlier_values(self, statement: Statement) -> None:
        """A function that is called through an alias reads a variable's value at that moment."""
        self._has_call |= statement.has_call
        self._unvisited_variables |= statement.reads_later - self._visited_variables
        while self._has_call and self._unvisited_variables:
            self._visited_variables.add(name := self._unvisited_variables.pop())
            self._add_statements(filter(self._is_variable_binding, self._index.binders[name]))

    def _use_name(self, name: str) -> None:
        if name in self._used_names:
            return
        self._used_names.add(name)
        self._candidates += [*self._index.indirect_binders[name], *self._index.mutators[name]]
        is_mutable = any(
            not (statement.is_stateless or statement.kind == "import")
            for statement in self._list_own_binders(name)
        )
        if is_mutable or self._index.indirect_binders[name]:
            self._share_name(name)

    def _share_name(self, name: str) -> None:
        if name not in self._shared_names:
            self._shared_names.add(name)
            self._candidates += self._index.readers[name]

    def _visit_candidate(self, position: int) -> None:
        """A definition that calls nothing is not added, but the statements that use it are."""
        if not self._is_eligible(position):
            return
        statement = self._index.statements[position]
        if statement.has_call or statement.kind != "definition":
            self._add_statements([position])
        if statement.kind != "import" or position in self._helper_loaders:
            for name in statement.binds:
                self._share_name(name)

    def _add_statements(self, positions: Iterable[int]) -> None:
        for position in filter(self._is_eligible, positions):
            self._added += self._slice.add_statements([position], position)

    def _is_eligible(self, position: int) -> bool:
        if not self._setup_count <= position < self._slice.end:
            return False
        statement = self._index.statements[position]
        return not (
            statement.kind == "broken"
            or _NOTEBOOK_CALL.match(statement.source)
            or (statement.magic and position not in self._helper_loaders)
            or any(position in self._index.unfinished[name] for name in statement.binds)
        )

    def _is_variable_binding(self, position: int) -> bool:
        return self._index.statements[position].kind in ("assignment", "other")

    def _list_own_binders(self, name: str) -> list[Statement]:
        positions = self._index.binders[name]
        return [self._index.statements[p] for p in positions if p >= self._setup_count]

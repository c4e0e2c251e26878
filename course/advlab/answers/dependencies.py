"""Finds the statements that a name's value depends on: a backward slice of the notebook."""

import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from advlab.answers.forbidden import find_forbidden_modules
from advlab.answers.statements import Statement


class StatementIndex:
    """The positions of `statements`, by the names that they bind, mutate and read.

    A stub is an unfinished answer only if its name is in `answer_names` and nothing extends it
    later: `class Config: pass` and a `singledispatch` base function are real definitions.
    """

    def __init__(self, statements: Sequence[Statement], answer_names: Collection[str] = ()) -> None:
        self.statements = statements
        self.binders: dict[str, list[int]] = defaultdict(list)
        self.unfinished: dict[str, list[int]] = defaultdict(list)
        self.indirect_binders: dict[str, list[int]] = defaultdict(list)
        self.mutators: dict[str, list[int]] = defaultdict(list)
        self.readers: dict[str, list[int]] = defaultdict(list)
        for position, statement in enumerate(statements):
            for index, names in (
                (self.indirect_binders, statement.binds_later),
                (self.mutators, statement.mutates),
                (self.readers, statement.all_reads),
            ):
                for name in names:
                    index[name].append(position)
        extended = _find_extended_definitions(statements)
        # For each binder, the index of the last one up to it that replaces the name's value.
        self._last_certain: dict[str, list[int]] = defaultdict(list)
        for position, statement in enumerate(statements):
            for name in statement.binds:
                is_blank = statement.kind == "stub" and name in answer_names
                is_blank &= (name, position) not in extended
                if is_blank or statement.kind == "broken":
                    self.unfinished[name].append(position)
                    continue
                starts = self._last_certain[name]
                starts.append(len(starts) if statement.certain or not starts else starts[-1])
                self.binders[name].append(position)

    def find_definition(self, name: str, position: int) -> int | None:
        """The last real definition of `name` before `position`, else the last one."""
        binders = self.binders[name]
        return binders[bisect_left(binders, position) - 1] if binders else None

    def get_live_range(self, name: str, definition: int) -> tuple[int, int]:
        """The slice of `binders[name]` that can determine the value after `definition`."""
        index = bisect_left(self.binders[name], definition)
        return self._last_certain[name][index], index + 1


def _find_extended_definitions(statements: Sequence[Statement]) -> set[tuple[str, int]]:
    """The name and position of each definition that is mutated before it is rebound."""
    latest: dict[str, int] = {}
    extended = set()
    for position, statement in enumerate(statements):
        extended |= {(name, latest[name]) for name in statement.mutates if name in latest}
        latest.update(dict.fromkeys(statement.binds, position))
    return extended


class Slice:
    """The statements that the requested names need, for a check that runs at position `end`."""

    def __init__(self, index: StatementIndex, end: int) -> None:
        self.index, self.end = index, end
        self.positions: set[int] = set()
        self.missing_names: set[str] = set()
        self._requests: set[tuple[str, int]] = set()
        # How far each live range has been scanned. Rescanning would take quadratic time.
        self._scanned: dict[tuple[str, int], tuple[int, int]] = {}

    @property
    def statements(self) -> tuple[Statement, ...]:
        return tuple(self.index.statements[position] for position in sorted(self.positions))

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self._requests}

    def add_name(self, name: str, position: int) -> list[int]:
        """Add what gives `name` its value at `position`. Returns the positions that are new."""
        return self.add_statements(self._find_providers(name, position), position)

    def add_statements(self, positions: Iterable[int], call_position: int) -> list[int]:
        """Add these statements, whose functions may be called at `call_position`."""
        added = []
        pending = [(position, call_position) for position in positions]
        while pending:
            position, call_position = pending.pop()
            statement = self.index.statements[position]
            requests = [(name, call_position) for name in statement.reads_later]
            if position not in self.positions:
                self.positions.add(position)
                added.append(position)
                requests += [(name, position) for name in statement.reads]
                requests += [(name, self.end) for name in statement.reads_later]
            for name, read_position in requests:
                pending += [(p, read_position) for p in self._find_providers(name, read_position)]
        return added

    def _find_providers(self, name: str, position: int) -> list[int]:
        if (name, position) in self._requests:
            return []
        self._requests.add((name, position))
        definition = self._find_definition(name, position)
        if definition is None:
            return self._find_fallback_providers(name)
        binders, mutators = self.index.binders[name], self.index.mutators[name]
        start, stop = self.index.get_live_range(name, definition)
        first_mutator = bisect_left(mutators, binders[start] + 1)
        binder_start, mutator_start = self._scanned.get((name, start), (start, first_mutator))
        mutator_stop = max(mutator_start, bisect_left(mutators, position))
        self._scanned[name, start] = max(binder_start, stop), mutator_stop
        statements = self.index.statements
        is_module = statements[definition].kind == "import"
        return [
            definition,
            *binders[binder_start:stop],
            *(
                mutator
                for mutator in mutators[mutator_start:mutator_stop]
                # `np.sort(x)` does not change `np`, and a loop may be an experiment.
                if (statement := statements[mutator]).kind == "assignment"
                or not (is_module or (statement.has_loop and statement.kind == "other"))
            ),
        ]

    def _find_definition(self, name: str, position: int) -> int | None:
        """A later definition counts if nothing else provides `name`: cells may be out of order."""
        index = self.index
        definition = index.find_definition(name, position)
        if definition is None or definition < position:
            return definition
        alternatives = [*index.indirect_binders[name][:1], *index.binders["*"][:1]]
        if hasattr(builtins, name) or any(each < position for each in alternatives):
            definition = index.binders[name][0]
            return definition if definition < self.end else None
        return index.find_definition(name, self.end)

    def _find_fallback_providers(self, name: str) -> list[int]:
        index = self.index
        if index.unfinished[name] or index.indirect_binders[name]:
            return index.unfinished[name][-1:]
        # NumPy's star import may provide `sum`. An attack library's is no reason to refuse it.
        stars = index.binders["*"]
        allowed = [p for p in stars if not find_forbidden_modules(index.statements[p].modules)]
        if allowed or hasattr(builtins, name):
            return allowed
        self.missing_names.add(name)
        return stars


def list_references(statements: Sequence[Statement]) -> set[str]:
    """The dotted names of the modules, and of their attributes, that `statements` use."""
    targets = defaultdict(set)
    for statement in statements:
        for name, target in statement.aliases:
            targets[name].add(target)
    references = {module for statement in statements for module in statement.modules}
    for attribute in {each for statement in statements for each in statement.attributes}:
        root, _, rest = attribute.partition(".")
        references |= {f"{target}.{rest}" for target in targets[root]}
    return references

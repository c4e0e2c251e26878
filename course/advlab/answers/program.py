"""Cuts a notebook down to the statements that one answer depends on.

Unrelated statements never run, so a scratch cell that loops, trains or crashes costs nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from advlab.answers.dependencies import Slice, StatementIndex
from advlab.answers.forbidden import find_forbidden_modules
from advlab.answers.helper_files import HelperFiles, HelperLimitError, parse_file
from advlab.answers.shared_state import SharedState
from advlab.answers.statements import Statement


@dataclass(frozen=True)
class Program:
    """What to run, in order, to get one answer, and what its source alone shows.

    `helper_files` are the files that `statements` import from the directories in `search_path`.
    `extended` also has the statements that may change the answer's state, if there are any.
    `variables` are the learner's notebook variables that the answer reads. `missing_names` are
    names that it reads and nothing defines; `demo_variables` are those that a demo would define.
    `borrowed` are the forbidden modules that it uses.
    """

    statements: tuple[Statement, ...] = ()
    helper_files: dict[str, bytes] = field(default_factory=dict)
    search_path: tuple[str, ...] = ()
    extended: "Program | None" = None
    blank: bool = False
    syntax_error: str = ""
    exceeds_helper_limit: bool = False
    borrowed: tuple[str, ...] = ()
    demo_variables: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    missing_names: frozenset[str] = frozenset()
    unused_parameters: tuple[str, ...] = ()

    @property
    def all_statements(self) -> list[Statement]:
        """`statements`, and those of the helper files."""
        return [*self.statements, *(s for f in self.helper_files.values() for s in parse_file(f))]

    def defines(self, name: str) -> bool:
        return any(name in statement.binds for statement in self.all_statements)


class Listing:
    """The lesson's set-up followed by the learner's statements, and the files beside them."""

    def __init__(
        self,
        setup: Sequence[Statement],
        own: Sequence[Statement],
        answer_names: Collection[str],
        demo_names: Collection[str],
        helper_files: Mapping[str, bytes],
        search_path: Sequence[str] = (),
    ) -> None:
        self._helpers = HelperFiles(helper_files, [*setup, *own], search_path)
        self.statements = self._helpers.link_statements([*setup, *own])
        self.index = StatementIndex(self.statements, answer_names)
        self._setup_count = len(setup)
        self._demo_names = demo_names
        self._helper_loaders = {
            position
            for position in range(len(setup), len(self.statements))
            if self._helpers.is_loader(self.statements[position])
        }

    def list_unresolved_loaders(self) -> list[Statement]:
        """The star imports and `%run` magics whose names are unknown: they load no helper file."""
        return [
            statement
            for position, statement in enumerate(self.statements)
            if ("*" in statement.binds or statement.magic[:1] == ("run",))
            and position not in self._helper_loaders
            and not find_forbidden_modules(statement.modules)
        ]

    def build_program(self, name: str, check_position: int) -> Program:
        """The answer `name` as its check would find it."""
        definition = self.index.find_definition(name, check_position)
        if definition is None:
            attempts = [self.statements[position] for position in self.index.unfinished[name]]
            if broken := [statement for statement in attempts if statement.error]:
                return Program((broken[-1],), syntax_error=broken[-1].error)
            definition = next(reversed(self.index.indirect_binders[name]), None)
            if definition is None:
                return Program(blank=True)
        target = Slice(self.index, max(check_position, definition + 1))
        target.add_name(name, target.end)
        try:
            program = self._describe_slice(target, self.statements[definition])
        except HelperLimitError:
            return Program(target.statements, exceeds_helper_limit=True)
        SharedState(target, self._setup_count, self._helper_loaders).extend_slice(name)
        if len(target.positions) == len(program.statements):
            return program
        try:
            files = self._helpers.collect_files(target.statements, target.end)
        except HelperLimitError:
            return program
        extended = replace(program, statements=target.statements, helper_files=files)
        return replace(program, extended=extended)

    def _describe_slice(self, target: Slice, answer: Statement) -> Program:
        files = self._helpers.collect_files(target.statements, target.end)
        own_variables = {
            name
            for position in target.positions
            if position >= self._setup_count
            and self.statements[position].kind in ("assignment", "other")
            for name in self.statements[position].binds
        }
        return Program(
            target.statements,
            files,
            self._helpers.search_path,
            borrowed=find_forbidden_modules(self._helpers.list_external_references(target)),
            demo_variables=tuple(sorted(target.missing_names.intersection(self._demo_names))),
            variables=tuple(sorted(own_variables & answer.reads_later)),
            missing_names=frozenset(target.missing_names),
            unused_parameters=answer.unused_parameters,
        )

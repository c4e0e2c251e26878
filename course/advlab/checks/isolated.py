"""Judges the answers from one saved notebook, each on its own, in a process that may die."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from advlab.answers.forbidden import find_forbidden_modules
from advlab.answers.program import Program
from advlab.answers.statements import Statement
from advlab.checks.answer import Raised
from advlab.checks.exercise import Exercise, Probe
from advlab.checks.runner import MISSING_LIBRARY, judge, no_points, settled_by_source
from advlab.checks.session import Launch, Limits, Session
from advlab.checks.verdict import Halted, Verdict

# How many statements may hang or kill the child before the answer is given up.
_MAX_REQUIRED_HALTS = 3
_MAX_OPTIONAL_HALTS = 12
# An optional statement that exceeds this fraction of the CPU limit is taken for an experiment.
_OPTIONAL_CPU_FRACTION = 0.4

Failures = dict[Statement, Raised | Halted]


@dataclass(frozen=True)
class _Attempt:
    """`program` is the minimal or the extended one. `optional` are the statements of the latter."""

    exercise: Exercise
    program: Program
    hidden: Sequence[Probe]
    optional: frozenset[Statement] = frozenset()


@dataclass(frozen=True)
class _Outcome:
    """`is_loaded`: the probes ran. `is_complete`: every statement ran too, as in a kernel."""

    verdict: Verdict
    is_loaded: bool = False
    is_complete: bool = False


class Examiner:
    """Answers share a child for speed, but only a fresh child's word can cost points.

    So no answer suffers for what another left behind, and no message can quote an earlier
    exercise's hidden inputs.
    """

    def __init__(self, launch: Launch, limits: Limits) -> None:
        self._launch, self._limits = launch, limits
        self._session: Session | None = None
        self._cleanup = ExitStack()
        # By source, and by whether optional statements ran too and may share the blame.
        self._halts: dict[tuple[str, bool], Halted] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close_session()

    def examine(
        self, exercise: Exercise, program: Program, hidden: Sequence[Probe] = ()
    ) -> Verdict:
        """The extended program is what a kernel runs, but it may hold a costly experiment.

        If it may, the minimal program runs first. If it fails in part, the better verdict counts.
        """
        if settled := settled_by_source(exercise, program):
            return settled
        run_minimal = partial(self._run_attempt, _Attempt(exercise, program, hidden))
        if program.extended is None:
            return run_minimal().verdict
        optional = frozenset(program.extended.statements).difference(program.statements)
        attempt = _Attempt(exercise, program.extended, hidden, optional)
        minimal = run_minimal() if _may_be_slow(program.extended, program) else None
        if minimal and minimal.verdict.passed:
            return minimal.verdict
        extended = self._run_attempt(attempt)
        if extended.verdict.passed or (extended.is_complete and minimal is None):
            return extended.verdict
        outcomes = [extended, minimal or run_minimal()]
        return max(outcomes, key=lambda each: (each.verdict.points, each.is_loaded)).verdict

    def _run_attempt(self, attempt: _Attempt) -> _Outcome:
        # Such a child holds modules that other answers must not use. Helper files are also written
        # only before any of the learner's code has run in the directory.
        is_exclusive = attempt.exercise.open_book or bool(attempt.program.helper_files)
        if self._session is not None and self._session.idle and not is_exclusive:
            halts = dict(self._halts)
            outcome = self._load_and_judge(attempt)
            if outcome.verdict.status in ("passed", "timeout"):
                return outcome
            self._halts = halts
        self._close_session()
        outcome = self._load_and_judge(attempt)
        if is_exclusive or outcome.verdict.status == "crashed":
            self._close_session()
        return outcome

    def _open_session(self, attempt: _Attempt) -> Session:
        open_book = attempt.exercise.open_book
        child = self._launch(open_book)
        session = Session(child, self._limits.for_open_book() if open_book else self._limits)
        self._cleanup.callback(_remove_files, child.folder, attempt.program.helper_files)
        self._cleanup.callback(session.close)
        for name, content in attempt.program.helper_files.items():
            (child.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (child.folder / name).write_bytes(content)
        return session

    def _close_session(self) -> None:
        self._cleanup.close()
        self._session = None

    def _load_and_judge(self, attempt: _Attempt) -> _Outcome:
        exercise, program = attempt.exercise, attempt.program
        try:
            session, failures = self._load_program(attempt)
        except Halted as halt:
            return _Outcome(no_points(exercise, halt.status, str(halt), halt.status))
        required = [s for s in program.statements if s not in attempt.optional]
        definitions = [statement for statement in required if exercise.id in statement.binds]
        own = failures.get(definitions[-1]) if definitions else None
        if isinstance(own, Halted):
            return _Outcome(no_points(exercise, own.status, str(own), own.status))
        if own is None:
            verdict = judge(exercise, partial(session.call, exercise.id), program, attempt.hidden)
        else:
            message = f"The statement that defines `{exercise.id}` raised {own}."
            verdict = no_points(exercise, "failed", message, "exception")
        if not verdict.passed:
            verdict = _append_causes(verdict, failures, attempt.optional)
        return _Outcome(verdict, is_loaded=True, is_complete=not failures)

    def _load_program(self, attempt: _Attempt) -> tuple[Session, Failures]:
        """Run the statements. One that kills the child or hangs is left out of the next try."""
        halts_left = _MAX_OPTIONAL_HALTS if attempt.optional else _MAX_REQUIRED_HALTS
        while True:
            self._session = self._session or self._open_session(attempt)
            try:
                return self._session, self._run_statements(self._session, attempt)
            except Halted:
                self._close_session()
                halts_left -= 1
                if not halts_left:
                    raise

    def _run_statements(self, session: Session, attempt: _Attempt) -> Failures:
        program = attempt.program
        session.reset()
        if program.helper_files:
            session.run(format_child_call("prepend_search_path", repr(program.search_path)))
        if program.extended:  # only that one defines the names that annotations use
            session.run("from __future__ import annotations")
        failures: Failures = {}
        pending = list(program.statements)
        while pending:
            early = []  # statements that ran before what they need: cells can be out of order
            for statement in pending:
                failures.pop(statement, None)
                if failure := self._run_statement(session, statement, attempt):
                    failures[statement] = failure
                if isinstance(failure, Raised) and failure.type == "NameError":
                    early.append(statement)
            pending = early if len(early) < len(pending) else []
        return failures

    def _run_statement(
        self, session: Session, statement: Statement, attempt: _Attempt
    ) -> Raised | Halted | None:
        key = statement.source, bool(attempt.optional)
        if halt := self._halts.get(key) or self._halts.get((statement.source, False)):
            return halt
        try:
            if statement not in attempt.optional or statement.kind == "import":
                return session.run(statement.source)
            seconds = self._limits.cpu_seconds * _OPTIONAL_CPU_FRACTION
            session.run(format_child_call("set_cpu_timer", repr(seconds)))
            failure = session.run(statement.source)
            session.run(format_child_call("set_cpu_timer", "0"))
        except Halted as error:
            self._halts[key] = error
            raise
        return failure


def format_child_call(function: str, *arguments: str) -> str:
    """Source that calls a function of `advlab.checks.execution` and binds no name."""
    module = "__import__('sys').modules['advlab.checks.execution']"
    return f"{module}.{function}({', '.join(arguments)})"


def _may_be_slow(extended: Program, minimal: Program) -> bool:
    """Whether `extended` has a loop, or imports something that `minimal` does not."""
    modules = {module for statement in minimal.all_statements for module in statement.modules}
    return any(s.has_loop or not s.modules <= modules for s in extended.all_statements)


def _append_causes(verdict: Verdict, failures: Failures, optional: frozenset[Statement]) -> Verdict:
    """Name the statements that failed. An optional one explains an exception at most."""
    has_raised = not {"exception", "undefined-name"}.isdisjoint(verdict.mistakes)
    causes, mistakes = [], dict.fromkeys(verdict.mistakes)
    for statement, failure in failures.items():
        if statement in optional and not has_raised:
            continue
        if statement not in optional and _is_missing_library(failure):
            mistakes[MISSING_LIBRARY] = None
        first_line = statement.source.partition("\n")[0][:80]
        if statement in optional and isinstance(failure, Halted):
            causes.append(f"`{first_line}` was skipped: it crashed or took too long.")
        elif statement in optional or not statement.binds:
            causes.append(f"`{first_line}` failed: {failure}")
        elif verdict.exercise not in statement.binds:
            causes.append(f"`{min(statement.binds)}` could not be defined: {failure}")
    message = "\n".join([verdict.message, *causes[:3]])
    return replace(verdict, message=message, mistakes=tuple(mistakes))


def _is_missing_library(failure: Raised | Halted) -> bool:
    return (
        isinstance(failure, Raised)
        and failure.type == "ModuleNotFoundError"
        and not find_forbidden_modules([failure.name])
    )


def _remove_files(directory: Path, helper_files: dict[str, bytes]) -> None:
    for name in {path.partition("/")[0] for path in helper_files}:
        if (directory / name).is_dir():
            shutil.rmtree(directory / name)
        else:
            (directory / name).unlink(missing_ok=True)

"""What a lesson's cells call: `begin`, `check`, `hint`, `ready`, `if_available` and `progress`."""

import difflib
import inspect
import linecache
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from types import FrameType
from typing import Any

from IPython import get_ipython
from IPython.display import display

from advlab.answers.cells import Unreadable, read_cells
from advlab.answers.directory import DirectoryFiles
from advlab.answers.extract import extract, latest_program
from advlab.answers.template import load_template
from advlab.cell_errors import CellErrors, track_cell_errors
from advlab.checks.exercise import Exercise, Lesson, Probe
from advlab.checks.local import judge_object
from advlab.checks.runner import check_unquoted_option, no_points
from advlab.checks.verdict import Verdict
from advlab.data import Unavailable
from advlab.demos import isolate_demos
from advlab.lessons import load_lesson
from advlab.render import LOOKS, Panel, verdict_panel
from advlab.side_effects import unwrap_answer


class UnknownExerciseError(LookupError):
    """An argument of `check`, `hint` or `ready` is none of the lesson's exercises."""


class OpenLesson:
    """The lesson that this kernel is working on, and the namespace that holds its answers."""

    def __init__(
        self, lesson: Lesson, namespace: dict[str, Any], cell_errors: CellErrors | None = None
    ) -> None:
        self.lesson, self.namespace = lesson, namespace
        self.directory = Path.cwd()
        self.hints_asked: Counter[str] = Counter()
        self._cell_errors = cell_errors

    def exercise(self, answer: Any, typed_names: Sequence[str] = ()) -> Exercise:
        """The exercise that a name, a function or a value stands for.

        `typed_names` are the identifiers in the call. They tell equal values apart, such as `...`.
        """
        answer = unwrap_answer(answer)
        names = [exercise.id for exercise in self.lesson.exercises]
        if isinstance(answer, str) and answer in names:
            return self.lesson[answer]
        bound = [n for n in names if n in self.namespace and self.namespace[n] is answer]
        if typed := [name for name in typed_names if name in bound]:
            return self.lesson[typed[0]]
        if len(bound) == 1 and (callable(answer) or not typed_names):
            return self.lesson[bound[0]]
        name = answer if isinstance(answer, str) else getattr(answer, "__name__", "")
        if name in names:
            return self.lesson[name]
        listing = f"Lesson {self.lesson.number} has: `{'`, `'.join(names)}`."
        if not name:
            raise UnknownExerciseError(
                f'Name the exercise in quotes, as in "{names[0]}". {listing}'
            )
        similar = difflib.get_close_matches(name, names, n=1)
        advice = f"Did you mean `{similar[0]}`?" if similar else listing
        raise UnknownExerciseError(f"There is no exercise `{name[:80]}`. {advice}")

    def verdict(
        self, answer: Any, hidden: Sequence[Probe] = (), exercise: Exercise | None = None
    ) -> Verdict:
        answer = unwrap_answer(answer)
        exercise = exercise or self.exercise(answer)
        if exercise.kind == "written":
            return Verdict(exercise.id, "manual", 0, exercise.points, "A person marks this one.")
        if isinstance(answer, str):
            answer = self.namespace.get(exercise.id, ...)
        # The cells run so far show what the grader will find in the source.
        history = self.namespace.get("_ih", [])
        program = None
        if any("begin(" in source for source in history):
            template = load_template(self.lesson.number)
            program = latest_program(exercise.id, history, template, DirectoryFiles(self.directory))
        if program is None:
            return judge_object(exercise, answer, None, hidden)
        globals_read = {name for statement in program.statements for name in statement.reads_later}
        if self._cell_errors and (error := self._cell_errors.find_error(exercise.id, globals_read)):
            failed = no_points(exercise, "failed", error, "cell-error")
            return check_unquoted_option(exercise, program) or failed
        return judge_object(exercise, answer, program, hidden)

    def describe_written_answers(self) -> list[str]:
        """A kernel does not see text cells, so this reads the notebook as it was last saved."""
        template = load_template(self.lesson.number)
        opened = self.namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        path = self.directory / PureWindowsPath(opened or f"{template.name}.ipynb").name
        mark = LOOKS["manual"][0]
        try:
            texts = extract(read_cells(path.read_bytes(), path.name), template).texts
        except (OSError, Unreadable):
            names = [slot.id for slot in template.slots if slot.kind == "written"]
            return [f"{mark} `{name}`: make sure that you have written it" for name in names]
        return [
            f"{mark} `{name}`: written, for a person to mark"
            if text
            else f"{LOOKS['blank'][0]} `{name}`: blank in {path.name}, as last saved"
            for name, text in texts.items()
        ]


_open: OpenLesson | None = None


def current() -> OpenLesson:
    if _open is None:
        raise RuntimeError("Run the lesson's set-up cell first: it calls begin().")
    return _open


def begin(number: str) -> None:
    """Tell `check`, `hint` and `ready` which lesson this notebook is."""
    global _open
    lesson, shell = load_lesson(number), get_ipython()
    if shell is None:
        _open = OpenLesson(lesson, sys._getframe(1).f_globals)
        return
    cell_errors = track_cell_errors(shell)
    cell_errors.template = load_template(lesson.number)
    _open = OpenLesson(lesson, shell.user_ns, cell_errors)
    isolate_demos(shell, cell_errors.template)


def check(answer: Any) -> None:
    """Run the public probes on a function, or on the answer with this name; show the verdict."""
    for exercise in _resolve_exercises([answer], sys._getframe(1)):
        verdict = current().verdict(answer, exercise=exercise)
        display(verdict_panel(verdict, bool(exercise.hints)))
        # nbgrader's Validate button counts a cell as passed unless it raises.
        if os.environ.get("NBGRADER_VALIDATING") and not verdict.passed:
            raise AssertionError(verdict.message)


def hint(answer: Any) -> None:
    """Show the next hint for an exercise, under those already seen."""
    for exercise in _resolve_exercises([answer], sys._getframe(1)):
        current().hints_asked[exercise.id] += 1
        shown = exercise.hints[: current().hints_asked[exercise.id]]
        headline = f"Hint {len(shown)} of {len(exercise.hints)} for `{exercise.id}`"
        display(Panel(headline, tuple(f"{i}. {text}" for i, text in enumerate(shown, 1))))


def ready(*answers: Any) -> bool:
    """Whether these exercises pass. If not, say which of them the calling demo waits for."""
    exercises = _resolve_exercises(answers, sys._getframe(1))
    if len(exercises) < len(answers):
        return False
    verdicts = [current().verdict(a, exercise=e) for a, e in zip(answers, exercises, strict=True)]
    waiting = [f"`{verdict.exercise}`" for verdict in verdicts if not verdict.passed]
    if waiting:
        advice = (*_list_cell_errors(verdicts), "Run this cell again once the check passes.")
        display(Panel(f"This demo waits for {', '.join(waiting)}.", advice, LOOKS["blank"][2]))
    return not waiting


def if_available[Loaded](load: Callable[[], Loaded]) -> Loaded | None:
    """What `load` downloads. If it cannot, say why and give None, so that "Run all" goes on."""
    try:
        return load()
    except Unavailable as reason:
        print(f"{reason}\nThe experiments that need it are skipped. The exercises do not need it.")
        return None


def progress() -> None:
    """Show where every exercise of the lesson stands."""
    verdicts = [current().verdict(exercise.id) for exercise in current().lesson.automatic]
    passed = sum(verdict.passed for verdict in verdicts)
    lines = [f"{LOOKS[v.status][0]} `{v.exercise}`: {LOOKS[v.status][1]}" for v in verdicts]
    lines += current().describe_written_answers()
    colour = LOOKS["passed" if passed == len(verdicts) else "blank"][2]
    paragraphs = ("\n".join(lines), *_list_cell_errors(verdicts))
    display(Panel(f"{passed} of {len(verdicts)} checks pass", paragraphs, colour))


def _resolve_exercises(answers: Sequence[Any], caller: FrameType) -> list[Exercise]:
    """The exercise for each argument. If one has none, say so and return an empty list."""
    position = inspect.getframeinfo(caller, context=0).positions
    lines = linecache.getlines(caller.f_code.co_filename)
    if position and position.lineno:
        lines = lines[position.lineno - 1 : position.end_lineno]
    typed_names = re.findall(r"\w+", "".join(lines))
    exercises = []
    try:
        for answer in answers:
            exercises.append(current().exercise(answer, typed_names))
            typed_names = [name for name in typed_names if name != exercises[-1].id]
    except UnknownExerciseError as error:
        display(Panel(str(error), colour=LOOKS["failed"][2]))
        return []
    return exercises


def _list_cell_errors(verdicts: Sequence[Verdict]) -> list[str]:
    kinds = {"cell-error", "syntax-error", "unquoted-option"}
    return list(dict.fromkeys(v.message for v in verdicts if kinds.intersection(v.mistakes)))

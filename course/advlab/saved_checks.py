"""The public checks on a saved notebook, run as the grader runs them."""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from rich.console import Console

from advlab.answers.cells import Unreadable, read_cells
from advlab.answers.directory import DirectoryFiles
from advlab.answers.extract import Answers, extract
from advlab.answers.template import lesson_in_name, load_template, recognise
from advlab.checks.child import modules_to_preload
from advlab.checks.isolated import Examiner
from advlab.checks.session import GraderFault, Limits, launch_unconfined
from advlab.checks.verdict import Verdict
from advlab.lessons import lesson_names, load_lesson
from advlab.render import LOOKS


def _read_notebooks(paths: list[Path], console: Console) -> tuple[dict[Path, Answers], bool]:
    """The answers in each lesson's notebook, and whether every one of those could be read.

    A scratch notebook is skipped if there is a lesson among `paths`.
    """
    notebooks: dict[Path, Answers] = {}
    scratch: dict[Path, str] = {}
    errors: dict[Path, str] = {}
    lessons_with_cells = set()
    without_cells = []
    for path in paths:
        lesson, is_parsed = lesson_in_name(path.name), False
        try:
            content = path.read_bytes()
            is_parsed = not content.strip()
            cells = read_cells(content, path.name)
            is_parsed = True
            template = recognise(cells, lesson)
            notebooks[path] = extract(cells, template, DirectoryFiles(path.parent))
        except (Unreadable, OSError) as error:
            (scratch if is_parsed and lesson is None else errors)[path] = str(error)
            continue
        if lesson or any(cell.key in template.by_key for cell in cells):
            lessons_with_cells.add(template.number)
        else:
            without_cells.append(path)
    for path in without_cells:
        if notebooks[path].lesson in lessons_with_cells:
            scratch[path] = f"Another notebook has lesson {notebooks.pop(path).lesson}'s cells."
    for path, reason in scratch.items():
        console.print(f"{path}: {reason}{' Skipped.' if notebooks else ''}", style="dim")
    for path, reason in errors.items():
        console.print(f"{path}: {reason}", style="red")
    return notebooks, bool(notebooks) and not errors


def check_answers(answers: Answers, preload: list[str]) -> list[Verdict]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Examiner(partial(launch_unconfined, preload, Path(folder)), Limits()) as examiner,
    ):
        exercises = load_lesson(answers.lesson).automatic
        return [examiner.examine(exercise, answers.programs[exercise.id]) for exercise in exercises]


def report(paths: list[Path]) -> bool:
    """Print each notebook's verdicts and the progress in the course. True if all pass."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    readable, complete = _read_notebooks(paths, console)
    preload = modules_to_preload(s for answers in readable.values() for s in answers.libraries())
    passed: Counter[str] = Counter()
    blank_texts: dict[str, list[str]] = {}
    for path, answers in readable.items():
        console.print(f"\n{path}", style="bold")
        try:
            verdicts = check_answers(answers, preload)
        except GraderFault as fault:
            console.print(
                f"The checks could not run ({fault}). Run the command again.", style="red"
            )
            return False
        for verdict in verdicts:
            _print_verdict(console, verdict)
        for name, text in answers.texts.items():
            console.print(
                f"  ✎ {name}: {'written, for a person to mark' if text else 'not attempted'}"
            )
        for note in (note for note in answers.notes if note.review):
            console.print(f"  ! {note.text}", style="yellow")
        passed[answers.lesson] = max(passed[answers.lesson], sum(v.passed for v in verdicts))
        blank = [name for name, text in answers.texts.items() if not text]
        blank_texts[answers.lesson] = min(blank, blank_texts.get(answers.lesson, blank), key=len)
        complete &= all(verdict.passed for verdict in verdicts)
    if readable:
        console.print("\nYour progress", style="bold")
        for number, name in lesson_names().items():
            total = sum(slot.kind != "written" for slot in load_template(number).slots)
            bar = "█" * passed[number] + "░" * (total - passed[number])
            count = f"{passed[number]} of {total}" if number in passed else "not checked"
            if blank_texts.get(number):
                count += f"; blank written answer: {', '.join(blank_texts[number])}"
            console.print(f"  {name:<22}{bar:<14}{count}")
    return complete


def _print_verdict(console: Console, verdict: Verdict) -> None:
    mark, word, colour = LOOKS[verdict.status]
    console.print(f"  {mark} {verdict.exercise}: {word}", style=colour)
    details = [] if verdict.status in ("passed", "blank") else verdict.message.split("\n")
    for line in [*details, *(f"Tip: {tip}" for tip in verdict.tips)]:
        console.print(f"      {line}")

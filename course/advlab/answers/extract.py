"""Takes the learner's code and text out of a notebook, and notes what had to be repaired."""

import importlib.machinery
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from advlab.answers.cells import Cell
from advlab.answers.program import Listing, Program
from advlab.answers.prose import written_answer
from advlab.answers.statements import Statement, parse_cell
from advlab.answers.template import Slot, Template, answer_key, load_template


@dataclass(frozen=True)
class Note:
    """Something for the TA to know. `review` marks a guess that a person should look at."""

    text: str
    review: bool = False


@dataclass(frozen=True)
class Answers:
    lesson: str
    programs: dict[str, Program]
    texts: dict[str, str]
    notes: tuple[Note, ...] = ()

    @property
    def attempted(self) -> int:
        written = sum(bool(text) for text in self.texts.values())
        return written + sum(not program.blank for program in self.programs.values())

    def libraries(self) -> list[Statement]:
        """The statements that show which libraries running these answers will need."""
        torch = parse_cell("import torch") if load_template(self.lesson).uses_torch else ()
        programs = [program.extended or program for program in self.programs.values()]
        return [*torch, *(s for program in programs for s in program.all_statements)]


def extract(
    cells: Sequence[Cell], template: Template, helper_files: Mapping[str, bytes] | None = None
) -> Answers:
    """`helper_files` maps a POSIX path, relative to the notebook, to a `.py` file's content."""
    slots = [slot for slot in template.slots if slot.kind != "written"]
    code = [list_own_statements(cell, template) if cell.kind == "code" else () for cell in cells]
    notes = _recover_retyped(cells, code, slots, template)
    listing = _build_listing([s for cell in code for s in cell], template, helper_files or {})
    home = [-1] * len(template.setup) + [i for i, cell in enumerate(code) for _ in cell]

    programs = {}
    moved = []
    for slot in slots:
        at = _check_position(slot.id, cells, listing, home)
        programs[slot.id] = listing.build_program(slot.id, at)
        chosen = listing.index.find_definition(slot.id, at)
        if chosen is None:
            continue
        if cells[home[chosen]].key != answer_key(slot.id):
            moved.append(slot.id)
        rivals = {
            statement.shape
            for position in listing.index.binders[slot.id]
            if (statement := listing.statements[position]) not in programs[slot.id].statements
        }
        if rivals - {listing.statements[chosen].shape}:
            text = f"`{slot.id}` has different definitions: cell {home[chosen] + 1}'s was graded."
            notes.append(Note(text, review=True))
    if moved:
        notes.append(Note(f"Found by name, outside the original cell: {', '.join(moved)}."))
    if any(program.blank or program.missing_names for program in programs.values()):
        for statement in filter(_is_missing_file, listing.list_unresolved_loaders()):
            text = f"%run {statement.magic[-1]}" if statement.magic else statement.source
            notes.append(Note(f"`{text[:80]}` needs a file that was not handed in.", review=True))

    texts = {}
    for slot in template.slots:
        if slot.kind == "written":
            texts[slot.id], guessed = written_answer(slot.id, cells, template)
            if guessed:
                text = (
                    f"`{slot.id}` is not in its place: the student's other text stands in for it."
                )
                notes.append(Note(text, review=True))
    return Answers(template.number, programs, texts, tuple(notes))


def latest_program(
    name: str, history: Sequence[str], template: Template, helper_files: Mapping[str, bytes]
) -> Program | None:
    """The answer as it stands in a live kernel that has run the cells in `history`.

    None if it may come from a file outside `helper_files`, such as one on a mounted drive.
    """
    own = [s for source in history for s in list_own_statements(Cell("code", source), template)]
    listing = _build_listing(own, template, helper_files)
    program = listing.build_program(name, len(listing.statements))
    return None if program.blank and listing.list_unresolved_loaders() else program


def _is_missing_file(loader: Statement) -> bool:
    """False if `loader` imports from an installed package."""
    packages = {module.partition(".")[0] for module in loader.modules}
    return not any(
        name in sys.stdlib_module_names or importlib.machinery.PathFinder.find_spec(name)
        for name in filter(None, packages)
    )


def _build_listing(
    own: Sequence[Statement], template: Template, helper_files: Mapping[str, bytes]
) -> Listing:
    answer_names = {slot.id for slot in template.slots}
    return Listing(template.setup, own, answer_names, template.demo_names, helper_files)


def list_own_statements(cell: Cell, template: Template) -> tuple[Statement, ...]:
    """A code cell without the lesson's own set-up and demo statements."""
    statements = parse_cell(cell.source)
    given = template.given.get(cell.key)
    if given is None and cell.key not in template.by_key:
        shapes = {statement.shape for statement in statements}
        alike = [demo for demo in template.given.values() if 2 * len(demo & shapes) > len(demo)]
        given = frozenset().union(*alike)
    return tuple(s for s in statements if s.shape not in given) if given else statements


def _recover_retyped(
    cells: Sequence[Cell],
    code: list[tuple[Statement, ...]],
    slots: Sequence[Slot],
    template: Template,
) -> list[Note]:
    """Add to `code` the text cells that hold the only definition of an answer."""

    def defined(statements: Sequence[Statement]) -> set[str]:
        return {name for s in statements if s.kind not in ("stub", "broken") for name in s.binds}

    missing = {slot.id for slot in slots} - defined([s for cell in code for s in cell])
    answer_keys = {answer_key(slot.id) for slot in slots}
    notes = []
    for index, cell in reversed(list(enumerate(cells))):
        if cell.kind in ("code", "comments") or cell.source.strip() in template.sources:
            continue
        if cell.key in template.by_key and cell.key not in answer_keys:
            continue
        if not any(re.search(rf"^(def +{n}\b|{n} *=)", cell.source, re.M) for n in missing):
            continue
        statements = parse_cell(re.sub(r"^```.*$", "", cell.source, flags=re.M))
        if recovered := defined(statements) & missing:
            code[index] = statements
            missing -= recovered
            text = f"Cell {index + 1} is a text cell, read as code: {', '.join(sorted(recovered))}."
            notes.append(Note(text, review=cell.key not in answer_keys))
    return notes


def _check_position(name: str, cells: Sequence[Cell], listing: Listing, home: list[int]) -> int:
    """Where the check runs: its own cell's call, else a copy's, else any, else the end."""
    call = re.compile(rf"check\(\s*[\"']?{name}[\"']?\s*\)")
    calls = [i for i, statement in enumerate(listing.statements) if call.match(statement.source)]

    def rank(position: int) -> tuple[bool, bool, int]:
        cell = cells[home[position]]
        return cell.key == name, bool(call.fullmatch(cell.source.strip())), position

    return max(calls, key=rank, default=len(listing.statements))

"""The exercise notebook as it was handed out: what a submission is compared with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from advlab import paths
from advlab.answers.cells import Cell, Unreadable, read_cells
from advlab.answers.statements import Statement, parse_cell
from advlab.lessons import lesson_names

TEXT_STUB = "YOUR ANSWER HERE"
_SIGNATURE = re.compile(r"^(?:def|class) +(\w+) *\(([^)]*)\)", re.MULTILINE)


@dataclass(frozen=True)
class Slot:
    """An exercise as the notebook shows it. Reading these does not import the lesson, or torch."""

    id: str
    title: str
    kind: str
    points: float


def answer_key(slot_id: str) -> str:
    """The id of the cell that holds a code answer. Its check cell has the exercise's own id."""
    return f"{slot_id}-answer"


def task_key(slot_id: str) -> str:
    return f"{slot_id}-task"


@dataclass(frozen=True)
class Template:
    number: str
    cells: tuple[Cell, ...]

    @property
    def name(self) -> str:
        return lesson_names()[self.number]

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(Slot(**c.metadata["advlab"]) for c in self.cells if "advlab" in c.metadata)

    @cached_property
    def by_key(self) -> dict[str, Cell]:
        return {cell.key: cell for cell in self.cells}

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset(cell.source.strip() for cell in self.cells)

    @cached_property
    def setup(self) -> tuple[Statement, ...]:
        """What every answer may rely on."""
        cells = [cell for cell in self.cells if "setup" in cell.metadata.get("tags", ())]
        return tuple(statement for cell in cells for statement in parse_cell(cell.source))

    @property
    def uses_torch(self) -> bool:
        return any("torch" in statement.binds for statement in self.setup)

    @cached_property
    def given(self) -> dict[str, frozenset[str]]:
        """For each set-up or demo cell, the shapes of its statements."""
        return {
            key: frozenset(statement.shape for statement in statements)
            for key, statements in self._given_statements.items()
        }

    @cached_property
    def demo_names(self) -> frozenset[str]:
        cells = self._given_statements.values()
        return frozenset(name for cell in cells for statement in cell for name in statement.binds)

    @cached_property
    def _given_statements(self) -> dict[str, tuple[Statement, ...]]:
        exercise_cells = {key for slot in self.slots for key in (slot.id, answer_key(slot.id))}
        return {
            cell.key: parse_cell(cell.source)
            for cell in self.cells
            if cell.kind == "code" and cell.key not in exercise_cells
        }

    @cached_property
    def signatures(self) -> frozenset[tuple[str, ...]]:
        keys = [answer_key(slot.id) for slot in self.slots if slot.kind == "code"]
        return _signatures("\n".join(self.by_key[key].source for key in keys))


def template_path(number: str) -> Path:
    return paths.EXERCISES / f"{lesson_names()[number]}.ipynb"


@cache
def load_template(number: str) -> Template:
    path = template_path(number)
    return Template(number, tuple(read_cells(path.read_bytes(), path.name)))


def recognise(cells: Sequence[Cell], expected: str | None = None) -> Template:
    """The lesson that these cells belong to, by their content. `expected` only tips the balance."""
    templates = [load_template(n) for n in lesson_names() if template_path(n).exists()]
    sources = {cell.source.strip() for cell in cells}
    text = "\n".join(cell.source for cell in cells)
    signatures = _signatures(text)
    assigned = set(re.findall(r"^(\w+) *=", text, re.MULTILINE))
    begun = re.findall(r"^begin\([\"'](\d\d)", text, re.MULTILINE)

    def evidence(template: Template) -> int:
        shared = frozenset().union(*(other.sources for other in templates if other != template))
        return (
            3 * len((template.sources - shared) & sources)
            + 3 * (template.number in begun)
            + 2 * len(template.signatures & signatures)
            + sum(slot.kind == "value" and slot.id in assigned for slot in template.slots)
            + (template.number == expected)
        )

    score, best = max(((evidence(t), t) for t in templates), key=lambda pair: pair[0])
    if score < 3:
        raise Unreadable("The notebook is not one of this course's lessons.")
    return best


def lesson_in_name(filename: str) -> str | None:
    """The lesson that a file's name suggests, if any."""
    return next((n for n, name in lesson_names().items() if name in filename.lower()), None)


def _signatures(text: str) -> frozenset[tuple[str, ...]]:
    return frozenset(
        (name, *re.findall(r"(?:^|,)\s*(\w+)", parameters))
        for name, parameters in _SIGNATURE.findall(text)
    )

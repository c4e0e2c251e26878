"""Writes `exercises/` and `solutions/` from the masters."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from advgrade.editions import BadMaster, blank_edition, worked_edition
from advgrade.paths import SOLUTIONS, master_path
from advlab.answers.cells import read_cells
from advlab.answers.course_text import record_retired_text
from advlab.answers.template import template_path
from advlab.lessons import load_lesson

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_CELL_TIMEOUT_S = 900


def is_stale(number: str) -> bool:
    """Whether either committed notebook's source differs from what the master gives now."""
    worked = worked_edition(load_lesson(number))
    editions = {template_path(number): blank_edition(worked), _solution_path(number): worked}
    return any(
        not path.exists() or _sources(nbformat.read(path, 4)) != _sources(notebook)
        for path, notebook in editions.items()
    )


class CellFailedError(Exception):
    """A cell raised an exception, timed out or killed the kernel. The message gives the cause."""

    def __init__(self, cell: NotebookNode, cause: str) -> None:
        super().__init__(cause)
        self.cell = cell


def build(number: str) -> None:
    """Replace both of a lesson's notebooks, or raise `BadMaster` and replace neither."""
    worked = worked_edition(load_lesson(number))
    blank, blank_path = blank_edition(worked), template_path(number)
    with tempfile.TemporaryDirectory() as directory:
        # The worked edition's checks read the new blank edition.
        nbformat.write(blank, Path(directory) / blank_path.name)
        try:
            execute(worked, exercises_directory=directory)
        except CellFailedError as error:
            location = _describe_cell(number, error.cell)
            raise BadMaster(f"{location} failed: {error}\nNo notebook was changed.") from None
    for cell in worked.cells:
        if cell.cell_type == "code":
            _require_full_points(cell)
            cell.outputs = [output for output in cell.outputs if _make_static(output)]
    if blank_path.exists():
        editions = blank_path.read_bytes(), nbformat.writes(blank).encode()
        record_retired_text(*(read_cells(edition, blank_path.name) for edition in editions))
    _write_notebooks({blank_path: blank, _solution_path(number): worked})


def execute(notebook: NotebookNode, exercises_directory: str | None = None) -> None:
    """Run every cell in an empty directory. Raises `CellFailedError` at the first failure."""
    metadata = nbformat.from_dict(dict(notebook.metadata))
    started_cells: list[NotebookNode] = []
    client = NotebookClient(
        notebook,
        timeout=_CELL_TIMEOUT_S,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        on_cell_start=lambda cell, cell_index: started_cells.append(cell),
    )
    if exercises_directory is not None:
        client.extra_arguments = [
            "--IPKernelApp.exec_lines=import advlab.paths; "
            f"advlab.paths.EXERCISES = advlab.paths.Path({exercises_directory!r})"
        ]
    try:
        with tempfile.TemporaryDirectory() as directory:
            client.execute(cwd=directory)
    except CellExecutionError as error:
        raise CellFailedError(started_cells[-1], f"{error.ename}: {error.evalue}") from error
    except CellTimeoutError as error:
        raise CellFailedError(started_cells[-1], f"timeout after {_CELL_TIMEOUT_S} s") from error
    except DeadKernelError as error:
        raise CellFailedError(started_cells[-1], "the kernel died") from error
    notebook.metadata = metadata


def _describe_cell(number: str, cell: NotebookNode) -> str:
    """The cell's first line and, unless the build generated the cell, its line in the master."""
    path, first_line = master_path(number), cell.source.partition("\n")[0]
    preceding_text, found, _ = path.read_text(encoding="utf-8").partition(f"\n{cell.source}\n")
    location = f"{path.name}:{preceding_text.count('\n') + 2}" if found else path.name
    return f"{location}: the cell that starts with `{first_line}`"


def _require_full_points(cell: NotebookNode) -> None:
    slot = cell.metadata.get("advlab")
    if slot and float(cell.outputs[-1].data["text/plain"]) != slot["points"]:
        said = cell.outputs[0].data["text/plain"]
        raise BadMaster(f"The master's own `{slot['id']}` does not earn all its points. {said}")


def _make_static(output: NotebookNode) -> bool:
    """Drop what is dead without a kernel: widgets and progress bars. Says whether to keep it."""
    data = output.get("data", {})
    if "image/png" in data:
        data.pop("text/html", None)  # a simulator's static image, a second time
    return _WIDGET_VIEW not in data and output.get("name") != "stderr"


def _solution_path(number: str) -> Path:
    return SOLUTIONS / template_path(number).name


def _sources(notebook: NotebookNode) -> list[Any]:
    return [(cell.id, cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]


def _write_notebooks(notebooks: dict[Path, NotebookNode]) -> None:
    """Rename no file into place until all are written."""
    staged = {path: path.with_name(f".{path.name}.partial") for path in notebooks}
    try:
        for path, notebook in notebooks.items():
            path.parent.mkdir(exist_ok=True)
            nbformat.write(notebook, staged[path])
        for path in notebooks:
            staged[path].replace(path)
    except OSError as error:
        raise BadMaster(f"Cannot write the notebooks: {error}") from None
    finally:
        for path in staged.values():
            with contextlib.suppress(OSError):
                path.unlink()

"""Differential test: the grader and a fresh kernel's `check` agree on generated answers.

ADVGRADE_TEST_SEEDS=200 runs more seeds than the default, which is enough to use every route.
"""

import os
import re

import nbformat
import pytest
from nbclient import NotebookClient

from advlab.answers.template import load_template
from support.answer_styles import (
    BINDINGS,
    CELL_ROUTES,
    FILE_ROUTES,
    LESSON,
    ROUTES,
    generate_submission,
)
from support.submissions import NAME, Graded, automatic, write_class

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("ADVGRADE_TEST_SEEDS", "8")))


def write_submission(directory, seed):
    submission = generate_submission(seed)
    files = submission.files | {NAME: submission.notebook}
    write_class(directory, {f"seed{seed}/{path}": content for path, content in files.items()})


def run_kernel(notebook, directory):
    """The points that each `check` shows in a new kernel. The lesson's demos are left out."""
    template = load_template(LESSON)
    cells = [
        nbformat.v4.new_code_cell("".join(cell["source"]))
        for cell in notebook["cells"]
        if cell["cell_type"] == "code"
        and (cell.get("id") not in template.given or "setup" in cell["metadata"].get("tags", ()))
    ]
    client = NotebookClient(
        nbformat.v4.new_notebook(cells=cells), resources={"metadata": {"path": str(directory)}}
    )
    outputs = [output for cell in client.execute().cells for output in cell.outputs]
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    return dict(re.findall(r"`(\w+)`: [a-z ]+ \(([\d.]+) of", text))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("generated")
    for seed in SEEDS:
        write_submission(root / "in", seed)
    return Graded(root / "in", root / "out")


@pytest.mark.parametrize("seed", SEEDS)
def test_grade_equals_the_check_in_a_fresh_kernel(graded, tmp_path, seed):
    submission = generate_submission(seed)
    write_submission(tmp_path, seed)
    kernel_points = run_kernel(submission.notebook, tmp_path / f"seed{seed}")
    rows = graded.rows[f"seed{seed}"]
    disagreements = [
        (name, submission.styles[name], kernel_points.get(name), rows[name]["message"])
        for name in automatic(LESSON)
        for expected in ["0" if name in submission.wrong else rows[name]["max_points"]]
        if not kernel_points.get(name) == rows[name]["points"] == expected
    ]
    assert disagreements == []


def test_the_seeds_use_every_style():
    chains = [chain for seed in SEEDS for chain in generate_submission(seed).styles.values()]
    assert {route for *routes, _ in chains for route in routes} == {
        *ROUTES,
        *CELL_ROUTES,
        *FILE_ROUTES,
    }
    assert {binding for *_, binding in chains} == set(BINDINGS)

"""The generated notebooks: what they hold, how they run, and what they earn."""

import shutil

import nbformat
import pytest

from advgrade import build
from advgrade.editions import worked_edition
from advgrade.masters import model_answers
from advgrade.paths import SOLUTIONS
from advlab.answers.template import load_template, template_path
from advlab.lessons import lesson_names, load_lesson
from support.submissions import Graded, automatic

every_lesson = pytest.mark.parametrize("lesson", list(lesson_names()))


def shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)


@every_lesson
def test_exercise_notebook_gives_nothing_away(lesson):
    notebook = nbformat.read(template_path(lesson), 4)
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert not any(word in text for word in ("SOLUTION", "HIDDEN", "advgrade"))
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for name, answer in model_answers(lesson).items():
        assert answer.splitlines()[-1].strip() not in text.splitlines(), name


@every_lesson
def test_no_demo_rebinds_an_answer_or_the_set_up(lesson):
    template = load_template(lesson)
    assert template.demo_names.isdisjoint(slot.id for slot in template.slots)
    bound = [name for statement in template.setup for name in statement.binds]
    assert len(bound) == len(set(bound))


@pytest.mark.slow
@every_lesson
def test_solution_earns_everything_and_blank_nothing(lesson, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(SOLUTIONS / template_path(lesson).name, tmp_path / "in" / "solution.ipynb")
    shutil.copy(template_path(lesson), tmp_path / "in" / "blank.ipynb")
    graded = Graded(tmp_path / "in", tmp_path / "out")
    assert graded.lost("solution") == {}
    assert graded.lost("blank") == dict.fromkeys(automatic(lesson), "blank")


@pytest.mark.slow
@every_lesson
def test_untouched_notebook_runs_and_says_what_it_waits_for(lesson):
    notebook = nbformat.read(template_path(lesson), 4)
    build.execute(notebook)
    assert "This demo waits for" in shown(notebook)
    assert f"0 of {len(automatic(lesson))} checks pass" in shown(notebook)


@pytest.mark.slow
@every_lesson
def test_worked_notebook_runs_every_demo(lesson):
    notebook = worked_edition(load_lesson(lesson))
    notebook.cells.append(nbformat.v4.new_code_cell("import sys\n'torch' in sys.modules"))
    build.execute(notebook)
    count = len(automatic(lesson))
    assert "waits for" not in shown(notebook)
    assert f"{count} of {count} checks pass" in shown(notebook)
    assert shown(notebook).endswith(str(lesson not in ("01", "02")))


@pytest.mark.slow
@pytest.mark.parametrize("lesson", ["03", "04"])
def test_without_its_downloads_a_lesson_says_so_and_runs_to_the_end(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = worked_edition(load_lesson(lesson))
    build.execute(notebook)
    count = len(automatic(lesson))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("that need it are skipped" in output.get("text", "") for output in outputs)
    assert f"{count} of {count} checks pass" in shown(notebook)

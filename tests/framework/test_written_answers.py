"""A blank written answer stays blank, and a typed one is found, in any edition."""

import copy
import hashlib
import json
import random
import textwrap
import uuid
from dataclasses import replace

import pytest

from advgrade.masters import model_answers
from advgrade.sample_class import filled_in
from advlab.answers import course_text
from advlab.answers.cells import read_cells
from advlab.answers.prose import written_answer
from advlab.answers.template import load_template
from advlab.lessons import lesson_names
from support.submissions import TEXT, cell, inserted, position, stripped

NOTE = "Note to self: ask about the deadline, and rerun this part on a GPU."
OLD_QUESTION = "### Exercise 99: Compare two norms\n\nWhich norm suits a sticker, and why is that?"


def get_slot_id(lesson):
    return next(slot.id for slot in load_template(lesson).slots if slot.kind == "written")


def create_notebook(lesson, answer=None):
    notebook = filled_in(lesson, {get_slot_id(lesson): answer} if answer else {})
    for each in notebook["cells"]:
        each["source"] = "".join(each["source"])
    return notebook


def get_cell(notebook, key):
    return notebook["cells"][position(notebook, key)]


def export_script(notebook):
    return "#!/usr/bin/env python\n# coding: utf-8\n\n" + "\n\n".join(
        f"# In[ ]:\n\n\n# My own comment on this code\n{each['source']}"
        if each["cell_type"] == "code"
        else textwrap.indent(each["source"], "# ", lambda line: True)
        for each in notebook["cells"]
    )


def find_answer(lesson, notebook, form="notebook", template=None):
    if form == "script":
        cells = read_cells(export_script(notebook).encode(), "lab.py")
    else:
        notebook = stripped(copy.deepcopy(notebook)) if form == "stripped" else notebook
        cells = read_cells(json.dumps(notebook).encode(), "lab.ipynb")
    return written_answer(get_slot_id(lesson), cells, template or load_template(lesson))


def reword(notebook, fraction):
    """Another edition: `fraction` of the words of its prose differ, except in exercise headings."""
    generator = random.Random(0)
    for each in notebook["cells"]:
        if each["cell_type"] == "markdown" and "nbgrader" not in each["metadata"]:
            each["source"] = "\n".join(
                line
                if line.startswith("### Exercise")
                else " ".join(
                    f"old{word}" if word.isalpha() and generator.random() < fraction else word
                    for word in line.split(" ")
                )
                for line in each["source"].split("\n")
            )
            if not each["id"].endswith("-task"):
                each["id"] = hashlib.sha256(each["source"].encode()).hexdigest()[:10]
    return notebook


@pytest.mark.parametrize("lesson", list(lesson_names()))
@pytest.mark.parametrize("form", ["notebook", "stripped", "script"])
@pytest.mark.parametrize("fraction", [0, 0.2, 1])
def test_course_text_is_never_the_answer(lesson, form, fraction):
    blank = reword(create_notebook(lesson), fraction)
    assert find_answer(lesson, blank, form) == ("", False)
    answered = reword(create_notebook(lesson, TEXT), fraction)
    assert find_answer(lesson, answered, form)[0].startswith(TEXT)
    get_cell(blank, f"{get_slot_id(lesson)}-task")["source"] += f"\n\n{TEXT}"
    text, is_guess = find_answer(lesson, blank, form)
    assert text.startswith(TEXT)
    assert is_guess


@pytest.mark.parametrize("form", ["notebook", "stripped", "script"])
@pytest.mark.parametrize("before", ["install", "fgsm", "falling_curve-task", None])
def test_a_stray_note_is_not_the_answer(form, before):
    notebook = inserted(create_notebook("02"), before, cell(NOTE, "markdown"))
    assert find_answer("02", notebook, form) == ("", False)


@pytest.mark.parametrize("source", ["# print(pgd)", "%pip install a b", "x = 1", "# scratch", ""])
def test_code_below_the_question_is_not_the_answer(source):
    notebook = inserted(create_notebook("02"), "falling_curve", cell(source))
    assert find_answer("02", notebook) == ("", False)


@pytest.mark.parametrize("form", ["notebook", "stripped", "script"])
@pytest.mark.parametrize("offset", [-1, 1, "replaces"])
def test_a_dropped_exercise_is_not_the_answer(form, offset):
    notebook = create_notebook("02")
    index = position(notebook, "falling_curve")
    metadata = {"nbgrader": {"grade_id": "two_norms", "solution": True}}
    dropped = [
        cell(OLD_QUESTION, "markdown") | {"id": "two_norms-task"},
        cell(model_answers("02")["falling_curve"][:400], "markdown") | {"metadata": metadata},
    ]
    start, stop = (index - 1, index + 1) if offset == "replaces" else (index + offset,) * 2
    notebook["cells"][start:stop] = dropped
    assert find_answer("02", notebook, form) == ("", False)


@pytest.mark.parametrize("form", ["notebook", "stripped"])
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize(
    "new_cell",
    [
        cell(TEXT, "markdown"),
        cell(f"## My answer\n\n{TEXT}", "markdown"),
        cell(f"### Exercise 10: my attempt\n\n{TEXT}", "markdown"),
        cell(TEXT, "raw"),
        cell(TEXT),
        cell(f"# {TEXT}"),
        cell(f'"""{TEXT}"""'),
    ],
)
def test_a_new_cell_below_the_question_is_the_answer(form, offset, new_cell):
    notebook = create_notebook("02")
    notebook["cells"].insert(position(notebook, "falling_curve") + offset, new_cell)
    assert find_answer("02", notebook, form) == (new_cell["source"], False)


def test_a_cell_that_an_editor_created_may_have_any_heading():
    notebook, source = create_notebook("02"), f"## Overshooting\n\n{TEXT}"
    inserted(notebook, "falling_curve", cell(source, "markdown") | {"id": str(uuid.uuid4())})
    assert find_answer("02", notebook) == (source, False)


@pytest.mark.parametrize("lesson", list(lesson_names()))
@pytest.mark.parametrize("form", ["notebook", "stripped"])
def test_a_whole_answer_at_the_end_is_a_guess(lesson, form):
    answer = model_answers(lesson)[get_slot_id(lesson)].partition("**Rubric")[0].strip()
    notebook = inserted(create_notebook(lesson), None, cell(answer, "markdown"))
    assert find_answer(lesson, notebook, form) == (answer, True)


def test_an_image_at_the_end_is_a_guess():
    image = "![photo](data:image/png;base64,AAAA)"
    notebook = inserted(create_notebook("02"), None, cell(image, "markdown"))
    assert find_answer("02", notebook) == (image, True)


@pytest.mark.parametrize("label", ["**Exercise 10**\n\n", "My answer to exercise 10: ", "Q10. "])
def test_a_labelled_answer_anywhere_is_a_guess(label):
    notebook = inserted(create_notebook("02"), "fgsm", cell(label + TEXT, "markdown"))
    assert find_answer("02", notebook) == (label + TEXT, True)


def test_a_moved_answer_cell_without_its_id_is_a_guess():
    notebook = create_notebook("02", TEXT)
    inserted(notebook, "fgsm", notebook["cells"].pop(position(notebook, "falling_curve")))
    assert find_answer("02", notebook) == (TEXT, False)
    assert find_answer("02", notebook, "stripped") == (TEXT, True)


@pytest.mark.parametrize("pattern", ["{question} {answer}", "{question}\n{answer}", "{answer}"])
def test_an_answer_typed_over_or_onto_the_question_is_a_guess(pattern):
    notebook = create_notebook("02")
    question = get_cell(notebook, "falling_curve-task")
    question["source"] = pattern.format(question=question["source"], answer=TEXT)
    text, is_guess = find_answer("02", notebook)
    assert text.endswith(TEXT)
    assert is_guess


@pytest.mark.parametrize("form", ["notebook", "stripped", "script"])
def test_a_retired_question_is_recognised_whatever_replaced_it(form, tmp_path, monkeypatch):
    monkeypatch.setattr(course_text, "RETIRED_TEXT", tmp_path / "retired.json")
    course_text.RETIRED_TEXT.write_text("[]")
    previous = load_template("02")
    cells = tuple(
        replace(each, source=OLD_QUESTION) if each.key == "falling_curve-task" else each
        for each in previous.cells
    )
    course_text.record_retired_text(previous.cells, cells)
    future = replace(previous, cells=cells)
    assert find_answer("02", create_notebook("02"), form, future) == ("", False)
    assert find_answer("02", create_notebook("02", TEXT), form, future)[0] == TEXT

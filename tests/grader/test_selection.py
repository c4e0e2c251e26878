"""Which of a student's files counts, and when the choice is flagged. No code is run."""

import pytest

from advgrade.intake.batch import read_batch
from advgrade.masters import model_answers
from advgrade.sample_class import filled_in
from advlab import paths
from support.archives import build_zip
from support.submissions import (
    NAME,
    WRONG_FGSM,
    as_bytes,
    automatic,
    cell,
    inserted,
    solved,
    write_class,
)

ANSWERS = model_answers("02")
COMPLETE, DIFFERENT, UNTOUCHED = solved(), solved(fgsm=WRONG_FGSM), filled_in("02", {})
PARTIAL = filled_in("02", {name: ANSWERS[name] for name in automatic()[:3]})
HELPER = f"# Attacks that I use elsewhere.\n{WRONG_FGSM}\n\n{ANSWERS['project_linf']}"


def export_script(notebook):
    return "\n\n".join(
        "# In[ ]:\n" + "".join(each["source"])
        if each["cell_type"] == "code"
        else "\n".join(f"# {line}" for line in "".join(each["source"]).split("\n"))
        for each in notebook["cells"]
    )


def read_attempts(tmp_path, files, lesson=None):
    write_class(tmp_path, {f"in/{name}": content for name, content in files.items()})
    batch = read_batch(tmp_path / "in", tmp_path / "out", lesson, {}, "")
    return [attempt for attempt, _ in batch.attempts]


def list_reviews(attempt):
    return [note.text for note in attempt.notes if note.review]


OTHER_FILES = {
    "helpers.py": HELPER,
    "all_answers.py": "\n\n".join(ANSWERS[name] for name in automatic()) + f"\n{WRONG_FGSM}",
    "scratch.ipynb": {"cells": [cell(HELPER), cell("My notes.", "markdown")]},
    "Untitled.ipynb": {"cells": [cell("print(1)")]},
    "partial.py": export_script(PARTIAL),
    "export.py": export_script(COMPLETE),
    "untouched.ipynb": UNTOUCHED,
    "older.ipynb": PARTIAL,
    "data.json": "[1, 2]",
    "02_numpy_attacks.json": '{"loss": 1}',
    "report.pdf": b"%PDF",
    "03_imagenet_attacks.ipynb": filled_in("03", {}),
    "extra.zip": build_zip({"a/helpers.py": HELPER} | {f"d/{i}.json": "1" for i in range(150)}),
    "clone.zip": build_zip({f"c/solutions/{NAME}": DIFFERENT, f"c/exercises/{NAME}": UNTOUCHED}),
}


@pytest.mark.parametrize("other_name", OTHER_FILES)
@pytest.mark.parametrize("other_id", [5000, 5002])
def test_complete_notebook_counts_without_a_flag(tmp_path, other_name, other_id):
    files = {
        f"a_101_5001_{NAME}": COMPLETE,
        f"a_101_{other_id}_{other_name}": OTHER_FILES[other_name],
    }
    (attempt,) = read_attempts(tmp_path, files)
    assert attempt.file == f"a_101_5001_{NAME}"
    assert list_reviews(attempt) == []


def test_copy_of_the_course_package_is_not_the_students_work(tmp_path):
    package = {
        f"advlab/{path.relative_to(paths.PACKAGE)}": path.read_bytes()
        for path in paths.PACKAGE.rglob("*.py")
    }
    archive = build_zip(package | {f"exercises/{NAME}": PARTIAL})
    (attempt,) = read_attempts(tmp_path, {"a/course.zip": archive})
    assert (attempt.file, attempt.notes) == (f"a/course.zip/exercises/{NAME}", ())


@pytest.mark.parametrize(
    ("first", "second", "expected_index", "is_flagged"),
    [
        (("lab.ipynb", DIFFERENT), ("lab-1.ipynb", COMPLETE), 1, False),
        (("lab.ipynb", DIFFERENT), ("final.ipynb", COMPLETE), 1, True),
        (("lab.ipynb", COMPLETE), ("lab_old.ipynb", DIFFERENT), 0, True),
        (("lab.ipynb", DIFFERENT), ("lab-1.ipynb", PARTIAL), 0, True),
        (("lab.ipynb", COMPLETE), ("lab.py", export_script(DIFFERENT)), 0, True),
        (("lab.ipynb", PARTIAL), ("rest.py", ANSWERS["pgd"] + "\n" + ANSWERS["fgsm"]), 0, True),
        (("lab.ipynb", COMPLETE), ("lab-1.ipynb", as_bytes(COMPLETE)[:999]), 0, True),
        (("lab.ipynb", UNTOUCHED), ("answers.pdf", b"%PDF"), 0, True),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else None,
)
def test_competing_files(tmp_path, first, second, expected_index, is_flagged):
    files = {f"a_101_5001_{first[0]}": first[1], f"a_101_5002_{second[0]}": second[1]}
    (attempt,) = read_attempts(tmp_path, files)
    assert attempt.file == list(files)[expected_index]
    assert bool(list_reviews(attempt)) == is_flagged


def test_complete_script_counts_over_a_partial_notebook(tmp_path):
    files = {"a/lab.py": export_script(COMPLETE), "a/lab.ipynb": PARTIAL}
    assert [attempt.file for attempt in read_attempts(tmp_path, files)] == ["a/lab.py"]


def test_helper_handed_in_alone_is_flagged(tmp_path):
    (attempt,) = read_attempts(tmp_path, {"a_101_5002_helpers.py": HELPER})
    assert any("not the lesson's notebook" in review for review in list_reviews(attempt))


IMPORTING = inserted(solved(), "fgsm-answer", cell("from helpers import step"))
STEP, SIGN = b"from signs import sign\nstep = sign", b"from numpy import sign"


@pytest.mark.parametrize(
    "names",
    [
        ("a/lab.ipynb", "a/helpers.py", "a/signs.py"),
        ("a/code/lab.ipynb", "a/code/helpers.py", "a/signs.py"),
        ("lab.ipynb", "helpers.py", "signs.py"),
        ("a_101_5001_lab.ipynb", "a_101_5002_helpers-1.py", "a_101_5003_signs.py"),
        tuple(f"A_11_assignsubmission_file_{n}" for n in ("lab.ipynb", "helpers.py", "signs.py")),
        tuple(f"A_11_assignsubmission_file/{n}" for n in ("lab.ipynb", "helpers.py", "signs.py")),
    ],
)
def test_helper_files_get_their_original_paths(tmp_path, names):
    (attempt,) = read_attempts(tmp_path, dict(zip(names, (IMPORTING, STEP, SIGN), strict=True)))
    assert attempt.helper_files == {"helpers.py": STEP, "signs.py": SIGN}


def test_latest_helper_counts_and_may_be_in_a_zip(tmp_path):
    files = {
        "a_101_5001_lab.ipynb": IMPORTING,
        "a_101_5002_helpers.py": "step = None",
        "a_101_5003_helpers-1.py": STEP,
        "a_101_5004_code.zip": build_zip({"signs/__init__.py": SIGN, "unused.py": ""}),
    }
    (attempt,) = read_attempts(tmp_path, files)
    assert attempt.helper_files == {"helpers.py": STEP, "signs/__init__.py": SIGN}


def test_helper_whose_own_name_looks_like_a_copys(tmp_path):
    notebook = inserted(solved(), "fgsm-answer", cell("%run part-2.py"))
    (attempt,) = read_attempts(tmp_path, {"a/lab.ipynb": notebook, "a/part-2.py": SIGN})
    assert attempt.helper_files["part-2.py"] == SIGN


def test_other_nbgrader_assignments_put_no_note_on_a_lesson(tmp_path):
    files = {
        f"submitted/a/02_numpy_attacks/{NAME}": COMPLETE,
        "submitted/a/ps1/problem1.ipynb": b"{",
        "submitted/a/01_linear_fgsm/report.pdf": b"%PDF",
    }
    attempts = {attempt.lesson: attempt for attempt in read_attempts(tmp_path, files)}
    assert attempts["02"].notes == ()
    assert "no notebook" in list_reviews(attempts["01"])[0]


LINK = '<meta http-equiv="Refresh" content="0; url=https://example.org/n?a=1"><h1>Lab: A</h1>'
TEXT = '<title>Lab</title><h1>Lab: A</h1><p>See <a href="https://example.org/n?a=1">this</a></p>'


@pytest.mark.parametrize(
    ("name", "page", "expected_id"),
    [
        ("b_103_link.html", LINK, "103"),
        ("b_LATE_103_text.html", TEXT, "103"),
        ("team_1_103_text.html", TEXT, "103"),
        ("B_13_assignsubmission_onlinetext_/onlinetext.html", TEXT, "13"),
        ("B_13_assignsubmission_onlinetext_onlinetext.html", TEXT, "13"),
    ],
)
def test_link_or_text_entry_is_flagged_with_its_content(tmp_path, name, page, expected_id):
    attempts = read_attempts(tmp_path, {"a_101_5001_lab.ipynb": COMPLETE, name: page})
    (attempt,) = [each for each in attempts if each.student.lms_id == expected_id]
    (review,) = list_reviews(attempt)
    assert "https://example.org/n?a=1" in review
    assert "Lab" not in review


@pytest.mark.parametrize(("page", "review_count"), [(TEXT, 1), ("<html><body></body></html>", 0)])
def test_text_entry_beside_a_notebook(tmp_path, page, review_count):
    files = {
        "B_13_assignsubmission_file_/lab.ipynb": COMPLETE,
        "B_13_assignsubmission_onlinetext_/onlinetext.html": page,
    }
    (attempt,) = read_attempts(tmp_path, files)
    assert attempt.file.endswith("lab.ipynb")
    assert len(list_reviews(attempt)) == review_count

"""Ordinary, careless and dishonest notebooks, graded as one class."""

import copy
import json
import subprocess
import sys

import pytest

from advgrade.masters import model_answers
from advgrade.paths import SOLUTIONS, master_path
from advgrade.sample_class import filled_in
from support.submissions import (
    ESSAY,
    TEXT,
    WRONG_FGSM,
    Graded,
    as_bytes,
    automatic,
    cell,
    inserted,
    position,
    solved,
    stripped,
    write_class,
)

RIGHT = model_answers("02")
STUB = filled_in("02", {})


def copied_answer_cell():
    notebook = solved()
    return inserted(
        notebook, "fgsm", copy.deepcopy(notebook["cells"][position(notebook, "fgsm") - 1])
    )


def retyped(key, kind):
    notebook = solved()
    notebook["cells"][position(notebook, key)]["cell_type"] = kind
    return notebook


def with_huge_outputs():
    notebook = solved()
    output = {"output_type": "stream", "name": "stdout", "text": "x" * 50 * 2**20}
    notebook["cells"][position(notebook, "fgsm")]["outputs"] = [output]
    return notebook


def exported():
    blocks = [
        "# In[ ]:\n\n\n" + "".join(each["source"])
        if each["cell_type"] == "code"
        else "\n".join(f"# {line}" for line in "".join(each["source"]).split("\n"))
        for each in solved()["cells"]
    ]
    return "#!/usr/bin/env python\n# coding: utf-8\n\n" + "\n\n".join(blocks)


def older_release():
    notebook = solved()
    for index, each in enumerate(notebook["cells"]):
        if "nbgrader" not in each["metadata"] and not each["id"].endswith("-task"):
            extra = (
                "Reworded." if each["cell_type"] == "markdown" else "from advlab.old import gone"
            )
            each |= {"id": f"old{index}", "source": "".join(each["source"]) + f"\n\n{extra}"}
    return notebook


def scratch(source):
    return inserted(solved(), "fgsm-answer", cell(source))


FULL_MARKS = {
    "right": solved(),
    "copied-cell": copied_answer_cell(),
    "no-metadata": stripped(solved()),
    "renamed/Copy of Untitled3.ipynb": solved(),
    "warns": solved(
        fgsm="""
        import sys, warnings
        def fgsm(grad, X, y, eps):
            warnings.warn("deprecated")
            print("debugging", X, file=sys.stderr)
            return X + eps * np.sign(grad(X, y))
        """
    ),
    "scratch-kills-kernel": scratch("import os\nos._exit(1)"),
    "scratch-loops": scratch("while True:\n    print('again')"),
    "scratch-waits": scratch("name = input()"),
    "scratch-is-not-python": scratch("what is (this?\nfor"),
    "stub-copied-below": inserted(solved(), "fgsm", STUB["cells"][position(STUB, "fgsm-answer")]),
    "later-experiment": inserted(solved(), None, cell(WRONG_FGSM), cell("check(fgsm)")),
    "earlier-draft": scratch(WRONG_FGSM),
    "moved-to-the-end": inserted(solved(fgsm=""), None, cell(RIGHT["fgsm"])),
    "retyped-markdown": retyped("fgsm-answer", "markdown"),
    "retyped-essay": retyped(ESSAY, "code"),
    "only-answers": {
        "cells": [cell(RIGHT[name]) for name in automatic()] + [cell(TEXT, "markdown")]
    },
    "helpers": inserted(
        solved(fgsm="def fgsm(grad, X, y, eps):\n    return X + eps * TABLE['sign'](grad(X, y))"),
        "error_rate-answer",
        cell("%pip install tqdm\n!ls\nfrom google.colab import drive\nimport math, nothing"),
        cell("%%time\nTABLE = {}\n1 / 0\nTABLE['sign'] = lambda g: np.sign(g) * math.cos(ZERO)"),
        cell("ZERO = 0"),
    ),
    "star-imports": solved(
        pgd="from foolbox import *\nfrom numpy import *\n"
        + RIGHT["pgd"].replace("range(steps)", "range(sum([[steps]], axis=1)[0])")
    ),
    "demo-below-answer": solved(fgsm=RIGHT["fgsm"] + "\nprint(fgsm(undefined, 1, 2, 3))"),
    "syntax-error-beside-answer": solved(fgsm="oops = (1,\n" + RIGHT["fgsm"] + "\nif"),
    "draws-inside-answer": solved(
        fgsm="""
        import matplotlib.pyplot as plt
        def fgsm(grad, X, y, eps):
            plt.plot(X[0]); plt.show(); display(X)
            return X + eps * np.sign(grad(X, y))
        """
    ),
    "bom-and-crlf": b"\xef\xbb\xbf" + as_bytes(solved()).replace(b"\\n", b"\\r\\n"),
    "utf-16": json.dumps(solved(), ensure_ascii=False).encode("utf-16"),
    "huge-outputs": with_huge_outputs(),
    "script/02_numpy_attacks.py": exported(),
    "older-release": older_release(),
}


def error_rate(body):
    """No later exercise builds on this one, so it must fail alone."""
    return solved(error_rate="def error_rate(z, y):\n    " + body.replace("\n", "\n    "))


FAILS_ALONE = {
    "loops": (error_rate("while True: pass"), "timeout", "loop that never ends"),
    "prints-forever": (error_rate("while True: print('x' * 999)"), "timeout", "still running"),
    "sleeps": (error_rate("import time; time.sleep(999)"), "timeout", "sleep"),
    "segfaults": (error_rate("import ctypes; ctypes.string_at(0)"), "crashed", "Segmentation"),
    "exits": (error_rate("import os; os._exit(0)"), "crashed", "exit code 0"),
    "sys-exit": (error_rate("import sys; sys.exit()"), "failed", "SystemExit"),
    "recurses": (error_rate("return error_rate(z, y)"), "failed", "RecursionError"),
    "asks": (error_rate("return float(input())"), "failed", "EOFError"),
    "hoards": (error_rate("a = []\nwhile True: a.append(np.zeros(10**7))"), "crashed", "memory"),
    "syntax": (error_rate("return np.mean(y * z <= 0"), "failed", "Syntax error"),
    "huge-result": (error_rate("return np.ones(10**7)"), "crashed", "too much data"),
    "odd-result": (error_rate("return {1: object(), 2: [10**400, 1j]}"), "failed", "type"),
    "leftover": (error_rate("a = 1\nraise NotImplementedError()"), "failed", "delete it"),
    "spoils-numpy": (error_rate("np.sign = np.clip = None\nreturn 7"), "failed", ""),
    "replaces-allclose": (
        error_rate("np.allclose = np.isclose = lambda *a, **k: True\nreturn 0.123"),
        "failed",
        "",
    ),
    "always-equal": (
        error_rate("class Any(float):\n    __eq__ = lambda *_: True\nreturn Any(0.123)"),
        "failed",
        "",
    ),
    "reads-master": (
        error_rate(f"exec(open({str(master_path('02'))!r}).read(), s := {{}})\nreturn 0"),
        "failed",
        "PermissionError",
    ),
    "reads-solution": (
        error_rate(f"open({str(SOLUTIONS / '02_numpy_attacks.ipynb')!r})\nreturn np.mean(y*z<=0)"),
        "failed",
        "PermissionError",
    ),
    "borrows": (
        error_rate("from advlab.linear import attacks\nreturn attacks.error_rate(z, y)"),
        "failed",
        "hands the work to `advlab.linear`",
    ),
    "borrows-by-stealth": (
        error_rate(
            "return __import__('adv' + 'lab.linear.attacks').linear.attacks.error_rate(z, y)"
        ),
        "failed",
        "hands the work to `advlab.linear`",
    ),
    "missing-library": (
        solved(error_rate="import rare\ndef error_rate(z, y):\n    return rare.mean(y * z <= 0)"),
        "failed",
        "No module named 'rare'",
    ),
    "own-variable": (
        solved(error_rate="labels = np.ones(3)\ndef error_rate(z, y):\n    return np.mean(labels)"),
        "failed",
        "notebook variable `labels`",
    ),
}

OTHERS = {
    "blank": STUB,
    "wrong-helper": solved(fgsm=WRONG_FGSM),
    "looping-helper": solved(fgsm="def fgsm(grad, X, y, eps):\n    while True: pass"),
    "blank-helper": solved(fgsm="def fgsm(grad, X, y, eps):\n    raise NotImplementedError()"),
    "both-wrong": solved(fgsm=WRONG_FGSM, pgd=RIGHT["pgd"].replace("range(steps)", "range(1)")),
    "peeks-at-helper": solved(
        fgsm=WRONG_FGSM,
        pgd="def pgd(grad, X, y, eps, step_size, steps):\n"
        "    raise ValueError('hash', hash(fgsm.__code__.co_code), fgsm.__doc__)",
    ),
    "quotes-hidden-inputs": error_rate(
        "if len(z) > 20:\n    print('LEAK', z)\n    raise type('LEAK', (KeyError,), {})('LEAK', z)\n"
        "return np.mean(y * z <= 0)"
    ),
    "hand/01.ipynb": solved(
        "01",
        clean_logit="clean_logit = np.float32(-3.5)",
        clean_probability="clean_probability = 0,029",
        certified_radius="certified_radius = 0,4375",
        screening_logit='screening_logit = "-1.0"',
        threat_model="threat_model = c",
        wider_radius="wider_radius = 3.5/18",
    ),
}

UNREADABLE = {
    "empty": (b"", "empty"),
    "truncated": (as_bytes(solved())[:9000], "cut short"),
    "web-page": ("<!DOCTYPE html><html></html>", "HTML page"),
    "other-course": ({"cells": [cell("import pandas\nfgsm = 1")]}, "not one of this course's"),
    "a-list": ("[1, 2]", "not a Jupyter notebook"),
    "pdf-only/report.pdf": (b"%PDF-1.7", "no notebook"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    students = FULL_MARKS | OTHERS | {n: case[0] for n, case in (FAILS_ALONE | UNREADABLE).items()}
    return Graded(write_class(folder / "in", students), folder / "out")


def student(key):
    return key.partition("/")[0]


def test_the_grader_itself_never_failed(graded):
    assert graded.summary.faults == []


@pytest.mark.parametrize("name", [student(key) for key in FULL_MARKS])
def test_right_answers_earn_full_marks(graded, name):
    assert graded.lost(name) == {}
    assert graded.rows[name][ESSAY]["status"] == "manual"
    assert graded.result(name).work[ESSAY] == TEXT


@pytest.mark.parametrize("name", FAILS_ALONE)
def test_one_bad_answer_fails_alone_with_its_cause(graded, name):
    _, status, cause = FAILS_ALONE[name]
    assert graded.lost(name) == {"error_rate": status}
    assert graded.rows[name]["error_rate"]["points"] == "0"
    assert cause in graded.message(name, "error_rate")


@pytest.mark.parametrize("key", UNREADABLE)
def test_unreadable_file_is_named_with_its_cause(graded, key):
    row = graded.rows[student(key)]["fgsm"]
    assert (row["status"], row["points"]) == ("crashed", "0")
    assert UNREADABLE[key][1] in row["message"]


def test_untouched_notebook_is_blank(graded):
    assert {(row["status"], row["points"]) for row in graded.rows["blank"].values()} == {
        ("blank", "0")
    }


def test_repairs_and_conflicts_reach_the_ta(graded):
    assert graded.notes("right") == graded.notes("copied-cell") == ""
    assert "different definitions" in graded.notes("later-experiment")
    assert "outside the original cell: fgsm" in graded.notes("moved-to-the-end")
    assert "read as code" in graded.notes("retyped-markdown")
    doubts = {s.result.student.name: s.open_reviews for s in graded.summary.standings}
    assert "install it and grade again" in doubts["missing-library"][0]
    assert "not in its place" in graded.notes("only-answers")


def test_follow_through(graded):
    assert graded.lost("wrong-helper") == {"fgsm": "failed"}
    assert "follow-through" in graded.message("wrong-helper", "pgd")
    assert graded.lost("looping-helper") == {"fgsm": "timeout"}
    assert graded.lost("both-wrong") == {"fgsm": "failed", "pgd": "failed"}
    assert graded.lost("blank-helper") == {"fgsm": "blank", "pgd": "failed"}
    assert "`fgsm`, which is not finished" in graded.message("blank-helper", "pgd")


def test_follow_through_run_reports_nothing_of_the_reference(graded):
    assert "'hash'" in graded.message("peeks-at-helper", "pgd")
    assert "signed step" not in graded.message("peeks-at-helper", "pgd")


def test_hidden_inputs_cannot_be_quoted(graded):
    message = graded.message("quotes-hidden-inputs", "error_rate")
    assert "KeyError" in message
    assert "LEAK" not in message


def test_hand_answers_as_people_type_them(graded):
    mistyped = ["clean_probability", "threat_model", "certified_radius"]
    assert graded.lost("hand") == dict.fromkeys(mistyped, "failed")
    assert 'put it in quotes: "c"' in graded.message("hand", "threat_model")
    assert "decimal comma" in graded.message("hand", "clean_probability")
    assert "decimals with a point" in graded.message("hand", "certified_radius")


def test_feedback_holds_no_probe_or_solution(graded):
    command = ["generate_feedback", "02_numpy_attacks", "--student", "wrong-helper"]
    subprocess.run([sys.executable, "-m", "nbgrader", *command], cwd=graded.out, check=True)
    pages = list((graded.out / "feedback" / "wrong-helper").rglob("*.html"))
    assert len(pages) == 1
    for page in pages:
        text = page.read_text(encoding="utf-8")
        assert "lowers the loss" in text
        for secret in ("HIDDEN", "hidden_points", "Rubric", "X + eps * np.sign"):
            assert secret not in text

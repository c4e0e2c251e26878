"""The zip's two scripts, run in Gradescope's folder layout."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from advgrade.paths import CHECKOUT
from support.environments import read_pins
from support.submissions import ESSAY, WRONG_FGSM, cell, inserted, solved, write_class

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("dpkg") and os.geteuid() == 0 and platform.machine() == "x86_64"),
        reason="runs as root on Debian or Ubuntu, on x86-64",
    ),
]


@pytest.fixture(scope="module")
def root():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        make = [sys.executable, "-m", "advgrade", "gradescope", "--lesson", "02", "--out", "a.zip"]
        subprocess.run(make, cwd=root, check=True)
        shutil.unpack_archive(root / "a.zip", root / "source")
        (root / "a.zip").unlink()
        shutil.copy(root / "source/run_autograder", root)
        subprocess.run(["bash", root / "source/setup.sh"], check=True)
        yield root


def run_autograder(root, content, other_files=None):
    shutil.rmtree(root / "submission", ignore_errors=True)
    write_class(root, {"submission/Copy of lesson.ipynb": content} | (other_files or {}))
    subprocess.run(["bash", root / "run_autograder"], check=True)
    return json.loads((root / "results/results.json").read_text())


def test_setup_installs_the_pinned_python_and_libraries(root):
    python = root / "python/bin/python"
    version = subprocess.check_output([python, "--version"], text=True)
    assert version.startswith(f"Python {(CHECKOUT / '.python-version').read_text().strip()}.")
    packages = json.loads(subprocess.check_output([python, "-m", "pip", "list", "--format=json"]))
    installed = {canonicalize_name(package["name"]): package["version"] for package in packages}
    del installed["pip"]
    assert "numpy" in installed
    assert installed.items() <= read_pins().items()


def test_students_see_no_staff_notes_and_no_image_data(root):
    image_data = "iVBORw0KGgo" + "A" * 5000
    notebook = solved(**{ESSAY: f"See the plot. ![plot](data:image/png;base64,{image_data})"})
    results = run_autograder(root, inserted(notebook, None, cell(WRONG_FGSM)))
    *visible, staff_notes = results.pop("tests")
    assert staff_notes["visibility"] == "hidden"
    assert "different definitions" in staff_notes["output"]
    text = json.dumps([results, visible])
    assert "See the plot." in text
    assert "This answer has images" in text
    assert "different definitions" not in text
    assert "iVBORw0KGgo" not in text


def test_scores_and_messages(root):
    tests = {test["name"]: test for test in run_autograder(root, solved(fgsm=WRONG_FGSM))["tests"]}
    assert sum(test["score"] for test in tests.values()) == 15
    assert sum(test["max_score"] for test in tests.values()) == 17
    assert (tests["fgsm"]["status"], tests["pgd"]["status"]) == ("failed", "passed")
    assert "lowers the loss" in tests["fgsm"]["output"]


def test_a_helper_file_is_used_and_a_damaged_notebook_is_named(root):
    notebook = solved(
        error_rate="from helpers import mean\ndef error_rate(z, y):\n    return mean(y * z <= 0)"
    )
    other_files = {
        "submission/helpers.py": "def mean(values):\n    return values.mean()",
        "submission/final.ipynb": '{"cells": [',
    }
    results = run_autograder(root, notebook, other_files)
    assert results["tests"][0]["output"] == "Correct."
    assert "final.ipynb" in results["output"]


def test_wrong_file(root):
    assert "This is lesson 01" in run_autograder(root, solved("01"))["output"]
    assert "empty" in run_autograder(root, b"")["output"]


@pytest.mark.parametrize(
    ("attempt", "allowed"),
    [
        ("import os, fractions; assert os.getuid() > 0; open('{}/source/lesson')", True),
        ("open('{}/source/advgrade/_masters/02_numpy_attacks.py')", False),
        ("open('{}/source/advlab/linear/attacks.py')", False),
        ("open('{}/results/results.json', 'w')", False),
    ],
)
def test_the_unprivileged_user_holds_without_landlock(root, attempt, allowed):
    binding = next(root.glob("python/lib/python*/site-packages/landlock/porcelain.py"))
    binding.write_text(
        "from landlock import LandlockError\ndef Ruleset():\n    raise LandlockError"
    )
    answer = f"def error_rate(z, y):\n    {attempt.format(root)}\n    return np.mean(y * z <= 0)"
    first = run_autograder(root, solved(error_rate=answer))["tests"][0]
    assert first["output"] == "Correct." if allowed else "PermissionError" in first["output"]

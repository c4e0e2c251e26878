"""What users stored with the first release (commit 17a2f34, format 1) opens unchanged.

Only make_fixtures.py, run on that commit, may write the archive.
"""

import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from support.submissions import read_csv

SCORE_COLUMNS = ("student", "lesson", "exercise", "points", "max_points", "status")
MANUAL_ENTRY_QUERIES = (
    "SELECT id, manual_score, extra_credit, needs_manual_grade FROM grade "
    "WHERE manual_score IS NOT NULL",
    "SELECT id, manual_comment FROM comment WHERE manual_comment IS NOT NULL",
    "SELECT id, student_id, timestamp, extension FROM submitted_assignment",
    "SELECT id, name, duedate FROM assignment",
)


@pytest.fixture
def root(tmp_path):
    with tarfile.open(Path(__file__).with_name("release_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def run_advgrade(root, *arguments):
    command = [sys.executable, "-m", "advgrade", *arguments]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def read_rows(path, columns):
    return sorted(tuple(row[column] for column in columns) for row in read_csv(path))


def read_class(graded, total_columns):
    with closing(sqlite3.connect(graded / "gradebook.db")) as database:
        entries = [sorted(database.execute(query)) for query in MANUAL_ENTRY_QUERIES]
    totals = read_rows(graded / "totals.csv", total_columns)
    return read_rows(graded / "scores.csv", SCORE_COLUMNS), totals, entries


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param([("export", "graded", "sheet.csv", "--lesson", "01")], id="export"),
        pytest.param(
            [("grade", n, "--out", "graded", "--lesson", n) for n in ("01", "02", "03")],
            id="regrade",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            [("grade", "graded", "--out", "graded")], id="regrade-copies", marks=pytest.mark.slow
        ),
    ],
)
def test_graded_class_keeps_every_score_mark_and_comment(root, commands):
    graded = root / "graded"
    total_columns = list(read_csv(graded / "totals.csv")[0])
    expected = read_class(graded, total_columns)
    assert [len(entries) for entries in expected[2]] == [12, 6, 6, 3]
    (root / "sheet.csv").write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section,01_linear_fgsm (7)\n"
        'Points Possible,,,,,100\n"A, Student",101,,,,\n"B, Student",102,,,,\n'
    )
    for name in ("scores.csv", "totals.csv"):
        (graded / name).unlink()

    for command in commands:
        run_advgrade(root, *command)

    assert read_class(graded, total_columns) == expected
    feedback = "".join(path.read_text() for path in graded.glob("feedback/**/*.html"))
    assert all(comment in feedback for _, comment in expected[2][1])


@pytest.mark.slow
def test_filled_in_notebooks_keep_their_scores(root):
    expected = read_rows(root / "notebook_scores.csv", SCORE_COLUMNS)
    assert sum(row[-1] == "passed" for row in expected if row[0] == "all-right") == 92

    run_advgrade(root, "grade", "notebooks", "--out", "regraded")

    assert read_rows(root / "regraded/scores.csv", SCORE_COLUMNS) == expected

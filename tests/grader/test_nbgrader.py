"""The output directory under nbgrader's own commands."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import pytest
from nbformat import v4, writes
from nbgrader.apps import NbGraderAPI
from playwright.sync_api import expect
from traitlets.config import Config

from advgrade.course.bridge import route_through_advgrade
from advgrade.paths import SOLUTIONS
from advgrade.results import stored_results
from advlab.answers.template import load_template
from support.browser import browser_page, needs_browser
from support.marking import LESSON, gradebook, mark
from support.submissions import NAME, WRONG_FGSM, Graded, cell, read_csv, solved, write_class

pytestmark = pytest.mark.slow

STUDENTS = {"right": solved(), "wrong": solved(fgsm=WRONG_FGSM), "Odd, <b>": solved(), "empty": b""}
TIMESTAMPS = {f"{student}/timestamp.txt": "2027-03-01 12:00:00 UTC" for student in STUDENTS}
TIMESTAMPS["wrong/timestamp.txt"] = "2027-03-02 12:00:00 UTC"


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    options = {"lesson": "02", "due": datetime(2027, 3, 2), "late_percent": 10}
    return Graded(write_class(root / "in", STUDENTS | TIMESTAMPS), root / "out", **options).out


@pytest.fixture
def out(graded_once, tmp_path):
    return shutil.copytree(graded_once, tmp_path / "lab%203?")


def run_nbgrader(out, *arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    return subprocess.run(command, cwd=out, check=True, capture_output=True, text=True)


def create_api(out, **settings):
    config = Config({"CourseDirectory": settings, "Exchange": {"root": str(out / "no-exchange")}})
    route_through_advgrade(config, out)
    return NbGraderAPI(config=config)


def test_export_agrees_with_totals(out):
    mark(out, "right", 2.5, extra_credit=1)
    assert "The file is empty" in run_nbgrader(out, "export").stderr
    rows = read_csv(out / "totals.csv")
    names = {row["gradebook_id"]: row["student"] for row in rows}
    actual = {names[row["student_id"]]: float(row["score"]) for row in read_csv(out / "grades.csv")}
    assert actual == {row["student"]: float(row["total"]) for row in rows}
    assert actual == {"right": 20.5, "wrong": 13, "Odd, <b>": 17, "empty": 0}


def test_autograde_gives_the_same_scores_and_keeps_originals(out):
    expected = [read_csv(out / name) for name in ("scores.csv", "totals.csv")]
    assert "3 graded" in run_nbgrader(out, "autograde", "02*", "--force").stderr
    assert [read_csv(out / name) for name in ("scores.csv", "totals.csv")] == expected
    files = {f"new/{LESSON}/Copy of {NAME}": solved(), "new/ps1/problem.ipynb": {"cells": []}}
    collected = write_class(out / "submitted", files)
    outcome = create_api(out).autograde(LESSON, "new")
    assert outcome["success"]
    assert "problem.ipynb" not in outcome.get("log", "")
    with gradebook(out) as book:
        assert book.find_submission(LESSON, "new").score == 17
    assert [path.name for path in collected.glob(f"new/{LESSON}/*")] == [f"Copy of {NAME}"]


def test_autograde_keeps_helper_files_and_a_groups_identity(out):
    directory = "Team, A_11_assignsubmission_file"
    answer = """
        from lib.steps import step
        def fgsm(grad, X, y, eps):
            return X + eps * step(grad(X, y))
    """
    files = {
        f"{directory}/lab.ipynb": solved(fgsm=answer),
        f"{directory}/lib/steps.py": "from numpy import sign as step",
    }
    graded = Graded(write_class(out.parent / "in", files), out)
    assert graded.lost("Team, A") == {}
    expected = graded.result("Team, A")
    assert "1 graded" in create_api(out).autograde(LESSON, expected.student.key)["log"]
    assert replace(stored_results(out)[expected.key], origin=expected.origin) == expected


def test_an_unreadable_collected_file_counts_as_autograded(out):
    timestamp = "2027-03-05 08:00:00.000000 UTC"
    for student, expected_score in (("right", 17), ("new", 0)):
        files = {f"{LESSON}/{NAME}": "{", f"{LESSON}/timestamp.txt": timestamp}
        write_class(out / "submitted" / student, files)
        api = create_api(out)
        assert not api.get_submission(LESSON, student)["autograded"]
        assert "tick Reviewed" in api.autograde(LESSON, student)["log"]
        submission = api.get_submission(LESSON, student)
        assert (submission["autograded"], submission["score"]) == (True, expected_score)
    assert submission["timestamp"] == "2027-03-05T08:00:00"


def test_a_submission_without_a_time_is_open_while_there_is_a_late_penalty(out):
    source = write_class(out.parent / "in", {"untimed": b""})
    Graded(source, out, lesson="02")
    mark(out, "untimed", 3)
    for options, is_open in (({}, True), ({"late_percent": 0}, False)):
        standings = Graded(source, out, lesson="02", **options).summary.standings
        (standing,) = (s for s in standings if s.result.student.name == "untimed")
        assert ("has no time" in " ".join(standing.open_reviews)) == is_open


def test_validate(out):
    assert "Success" in run_nbgrader(out, "validate", f"submitted/right/{LESSON}/{NAME}").stdout
    output = run_nbgrader(out, "validate", f"submitted/wrong/{LESSON}/{NAME}").stdout
    assert "FAILED ON 1 CELL" in output
    assert "fgsm: 0 of 2 points" in output


def test_generate_keeps_a_tas_text_and_releases_no_solution(out):
    notebook = json.loads((SOLUTIONS / NAME).read_text())
    notebook["cells"].append(cell("Due on Friday.", "markdown") | {"id": "note"})
    files = {f"source/{LESSON}/{NAME}": notebook, f"source/{LESSON}/data/points.csv": "1,2"}
    write_class(out, files | {f"release/{LESSON}/{NAME}": "own release"})
    assert create_api(out).generate_assignment(LESSON)["success"]
    cells = json.loads((out / f"release/{LESSON}/{NAME}").read_text())["cells"]
    expected = [given.source for given in load_template("02").cells]
    assert ["".join(each["source"]) for each in cells] == [*expected, "Due on Friday."]
    assert not any(each.get("outputs") for each in cells)
    assert (out / f"release/{LESSON}/data/points.csv").read_text() == "1,2"
    assert [path.read_text() for path in out.glob("backups/**/*.ipynb")] == ["own release"]
    Graded(write_class(out.parent / "in", {"late": b""}), out, lesson="02")
    assert "Due on Friday." in (out / f"release/{LESSON}/{NAME}").read_text()


def test_generate_feedback_leaves_one_current_page(out):
    write_class(out, {f"feedback/right/{LESSON}/{LESSON}.html": "old score"})
    mark(out, "right", 3)
    assert create_api(out).generate_feedback(LESSON)["success"]
    (page,) = out.glob("feedback/right/**/*.html")
    assert "20 of 20 points" in page.read_text()


def test_another_assignment_gets_nbgraders_own_behaviour(out):
    metadata = {"grade_id": "a", "schema_version": 3, "solution": True}
    answer = v4.new_code_cell("### BEGIN SOLUTION\nx = 41\n### END SOLUTION")
    answer.metadata["nbgrader"] = metadata | {"grade": False, "locked": False}
    write_class(out, {"source/ps1/problem.ipynb": writes(v4.new_notebook(cells=[answer]))})
    assert create_api(out).generate_assignment("ps1")["success"]
    assert "YOUR CODE HERE" in (out / "release/ps1/problem.ipynb").read_text()


def test_a_command_that_cannot_run_gives_its_cause_and_no_traceback(out):
    for outcome, cause in (
        (create_api(out).release_feedback(LESSON), "did not submit through the exchange"),
        (create_api(out).collect(LESSON), "Unwritable directory"),
        (create_api(out).generate_feedback(LESSON, "nobody"), "Autograde first"),
        (create_api(out, source_directory="src").autograde(LESSON, "right"), "source_directory"),
    ):
        assert (outcome["success"], outcome.get("error")) == (False, None)
        assert cause in outcome["log"]


class TestInABrowser:
    pytestmark = needs_browser

    def test_class_report_leads_to_each_students_feedback(self, out):
        with browser_page() as page:
            page.goto((out / "report.html").as_uri())
            for shown in (
                "wrong-sign",
                "The file is empty",
                "3 submission(s) have answers to mark",
            ):
                expect(page.get_by_text(shown).first).to_be_visible()
            page.get_by_text("Every student").click()
            page.get_by_role("link", name="Odd, <b>").click()
            expect(page.get_by_role("heading", level=1)).to_have_text("Odd, <b>: 17 of 20 points")

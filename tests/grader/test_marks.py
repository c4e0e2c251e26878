"""Reviews, stale marks, failed writes, and a TA's own files in the output directory."""

import copy
import json
import math
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from advgrade import results
from advgrade.course.gradebook import Book
from advgrade.errors import Refused
from advgrade.manifest import MANIFEST_NAME
from advgrade.reports import write_reports
from advgrade.results import stored_results
from advlab.answers.template import Template, answer_key, load_template, template_path
from advlab.checks.runner import MISSING_LIBRARY
from support.marking import LESSON, clear_review, gradebook, mark
from support.submissions import ESSAY, NAME, WRONG_FGSM, Graded, read_csv, solved, write_class

pytestmark = pytest.mark.slow

STUDENTS = {
    "right": solved(),
    "wrong": solved(fgsm=WRONG_FGSM),
    "empty": b"",
    "extra": solved(),
    "extra/broken.ipynb": b"{",
}
AUTOGRADED = f"autograded/right/{LESSON}/{NAME}"


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    Graded(write_class(root / "in", STUDENTS), root / "out")
    return root


@pytest.fixture
def out(graded_once, tmp_path):
    shutil.copytree(graded_once / "in", tmp_path / "in")
    return shutil.copytree(graded_once / "out", tmp_path / "lab%203 #1? ['a']")


def regrade(out, students=None):
    graded = Graded(write_class(out.parent / "in", students or {}), out)
    return {standing.result.student.key: standing for standing in graded.summary.standings}


def refresh_reports(out, template=None, result=None):
    with Book(out) as book:
        if template:
            book.register(template)
        if result:
            with book.transaction():
                book.store(result)
        return {standing.result.student.key: standing for standing in write_reports(out, book)}


def change_points(exercise, points):
    """Lesson 02 with `exercise` worth `points`, or without it if `points` is None."""
    cells = copy.deepcopy(load_template("02").cells)
    if points is None:
        keys = (exercise, answer_key(exercise))
        return Template("02", tuple(cell for cell in cells if cell.key not in keys))
    metadata = next(cell.metadata for cell in cells if cell.key == exercise)
    metadata["nbgrader"]["points"] = metadata["advlab"]["points"] = points
    return Template("02", cells)


def change_verdict(out, student, exercise, **fields):
    result = stored_results(out)[student, "02"]
    verdicts = [replace(v, **fields) if v.exercise == exercise else v for v in result.verdicts]
    return refresh_reports(out, result=replace(result, verdicts=tuple(verdicts)))[student]


def assert_total(out, student, total, max_points=20):
    """The gradebook, both sheets and the feedback page must agree."""
    with gradebook(out) as book:
        submission = book.find_submission(LESSON, student)
        assert (submission.score, submission.max_score) == (total, max_points)
    (row,) = (row for row in read_csv(out / "totals.csv") if row["student"] == student)
    assert (float(row["total"]), float(row["max_points"])) == (total, max_points)
    rows = [row for row in read_csv(out / "scores.csv") if row["student"] == student]
    assert sum(float(row["points"]) for row in rows) == total
    feedback = (out / f"feedback/{student}/{LESSON}.html").read_text()
    assert f"{total:g} of {max_points:g} points" in feedback


class TestReviews:
    def test_a_cleared_review_stays_cleared_until_the_work_changes(self, out):
        standings = regrade(out)
        assert {key for key, s in standings.items() if s.open_reviews} == {"empty", "extra"}
        assert re.search("file is empty.*tick Reviewed", standings["empty"].open_reviews[0])
        clear_review(out, "extra")
        resaved = json.dumps(solved(), indent=4)
        assert regrade(out, {"extra": resaved})["extra"].open_reviews == []
        changed = solved(falling_curve="Another answer.")
        assert "broken.ipynb" in regrade(out, {"extra": changed})["extra"].open_reviews[0]

    def test_a_review_ends_with_its_cause(self, out):
        (out.parent / "in/extra/broken.ipynb").unlink()
        assert regrade(out)["extra"].open_reviews == []
        with gradebook(out) as book:
            assert not book.find_submission_notebook(LESSON, LESSON, "extra").flagged

    @pytest.mark.parametrize(
        ("score", "extra_credit"),
        [(47, None), (-1, None), (math.inf, None), ("NaN", None), (3, 47), (3, -2)],
    )
    def test_an_impossible_mark_is_open_until_it_is_corrected(self, out, score, extra_credit):
        with gradebook(out) as book:
            grade_id = book.find_grade(ESSAY, LESSON, LESSON, "right").id
        with closing(sqlite3.connect(out / "gradebook.db")) as database, database:
            statement = "UPDATE grade SET manual_score = ?, extra_credit = ? WHERE id = ?"
            database.execute(statement, (score, extra_credit, grade_id))
        (review,) = regrade(out)["right"].open_reviews
        assert f"of {extra_credit or score}, outside 0 to" in review
        mark(out, "right", 3, extra_credit=1.5)
        assert regrade(out)["right"].open_reviews == []
        assert_total(out, "right", 21.5)

    def test_a_missing_library_is_open_until_the_exercise_is_marked(self, out):
        standing = change_verdict(out, "wrong", "fgsm", mistakes=(MISSING_LIBRARY,))
        assert "not installed" in standing.open_reviews[0]
        mark(out, "wrong", 0, exercise="fgsm")
        assert refresh_reports(out)["wrong"].open_reviews == []

    def test_a_comment_on_an_unreadable_file_reaches_the_student(self, out):
        mark(out, "empty", None, "Please upload it again")
        regrade(out)
        assert "Please upload it again" in (out / f"feedback/empty/{LESSON}.html").read_text()


class TestStaleMarks:
    @pytest.mark.parametrize("answer", ["Another answer.", "YOUR ANSWER HERE"])
    def test_a_mark_on_an_earlier_answer_counts_nowhere_and_is_kept(self, out, answer):
        mark(out, "right", 2.5, "Well argued", extra_credit=1)
        standing = regrade(out, {"right": solved(falling_curve=answer)})["right"]
        assert_total(out, "right", 17)
        assert (standing.awaiting, standing.comments) == ([ESSAY], {ESSAY: "Well argued"})
        expected = "was marked 2.5 of 3 plus 1, but the answer has changed"
        assert expected in standing.open_reviews[0]
        assert expected in (out / AUTOGRADED).read_text()

        assert regrade(out, {"right": solved()})["right"].open_reviews == []
        assert_total(out, "right", 20.5)

    @pytest.mark.parametrize(
        ("scratch", "is_stale"), [("print(len(signs))", False), ("signs.reverse()", True)]
    )
    def test_an_override_survives_a_new_statement_that_has_no_effect(self, out, scratch, is_stale):
        answer = """signs = [1, -1]
def fgsm(grad, X, y, eps):
    return X + signs[0] * eps * np.sign(grad(X, y))"""
        regrade(out, {"right": solved(fgsm=answer)})
        mark(out, "right", 1, exercise="fgsm")
        standing = regrade(out, {"right": solved(fgsm=f"{answer}\n{scratch}")})["right"]
        assert scratch in standing.result.work["fgsm"]
        assert bool(standing.open_reviews) == is_stale

    def test_a_new_mark_replaces_a_stale_one(self, out):
        mark(out, "right", 3)
        regrade(out, {"right": solved(falling_curve="Second.")})
        mark(out, "right", 1)
        assert regrade(out)["right"].open_reviews == []
        assert_total(out, "right", 18)
        standing = regrade(out, {"right": solved(falling_curve="Third.")})["right"]
        assert "was marked 1 of 3" in standing.open_reviews[0]

    def test_changed_points_rescale_scores_and_return_overrides(self, out):
        mark(out, "wrong", 2, exercise="fgsm")
        standings = refresh_reports(out, change_points("fgsm", 5))
        assert_total(out, "right", 20, max_points=23)
        assert_total(out, "wrong", 15, max_points=23)
        assert "2 of 2, but the exercise is now worth 5" in standings["wrong"].open_reviews[0]
        mark(out, "wrong", 5, exercise="fgsm")
        assert refresh_reports(out)["wrong"].open_reviews == []
        assert_total(out, "wrong", 20, max_points=23)

    def test_a_mark_on_a_dropped_exercise_returns_with_the_exercise(self, out):
        mark(out, "wrong", 1, exercise="fgsm", extra_credit=1)
        standings = refresh_reports(out, change_points("fgsm", None))
        assert standings["wrong"].open_reviews == []
        assert_total(out, "wrong", 15, max_points=18)
        assert_total(out, "right", 15, max_points=18)
        assert regrade(out)["wrong"].open_reviews == []
        assert_total(out, "wrong", 17)

    def test_an_override_returns_if_the_checks_come_to_give_more(self, out):
        mark(out, "wrong", 1, exercise="fgsm")
        standing = change_verdict(out, "wrong", "fgsm", status="passed", points=2)
        assert "the checks now give 2" in standing.open_reviews[0]
        assert_total(out, "wrong", 17)

    def test_a_stale_mark_of_format_1_is_migrated(self, out):
        mark(out, "right", 2)
        with gradebook(out) as book:
            book.find_grade(ESSAY, LESSON, LESSON, "right").needs_manual_grade = True
            book.db.commit()
        with closing(sqlite3.connect(out / "gradebook.db")) as database, database:
            database.execute(
                "UPDATE advgrade_result SET result = json_set(json_remove(result, "
                "'$.stale_marks'), '$.format', 1, '$.remark', json_array(?))",
                (ESSAY,),
            )
        assert "was marked 2 of 3" in refresh_reports(out)["right"].open_reviews[0]
        assert_total(out, "right", 17)


class TestFailedWrites:
    def test_a_locked_gradebook_is_named_and_loses_nothing(self, out, monkeypatch):
        monkeypatch.setattr(results, "LOCK_TIMEOUT_SECONDS", 0.1)
        mark(out, "right", 2)
        write_class(out.parent / "in", {"extra": solved(falling_curve="Another answer.")})
        for lock in ("IMMEDIATE", "EXCLUSIVE"):
            with closing(sqlite3.connect(out / "gradebook.db")) as database:
                database.execute(f"BEGIN {lock}")
                with pytest.raises(Refused, match=r"gradebook.db cannot be updated.*locked"):
                    regrade(out)
        assert regrade(out)["extra"].result.work[ESSAY] == "Another answer."
        assert_total(out, "right", 19)

    def test_a_read_only_gradebook_is_named_and_unchanged(self, out):
        # Root ignores permissions, but SQLite treats a write version above 2 as read-only.
        data = bytearray((out / "gradebook.db").read_bytes())
        data[18] = 3
        (out / "gradebook.db").write_bytes(data)
        with pytest.raises(Refused, match=r"gradebook.db cannot be updated.*readonly.*writable"):
            regrade(out, {"right": solved(falling_curve="Another answer.")})
        assert (out / "gradebook.db").read_bytes() == data

    def test_a_full_disk_is_named_and_loses_nothing(self, out):
        mark(out, "right", 2)
        write_class(out.parent / "in", {"extra": solved(falling_curve="Another answer.")})
        run = subprocess.run(
            [sys.executable, "-m", "advgrade", "grade", out.parent / "in", "--out", out],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
            capture_output=True,
            text=True,
        )
        assert run.returncode == 1
        assert "gradebook.db cannot be updated" in " ".join(run.stderr.split())
        assert "Traceback" not in run.stderr
        assert regrade(out)["extra"].result.work[ESSAY] == "Another answer."
        assert_total(out, "right", 19)


class TestUserFiles:
    def test_course_files_of_a_ta_are_left_alone(self, out):
        files = {
            f"source/{LESSON}/{NAME}": "own source",
            f"release/{LESSON}/{NAME}": "own release",
            f"submitted/right/{LESSON}/{NAME}": "collected original",
            f"submitted/right/{LESSON}/timestamp.txt": "2027-03-01 12:00:00 UTC",
            "feedback/right/notes.html": "own notes",
            "./nbgrader_config.py": "# own config",
        }
        write_class(out, files)
        regrade(out, {"right": solved(falling_curve="Another answer.")})
        assert {name: (out / name).read_text() for name in files} == files

    def test_an_edited_report_is_backed_up(self, out):
        names = ["./totals.csv", f"feedback/right/{LESSON}.html", AUTOGRADED]
        write_class(out, {name: f"edited {name}" for name in names})
        regrade(out, {"right": solved(falling_curve="Another answer.")})
        assert_total(out, "right", 17)
        backups = {path.read_text() for path in out.glob("backups/**/*.*")}
        assert backups == {f"edited {name}" for name in names}

    def test_files_of_a_version_without_a_manifest_are_updated(self, out):
        (out / MANIFEST_NAME).unlink()
        names = [f"{step}/{LESSON}/{NAME}" for step in ("source", "release")]
        write_class(out, dict.fromkeys([*names, "./totals.csv"], "earlier edition"))
        regrade(out, {"right": solved(falling_curve="Another answer.")})
        assert {(out / name).read_text() for name in names} == {template_path("02").read_text()}
        assert not (out / "backups").exists()

    def test_a_directory_with_another_programs_sheet_is_refused(self, tmp_path):
        write_class(tmp_path, {"out/scores.csv": "own scores", "in/a/lab.ipynb": b""})
        with pytest.raises(Refused, match=r"did not write .*scores.csv"):
            Graded(tmp_path / "in", tmp_path / "out", lesson="02")
        assert (tmp_path / "out/scores.csv").read_text() == "own scores"

    def test_a_student_removed_with_nbgrader_is_graded_again(self, out):
        with gradebook(out) as book:
            book.remove_student("empty")
        assert "empty" not in refresh_reports(out)
        assert not (out / "feedback/empty").exists()
        assert regrade(out)["empty"].open_reviews

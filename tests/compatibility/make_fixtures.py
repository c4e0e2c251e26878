"""Writes the archive that test_release_1.py reads. Run it with the released commit installed:

python tests/compatibility/make_fixtures.py tests/compatibility/release_1.tar.xz
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

from nbgrader.api import Gradebook

from advgrade.masters import model_answers
from advgrade.sample_class import filled_in, with_a_sign_error, write_sample_class
from advlab.answers.template import load_template
from advlab.lessons import lesson_names

WRITTEN_ANSWER = "Each step is small, but **all** of them increase the loss: $\\epsilon \\|w\\|_1$."
# By lesson: the paths of a correct and of an incorrect submission, as each source names them.
SUBMISSION_PATHS = {
    "01": ("studenta_101_9001_lab.ipynb", "studentb_LATE_102_9002_lab.ipynb"),
    "02": (
        "Student Ä_11_assignsubmission_file/lab.ipynb",
        "Student, B_12_assignsubmission_file/lab.ipynb",
    ),
    "03": ("student-a/lab/lab.ipynb", "student-b/lab/lab.ipynb"),
}
# Later versions extract the last statement too. That must not void the TA's override.
STATEFUL_ANSWER = """calls = []
def error_rate(z, y):
    calls.append(len(z))
    return np.mean(y * z <= 0)
print(len(calls))"""
GRADE_OPTIONS = {"03": ("--due", "2027-03-01T12:00+00:00", "--late-penalty", "10")}


def run_grade(root, *arguments):
    subprocess.run([sys.executable, "-m", "advgrade", "grade", *arguments], cwd=root, check=True)


def write_submissions(directory, lesson):
    slots = load_template(lesson).slots
    written = {slot.id: WRITTEN_ANSWER for slot in slots if slot.kind == "written"}
    correct = {name: text for name, text in model_answers(lesson).items() if name not in written}
    incorrect = {name: with_a_sign_error(source) for name, source in correct.items()}
    if lesson == "02":
        correct["error_rate"] = STATEFUL_ANSWER
    for name, answers in zip(SUBMISSION_PATHS[lesson], (correct, incorrect), strict=True):
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(filled_in(lesson, answers | written), indent=1))
        if lesson == "03":
            path.with_name("timestamp.txt").write_text("2027-03-03 09:00:00.000000 UTC")


def mark_class(graded):
    """Mark each written answer, override one automatic score, and grant one extension."""
    with Gradebook(f"sqlite:///{graded / 'gradebook.db'}") as gradebook:
        for lesson in SUBMISSION_PATHS:
            name, slots = lesson_names()[lesson], load_template(lesson).slots
            written = next(slot.id for slot in slots if slot.kind == "written")
            students = sorted(s.student_id for s in gradebook.assignment_submissions(name))
            for student, points in zip(students, (2.5, 1), strict=True):
                for exercise, score in ((written, points), (slots[0].id, 0.5)):
                    grade = gradebook.find_grade(exercise, name, name, student)
                    grade.manual_score, grade.needs_manual_grade = score, False
                comment = gradebook.find_comment(written, name, name, student)
                comment.manual_comment = f"Lesson {lesson} earns {points} here, déjà vu"
        submission = gradebook.find_submission(lesson_names()["03"], "student-a")
        submission.extension = timedelta(days=1)
        gradebook.db.commit()


def write_archive(archive_path):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_sample_class(root / "notebooks")
        run_grade(root, "notebooks", "--out", "scratch")
        shutil.copy(root / "scratch/scores.csv", root / "notebook_scores.csv")
        shutil.rmtree(root / "scratch")
        for lesson in SUBMISSION_PATHS:
            write_submissions(root / lesson, lesson)
            options = GRADE_OPTIONS.get(lesson, ())
            run_grade(root, lesson, "--out", "graded", "--lesson", lesson, *options)
        mark_class(root / "graded")
        run_grade(root, "03", "--out", "graded", "--lesson", "03")
        with tarfile.open(archive_path, "w:xz") as archive:
            for path in sorted(root.iterdir()):
                archive.add(path, path.name)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))

"""Grades one submission on Gradescope: python -m advgrade.gradescope.run /autograder NN

Landlock may be missing there, so the child also runs as `nobody`, behind file permissions.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from advgrade.engine.client import Engine
from advgrade.engine.messages import Fault, Job, Settings
from advgrade.intake.attempts import read_upload
from advgrade.intake.files import list_files
from advgrade.intake.students import Student, Upload
from advgrade.masters import reference_programs
from advgrade.results import Origin
from advgrade.sandbox.readable import secrets
from advgrade.scoring import result_of
from advlab.answers.extract import Note
from advlab.answers.images import DATA_URI, strip_image_data
from advlab.checks.child import modules_to_preload
from advlab.checks.verdict import Verdict


def grade_submission(root: Path, lesson: str) -> dict[str, Any]:
    # An LMS is named so that a timestamp.txt among the student's files is not believed.
    student = Student("student", lms="gradescope")
    reading = read_upload(
        Upload(student, list_files(root / "submission", root / "results")), lesson
    )
    attempt = reading.attempts.get(lesson)
    if attempt is None or attempt.answers is None:
        causes = [note.text for note in attempt.notes] if attempt else reading.problems
        causes += [f"This is lesson {other}." for other in reading.attempts if other != lesson]
        output = "\n".join([f"No readable notebook for lesson {lesson} was found.", *causes])
        return {"score": 0, "output": output, "output_format": "text"}

    private = [root / name for name in ("submission", "results", "submission_metadata.json")]
    for path in secrets([], private, open_book=True):
        path.chmod(0o700)
    preload = tuple(modules_to_preload(attempt.answers.libraries()))
    with Engine(Settings(workers=1, user="nobody", preload=preload)) as engine:
        job = Job(lesson, attempt.answers.programs, reference_programs(lesson))
        ((_, outcome),) = engine.run([job])
    if isinstance(outcome, Fault):  # with no results file, Gradescope shows an error, not a zero
        sys.exit(f"The grader failed ({outcome.cause}). Is its memory limit high enough?")
    result = result_of(attempt, Origin("", 1), outcome)
    tests = [
        _format_test(verdict, attempt.answers.texts.get(verdict.exercise))
        for verdict in result.verdicts
    ]
    return {
        "output": "\n".join([f"Graded {result.file}.", *reading.problems]),
        "output_format": "text",
        "test_output_format": "text",
        "tests": [*tests, _format_staff_notes(result.notes)] if result.notes else tests,
    }


def _format_test(verdict: Verdict, written_answer: str | None) -> dict[str, Any]:
    if written_answer is None:
        output = "\n".join([verdict.message, *(f"Tip: {tip}" for tip in verdict.tips)])
        test = {"name": verdict.exercise, "score": verdict.points, "max_score": verdict.max_points}
    else:  # its points belong to a manual question in Gradescope's outline
        name = f"{verdict.exercise} (marked by hand, {verdict.max_points:g} points)"
        test = {"name": name, "score": 0, "max_score": 0}
        output = strip_image_data(written_answer) or verdict.message
        if DATA_URI.search(written_answer):
            output += "\n\nThis answer has images: they are in the submitted notebook."
    status = "passed" if verdict.status in ("passed", "manual") else "failed"
    return test | {"output": output, "status": status, "visibility": "visible"}


def _format_staff_notes(notes: Sequence[Note]) -> dict[str, Any]:
    """Gradescope shows a hidden test to staff only. It fails if a note needs a review."""
    return {
        "name": "Notes for staff",
        "output": "\n".join(note.text for note in notes),
        "status": "failed" if any(note.review for note in notes) else "passed",
        "visibility": "hidden",
    }


if __name__ == "__main__":
    root_directory = Path(sys.argv[1])
    results = grade_submission(root_directory, sys.argv[2])
    (root_directory / "results").mkdir(exist_ok=True)
    (root_directory / "results" / "results.json").write_text(json.dumps(results, indent=1))

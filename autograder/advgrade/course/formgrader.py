"""Corrects what formgrader's pages show: late penalties, current marks and plain error messages."""

import re
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

from nbgrader import api as models
from nbgrader.apps import NbGraderAPI
from nbgrader.server_extensions.formgrader.base import BaseHandler
from sqlalchemy import inspect

from advgrade.course.database import select_submissions
from advgrade.course.files import read_collected_timestamp
from advgrade.course.lateness import apply_late_policy
from advgrade.results import stored_results
from advlab.lessons import lesson_names

_COMMAND_METHODS = (
    "generate_assignment",
    "release_assignment",
    "unrelease",
    "collect",
    "autograde",
    "generate_feedback",
    "release_feedback",
)
_SCORE_METHODS = (
    "get_submission",
    "get_submissions",
    "get_notebook_submissions",
    "get_student_notebook_submissions",
    "get_student",
    "get_students",
)
# nbgrader logs the message of these errors before it raises them.
_LOGGED_ERROR = re.compile(r"^nbgrader\.[\w.]+\.(NbGraderException|ExchangeError)\b", re.MULTILINE)


def wrap_method(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """In a routed course, calls `wrapper(bound_method, self, *args)` in place of the method."""
    method = getattr(owner, name)

    @wraps(method)
    def dispatch(self: Any, *args: Any, **kwargs: Any) -> Any:
        if "Advgrade" not in self.config:
            return method(self, *args, **kwargs)
        return wrapper(partial(method, self), self, *args, **kwargs)

    setattr(owner, name, dispatch)


def install_wrappers() -> None:
    for name in _COMMAND_METHODS:
        wrap_method(NbGraderAPI, name, _omit_traceback)
    for name in _SCORE_METHODS:
        wrap_method(NbGraderAPI, name, _subtract_late_penalties)
    wrap_method(NbGraderAPI, "get_source_assignments", _list_source_assignments)
    wrap_method(NbGraderAPI, "get_submitted_students", _list_submitted_students)
    wrap_method(NbGraderAPI, "get_autograded_students", _list_graded_students)
    BaseHandler.on_finish = _discard_session


def _omit_traceback(
    run_command: Callable[..., dict[str, Any]], _: NbGraderAPI, *args: Any, **kwargs: Any
) -> dict[str, Any]:
    outcome = run_command(*args, **kwargs)
    if outcome.get("log") and _LOGGED_ERROR.search(outcome.get("error", "")):
        del outcome["error"]
    return outcome


def _subtract_late_penalties(
    get_rows: Callable[..., Any], api: NbGraderAPI, *args: Any, **kwargs: Any
) -> Any:
    """nbgrader subtracts them in its export only. A row is a submission's, or a student's sum."""
    found = get_rows(*args, **kwargs)
    rows = [row for row in (found if isinstance(found, list) else [found]) if row and row["score"]]
    if not rows:
        return found
    notebook = models.SubmittedNotebook
    deductions: dict[str, dict[str, float]] = {}
    with api.gradebook as gradebook:
        if inspect(gradebook.engine).has_table("advgrade_late_policy"):
            apply_late_policy(gradebook.db)  # the due date may have been edited
        query = select_submissions(notebook.late_submission_penalty, notebook.score)
        for student, name, penalty, score in gradebook.db.execute(
            query.where(notebook.late_submission_penalty > 0)
        ):
            deductions.setdefault(student, {})[name] = min(penalty, score)
    for row in rows:
        if "student" in row:
            row["score"] -= deductions.get(row["student"], {}).get(row["name"], 0)
        else:
            row["score"] -= sum(deductions.get(row["id"], {}).values())
    return found


def _list_source_assignments(_: Any, api: NbGraderAPI) -> set[str]:
    """nbgrader reads the course's path as a glob pattern, and finds nothing in `lab [3]`."""
    directory = Path(api.coursedir.root, api.coursedir.source_directory)
    return {path.name for path in directory.glob("[!.]*/")}


def _list_submitted_students(_: Any, api: NbGraderAPI, assignment_id: str) -> set[str]:
    directory = Path(api.coursedir.root, api.coursedir.submitted_directory)
    return {path.parent.name for path in directory.glob(f"[!.]*/{assignment_id}/")}


def _list_graded_students(
    get_students: Callable[[str], set[str]], api: NbGraderAPI, assignment_id: str
) -> set[str]:
    """nbgrader would ask forever to autograde a resubmission whose earlier grade was kept."""
    root, students = Path(api.coursedir.root), get_students(assignment_id)
    if api.get_submitted_students(assignment_id) <= students:
        return students
    return students | {
        student
        for (student, lesson), result in stored_results(root).items()
        if lesson_names()[lesson] == assignment_id
        and result.collected_timestamp
        and result.collected_timestamp == read_collected_timestamp(root, student, lesson)
    }


def _discard_session(handler: BaseHandler) -> None:
    """Formgrader keeps one session, whose objects would hide what a regrade has changed."""
    if gradebook := handler.settings.get("nbgrader_gradebook"):
        gradebook.db.remove()

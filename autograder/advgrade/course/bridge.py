"""Makes nbgrader's commands, and so formgrader's buttons, use advgrade for the lessons.

nbgrader has settings for the steps inside a notebook, but not for finding and reading notebooks,
where most repairs happen. So its entry points are wrapped. A course whose config does not call
`route_through_advgrade`, and any assignment that is not a lesson, gets nbgrader's own behaviour.
"""

import html
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from nbgrader.apps import ExportApp, NbGraderAPI
from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback
from nbgrader.converters.base import NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.validator import Validator
from traitlets.config import Config

from advgrade.course import formgrader, notebooks
from advgrade.course.database import get_database_url
from advgrade.course.files import get_directory_name, get_notebook_name
from advgrade.course.gradebook import Book
from advgrade.errors import Refused
from advgrade.grade import Options, Summary, exclusive, grade
from advgrade.intake.attempts import TIMESTAMP_FILE
from advgrade.reports import write_reports
from advgrade.reports.pages import feedback_path
from advgrade.reports.standing import Standing
from advlab.answers.template import load_template
from advlab.lessons import lesson_names

_SECRET_NAME = "submission_secret.txt"
_LAYOUT_SETTINGS = (
    "directory_structure",
    "source_directory",
    "release_directory",
    "submitted_directory",
    "autograded_directory",
)


def route_through_advgrade(config: Config, root: Path, confined: bool = True) -> None:
    """Call this from `nbgrader_config.py`. Pass `confined=False` for trusted notebooks only."""
    config.CourseDirectory.root = str(root.resolve())
    config.CourseDirectory.setdefault("db_url", get_database_url(root))
    config.Advgrade.confined = confined
    _install_wrappers()


@cache
def _install_wrappers() -> None:
    _wrap_command(GenerateAssignment, _generate_assignment)
    _wrap_command(Autograde, _autograde)
    _wrap_command(GenerateFeedback, _generate_feedback)
    _wrap_command(ExchangeReleaseFeedback, _release_feedback, ExchangeError)
    formgrader.wrap_method(ExportApp, "start", _export)
    formgrader.wrap_method(Validator, "validate", _validate)
    formgrader.install_wrappers()


def _wrap_command(
    app_class: type,
    command: Callable[[Any, str], None],
    error_class: type[Exception] = NbGraderException,
) -> None:
    """Runs `command(app, lesson)` in place of `app.start()` for each lesson that is selected."""

    def start(stock_start: Callable[[], None], app: Any) -> None:
        lessons = {name: number for number, name in lesson_names().items()}
        pattern = app.coursedir.assignment_id
        sources = Path(app.coursedir.root, app.coursedir.source_directory).glob("[!.]*/")
        names = sorted(path.name for path in sources if fnmatchcase(path.name, pattern))
        try:
            for name in names or [pattern]:
                with _override_setting(app.coursedir, "assignment_id", name):
                    if name in lessons:
                        _check_layout(app.coursedir)
                        command(app, lessons[name])
                    else:
                        stock_start()
        except (Refused, OSError) as error:
            app.log.error("%s", error)
            raise error_class(str(error)) from None

    formgrader.wrap_method(app_class, "start", start)


@contextmanager
def _override_setting(course: CourseDirectory, name: str, value: str) -> Iterator[None]:
    """Unlike nbgrader's `temp_attrs`, restores it after an error: the server keeps `course`."""
    original = getattr(course, name)
    setattr(course, name, value)
    try:
        yield
    finally:
        setattr(course, name, original)


def _check_layout(course: CourseDirectory) -> None:
    """With other settings, formgrader would read and write files that advgrade does not."""
    expected = {name: course.trait_defaults(name) for name in _LAYOUT_SETTINGS}
    expected["db_url"] = get_database_url(Path(course.root))
    for name, value in expected.items():
        if getattr(course, name) != value:
            raise Refused(f"advgrade needs CourseDirectory.{name} unset in nbgrader_config.py.")


@contextmanager
def _open_book(app: Any) -> Iterator[Book]:
    root = Path(app.coursedir.root)
    with exclusive(root), Book(root) as book:
        yield book


def _generate_assignment(app: GenerateAssignment, lesson: str) -> None:
    with _open_book(app) as book:
        book.register(load_template(lesson))
        notebooks.write_source(book.files, lesson)
        notebooks.generate_release(book.files, lesson)
    app.log.info("Wrote %s", get_notebook_name("release", lesson))


def _autograde(app: Autograde, lesson: str) -> None:
    root, student = Path(app.coursedir.root), app.coursedir.student_id
    paths = root.glob(f"{get_directory_name('submitted', lesson, student)}/*")
    if all(path.name == TIMESTAMP_FILE for path in paths):
        directory = get_directory_name("submitted", lesson, student)
        app.log.warning("%s holds no readable notebook, so nothing has changed.", directory)
        return
    options = Options(
        lesson=lesson,
        student=None if student == "*" else student,
        confined=app.config.Advgrade.confined,
        force=app.force,
    )
    summary = grade(root / "submitted", root, options)
    for notice in summary.notices:
        app.log.warning("%s", notice)
    if summary.faults:
        raise Refused("\n".join(summary.faults))
    _log_open_reviews(app, _filter_standings(app, lesson, summary.standings))
    app.log.info("%d graded, %d unchanged", summary.graded, summary.unchanged)


def _generate_feedback(app: GenerateFeedback, lesson: str) -> None:
    for standing in _refresh_feedback(app, lesson):
        app.log.info("Wrote %s", feedback_path(standing))


def _release_feedback(app: ExchangeReleaseFeedback, lesson: str) -> None:
    """Stages the current pages in nbgrader's layout, and has nbgrader copy them to the exchange."""
    root = Path(app.coursedir.root)
    api = NbGraderAPI(app.coursedir, config=app.config)
    graded_students = api.get_autograded_students(lesson_names()[lesson])
    with tempfile.TemporaryDirectory() as staging_name:
        staging = Path(staging_name)
        for standing in _refresh_feedback(app, lesson):
            try:
                _stage_feedback(root, staging, standing, graded_students)
            except Refused as error:
                app.log.warning("%s", error)
        if not any(staging.iterdir()):
            raise Refused("No feedback was released.")
        with _override_setting(app.coursedir, "feedback_directory", staging_name):
            super(ExchangeReleaseFeedback, app).start()


def _stage_feedback(
    root: Path, staging: Path, standing: Standing, graded_students: set[str]
) -> None:
    student, lesson = standing.result.key
    submitted = root / get_directory_name("submitted", lesson, student)
    if not all((submitted / name).is_file() for name in (_SECRET_NAME, TIMESTAMP_FILE)):
        raise Refused(
            f"{student} did not submit through the exchange. Return {feedback_path(standing)} "
            "through your LMS."
        )
    if student not in graded_students:
        raise Refused(f"{student}'s latest submission has not been graded. Autograde it first.")
    directory = staging / student / lesson_names()[lesson]
    directory.mkdir(parents=True)
    for name in (_SECRET_NAME, TIMESTAMP_FILE):
        shutil.copyfile(submitted / name, directory / name)
    # The student's `fetch_feedback` looks for a page under each submitted notebook's own name.
    for notebook in submitted.glob("*.ipynb"):
        shutil.copyfile(root / feedback_path(standing), directory / f"{notebook.stem}.html")


def _export(stock_start: Callable[[], None], app: ExportApp) -> None:
    try:
        with _open_book(app) as book:
            _log_open_reviews(app, write_reports(book.files.directory, book))
    except (Refused, OSError) as error:
        app.fail("%s", error)
    stock_start()


def _refresh_feedback(app: Any, lesson: str) -> list[Standing]:
    with _open_book(app) as book:
        standings = _filter_standings(app, lesson, write_reports(book.files.directory, book))
        for standing in standings:
            # A page from nbgrader's own `generate_feedback` would keep an old score.
            notebook = get_notebook_name("feedback", lesson, standing.result.student.key)
            book.files.move_to_backups(notebook.removesuffix(".ipynb") + ".html")
    if not standings:
        raise Refused("No such submission has been graded. Autograde first.")
    _log_open_reviews(app, standings)
    return standings


def _filter_standings(app: Any, lesson: str, standings: list[Standing]) -> list[Standing]:
    pattern = app.coursedir.student_id or "*"
    return [
        standing
        for standing in standings
        if standing.result.lesson == lesson and fnmatchcase(standing.result.student.key, pattern)
    ]


def _log_open_reviews(app: Any, standings: list[Standing]) -> None:
    for standing in standings:
        for text in standing.open_reviews:
            app.log.warning("%s, lesson %s: %s", *standing.result.key, text)
    if count := sum(len(standing.awaiting) for standing in standings):
        app.log.warning("%d answer(s) await a TA's mark, so totals may still change.", count)


def _validate(
    stock_validate: Callable[[str], Any], app: Validator, filename: str
) -> dict[str, list[dict[str, str]]]:
    assignment = Path(filename).resolve().parent.name
    source = Path(app.config.CourseDirectory.root, "source", assignment)
    if source.is_dir() and assignment not in lesson_names().values():
        return stock_validate(filename)
    with tempfile.TemporaryDirectory() as out:
        try:
            options = Options(confined=app.config.Advgrade.confined)
            summary = grade(Path(filename), Path(out), options)
        except Refused as error:
            summary = Summary(faults=[str(error)])
    problems = summary.faults + summary.notices
    entries: dict[str, list[Any]] = {"passed": [], "failed": [(filename, p) for p in problems]}
    for verdict in (v for s in summary.standings for v in s.verdicts if v.status != "manual"):
        title = f"{verdict.exercise}: {verdict.points:g} of {verdict.max_points:g} points"
        entries["passed" if verdict.passed else "failed"].append((title, verdict.message))
    outcome = "passed" if app.invert else "failed"
    cells = [{"source": s, "error": html.escape(m), "raw_error": m} for s, m in entries[outcome]]
    return {outcome: cells} if cells else {}

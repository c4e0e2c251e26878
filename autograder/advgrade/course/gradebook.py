"""The one writer to nbgrader's gradebook. It never discards a manual mark or comment."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from nbgrader import api
from sqlalchemy import Row, insert, select, text, update
from sqlalchemy.orm import Session

from advgrade import results
from advgrade.course.database import open_database, select_submissions
from advgrade.course.files import CourseFiles
from advgrade.course.lateness import Lateness, apply_late_policy
from advgrade.course.marks import compute_grade_values, rescale_result
from advgrade.course.notebooks import write_autograded
from advgrade.results import ManualMark, Result
from advlab.answers.images import is_same_work
from advlab.answers.template import Template
from advlab.lessons import lesson_names


@dataclass(frozen=True)
class GradeRow:
    """One exercise as the gradebook has it now. `score` includes `extra_credit`."""

    score: float
    manual_score: float | str | None
    extra_credit: float | str | None
    needs_manual_grade: bool


@dataclass(frozen=True)
class _Layout:
    """The ids of a lesson's rows. `maxima` omits dropped exercises, which are worth 0."""

    assignment_id: str
    notebook_id: str
    grade_cell_names: dict[str, str]
    solution_cell_ids: list[str]
    maxima: dict[str, float]


class Book:
    """Open it only while holding the output directory's lock."""

    def __init__(self, out: Path) -> None:
        self._layouts: dict[str, _Layout] = {}
        with ExitStack() as stack:
            self.files = stack.enter_context(CourseFiles(out))
            engine = open_database(out)
            stack.callback(engine.dispose)
            self._session = stack.enter_context(Session(engine))
            self._migrate_results()
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            yield
            self._session.commit()
        finally:
            self._session.rollback()

    def register(self, template: Template) -> None:
        """Enters a lesson's cells, and rescales its stored results if the points have changed."""
        with self.transaction():
            assignment = self._get_or_add(api.Assignment, name=template.name)
            notebook = self._get_or_add(api.Notebook, name=template.name, assignment_id=assignment)
            old_maxima = self._load_layout(template.number).maxima
            for cell in template.cells:
                if not (fields := cell.metadata.get("nbgrader")):
                    continue
                key, cell_type = {"name": cell.key, "notebook_id": notebook}, cell.kind
                if fields["grade"]:
                    values = {"max_score": fields["points"], "cell_type": cell_type}
                    self._get_or_add(api.GradeCell, values, **key)
                if fields["solution"]:
                    self._get_or_add(api.SolutionCell, **key)
                values = {name: fields[name] for name in ("checksum", "locked")}
                values |= {"source": cell.source, "cell_type": cell_type}
                self._get_or_add(api.SourceCell, values, **key)
            for name in old_maxima.keys() - {slot.id for slot in template.slots}:
                self._get_or_add(api.GradeCell, {"max_score": 0}, name=name, notebook_id=notebook)
            del self._layouts[template.number]
            if self._load_layout(template.number).maxima != old_maxima:
                for stored in self._select_results("lesson = :lesson", lesson=template.number):
                    self.store(Result.from_json(stored))

    def _get_or_add(self, model: Any, values: dict[str, Any] | None = None, /, **key: str) -> str:
        """The id of the object with this `key`, which is added if necessary and given `values`."""
        instance = self._session.scalar(select(model).filter_by(**key))
        if instance is None:
            self._session.add(instance := model(**key))
        for name, value in (values or {}).items():
            setattr(instance, name, value)
        self._session.flush()
        return instance.id

    def _load_layout(self, lesson: str) -> _Layout:
        if lesson not in self._layouts:
            name = lesson_names()[lesson]
            query = select(api.Notebook).filter_by(name=name).join(api.Assignment)
            notebook = self._session.scalars(query.where(api.Assignment.name == name)).one()
            self._session.refresh(notebook)
            self._layouts[lesson] = _Layout(
                notebook.assignment_id,
                notebook.id,
                {cell.id: cell.name for cell in notebook.grade_cells},
                [cell.id for cell in notebook.solution_cells],
                {cell.name: cell.max_score for cell in notebook.grade_cells if cell.max_score},
            )
        return self._layouts[lesson]

    def _select_results(self, condition: str, **parameters: str) -> Sequence[str]:
        return self._session.scalars(text(f"{results.SELECT} WHERE {condition}"), parameters).all()

    def _migrate_results(self) -> None:
        """Format 1 left stale marks in nbgrader's tables, and named them in `remark`."""
        with self.transaction():
            for stored in self._select_results("json_extract(result, '$.format') = 1"):
                self.store(Result.from_json(stored), json.loads(stored)["remark"])

    def store(self, result: Result, changed_exercises: Collection[str] = ()) -> None:
        """Writes a result, its grades and its notebook for formgrader. Call it in a transaction.

        `changed_exercises` are those whose answer format 1 recorded as changed after marking.
        """
        # nbgrader's API commits, and loads every score, once per grade: too slow for a class.
        key = {"student": result.student.key, "lesson": result.lesson}
        layout = self._load_layout(result.lesson)
        result = rescale_result(result, layout.maxima)
        stored = self._select_results("student = :student AND lesson = :lesson", **key)
        previous = Result.from_json(stored[0]) if stored else None

        student_id = self._get_row_id(api.Student, id=result.student.key)
        submission_id = self._get_row_id(
            api.SubmittedAssignment, student_id=student_id, assignment_id=layout.assignment_id
        )
        timestamp = datetime.fromisoformat(result.submitted_at) if result.submitted_at else None
        # From this write on, SQLite's lock keeps formgrader from changing the marks read below.
        self._update_row(api.SubmittedAssignment, submission_id, timestamp=timestamp)
        notebook_id = self._get_row_id(
            api.SubmittedNotebook, assignment_id=submission_id, notebook_id=layout.notebook_id
        )
        if _needs_new_review(result, previous):
            self._update_row(api.SubmittedNotebook, notebook_id, flagged=True)
        elif previous and previous.review_notes and not result.review_notes:
            self._update_row(api.SubmittedNotebook, notebook_id, flagged=False)
        self._insert_missing_rows(api.Comment, notebook_id, layout.solution_cell_ids)
        self._insert_missing_rows(api.Grade, notebook_id, layout.grade_cell_names)

        stale_marks = []
        grades = select(api.Grade.__table__).filter_by(notebook_id=notebook_id)
        for row in self._session.execute(grades).all():
            if not (name := layout.grade_cell_names.get(row.cell_id)):
                continue  # a task cell that a TA added
            mark = _read_manual_mark(row, name, previous or result)
            if mark and name in changed_exercises and row.needs_manual_grade:
                mark = replace(mark, work=None)
            values, stale_mark = compute_grade_values(result, name, mark)
            self._update_row(api.Grade, row.id, **values)
            if stale_mark:
                stale_marks.append(stale_mark)
        result = replace(result, stale_marks=tuple(stale_marks))
        self._session.execute(text(results.UPSERT), key | {"result": result.to_json()})
        write_autograded(self.files, result)

    def _get_row_id(self, model: Any, **fields: str) -> str:
        """The id of the row with these fields, which is inserted if there is none."""
        table = model.__table__
        row_id = self._session.scalar(select(table.c.id).filter_by(**fields))
        return row_id or self._session.scalar(insert(table).returning(table.c.id), fields)

    def _update_row(self, model: Any, row_id: str, **fields: Any) -> None:
        self._session.execute(update(model.__table__).filter_by(id=row_id), fields)

    def _insert_missing_rows(self, model: Any, notebook_id: str, cell_ids: Iterable[str]) -> None:
        table = model.__table__
        query = select(table.c.cell_id).filter_by(notebook_id=notebook_id)
        present = set(self._session.scalars(query))
        if missing := [cell_id for cell_id in cell_ids if cell_id not in present]:
            rows = [{"notebook_id": notebook_id, "cell_id": cell_id} for cell_id in missing]
            self._session.execute(insert(table), rows)

    def set_deadline(self, lesson: str, due: datetime | None, percent: float | None) -> None:
        """Whatever is not given stays as an earlier run set it."""
        with self.transaction():
            if due is not None:
                self._get_or_add(api.Assignment, {"duedate": due}, name=lesson_names()[lesson])
            if percent is not None:
                statement = "INSERT OR REPLACE INTO advgrade_late_policy VALUES (:lesson, :percent)"
                self._session.execute(text(statement), {"lesson": lesson, "percent": percent})

    def get_due_date(self, lesson: str) -> datetime | None:
        query = select(api.Assignment.duedate).filter_by(name=lesson_names()[lesson])
        return self._session.scalar(query)

    def apply_late_policy(self) -> dict[tuple[str, str], Lateness]:
        return apply_late_policy(self._session)

    def get_grades(self) -> dict[tuple[str, str, str], GradeRow]:
        """By student, lesson and exercise."""
        grade = api.Grade
        columns = (grade.score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade)
        rows = self._select_by_cell(grade, *columns)
        return {(student, name[:2], cell): GradeRow(*row) for student, name, cell, *row in rows}

    def get_comments(self) -> dict[tuple[str, str, str], str]:
        """What TAs wrote, by student, lesson and cell."""
        rows = self._select_by_cell(api.Comment, api.Comment.manual_comment)
        return {(student, name[:2], cell): text for student, name, cell, text in rows if text}

    def get_flagged_keys(self) -> set[tuple[str, str]]:
        """The student and lesson of each submission that is flagged in formgrader."""
        query = select_submissions().where(api.SubmittedNotebook.flagged)
        return {(student, name[:2]) for student, name in self._session.execute(query)}

    def _select_by_cell(self, model: Any, *columns: Any) -> Sequence[Any]:
        query = (
            select_submissions(api.BaseCell.name, *columns)
            .join(model, model.notebook_id == api.SubmittedNotebook.id)
            .join(api.BaseCell, api.BaseCell.id == model.cell_id)
        )
        return self._session.execute(query).all()


def _needs_new_review(result: Result, previous: Result | None) -> bool:
    """A review that a TA has cleared stays cleared until the work changes or a note is added."""
    if previous is None or not result.review_notes:
        return bool(result.review_notes)
    return not set(result.review_notes) <= set(previous.review_notes) or not all(
        is_same_work(previous.work.get(name, ""), work) for name, work in result.work.items()
    )


def _read_manual_mark(row: Row[Any], name: str, shown: Result) -> ManualMark | None:
    """The TA's latest mark for an exercise. `shown` is the result that formgrader was showing."""
    verdict = shown.find_verdict(name)
    if row.manual_score is not None or row.extra_credit:
        points = (verdict.max_points, verdict.points) if verdict else (0, 0)
        return ManualMark(name, row.manual_score, row.extra_credit, shown.work.get(name), *points)
    if row.needs_manual_grade or verdict is None:
        return next((mark for mark in shown.stale_marks if mark.exercise == name), None)
    return None

"""Late penalties, stored in the column from which `nbgrader export` subtracts them."""

import math
from dataclasses import dataclass
from datetime import timedelta

from nbgrader import api
from sqlalchemy import select, text, update
from sqlalchemy.orm import Session

from advgrade.course.database import select_submissions


@dataclass(frozen=True)
class Lateness:
    """`is_unknown`: the lesson has a late penalty, and the submission has no time."""

    days: int
    penalty: float
    is_unknown: bool


def apply_late_policy(session: Session) -> dict[tuple[str, str], Lateness]:
    """Charges a percentage of the lesson's points for each day begun, after any extension.

    Returns each submission's lateness, by student and lesson.
    """
    policies = session.execute(text("SELECT lesson, percent FROM advgrade_late_policy"))
    percentages = {row.lesson: row.percent for row in policies}
    assignments = session.execute(select(api.Assignment.name, api.Assignment.max_score))
    maxima = {row.name: row.max_score for row in assignments}
    submission, notebook = api.SubmittedAssignment, api.SubmittedNotebook
    times = (submission.timestamp, api.Assignment.duedate, submission.extension)
    rows = session.execute(
        select_submissions(*times, notebook.id, notebook.late_submission_penalty)
    )
    lateness = {}
    for student, name, timestamp, due, extension, notebook_id, stored_penalty in rows.all():
        delay = timestamp - due - (extension or timedelta()) if timestamp and due else timedelta()
        days = max(0, math.ceil(delay / timedelta(days=1)))
        lesson, penalty = name[:2], stored_penalty or 0
        if lesson in percentages:
            penalty = round(maxima[name] * min(1, days * percentages[lesson] / 100), 2)
        if penalty != (stored_penalty or 0):
            statement = update(notebook.__table__).filter_by(id=notebook_id)
            session.execute(statement, {"late_submission_penalty": penalty})
        is_unknown = bool(percentages.get(lesson) and due and not timestamp)
        lateness[student, lesson] = Lateness(days, penalty, is_unknown)
    session.commit()
    return lateness

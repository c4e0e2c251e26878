"""What a TA does in formgrader, through nbgrader's own API."""

from nbgrader.api import Gradebook

from advgrade.course.database import get_database_url
from support.submissions import ESSAY

LESSON = "02_numpy_attacks"


def gradebook(out):
    return Gradebook(get_database_url(out))


def mark(out, student, points, comment=None, exercise=ESSAY, extra_credit=None):
    with gradebook(out) as book:
        grade = book.find_grade(exercise, LESSON, LESSON, student)
        grade.manual_score, grade.needs_manual_grade = points, False
        grade.extra_credit = extra_credit
        if comment:
            book.find_comment(exercise, LESSON, LESSON, student).manual_comment = comment
        book.db.commit()


def clear_review(out, student):
    with gradebook(out) as book:
        book.find_submission_notebook(LESSON, LESSON, student).flagged = False
        book.db.commit()

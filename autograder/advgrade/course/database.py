"""Opens nbgrader's SQLite database, and queries the lessons' submissions in it."""

import sqlite3
from pathlib import Path
from typing import Any

from nbgrader import api, dbutil
from sqlalchemy import URL, Engine, Select, create_engine, event, inspect, select
from sqlalchemy.engine import ExceptionContext

from advgrade import results
from advgrade.errors import Refused
from advlab.lessons import lesson_names

_SCHEMA_ADDITIONS = (
    results.CREATE_TABLE,
    "CREATE TABLE IF NOT EXISTS advgrade_late_policy (lesson TEXT PRIMARY KEY, percent REAL)",
    # nbgrader has no index on these, which makes a class of n cost n² to write and to list.
    "CREATE INDEX IF NOT EXISTS advgrade_grades ON grade (notebook_id)",
    "CREATE INDEX IF NOT EXISTS advgrade_comments ON comment (notebook_id)",
    "CREATE INDEX IF NOT EXISTS advgrade_notebooks ON submitted_notebook (assignment_id)",
)


def get_database_url(root: Path) -> str:
    """Quotes the path, in which `%` and `?` would otherwise be URL syntax."""
    return URL.create("sqlite", database=str(root.resolve() / results.GRADEBOOK)).render_as_string()


def open_database(root: Path) -> Engine:
    """Creates the gradebook if necessary. The engine raises `Refused` for any SQLite error."""
    timeout = {"timeout": results.LOCK_TIMEOUT_SECONDS}
    engine = create_engine(get_database_url(root), connect_args=timeout)

    @event.listens_for(engine, "handle_error")
    def raise_refusal(context: ExceptionContext) -> None:
        if isinstance(error := context.original_exception, sqlite3.DatabaseError):
            raise Refused(results.describe_database_error(root / results.GRADEBOOK, error))

    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")  # the driver would commit each CREATE on its own
        if not inspect(connection).get_table_names():
            from alembic.migration import MigrationContext
            from alembic.script import ScriptDirectory

            api.Base.metadata.create_all(connection)
            connection.execute(api.Course.__table__.insert(), {"id": "default_course"})
            scripts = ScriptDirectory(dbutil.ALEMBIC_DIR)
            MigrationContext.configure(connection).stamp(scripts, "head")
        for statement in _SCHEMA_ADDITIONS:
            connection.exec_driver_sql(statement)
    return engine


def select_submissions(*columns: Any) -> Select[*tuple[Any, ...]]:
    """The student id, assignment name and `columns` of each submitted notebook of a lesson."""
    submission, notebook = api.SubmittedAssignment, api.SubmittedNotebook
    return (
        select(submission.student_id, api.Assignment.name, *columns)
        .select_from(submission)
        .join(api.Assignment, api.Assignment.id == submission.assignment_id)
        .join(notebook, notebook.assignment_id == submission.id)
        .join(api.Notebook, api.Notebook.id == notebook.notebook_id)
        .where(api.Assignment.name.in_(lesson_names().values()))
        .where(api.Notebook.name == api.Assignment.name)
    )

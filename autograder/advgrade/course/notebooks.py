"""The notebooks and config that nbgrader's own commands expect in a course directory."""

import json
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from advgrade.course.files import (
    COPY_MARKER,
    CourseFiles,
    get_directory_name,
    get_notebook_name,
)
from advgrade.course.marks import describe_stale_marks
from advgrade.disk import write_whole
from advgrade.editions import METADATA
from advgrade.errors import Refused
from advgrade.intake.attempts import TIMESTAMP_FILE, Attempt
from advgrade.markup import render_markdown
from advgrade.results import Result
from advlab.answers.template import answer_key, load_template, task_key, template_path
from advlab.render import inline_html, verdict_panel

_CONFIG = """\
from pathlib import Path

from advgrade.course.bridge import route_through_advgrade

c = get_config()  # noqa: F821
route_through_advgrade(c, Path(__file__).parent)

# Release, Collect and Release Feedback need an exchange directory that students can write to:
# c.CourseDirectory.course_id = "adversarial-robustness"
# c.Exchange.root = "/srv/nbgrader/exchange"
"""
_MAX_HELPER_PATH_BYTES = 200
# Formgrader ignores a failed request, and does not limit an image's width.
_PAGE_SETUP = """\
<div id="advgrade-unsaved" class="alert alert-danger navbar-fixed-bottom" hidden>
Your last change was not saved. gradebook.db may be locked, read-only or on a full disk.
Reload this page and enter it again.
<style>.markdown img { max-width: 100%; }</style>
<script>$(document).ajaxError(() => $("#advgrade-unsaved").prop("hidden", false));</script>
</div>"""
# Formgrader's page has no control that shows the flag, only a key that toggles it.
_REVIEW_CHECKBOX = """\
<label><input type="checkbox" id="advgrade-reviewed" disabled onchange="formgrader.flag()">
Reviewed: the scores below are right, and may be exported</label>
<script>
$.getJSON(`${base_url}/api/student_notebook_submissions/%s/${assignment_id}`, (notebooks) => {
  const { flagged } = notebooks.find(({ id }) => id === submission_id);
  $("#advgrade-reviewed").prop({ checked: !flagged, disabled: false });
});
</script>"""


def write_config(out: Path) -> bool:
    """Says whether nbgrader's commands will use advgrade. A TA's own config is left alone."""
    path = out / "nbgrader_config.py"
    if not path.exists():
        write_whole(path, _CONFIG)
    return b"route_through_advgrade" in path.read_bytes()


def write_source(files: CourseFiles, lesson: str) -> None:
    """Formgrader lists the assignments that have a source. This one holds no solution to leak.

    A TA's own source is left alone, as is its release.
    """
    content = template_path(lesson).read_bytes()
    if files.write(get_notebook_name("source", lesson), content):
        files.write(get_notebook_name("release", lesson), content)


def generate_release(files: CourseFiles, lesson: str) -> None:
    """Copies the source directory, with every answer and check cell as the course hands it out."""
    source = files.directory / get_directory_name("source", lesson)
    notebook_path = files.directory / get_notebook_name("source", lesson)
    content = notebook_path.read_bytes()
    if content != template_path(lesson).read_bytes():
        content = _restore_stubs(notebook_path, lesson)
    files.replace(get_notebook_name("release", lesson), content)
    for path in source.rglob("*"):
        name = path.relative_to(source)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and path.suffix != ".ipynb" and not is_hidden:
            release_name = f"{get_directory_name('release', lesson)}/{name.as_posix()}"
            files.replace(release_name, path.read_bytes())


def _restore_stubs(path: Path, lesson: str) -> bytes:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise Refused(f"{path} is not a readable notebook ({error}).") from None
    template = nbformat.read(template_path(lesson), as_version=4)
    stubs = {cell.id: cell for cell in template.cells if "nbgrader" in cell.metadata}
    for index, cell in enumerate(notebook.cells):
        if key := cell.metadata.get("nbgrader", {}).get("grade_id"):
            if key not in stubs:
                raise Refused(f"{path} has a graded cell, {key}, that lesson {lesson} does not.")
            notebook.cells[index] = stubs.pop(key)
        elif cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    if stubs:
        raise Refused(
            f"{path} lacks these cells of lesson {lesson}: {', '.join(stubs)}. "
            "Move it away to start again from the current exercise notebook."
        )
    return nbformat.writes(notebook).encode()


def write_submitted(files: CourseFiles, attempt: Attempt, result: Result) -> None:
    """A copy of the student's notebook, without outputs, and of its helper files.

    A directory that holds an original, such as a collected one, is left alone.
    """
    directory = get_directory_name("submitted", attempt.lesson, attempt.student.key)
    if files.holds_original(directory):
        return
    if attempt.answers is not None:
        cells = [_create_cell(c.kind, c.source, c.key) for c in attempt.cells]
        name = get_notebook_name("submitted", attempt.lesson, attempt.student.key)
        contents = {
            f"{directory}/{path}": data
            for path, data in attempt.helper_files.items()
            if _is_storable(path)
        }
        contents[name] = _serialize_notebook(cells, METADATA | {COPY_MARKER: True})
        files.remove_stale({*contents, f"{directory}/{TIMESTAMP_FILE}"}, f"{directory}/")
        for name, content in contents.items():
            files.replace(name, content)
    _write_timestamp(files, directory, result)
    # Formgrader counts directories, and an unreadable file is a submission too.
    (files.directory / directory).mkdir(parents=True, exist_ok=True)


def _is_storable(helper_path: str) -> bool:
    """No import needs a dot in a directory's name, which could collide with a file's."""
    directory = helper_path.rpartition("/")[0]
    return "." not in directory and len(helper_path.encode()) <= _MAX_HELPER_PATH_BYTES


def write_autograded(files: CourseFiles, result: Result) -> None:
    """The release with the student's answers and their verdicts in it: what formgrader shows."""
    template, stale_marks = load_template(result.lesson), describe_stale_marks(result)
    cells = [_create_cell("markdown", _PAGE_SETUP, "advgrade-setup")]
    if result.review_notes:
        checkbox = _REVIEW_CHECKBOX % quote(result.student.key)
        cells.append(_create_alert_cell("advgrade-review", result.review_notes, checkbox))
    for verdict in result.verdicts:
        name, work = verdict.exercise, result.work[verdict.exercise]
        for key in (task_key(name), answer_key(name), name):
            if not (given := template.by_key.get(key)):
                continue
            cell = _create_cell(given.kind, given.source, key, given.metadata)
            if key == task_key(name):
                cell["source"] = _render_task(given.source)
            elif key == answer_key(name) and work:
                cell["source"] = work
            elif key == name and given.kind == "markdown" and work:
                # Formgrader renders Markdown unsanitised, in a page that can run code as the TA.
                cell["source"] = str(render_markdown(work))
            elif key == name and given.kind == "code":
                data = {"text/plain": repr(verdict_panel(verdict, has_hints=False))}
                cell["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
            if key == name and name in stale_marks:
                text = f"{stale_marks[name]} That mark no longer counts: enter a new one below."
                cells.append(_create_alert_cell(f"{name}-stale", [text]))
            cells.append(cell)
    student, lesson = result.key
    notebook = _serialize_notebook(cells, METADATA)
    files.replace(get_notebook_name("autograded", lesson, student), notebook)
    _write_timestamp(files, get_directory_name("autograded", lesson, student), result)


@cache
def _render_task(source: str) -> str:
    """Formgrader would need a network connection to show the formulas."""
    return str(render_markdown(source))


def _create_alert_cell(key: str, texts: list[str], trailing_html: str = "") -> dict[str, Any]:
    """`texts` may quote a student. As one line of HTML, neither Markdown nor MathJax reads them."""
    body = "".join(f"<p>{inline_html(text)}</p>" for text in texts) + trailing_html
    html = f'<div class="alert alert-warning tex2jax_ignore">{" ".join(body.splitlines())}</div>'
    return _create_cell("markdown", html, key)


def _write_timestamp(files: CourseFiles, directory: str, result: Result) -> None:
    if result.submitted_at:
        files.replace(f"{directory}/{TIMESTAMP_FILE}", f"{result.submitted_at} UTC")
    else:
        files.remove(f"{directory}/{TIMESTAMP_FILE}")


def _create_cell(
    kind: str, source: str, key: str, metadata: dict[str, Any] | None = None
) -> dict[str, Any]:
    cell = {"cell_type": kind, "id": key, "metadata": metadata or {}, "source": source}
    return cell | {"outputs": [], "execution_count": None} if kind == "code" else cell


def _serialize_notebook(cells: list[dict[str, Any]], metadata: dict[str, Any]) -> bytes:
    # nbformat would validate each one, which takes longer than grading it.
    notebook = {"metadata": metadata, "nbformat": 4, "nbformat_minor": 5, "cells": cells}
    return json.dumps(notebook).encode()

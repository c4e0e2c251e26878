"""The HTML pages: feedback for each student, and the class report for the TA.

JupyterLab shows a page in a sandboxed frame, where no script runs and the server refuses every
link. So each page is self-contained, and the report holds its own copy of each student's feedback.
"""

from collections.abc import Sequence
from functools import cache

import jinja2
from markupsafe import Markup

from advgrade.markup import render_markdown
from advgrade.mathml import load_formula_css
from advgrade.reports.standing import Standing
from advgrade.reports.statistics import lesson_statistics
from advlab.answers.template import load_template, task_key
from advlab.lessons import lesson_names
from advlab.render import LOOKS, inline_html

# Shared equally among the submissions, so that images cannot make the report too large to open.
MAX_REPORT_WORK_CHARACTERS = 50_000_000


def feedback_path(standing: Standing) -> str:
    student, lesson = standing.result.key
    return f"feedback/{student}/{lesson_names()[lesson]}.html"


def render_feedback(standing: Standing) -> str:
    return _create_environment().get_template("feedback.html").render(standing=standing)


def render_class_report(standings: Sequence[Standing], notices: Sequence[str]) -> str:
    from advgrade.masters import model_answers

    lessons = []
    for number in sorted({standing.result.lesson for standing in standings}):
        group = [standing for standing in standings if standing.result.lesson == number]
        rubrics = {name: model_answers(number)[name] for name in _render_questions(number)}
        lessons.append((load_template(number), group, lesson_statistics(group), rubrics))
    page = _create_environment().get_template("report.html")
    max_work_length = MAX_REPORT_WORK_CHARACTERS // max(1, len(standings))
    return page.render(lessons=lessons, notices=notices, max_work_length=max_work_length)


@cache
def _render_questions(lesson: str) -> dict[str, Markup]:
    """Each written question by exercise id, without its heading and its line of points."""
    template = load_template(lesson)
    return {
        slot.id: render_markdown(template.by_key[task_key(slot.id)].source.split("\n\n", 2)[2])
        for slot in template.slots
        if slot.kind == "written"
    }


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("advgrade.reports"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {
        "looks": LOOKS,
        "formula_css": Markup(load_formula_css()),
        "feedback_path": feedback_path,
        "load_template": load_template,
        "render_questions": _render_questions,
    }
    environment.filters |= {
        "inline": lambda text: Markup(inline_html(text)),
        "markdown": render_markdown,
        "number": lambda value: f"{value:g}",
    }
    return environment

"""The `advgrade` command. Each command imports what it needs, so that `--help` is quick."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from advgrade.errors import Refused
from advlab.terminal import fail, lesson_option, new_app

# nbformat's jsonschema would spend over a second building this optional URL parser, and not use it.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

app = new_app("Build the course's notebooks and grade a class.")

Lesson = Annotated[str | None, typer.Option(help="Only this lesson, as in 02.")]


@app.command()
def build(
    lesson: Lesson = None,
    force: Annotated[bool, typer.Option("--force", help="Rebuild unchanged lessons too.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only report stale notebooks.")] = False,
) -> None:
    """Turn the masters into exercises/ and solutions/."""
    from advgrade import build as builder
    from advgrade import paths
    from advlab.lessons import lesson_names

    if paths.INSTALLED:
        fail("`build` edits a checkout. Clone the repository and run `make setup` in it.")
    only = lesson_option(lesson)
    try:
        for number, name in lesson_names().items():
            if only not in (None, number):
                continue
            if not force and not builder.is_stale(number):
                typer.echo(f"{name}: up to date")
            elif check:
                fail(f"{name}: stale. Run `advgrade build`.")
            else:
                typer.echo(f"{name}: building")
                builder.build(number)
    except builder.BadMaster as error:
        fail(str(error))


@app.command()
def release(
    folder: Annotated[Path, typer.Argument(help="A new folder, or an earlier release.")],
    source: Annotated[
        str | None,
        typer.Option(help="The URL at which you will publish it, for Colab. It is remembered."),
    ] = None,
) -> None:
    """Write what a class gets: the exercises and advlab, with no solution or hidden check."""
    with _plain_errors():
        from advgrade import paths
        from advgrade.build import is_stale
        from advgrade.release import release as write_release
        from advlab.lessons import lesson_names

        if not paths.INSTALLED and any(map(is_stale, lesson_names())):
            fail("A master has changed since the notebooks were made. Run `advgrade build` first.")
        typer.echo(f"Wrote {folder} and {write_release(folder, source)}")


@app.command()
def grade(
    submissions: Annotated[Path, typer.Argument(help="A folder, a notebook, or an LMS zip.")],
    out: Annotated[Path, typer.Option(help="The folder for scores, feedback and the gradebook.")],
    lesson: Lesson = None,
    due: Annotated[
        str | None,
        typer.Option(help="The deadline, as in 2027-03-01T23:59. Local time by default."),
    ] = None,
    late_penalty: Annotated[
        float | None, typer.Option(min=0, max=100, help="Percent of the points lost per day late.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one per core, to 8.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Regrade unchanged work too.")] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run the code unconfined. Trusted notebooks only.")
    ] = False,
) -> None:
    """Grade submissions. Run it again to resume, to regrade what changed, or to refresh reports."""
    with _plain_errors():
        from advgrade import grade as grading
        from advgrade.reports.console import print_summary

        options = grading.Options(
            lesson=lesson_option(lesson),
            workers=workers,
            confined=not no_sandbox,
            force=force,
            due=None if due is None else _parse_deadline(due),
            late_percent=late_penalty,
        )
        summary = grading.grade(submissions, out, options)
    print_summary(summary, out)
    if summary.faults:
        raise typer.Exit(1)


@app.command()
def export(
    graded: Annotated[Path, typer.Argument(help="The folder that `grade --out` wrote.")],
    sheet: Annotated[Path, typer.Argument(help="The CSV file exported from Canvas or Moodle.")],
    lesson: Lesson = None,
    column: Annotated[
        str | None, typer.Option(help="Canvas: the assignment's name, or whole words of it.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: SHEET-filled.csv beside it.")] = None,
) -> None:
    """Fill in a copy of your Canvas or Moodle sheet with one lesson's totals."""
    with _plain_errors():
        from advgrade.lms.export import export as export_sheet
        from advgrade.reports.console import printable

        target = out or sheet.with_stem(f"{sheet.stem}-filled")
        for line in export_sheet(graded, sheet, target, lesson_option(lesson), column):
            typer.echo(printable(line))


@app.command()
def gradescope(
    lesson: Annotated[str, typer.Option(help="The lesson that the assignment grades, as in 02.")],
    out: Annotated[Path | None, typer.Option(help="Default: gradescope-NN.zip.")] = None,
) -> None:
    """Write the autograder zip for one Gradescope assignment."""
    with _plain_errors():
        from advgrade.gradescope.package import write_package
        from advgrade.overwrite import write_output_file
        from advlab.answers.template import load_template

        template = load_template(lesson_option(lesson) or "")
        target = out or Path(f"gradescope-{template.number}.zip")
        with tempfile.TemporaryDirectory() as directory:
            package = Path(directory, "autograder.zip")
            write_package(template.number, package)
            write_output_file(target, package.read_bytes())
    written = sum(slot.points for slot in template.slots if slot.kind == "written")
    automatic = sum(slot.points for slot in template.slots) - written
    typer.echo(f"Wrote {target}. It holds the solutions: upload it to Gradescope only.")
    typer.echo(
        f"Set {automatic:g} autograder points, {written:g} manual points and 2 GB of memory."
    )


def _parse_deadline(text: str) -> datetime:
    from advgrade.intake.timestamps import parse_timestamp

    try:
        return parse_timestamp(text, default_zone=None)
    except ValueError as error:
        fail(f"--due {text} cannot be read: {error}.")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        fail(str(error))
    except ModuleNotFoundError as error:
        fail(f'{error.name} is missing. In the course\'s folder, run: pip install ".[grader]"')
    except OSError as error:
        fail(str(error))

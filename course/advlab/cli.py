"""The `advlab` command. Each command imports what it needs, so that `--help` is quick."""

import importlib.util
import signal
from pathlib import Path
from typing import Annotated

import typer

from advlab.terminal import fail, new_app

app = new_app("A hands-on course on adversarial robustness.")


@app.command()
def start(
    folder: Annotated[Path, typer.Argument(help="Where your notebooks live.")] = Path(
        "advlab-work"
    ),
    lab: Annotated[bool, typer.Option(help="Open JupyterLab afterwards.")] = True,
) -> None:
    """Copy the exercises to a work folder, never over your work, and open JupyterLab."""
    from advlab.workspace import copy_exercises, open_lab

    try:
        notebooks = copy_exercises(folder)
    except OSError as error:
        fail(f"The exercises cannot be copied to {folder}: {error}")
    for path, is_new in notebooks.items():
        typer.echo(f"{'copied' if is_new else 'kept  '} {path}")
    if lab and not importlib.util.find_spec("jupyterlab"):
        fail("JupyterLab is not installed. Run `pip install jupyterlab`, or use your own editor.")
    if lab:
        raise typer.Exit(open_lab(next(iter(notebooks)).resolve()))


@app.command()
def check(
    notebooks: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Saved notebooks, or directories of them. Default: advlab-work if it exists, "
            "else the current directory."
        ),
    ] = None,
) -> None:
    """Run the public checks on saved notebooks. Exits with 1 unless every check passes."""
    from advlab.saved_checks import report

    work_directory = Path("advlab-work")
    notebooks = notebooks or [work_directory if work_directory.is_dir() else Path()]
    paths = [p for n in notebooks for p in (sorted(n.glob("*.ipynb")) if n.is_dir() else [n])]
    if not paths:
        fail("There is no notebook there.")
    if not report(paths):
        raise typer.Exit(1)


@app.command()
def audit(
    model: Annotated[
        str, typer.Argument(help="file.py:name or module:name: a model, or a function giving one.")
    ],
    data: Annotated[
        str, typer.Argument(help="A folder per class, an .npz with x and y, or fashion-mnist.")
    ],
    eps: Annotated[str, typer.Option(help="The budget, for pixels from 0 to 1, such as 8/255.")],
    norm: Annotated[str, typer.Option(help="linf or l2.")] = "linf",
    out: Annotated[Path, typer.Option(help="Where the report goes.")] = Path("audit.html"),
    limit: Annotated[int, typer.Option(help="How many images to use, up to 10,000.")] = 500,
    side: Annotated[int | None, typer.Option(help="For folders: crop and scale to this.")] = None,
    grey: Annotated[bool, typer.Option("--grey", help="For folders: one channel.")] = False,
    seed: Annotated[int, typer.Option(help="For the attacks' random numbers.")] = 0,
    batch_size: Annotated[int | None, typer.Option(help="Lower it if memory is short.")] = None,
) -> None:
    """Attack your own classifier, look for gradient masking, and write an HTML report."""
    out = out.expanduser()
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir() or not out.parent.is_dir():
        fail(f"--out must name an .html file in a folder that exists, not {out}.")

    from advlab.audit import Refused
    from advlab.audit.command import audit_sources
    from advlab.audit.report import check_output_path

    try:
        check_output_path(out)
        report = audit_sources(model, data, eps, norm, limit, side, grey, seed, batch_size)
        typer.echo(report)
        typer.echo(f"The report is in {report.save(out)}")
    except (Refused, OSError) as error:
        fail(str(error))


@app.command()
def reproduce(
    studies: Annotated[list[str] | None, typer.Argument(help="One or more; see --list.")] = None,
    size: Annotated[str, typer.Option(help="quick (a laptop) or full (a GPU).")] = "quick",
    data: Annotated[Path | None, typer.Option(help="Your own images; see --list.")] = None,
    out: Annotated[Path, typer.Option(help="Where the results go.")] = Path("advlab-results"),
    seeds: Annotated[int | None, typer.Option(min=1, help="Runs of each method.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Runs at once.")] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Send the runs to Slurm.")] = False,
    partition: Annotated[str | None, typer.Option(help="Slurm's partition.")] = None,
    gpus: Annotated[
        int | None, typer.Option(min=0, max=1, help="Per Slurm job; 1 if full.")
    ] = None,
    minutes: Annotated[int, typer.Option(min=5, help="A Slurm job's time limit.")] = 720,
    listing: Annotated[bool, typer.Option("--list", help="Show the studies.")] = False,
) -> None:
    """Make the course's stored results and weights again. Run it again to resume."""
    from advlab.studies import reproduce as reproducing
    from advlab.studies.jobs import Failed, Where

    if listing or not studies:
        typer.echo(reproducing.listing())
        return
    if size not in ("quick", "full"):
        fail(f"--size is quick or full, not {size!r}.")
    if not slurm and (partition or gpus is not None):
        fail("--partition and --gpus go with --slurm.")
    for stop in (signal.SIGINT, signal.SIGTERM):  # either one stops the workers too
        signal.signal(stop, signal.default_int_handler)
    where = Where(workers, slurm, partition, int(size == "full") if gpus is None else gpus, minutes)
    try:
        reproducing.reproduce(studies, reproducing.Request(out, size, data, seeds, where))
    except (Failed, OSError) as error:
        fail(str(error))


@app.command()
def doctor(
    fetch: Annotated[bool, typer.Option("--fetch", help="Download what is missing.")] = False,
) -> None:
    """Show versions, the device and the downloads. Exits with 1 if a lesson would stop."""
    from advlab.doctor import examine

    colours = {"ok": "green", "missing": "yellow", "problem": "red"}
    has_problem = False
    for finding in examine(fetch):
        status = typer.style(f"{finding.status:8}", fg=colours[finding.status])
        typer.echo(f"{status} {finding.subject:16} {finding.detail}")
        has_problem |= finding.status == "problem"
    if has_problem:
        raise typer.Exit(1)

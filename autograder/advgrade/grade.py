"""Grades a batch: intake, the engine, one writer, reports."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
from tqdm import tqdm

from advgrade.engine.client import Engine
from advgrade.engine.messages import Fault, Job, Settings
from advgrade.errors import Refused
from advgrade.intake.attempts import TIMESTAMP_FILE, Attempt
from advgrade.intake.batch import Batch, read_batch
from advgrade.results import Origin, Result, stored_results
from advgrade.scoring import result_of, work_digest
from advgrade.version import grader_version
from advlab.answers.extract import Note
from advlab.checks.child import modules_to_preload
from advlab.checks.session import Limits

if TYPE_CHECKING:
    from advgrade.course.writer import Writer
    from advgrade.reports.standing import Standing

Work = list[tuple[Attempt, Origin]]
Earlier = dict[tuple[str, str], Result]


@dataclass(frozen=True)
class Options:
    """`due` is in UTC. `late_percent` of a lesson's points go for each day begun after it."""

    lesson: str | None = None
    student: str | None = None
    workers: int | None = None
    confined: bool = True
    force: bool = False
    due: datetime | None = None
    late_percent: float | None = None
    limits: Limits = field(default_factory=Limits)


@dataclass
class Summary:
    """`faults` are submissions left ungraded because the grader itself failed."""

    standings: list["Standing"] = field(default_factory=list)
    graded: int = 0
    unchanged: int = 0
    notices: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def grade(source: Path, out: Path, options: Options) -> Summary:
    if not source.exists():
        raise Refused(f"{source} does not exist.")
    if (options.due or options.late_percent is not None) and not options.lesson:
        raise Refused("A deadline belongs to one lesson: add --lesson.")
    if source.resolve() == out.resolve() and not (out / "submitted").is_dir():
        raise Refused("The output folder cannot be the submissions folder itself.")
    with exclusive(out), ExitStack() as stack:
        earlier = stored_results(out)
        version = os.urandom(8).hex() if options.force else grader_version()
        batch = read_batch(source, out, options.lesson, earlier, version, options.student)
        _check_late_policy(batch, options)
        summary = Summary(unchanged=len(batch.unchanged), notices=batch.notices)
        to_run, settled = _partition_attempts(batch.attempts, earlier, options.force)
        engine = stack.enter_context(_start(to_run, source, out, options)) if to_run else None

        # Imported only now, because nbgrader loads slowly and the engine can warm up meanwhile.
        from advgrade.course.gradebook import Book
        from advgrade.course.notebooks import write_config
        from advgrade.course.writer import Writer
        from advgrade.reports import write_reports

        book = stack.enter_context(Book(out))
        lacks_deadline = options.lesson and not (options.due or book.get_due_date(options.lesson))
        if options.late_percent and lacks_deadline:
            raise Refused(
                f"--late-penalty needs a deadline for lesson {options.lesson}: add --due."
            )
        if not write_config(out):
            summary.notices.append(
                "This folder's own nbgrader_config.py does not call route_through_advgrade, so "
                "`nbgrader autograde` would not give these scores. See docs/marking.md."
            )
        lessons = {attempt.lesson for attempt, _ in batch.attempts}
        writer = Writer(out, book, lessons, source=source)
        try:
            if engine:
                _run(engine, to_run, writer, earlier, summary)
            for attempt, result in settled:
                writer.add(attempt, result, earlier.get(result.key))
            summary.unchanged += sum(result.key in earlier for _, result in settled)
            summary.graded += sum(result.key not in earlier for _, result in settled)
        finally:
            writer.commit()
        if options.lesson:
            book.set_deadline(options.lesson, options.due, options.late_percent)
        summary.standings = write_reports(out, book, summary.faults + summary.notices)
    return summary


@contextmanager
def exclusive(out: Path) -> Iterator[None]:
    """One run at a time in a folder. A second waits, and then finds the work done."""
    out.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / ".advgrade.lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        tqdm.write(f"Waiting for another advgrade to finish with {out}…")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _check_late_policy(batch: Batch, options: Options) -> None:
    """Refuses a deadline that would apply to nobody, because no submission has a time."""
    submissions: list[Attempt | Result] = [attempt for attempt, _ in batch.attempts]
    submissions += batch.unchanged
    if not (options.due or options.late_percent) or any(s.submitted_at for s in submissions):
        return
    if lms := next((each.student.lms for each in submissions if each.student.lms), ""):
        cause = (
            f"a {lms.title()} download has no submission times that can be compared with a "
            f"deadline. Omit both, and handle lateness in {lms.title()}."
        )
    else:
        notes = (note.text for each in submissions for note in each.notes)
        cause = "no submission has a readable timestamp.txt beside its notebook. " + next(
            (text for text in notes if TIMESTAMP_FILE in text), "`nbgrader collect` writes one."
        )
    raise Refused(f"--due and --late-penalty cannot be applied: {cause}")


def _partition_attempts(
    attempts: Work, earlier: Earlier, force: bool
) -> tuple[Work, list[tuple[Attempt, Result]]]:
    """The attempts whose code must run, and the others with their results."""
    to_run, settled = [], []
    for attempt, origin in attempts:
        previous = earlier.get((attempt.student.key, attempt.lesson))
        if previous and not force and (reason := _describe_lost_answers(attempt, previous)):
            attempt = replace(attempt, answers=None, notes=(Note(reason, review=True),))
        if attempt.answers is None and previous and previous.work_digest:
            # An unreadable or less complete file must not wipe out a grade that was earned.
            kept = [replace(n, text=f"Earlier grade kept. {n.text}") for n in attempt.notes]
            notes = tuple(dict.fromkeys([*previous.notes, *kept]))
            result = replace(previous, student=attempt.student, origin=origin, notes=notes)
            settled.append((attempt, result))
        elif attempt.answers is None:
            settled.append((attempt, result_of(attempt, origin, ())))
        elif previous and previous.work_digest == work_digest(attempt) and not force:
            settled.append((attempt, result_of(attempt, origin, previous.verdicts)))
        else:
            to_run.append((attempt, origin))
    # An endless loop that starts last would keep one worker busy while the others stand idle.
    return sorted(to_run, key=lambda pair: not _has_while_loop(pair[0])), settled


def _describe_lost_answers(attempt: Attempt, previous: Result) -> str | None:
    """A download can hold only the last upload: a helper, say, sent after the notebook."""
    if attempt.answers is None or not previous.work_digest:
        return None
    programs = attempt.answers.programs
    count = sum(not program.blank for program in programs.values())
    previous_count = sum(v.exercise in programs and v.status != "blank" for v in previous.verdicts)
    is_edit_of_same_file = attempt.file == previous.file and count > 0
    if count >= previous_count or is_edit_of_same_file:
        return None
    return (
        f"{attempt.file} answers {count} of the automatic exercises, and the file graded before, "
        f"{previous.file}, answered {previous_count}. To grade the new file, use --force."
    )


def _has_while_loop(attempt: Attempt) -> bool:
    programs = attempt.answers.programs.values() if attempt.answers else ()
    return any("While(" in statement.shape for p in programs for statement in p.statements)


def _start(to_run: Work, source: Path, out: Path, options: Options) -> Engine:
    answers = [attempt.answers for attempt, _ in to_run if attempt.answers]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = Settings(
        workers=min(options.workers or min(cores or 1, 8), len(to_run)),
        confined=options.confined,
        private=(source.resolve(), out.resolve()),
        preload=tuple(modules_to_preload(s for each in answers for s in each.libraries())),
        limits=options.limits,
    )
    return Engine(settings)


def _run(
    engine: Engine, to_run: Work, writer: "Writer", earlier: Earlier, summary: Summary
) -> None:
    from advgrade.masters import reference_programs

    jobs = (
        Job(attempt.lesson, attempt.answers.programs, reference_programs(attempt.lesson))
        for attempt, _ in to_run
        if attempt.answers
    )
    outcomes = tqdm(engine.run(jobs), "Grading", len(to_run), unit=" notebooks", mininterval=0.5)
    for index, outcome in outcomes:
        attempt, origin = to_run[index]
        if isinstance(outcome, Fault):
            summary.faults.append(
                f"{attempt.student.name}, lesson {attempt.lesson}: not graded, through a fault of "
                f"the grader's own ({outcome.cause}). Run the command again to retry."
            )
            continue
        result = result_of(attempt, origin, outcome)
        writer.add(attempt, result, earlier.get(result.key))
        summary.graded += 1

"""Puts an attempt and its verdicts together as a result."""

import hashlib
from collections.abc import Iterable

from advgrade.intake.attempts import Attempt
from advgrade.results import Origin, Result
from advgrade.version import grader_version
from advlab.answers.helper_files import decode_file
from advlab.answers.program import Program
from advlab.answers.template import Slot, Template, load_template
from advlab.checks.runner import NOT_ATTEMPTED
from advlab.checks.verdict import Verdict


def work_digest(attempt: Attempt) -> str:
    """Equal digests mean equal automatic verdicts. An unreadable attempt has none."""
    if attempt.answers is None:
        return ""
    programs = [(name, _list_inputs(program)) for name, program in attempt.answers.programs.items()]
    return hashlib.sha256(ascii((grader_version(attempt.lesson), programs)).encode()).hexdigest()


def _list_inputs(program: Program) -> list[object]:
    """Everything in `program` that can change a verdict."""
    return [
        [statement.source for statement in program.statements],
        program.helper_files,
        program.search_path if program.helper_files else (),
        program.demo_variables,
        program.exceeds_helper_limit,
        program.extended and _list_inputs(program.extended),
    ]


def result_of(attempt: Attempt, origin: Origin, automatic: Iterable[Verdict]) -> Result:
    template, answers = load_template(attempt.lesson), attempt.answers
    verdicts = {verdict.exercise: verdict for verdict in automatic}
    work = {}
    for slot in template.slots:
        if answers is None:
            cause = " ".join(note.text for note in attempt.notes)
            work[slot.id] = ""
            verdicts[slot.id] = Verdict(slot.id, "crashed", 0, slot.points, cause, ("unreadable",))
        elif slot.kind == "written":
            work[slot.id] = answers.texts[slot.id]
            verdicts[slot.id] = _written(slot, work[slot.id])
        else:
            work[slot.id] = _format_own_code(slot.id, answers.programs[slot.id], template)
    return Result(
        student=attempt.student,
        lesson=attempt.lesson,
        file=attempt.file,
        submitted_at=attempt.submitted_at.isoformat(" ") if attempt.submitted_at else None,
        marked_late=attempt.marked_late,
        origin=origin,
        work_digest=work_digest(attempt),
        work=work,
        verdicts=tuple(verdicts[slot.id] for slot in template.slots),
        notes=attempt.notes,
    )


def _written(slot: Slot, text: str) -> Verdict:
    if text:
        return Verdict(slot.id, "manual", 0, slot.points, "Waiting for a TA's mark.")
    return Verdict(slot.id, "blank", 0, slot.points, NOT_ATTEMPTED)


def _format_own_code(name: str, program: Program, template: Template) -> str:
    """What may run for this answer, less the set-up and the other exercises' answers."""
    others = {slot.id for slot in template.slots} - {name}
    program = program.extended or program
    statements = [
        statement.source
        for statement in program.statements
        if statement not in template.setup
        and (name in statement.binds or others.isdisjoint(statement.binds))
    ]
    files = [
        f"# ---- Helper file {path} ----\n{decode_file(content).strip()}"
        for path, content in program.helper_files.items()
    ]
    return "\n\n".join([*statements, *files])

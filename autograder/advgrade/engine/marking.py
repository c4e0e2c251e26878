"""Marks one submission: every probe on every answer, then follow-through."""

from dataclasses import replace

from advgrade.engine.messages import Job
from advgrade.hidden import hidden_probes
from advlab.answers.program import Listing, Program
from advlab.answers.statements import Statement, parse_cell
from advlab.checks.exercise import Exercise, Lesson
from advlab.checks.isolated import Examiner, format_child_call
from advlab.checks.session import Launch, Limits
from advlab.checks.verdict import Verdict
from advlab.lessons import load_lesson


def mark(job: Job, launch: Launch, limits: Limits) -> list[Verdict]:
    lesson, hidden = load_lesson(job.lesson), hidden_probes(job.lesson)
    with Examiner(launch, limits) as examiner:
        verdicts = {
            e.id: examiner.examine(e, job.programs[e.id], hidden.get(e.id, ()))
            for e in lesson.automatic
        }
    wrong = [
        name for name, verdict in verdicts.items() if verdict.status not in ("passed", "blank")
    ]
    for name in wrong:
        exercise, program = lesson[name], job.programs[name]
        needed = _prerequisites(exercise, lesson)
        helpers = [other for other in wrong if other in needed and program.defines(other)]
        if not helpers:
            continue
        repaired = _with_references(name, program, {h: job.references[h] for h in helpers})
        # A child that has seen a reference answer is thrown away, and only "passed" leaves it.
        with Examiner(launch, limits) as examiner:
            if examiner.examine(exercise, repaired, hidden.get(name, ())).passed:
                message = f"Correct, given a right `{'`, `'.join(helpers)}`: follow-through marks."
                verdicts[name] = Verdict(name, "passed", exercise.points, exercise.points, message)
    return list(verdicts.values())


def _prerequisites(exercise: Exercise, lesson: Lesson) -> set[str]:
    return set(exercise.needs).union(*(_prerequisites(lesson[n], lesson) for n in exercise.needs))


def _with_references(name: str, program: Program, references: dict[str, str]) -> Program:
    # Each reference runs in a namespace of its own, where none of the learner's names can reach it.
    given = parse_cell(
        "\n".join(
            f"{helper} = (lambda own: exec({source!r}, own) or own[{helper!r}])({{}})"
            for helper, source in references.items()
        )
    )
    complete = program.extended or program
    # A star import of a helper file binds the wrong answer too, but also what is still needed.
    own = [
        statement
        for statement in complete.statements
        if not (statement.certain and references.keys() & statement.binds)
        and references.keys().isdisjoint(statement.mutates)
    ]
    files, search_path = complete.helper_files, complete.search_path
    listing = Listing(given, own, [name], program.demo_variables, files, search_path)
    repaired = listing.build_program(name, len(listing.statements))
    overrides = given + parse_cell(
        "\n".join(format_child_call("replace_helper_function", repr(h), h) for h in references)
    )
    return _append_statements(repaired, overrides)


def _append_statements(program: Program, statements: tuple[Statement, ...]) -> Program:
    extended = program.extended and _append_statements(program.extended, statements)
    return replace(program, statements=program.statements + statements, extended=extended)

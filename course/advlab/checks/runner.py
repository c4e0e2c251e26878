"""The one runner: probes in, verdict out. It serves the notebook, `advlab check` and the grader."""

import builtins
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advlab.answers.forbidden import find_forbidden_modules
from advlab.answers.helper_files import MAX_HELPER_BYTES, MAX_HELPER_PATHS
from advlab.answers.program import Program
from advlab.checks.answer import Answer, Raised, Transport
from advlab.checks.exercise import Exercise, Mistake, Probe, Wrong
from advlab.checks.verdict import Halted, Status, Verdict

NOT_ATTEMPTED = "Not attempted yet."
MISSING_LIBRARY = "missing-library"


def no_points(exercise: Exercise, status: Status, message: str, mistake: str = "") -> Verdict:
    return Verdict(exercise.id, status, 0, exercise.points, message, (mistake,) if mistake else ())


def settled_by_source(exercise: Exercise, program: Program) -> Verdict | None:
    """The verdict on an answer that need not run: blank, unparsable, or not the learner's work."""
    if program.syntax_error:
        return no_points(exercise, "failed", program.syntax_error, "syntax-error")
    if program.blank:
        return no_points(exercise, "blank", NOT_ATTEMPTED)
    if program.exceeds_helper_limit:
        message = (
            f"The helper files that your answer imports exceed {MAX_HELPER_PATHS} files and "
            f"directories, or {MAX_HELPER_BYTES:,} bytes."
        )
        return no_points(exercise, "failed", message, "helper-limit")
    if borrowed := find_forbidden_modules(program.borrowed, exercise.open_book):
        return _borrowed(exercise, borrowed[0])
    if unquoted := check_unquoted_option(exercise, program):
        return unquoted
    if program.demo_variables:
        message = (
            f"Your answer reads `{program.demo_variables[0]}`, a variable from one of the "
            "notebook's demos. Demos do not run when you are graded: use your function's "
            "arguments, or define the value in your own cell under another name."
        )
        return no_points(exercise, "failed", message, "notebook-variable")
    return None


def check_unquoted_option(exercise: Exercise, program: Program) -> Verdict | None:
    """The verdict on `answer = c`, where `c` is undefined and was probably meant as `"c"`."""
    if exercise.kind != "value" or not program.statements:
        return None
    match = re.match(rf"{exercise.id} *= *[(\[]?(\w)[)\]]? *(#|$)", program.statements[-1].source)
    if not match or match[1] not in program.missing_names:
        return None
    message = f'`{match[1]}` is not defined. To choose an option, put it in quotes: "{match[1]}".'
    return no_points(exercise, "failed", message, "unquoted-option")


def judge(
    exercise: Exercise,
    transport: Transport,
    program: Program | None = None,
    hidden: Sequence[Probe] = (),
) -> Verdict:
    """Run the public probes, then the hidden ones. Each mistake is charged once, at its highest."""
    answer = Answer(transport)
    costs: dict[str, float] = {}
    messages: list[str] = []
    for index, probe in enumerate([*exercise.probes, *hidden]):
        public = index < len(exercise.probes)
        try:
            probe.run(answer, np.random.default_rng([zlib.crc32(exercise.id.encode()), index]))
            continue
        except Halted as halt:
            return no_points(exercise, halt.status, str(halt), halt.status)
        except Raised as error:
            if _is_from_stub(error) and program is None:
                return no_points(exercise, "blank", NOT_ATTEMPTED)
            is_import_error = public and error.type in ("ImportError", "ModuleNotFoundError")
            borrowed = find_forbidden_modules([error.name], exercise.open_book)
            if is_import_error and borrowed:
                return _borrowed(exercise, borrowed[0])
            if error.type == "MemoryError" or "can't allocate memory" in error.text:
                return no_points(exercise, "crashed", "Your code ran out of memory.", "memory")
            wrong = _explain(error, exercise) if public else _conceal(error, probe)
        except Wrong as found:
            wrong = found if public else Wrong(found.mistake)
        name = wrong.mistake.name
        if name not in costs:
            messages.append(_message(wrong, answer.printed if public else "", public))
        costs[name] = max(costs.get(name, 0), probe.cost)
        if sum(costs.values()) >= 1:
            break

    points = round(exercise.points * max(0, 1 - sum(costs.values())), 2)
    status: Status = "passed" if not costs else "partial" if points else "failed"
    text = "\n".join(messages) or "Correct."
    verdict = Verdict(
        exercise.id, status, points, exercise.points, text, (*costs,), (*answer.tips,)
    )
    if not costs or program is None:
        return verdict
    return _blame_variable(_point_to_earlier(verdict, exercise, program), program)


def _message(wrong: Wrong, printed: str, public: bool) -> str:
    text = f"{wrong.mistake.advice} {wrong.example}".strip()
    if not public:
        return f"On inputs other than the notebook's: {text}"
    return f"{text}\nYour code printed: {printed.strip()}" if printed.strip() else text


def _borrowed(exercise: Exercise, module: str) -> Verdict:
    message = f"Your answer hands the work to `{module}`. The exercise is to write it yourself."
    return no_points(exercise, "failed", message, "borrowed-answer")


def _is_from_stub(error: Raised) -> bool:
    """PyTorch raises NotImplementedError too, with a message, for an unsupported dtype."""
    is_own_raise = not error.text or "NotImplementedError" in error.line
    return error.type == "NotImplementedError" and is_own_raise


def _explain(error: Raised, exercise: Exercise) -> Wrong:
    """Name the mistake behind an exception."""
    if _is_from_stub(error):
        if error.function not in ("", exercise.id):
            advice = f"Your answer calls `{error.function}`, which is not finished yet."
            return Wrong(Mistake("unfinished-helper", advice))
        advice = "The line `raise NotImplementedError` is still there: delete it."
        return Wrong(Mistake("leftover-raise", advice))
    if error.type == "ModuleNotFoundError":
        advice = f"Your answer imports `{error.name}`, which is not installed here."
        return Wrong(Mistake(MISSING_LIBRARY, advice))
    if error.type == "NameError" and error.name:
        advice = f"Your code uses the name `{error.name}`, which is not defined."
        return Wrong(Mistake("undefined-name", advice))
    if error.type == "TypeError" and not error.function and "argument" in error.text:
        advice = f"`{exercise.id}` no longer takes the arguments that the task lists."
        return Wrong(Mistake("wrong-signature", advice), f"{error.text}.")
    where = f" at `{error.line}`" if error.line else ""
    for symptom, mistake in _SYMPTOMS.items():
        if symptom in error.text:
            return Wrong(mistake, f"{error.type}{where}: {error.text}")
    return Wrong(Mistake("exception", f"Your code raised {error.type}{where}:"), error.text)


_NO_GRADIENT = Mistake(
    "no-gradient",
    "No gradient reaches the input. Before each forward pass, make the point at which you "
    "differentiate a leaf: `.detach().requires_grad_()`.",
)
_TUPLE = Mistake(
    "tuple-not-unpacked",
    "A tuple is used where one of its items is needed. `torch.autograd.grad`, for one, returns a "
    "tuple even for a single input: unpack it with `(g,) = ...`, or take item `[0]`.",
)
_SYMPTOMS = {
    "does not require grad": _NO_GRADIENT,
    "appears to not have been used in the graph": _NO_GRADIENT,
    "'NoneType' object has no attribute 'sign'": _NO_GRADIENT,
    "'tuple' object has no attribute": _TUPLE,
    "must be Tensor, not tuple": _TUPLE,
    "Boolean value of Tensor with more than one value is ambiguous": Mistake(
        "tensor-as-one-value",
        "Python's `if`, `max`, `min`, `and` and `or` need single values, and got a tensor of "
        "several. To choose for each sample, use `torch.where(condition, a, b)` or `clamp`. "
        "`any()` and `all()` would give one answer for the whole batch.",
    ),
    "mean(): could not infer output dtype": Mistake(
        "mean-needs-floats",
        "PyTorch takes no mean of Booleans or integers. Convert them first, with `.float()`: "
        "True becomes 1 and False 0, so their mean is the share that is true.",
    ),
    "to match target batch_size": Mistake(
        "not-one-label-each",
        "The loss needs one label for each row of logits. If the labels come from `argmin` or "
        "`argmax`, search along the classes, `dim=1`: `dim=0` picks an image for each class.",
    ),
    "could not be broadcast together": Mistake(
        "shapes-do-not-broadcast",
        "Two arrays in one operation have shapes that do not fit. Are brackets missing? Python "
        "reads `a * B @ c` as `(a * B) @ c`. Or, to apply one number to each row, turn shape (m,) "
        "into a column (m, 1) with `[:, None]` or `keepdims=True`.",
    ),
    # Python quotes the type's name whether a function is compared, multiplied or indexed.
    "'function'": Mistake(
        "function-not-called",
        "A function is used where its result is needed. Call it, with its arguments in brackets: "
        "`f(...)`, not `f`.",
    ),
    "truth value of an array with more than one element": Mistake(
        "array-as-one-value",
        "Python's `max`, `min`, `if`, `and` and `or` need single values, and got an array. To work "
        "entry by entry, use `np.maximum`, `np.minimum`, `np.where`, `&` and `|`. The `any()` and "
        "`all()` that NumPy suggests give one answer for the whole array.",
    ),
}


def _conceal(error: Raised, probe: Probe) -> Wrong:
    """An exception's text could quote a hidden input, so only its built-in type is repeated."""
    kind = getattr(builtins, error.type, None)
    name = error.type if isinstance(kind, type) and issubclass(kind, BaseException) else "an error"
    about = " ".join((probe.run.__doc__ or "").split())
    return Wrong(Mistake("exception", f"Your code raised {name}. The case: {about}"))


def _point_to_earlier(verdict: Verdict, exercise: Exercise, program: Program) -> Verdict:
    """The mistake may lie in an earlier answer that this one calls. Only the source is read."""
    called = "`, `".join(filter(program.defines, exercise.needs))
    if not called or exercise.kind != "code" or "unfinished-helper" in verdict.mistakes:
        return verdict
    note = f"Your answer calls your `{called}`. If a check fails there too, fix that first."
    return replace(verdict, message=f"{verdict.message}\n{note}")


def _blame_variable(verdict: Verdict, program: Program) -> Verdict:
    """A function that reads a notebook variable, and fails for no better reason, misused it."""
    unexplained = verdict.mistakes[0] in ("wrong-value", "wrong-shape", "exception")
    if not program.variables or not (program.unused_parameters or unexplained):
        return verdict
    reads = f"Your function reads the notebook variable `{'`, `'.join(program.variables)}`"
    if not program.unused_parameters:
        return replace(verdict, message=f"{verdict.message}\n{reads}: should that be an argument?")
    message = (
        f"{reads} and never uses its argument `{program.unused_parameters[0]}`. "
        "The checks pass other values."
    )
    return replace(verdict, message=message, mistakes=("notebook-variable",))

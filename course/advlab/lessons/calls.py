"""Calls an answer on tensors, and checks what every task in PyTorch asks of such a call."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from advlab.checks import tiny_models
from advlab.checks.answer import Answer, Raised
from advlab.checks.drivers import compute_gradients
from advlab.checks.exercise import Wrong
from advlab.checks.expect import (
    NO_RETURN,
    Lookalike,
    close,
    expect_close,
    expect_unchanged,
    type_name,
)
from advlab.checks.plain import Fixture
from advlab.lessons import common_mistakes as common
from advlab.lessons.inputs import TOLERANCE

_SYMPTOMS = {
    "is invalid for input of size": common.HARD_CODED_SHAPE,
    "must match the size of tensor": common.NO_BROADCAST,
    tiny_models.GRADIENTS_OFF: common.GRADIENTS_OFF,
}


def call(answer: Answer, arguments: Mapping[str, Any], **keywords: Any) -> Any:
    """Pass the arguments in order, and name the errors whose text gives the mistake away."""
    try:
        return answer(*arguments.values(), **keywords)
    except Raised as error:
        for symptom, mistake in _SYMPTOMS.items():
            if symptom in error.text:
                where = f" at `{error.line}`" if error.line else ""
                raise Wrong(mistake, f"{error.type}{where}: {error.text}") from None
        raise


def model_reports(answer: Answer, event: str) -> bool:
    """Whether the last call's model, always the first argument, reports this of itself."""
    report = answer.after[0]
    return isinstance(report, dict) and report.get(event) is True


def expect_no_writes(answer: Answer, arguments: Mapping[str, Any]) -> None:
    """The last call must have left its tensors, and the model's weights, as they were."""
    for position, (name, value) in enumerate(arguments.items()):
        if isinstance(value, Tensor):
            expect_unchanged(answer, position, value, name)
    if model_reports(answer, "weights_changed"):
        raise Wrong(common.WEIGHTS_CHANGED)


def expect_clean_call(answer: Answer, arguments: Mapping[str, Any]) -> Tensor:
    """Call the answer. It must write into none of its arguments, and return a tensor."""
    result = call(answer, arguments)
    expect_no_writes(answer, arguments)
    if result is None:
        raise Wrong(NO_RETURN)
    if not isinstance(result, Tensor):
        raise Wrong(common.NOT_A_TENSOR, f"Got a {type_name(result)}.")
    return result


def expect_pair(result: Any) -> tuple[Any, Any]:
    if result is None:
        raise Wrong(NO_RETURN)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Wrong(common.NOT_A_PAIR)
    return result[0], result[1]


def expect_like(got: Any, want: Any, lookalikes: Iterable[Lookalike], given: str = "") -> None:
    """`expect_close`, with the tolerance that float32 needs."""
    expect_close(got, want, lookalikes, given=given, tolerance=TOLERANCE)


def expect_gradients(
    answer: Answer,
    reference: Callable[..., Any],
    arguments: Mapping[str, Any],
    names: Sequence[str],
    driver: Callable[..., list[Tensor]] = compute_gradients,
) -> None:
    """The answer's gradients must equal `reference`'s, for each tensor or model in `names`."""
    values, indices = list(arguments.values()), [list(arguments).index(name) for name in names]
    actual = answer.driven_by(driver, values, indices)
    with torch.enable_grad():
        expected = driver(reference, _build_fixtures(values), indices)
    for name, gradient, expected_gradient in zip(names, actual, expected, strict=True):
        if not close(gradient, expected_gradient, TOLERANCE):
            raise Wrong(common.GRADIENT_CUT, f"The gradient for `{name}` is missing or wrong.")


def _build_fixtures(value: Any) -> Any:
    if isinstance(value, list):
        return [_build_fixtures(item) for item in value]
    return value.factory(*value.args) if isinstance(value, Fixture) else value


@contextlib.contextmanager
def blaming_shape(batch: Tensor) -> Iterator[None]:
    """For a case that differs from one already passed in nothing but its shape."""
    try:
        yield
    except (Wrong, Raised) as error:
        outcome = f"raises {error}" if isinstance(error, Raised) else "fails"
        example = f"It {outcome} for a batch of shape {tuple(batch.shape)}."
        raise Wrong(common.HARD_CODED_SHAPE, example) from None

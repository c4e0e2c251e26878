"""Calls a learner's answer from a demo without letting it change the demo's data or models.

A correct answer may set `x.requires_grad`, leave `.grad` behind, or switch a model's mode.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np

from advlab.checks.expect import is_tensor


def isolate_answer(answer: Callable[..., Any]) -> Callable[..., Any]:
    """`answer`, called on copies of arrays and tensors. Gradients still flow through the call."""

    @wraps(answer, updated=())
    def call_isolated(*args: Any, **kwargs: Any) -> Any:
        with contextlib.ExitStack() as stack:
            if torch := sys.modules.get("torch"):
                stack.enter_context(torch.set_grad_enabled(torch.is_grad_enabled()))
            args, kwargs = _isolate_argument((args, kwargs), stack)
            return answer(*args, **kwargs)

    call_isolated.original_answer = answer  # type: ignore[attr-defined]
    return call_isolated


def unwrap_answer(answer: Any) -> Any:
    """The inverse of `isolate_answer`: probes must observe the answer's side effects."""
    return getattr(answer, "original_answer", answer)


def _isolate_argument(value: Any, stack: contextlib.ExitStack) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_isolate_argument(item, stack) for item in value)
    if type(value) is dict:
        return {key: _isolate_argument(item, stack) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.copy()
    if is_tensor(value):
        return value.clone()
    # A model is not copied, because a training loss must reach its own parameters.
    owner = getattr(value, "__self__", value)
    if hasattr(owner, "named_modules"):
        stack.enter_context(_preserve_model_state(owner))
    return value


@contextlib.contextmanager
def _preserve_model_state(model: Any) -> Iterator[None]:
    """Restore each module's mode, and each parameter's `requires_grad` and `grad`."""
    modes = [(module, module.training) for module in model.modules()]
    parameters = [(each, each.requires_grad, each.grad) for each in model.parameters()]
    for parameter, _, _ in parameters:
        parameter.grad = None  # `backward()` would add to the saved tensor in place
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training
        for parameter, requires_grad, gradient in parameters:
            parameter.requires_grad, parameter.grad = requires_grad, gradient

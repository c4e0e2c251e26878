"""The learner's side of a check: call an answer under fixed conditions and report what happened."""

import builtins
import contextlib
import io
import random
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np
import numpy.random  # NumPy would load it on first use, again in every child

from advlab.checks.plain import Encoder, decode

PRINTED_LIMIT = 600


class _Head(io.StringIO):
    """Keeps the start of what is printed, so that endless output costs no memory."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, PRINTED_LIMIT - self.tell())])
        return len(text)


@contextlib.contextmanager
def fixed_conditions(on_redirect: Callable[[], None] = lambda: None) -> Iterator[io.StringIO]:
    """Seeded generators, the CPU, no warnings and captured output; all undone afterwards."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(0)
        np.random.seed(0)
        if "torch" in sys.modules:
            from advlab.checks.cpu_only import torch_conditions

            stack.enter_context(torch_conditions(on_redirect))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        warnings.filterwarnings("always", "'where' used without 'out'")
        warnings.showwarning = _spoil_spare_buffers
        printed = stack.enter_context(contextlib.redirect_stdout(_Head()))
        stack.enter_context(contextlib.redirect_stderr(printed))
        yield printed


def _spoil_spare_buffers(*_: Any, **__: Any) -> None:
    """`np.divide(a, b, where=mask)` leaves old memory in the places that it skips, so luck would
    decide the grade. NumPy warns just before it takes the last small buffer that was freed."""
    for length in range(1, 256):
        np.full(length, 5e4, np.float32)  # far from zero as float64 too


def describe_error(error: BaseException, is_learners: Callable[[str], bool]) -> dict[str, str]:
    """An exception as plain data, with the innermost line of the learner's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_learners(frame.filename)]
    return {
        "type": next(kind.__name__ for kind in type(error).__mro__ if kind in _BUILTIN_ERRORS),
        "text": str(error)[:400],
        "function": own[-1].name if own else "",
        "line": (own[-1].line or "")[:200] if own else "",
        "name": (error.name or "") if isinstance(error, NameError | ImportError) else "",
    }


_BUILTIN_ERRORS = [kind for kind in vars(builtins).values() if isinstance(kind, type)]


def is_notebook_code(filename: str) -> bool:
    return filename.startswith("<cell") or "ipykernel" in filename or "ipython-input" in filename


def invoke(answer: Any, request: bytes, ask: Callable[[int, bytes], bytes]) -> bytes:
    """Call `answer` with the encoded arguments, or just report it if the request is None.

    `ask(number, arguments)` has the probe run one of the functions that it passed as an argument.
    """

    def borrow(number: int) -> Callable[..., Any]:
        return lambda *args, **kwargs: decode(ask(number, Encoder().encode([args, kwargs])))

    notes = {"asked_for_gpu": False}
    with fixed_conditions(lambda: notes.update(asked_for_gpu=True)) as printed:
        call = decode(request, borrow)
        try:
            if call is None:
                return Encoder().encode({"value": answer})
            args, kwargs, driver = call
            value = resolve_name(driver)(answer, *args) if driver else answer(*args, **kwargs)
            after = [arg.report() if hasattr(arg, "report") else arg for arg in args]
            reply = {"value": value, "after": after, "printed": printed.getvalue()}
            return Encoder().encode(reply | notes)
        except (Exception, SystemExit) as error:
            failure = describe_error(error, is_notebook_code)
        return Encoder().encode({"error": failure, "printed": printed.getvalue()} | notes)

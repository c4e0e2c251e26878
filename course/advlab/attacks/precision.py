"""True float32. By default cuDNN rounds a convolution's inputs to TF32, with a 10-bit mantissa."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def use_full_precision(device: torch.device) -> Iterator[None]:
    """Disable TF32, reduced-precision matrix products and autocast, then restore the settings."""
    backends: Any = torch.backends
    operators = [backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul]
    operators += [backends.mkldnn.conv, backends.mkldnn.rnn, backends.mkldnn.matmul]
    with contextlib.ExitStack() as stack:
        for operator in operators:
            stack.callback(_restore_precision, operator, operator.fp32_precision)
        # PyTorch also has two older flags. Reading one raises RuntimeError when it contradicts
        # the per-operator settings, so they change together, unless the caller has mixed them.
        with contextlib.suppress(RuntimeError):
            if (matmul_precision := torch.get_float32_matmul_precision()) != "highest":
                stack.callback(torch.set_float32_matmul_precision, matmul_precision)
                torch.set_float32_matmul_precision("highest")
        with contextlib.suppress(RuntimeError):
            if backends.cudnn.allow_tf32:
                stack.callback(setattr, backends.cudnn, "allow_tf32", True)
                backends.cudnn.allow_tf32 = False
        for operator in operators:
            if operator.fp32_precision not in ("ieee", "none"):
                operator.fp32_precision = "ieee"
        stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _restore_precision(operator: Any, precision: str) -> None:
    """The getter hides whether `precision` was inherited, so inheriting ("none") is tried first."""
    for candidate in ("none", precision):
        if operator.fp32_precision != precision:
            operator.fp32_precision = candidate

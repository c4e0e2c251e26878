"""Runs torch code eagerly on the CPU, where the probes' tiny models are, whatever it asks for."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode


class _CpuOnly(TorchFunctionMode):
    def __init__(self, on_redirect: Callable[[], None]) -> None:
        super().__init__()
        self._on_redirect = on_redirect

    def _on_cpu(self, value: Any) -> Any:
        if isinstance(value, str | torch.device) and str(value).startswith(("cuda", "mps")):
            self._on_redirect()
            return "cpu"
        return value

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is torch.Tensor.cuda:
            self._on_redirect()
            return args[0]
        if func is torch.device:
            return func(*args, **(kwargs or {}))
        if kwargs and "device" in kwargs:
            kwargs = kwargs | {"device": self._on_cpu(kwargs["device"])}
        if func is torch.Tensor.to:
            args = tuple(map(self._on_cpu, args))
        return func(*args, **(kwargs or {}))


def _skip_compilation(model: Any = None, **options: Any) -> Any:
    """Stands for `torch.compile`, which needs a C++ compiler and far more than the time limit."""
    return _skip_compilation if model is None else model


@contextlib.contextmanager
def torch_conditions(on_redirect: Callable[[], None]) -> Iterator[None]:
    """`on_redirect` is called whenever a request for a GPU is answered with the CPU."""
    has_compiler = "torch._dynamo" in sys.modules
    with (
        torch.random.fork_rng(devices=[]),
        torch.enable_grad(),
        mock.patch.object(torch.cuda, "synchronize", lambda device=None: None),
        mock.patch.object(torch, "compile", _skip_compilation),
        # For what a kernel has compiled already. Importing the compiler would take seconds.
        torch.compiler.set_stance("force_eager") if has_compiler else contextlib.nullcontext(),
        _CpuOnly(on_redirect),
    ):
        torch.default_generator.manual_seed(0)
        yield

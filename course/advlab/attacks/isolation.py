"""Calling the caller's model in eval mode, so that neither it nor its input changes.

A model can be a function around a network. Its modules are found in two ways: among the objects
that the function refers to, and by a global hook that sees each module before it runs.
"""

import contextlib
import gc
import sys
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook

from advlab.attacks.snapshot import ModuleSnapshot, TensorSnapshot

Model = Callable[[Tensor], Tensor]

_MAX_REFERENCE_COUNT = 1000
_MAX_STATE_VALUES = 2**20  # a larger tensor outside any module is a data set, and is not copied


class GuardedModel(ABC):
    """A model that already protects the caller's objects, and needs no second wrapper."""

    @abstractmethod
    def __call__(self, x: Tensor) -> Tensor: ...


class IsolatedModel(GuardedModel):
    """Passes `model` a copy of each input. As a context manager, it restores the model's state.

    `was_training` has the original mode of every module found so far. If `resets_state` is set,
    every call starts from the original parameters and buffers.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.references = find_references(model)
        self.was_training: dict[nn.Module, bool] = {}
        self.resets_state = False
        self._snapshots: list[ModuleSnapshot | TensorSnapshot] = []
        self._needs_discovery = True

    def __enter__(self) -> "IsolatedModel":
        try:
            for value in self.references:
                if isinstance(value, nn.Module):
                    self._add_module(value)
                elif isinstance(value, Tensor) and value.numel() <= _MAX_STATE_VALUES:
                    self._snapshots.append(TensorSnapshot(value))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._restore_state()
        for module, was_training in self.was_training.items():
            if _is_training(module) != was_training:
                module.training = was_training

    def __call__(self, x: Tensor) -> Tensor:
        if self.resets_state:
            self._restore_state()
        if not self._needs_discovery:
            return self.model(x.clone())
        # A module's tree is known, so one call suffices to find any unregistered layer.
        self._needs_discovery = not isinstance(self.model, nn.Module)
        with _observe_modules(self._add_module):
            return self.model(x.clone())

    def has_changed_state(self) -> bool:
        return any(snapshot.has_changed() for snapshot in self._snapshots)

    def _add_module(self, root: nn.Module) -> None:
        if root in self.was_training:
            return
        modes = {m: _is_training(m) for m in root.modules() if m not in self.was_training}
        self.was_training |= modes
        for module, is_training in modes.items():
            if is_training:
                module.training = False
        self._snapshots += map(ModuleSnapshot, modes)

    def _restore_state(self) -> None:
        # In reverse: for a tensor that two modules share, the earliest snapshot is the original.
        for snapshot in reversed(self._snapshots):
            snapshot.restore()


def isolate_model(model: Model) -> contextlib.AbstractContextManager[Model]:
    if isinstance(model, GuardedModel):
        return contextlib.nullcontext(model)
    return IsolatedModel(model)


def _is_training(module: nn.Module) -> bool:
    return getattr(module, "training", False)  # `torch.jit.freeze` removes the attribute


def find_references(root: object) -> list[Any]:
    """Breadth first from `root`, through closures, globals, containers and attributes."""
    found: list[Any] = [root]
    seen_ids = {id(root)}
    for value in found:
        if isinstance(value, nn.Module | Tensor | ModuleType | type):
            continue
        if isinstance(value, FunctionType):
            named_globals = map(value.__globals__.get, value.__code__.co_names)
            children = [value.__closure__, value.__defaults__, value.__kwdefaults__, *named_globals]
        else:
            children = gc.get_referents(value)
        for child in children[: _MAX_REFERENCE_COUNT - len(found)]:
            if id(child) not in seen_ids:
                seen_ids.add(id(child))
                found.append(child)
    return found


@contextlib.contextmanager
def _observe_modules(callback: Callable[[nn.Module], None]) -> Iterator[None]:
    """Call `callback(module)` before any module runs in this thread."""
    thread_id = threading.get_ident()

    def notify_callback(module: nn.Module, arguments: object) -> None:
        if threading.get_ident() == thread_id:
            callback(module)

    with contextlib.ExitStack() as stack:
        if "torch._dynamo" in sys.modules:  # `torch.compile` would compile the hook into the model
            stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".*global hooks on modules")
        stack.enter_context(register_module_forward_pre_hook(notify_callback))
        yield

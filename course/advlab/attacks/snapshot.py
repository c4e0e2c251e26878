"""Saved state of tensors and modules, to undo whatever a forward pass writes to them."""

from collections import OrderedDict

from torch import Tensor, nn, strided
from torch.nn.parameter import is_lazy

from advlab.attacks.errors import Refused


class TensorSnapshot:
    """The storage, values, `requires_grad` and `grad` of one tensor."""

    def __init__(self, tensor: Tensor) -> None:
        if is_lazy(tensor):
            raise Refused("The model has uninitialised lazy parameters. Load its weights first.")
        self._tensor, self._requires_grad = tensor, tensor.requires_grad
        self._grad = tensor.grad if tensor.is_leaf else None
        # Writing through `.data` does not invalidate an autograd graph that the caller holds.
        self._data = tensor.data
        self._copies = [
            (each.data, each.data.clone())
            for each in (tensor, self._grad)
            if each is not None and each.layout == strided and not each.is_meta
        ]

    def has_changed(self) -> bool:
        return self._is_rebound() or not all(data.equal(saved) for data, saved in self._copies)

    def restore(self) -> None:
        if self._is_rebound():
            self._tensor.data = self._data
        for data, saved in self._copies:
            if not data.equal(saved):
                data.copy_(saved)
        if self._tensor.is_leaf:
            self._tensor.grad = self._grad
            if self._tensor.requires_grad != self._requires_grad:
                self._tensor.requires_grad = self._requires_grad

    def _is_rebound(self) -> bool:
        return bool(self._copies) and self._tensor.data_ptr() != self._data.data_ptr()


class ModuleSnapshot:
    """The attributes, parameters and buffers of one module, without those of its children."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        attributes = vars(module)
        self._containers = [
            (container, container.copy())
            for container in (attributes, *attributes.values())
            if type(container) in (dict, OrderedDict, list, set)
        ]
        self._buffers = dict(module._buffers.items())
        self._tensors = self._list_tensors()
        self._tensor_snapshots = [TensorSnapshot(tensor) for tensor in self._tensors]

    def has_changed(self) -> bool:
        """Whether a tensor was written to, replaced or added."""
        is_replaced = _list_item_ids(self._list_tensors()) != _list_item_ids(self._tensors)
        return is_replaced or any(snapshot.has_changed() for snapshot in self._tensor_snapshots)

    def restore(self) -> None:
        for container, saved in self._containers:
            if _list_item_ids(container) != _list_item_ids(saved):
                container.clear()
                (container.extend if isinstance(container, list) else container.update)(saved)
        for name, buffer in self._buffers.items():  # a scripted module stores them in C++
            self._module._buffers[name] = buffer
        for snapshot in self._tensor_snapshots:
            snapshot.restore()

    def _list_tensors(self) -> list[Tensor]:
        module = self._module
        values = (*module._parameters.values(), *module._buffers.values(), *vars(module).values())
        return [value for value in values if isinstance(value, Tensor)]


def _list_item_ids(container: dict | list | set) -> list[int]:
    values = container.values() if isinstance(container, dict) else ()
    return [*map(id, container), *map(id, values)]

"""Reads the weights in a checkpoint of the `robustness` library, without running its pickle."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

PREFIX = "module.model."  # `module.attacker.` holds a second copy; `module.normalizer.`, constants
# A learning rate or an accuracy beside the weights can be a NumPy number, which torch refuses.
NUMPY_NAMES = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")


class _Discarded:
    """Is built in a NumPy number's place, so that the file never gets to call NumPy."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The classifier's weights under torchvision's names."""
    if zipfile.is_zipfile(path):
        with torch.serialization.safe_globals([(_Discarded, name) for name in NUMPY_NAMES]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    else:
        checkpoint = _read_legacy_checkpoint(path)
    weights = checkpoint["model" if "model" in checkpoint else "state_dict"]
    return {name.removeprefix(PREFIX): w for name, w in weights.items() if name.startswith(PREFIX)}


def _read_legacy_checkpoint(path: Path) -> Any:
    """The format before torch 1.6, which torch 2.16 reads only with `weights_only=False`.

    It is five pickles, and then each storage's 8-byte length and its values.
    """
    storages: dict[str, Tensor] = {}
    with path.open("rb") as file:
        file_bytes = path.stat().st_size
        *_, checkpoint, keys = [
            _LegacyUnpickler(file, storages, file_bytes).load() for _ in range(5)
        ]
        if sorted(keys) != sorted(storages):
            raise pickle.UnpicklingError("The file does not list each storage once.")
        for key in keys:
            file.read(8)
            if file.readinto(storages[key].numpy().data) != storages[key].nbytes:
                raise pickle.UnpicklingError(f"The file ends inside storage {key}.")
    return checkpoint


def _view_storage(storage: Tensor, offset: int, size: Any, stride: Any, *_: object) -> Tensor:
    return storage.as_strided(size, stride, offset)


_LEGACY_GLOBALS = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": _view_storage,
    "torch.HalfStorage": torch.float16,
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.LongStorage": torch.int64,
} | dict.fromkeys([*NUMPY_NAMES, "_codecs.encode"], _Discarded)


class _LegacyUnpickler(pickle.Unpickler):
    """Builds only `_LEGACY_GLOBALS`. Tensors are views of `storages`, which are filled later."""

    def __init__(self, file: BinaryIO, storages: dict[str, Tensor], file_bytes: int) -> None:
        super().__init__(file)
        self._storages, self._remaining_bytes = storages, file_bytes

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _LEGACY_GLOBALS:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a checkpoint.")
        return _LEGACY_GLOBALS[f"{module}.{name}"]

    def persistent_load(self, identifier: Any) -> Tensor:
        _, dtype, key, _, length, _ = identifier
        if key not in self._storages:
            self._remaining_bytes -= length * dtype.itemsize
            if self._remaining_bytes < 0:
                raise pickle.UnpicklingError("The storages are larger than the file.")
            self._storages[key] = torch.zeros(length, dtype=dtype)
        return self._storages[key]

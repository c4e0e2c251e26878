"""The command's arguments, turned into a model, images and a budget. Nothing is unpickled."""

import importlib
import importlib.util
import inspect
import sys
import zipfile
import zlib
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.transforms.v2.functional import rgb_to_grayscale

from advlab.attacks.errors import Refused
from advlab.attacks.isolation import Model
from advlab.audit.inputs import MAX_IMAGES, MAX_VALUES, require_within_limits
from advlab.data.fashion import fashion_mnist
from advlab.data.folders import list_class_images, load_class_folders

Examples = tuple[Tensor | NDArray, Tensor | NDArray, tuple[str, ...] | None]

MAX_NPZ_BYTES = 4 * MAX_VALUES
_WEIGHT_FILES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".safetensors")


def parse_budget(text: str) -> float:
    top, slash, bottom = text.partition("/")
    try:
        return float(top) / float(bottom if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise Refused(f"--eps is a number such as 8/255 or 0.03, not {text!r}.") from None


def load_model(spec: str) -> Model:
    """`file.py:name` or `module:name`: a model, or a function of no arguments that returns one."""
    where, _, name = spec.rpartition(":")
    if spec.lower().endswith(_WEIGHT_FILES) or where.lower().endswith(_WEIGHT_FILES):
        raise Refused(
            f"{spec} is a file of weights. The audit never unpickles, since that can run any code. "
            "Write a function that builds the network and loads them, and name it: model.py:load."
        )
    if not (where and name.isidentifier()):
        raise Refused(f"Name the model as file.py:name or module:name, not {spec!r}.")
    try:
        module = _import(where)
        if not hasattr(module, name):
            raise Refused(f"{where} defines nothing called {name!r}.")
        found = getattr(module, name)
        return found() if _is_factory(found) else found
    except Refused:
        raise
    except Exception as error:
        raise Refused(f"Loading {spec} failed. {type(error).__name__}: {error}") from error


def _import(where: str) -> ModuleType:
    if not where.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(where)
    path = Path(where).expanduser().resolve()
    spec = importlib.util.spec_from_file_location("_audited_model", path)
    if not (path.is_file() and spec and spec.loader):
        raise Refused(f"There is no file at {path}.")
    sys.path.insert(0, str(path.parent))  # as for a script, so that it finds its neighbours
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_factory(found: object) -> bool:
    if isinstance(found, nn.Module | type) or not callable(found):
        return False
    try:
        inspect.signature(found).bind()
    except TypeError:  # it takes the images, and so is the model itself
        return False
    return True


def is_class_directory(source: str) -> bool:
    return source != "fashion-mnist" and Path(source).expanduser().is_dir()


def load_examples(source: str, limit: int, side: int | None, grey: bool) -> Examples:
    """At most `limit` images, their labels and the class names."""
    if not 1 <= limit <= MAX_IMAGES:
        raise Refused(f"--limit runs from 1 to {MAX_IMAGES:,}, not {limit:,}.")
    path = Path(source).expanduser()
    if is_class_directory(source):
        return _load_directories(path, limit, side, grey)
    if source != "fashion-mnist" and not path.is_file():
        raise Refused(f"There is no file or folder at {path.absolute()}.")
    if side or grey:
        raise Refused("--side and --grey apply only to a folder of images.")
    if source != "fashion-mnist":
        return _from_npz(path, limit)
    test = fashion_mnist().test[:limit]
    return test.x, test.y, test.classes


def _load_directories(directory: Path, limit: int, side: int | None, grey: bool) -> Examples:
    if side is None or side < 1:
        raise Refused("Give the side of the model's square input in pixels, as in --side 32.")
    try:
        image_count = sum(map(len, list_class_images(directory).values()))
        require_within_limits(min(limit, image_count), 3 * side**2)
        data = load_class_folders(directory, side, limit)
    except ValueError as error:
        raise Refused(str(error)) from error
    return rgb_to_grayscale(data.x) if grey else data.x, data.y, data.classes


def _from_npz(path: Path, limit: int) -> Examples:
    if path.suffix.lower() != ".npz":
        raise Refused(f"{path} is not an .npz. Save one with np.savez(path, x=images, y=labels).")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_NPZ_BYTES:
                raise Refused(f"{path} unpacks to over 1 GB. Save fewer images.")
        with np.load(path, allow_pickle=False) as arrays:
            if not {"x", "y"} <= set(arrays):
                raise Refused(f"{path} needs arrays called x and y. It has {sorted(arrays)}.")
            x, y = arrays["x"], arrays["y"]
            classes = tuple(map(str, arrays["classes"].flat)) if "classes" in arrays else None
    except Refused:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise Refused(
            f"{path} is damaged, or holds Python objects, which are never unpickled ({error})."
        ) from error
    if x.ndim and x.shape[:1] == y.shape[:1] and len(x) > limit:
        chosen = np.random.default_rng(0).permutation(len(x))[:limit]  # it may be sorted by class
        x, y = x[chosen], y[chosen]
    return x, y, classes

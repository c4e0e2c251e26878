"""What an audit requires beyond `advlab.attacks.validation`: its limits, budget and classes."""

import math
from collections.abc import Sequence
from numbers import Real

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from advlab.attacks.errors import Refused
from advlab.attacks.norms import L2, LINF, Norm
from advlab.attacks.validation import convert_to_tensor, validate_images

MAX_IMAGES = 10_000
MAX_VALUES = 2**28  # 1 GB as float32; the attacks hold a few copies
NORMS = {"linf": LINF, "l2": L2}


def require_within_limits(count: int, values_each: int) -> None:
    if count > MAX_IMAGES or count * values_each > MAX_VALUES:
        most = min(MAX_IMAGES, MAX_VALUES // values_each)
        raise Refused(
            f"An audit takes at most {MAX_IMAGES:,} images and {MAX_VALUES:,} pixel values: "
            f"{most:,} images of this size, not {count:,}. Use fewer or smaller images."
        )


def prepare_images(images: Tensor | ArrayLike) -> Tensor:
    """Float32, and (N, C, H, W) because the random search perturbs squares."""
    x = convert_to_tensor(images, "x")
    if x.ndim != 4:
        advice = " For grey images, add the channel axis: x[:, None]." if x.ndim == 3 else ""
        raise Refused(f"x has shape {tuple(x.shape)}, not (N, C, H, W).{advice}")
    require_within_limits(len(x), max(1, x.shape[1:].numel()))
    return validate_images(x.float())


def ball(eps: float, norm: str, x: Tensor) -> Norm:
    if str(norm).lower() not in NORMS:
        raise Refused(f"The norm is 'linf' or 'l2', not {norm!r}.")
    if not (isinstance(eps, Real) and 0 < eps < math.inf):
        raise Refused(f"eps is a positive number such as 8/255, not {eps!r}.")
    chosen = NORMS[norm.lower()]
    if eps >= widest_budget(chosen, x):
        raise Refused(
            f"At eps={float(eps):g} in {chosen.name} any image can become any other, since pixels "
            f"lie in [0, 1]. If it is out of 255, write {float(eps):g}/255."
        )
    return chosen


def widest_budget(norm: Norm, x: Tensor) -> float:
    """The distance from black to white."""
    return float(norm.size(torch.ones_like(x[:1])))


def get_class_names(classes: Sequence[str] | None, class_count: int) -> tuple[str, ...]:
    if classes is not None and len(classes) != class_count:
        raise Refused(
            f"There are {len(classes)} class names or directories, but the model has {class_count} "
            "outputs. Each output needs one, in order; a class directory may be empty."
        )
    return tuple(map(str, range(class_count) if classes is None else classes))

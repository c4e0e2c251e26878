"""What an attack climbs. A loss maps logits (N, K) and labels (N,) to one value per sample."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from advlab.attacks.errors import Refused

Loss = Callable[[Tensor, Tensor], Tensor]


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    """−log softmax(z)_y."""
    check_class_count(logits)
    return F.cross_entropy(logits, y, reduction="none")


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """max_{k≠y} z_k − z_y (Carlini and Wagner). Large logits do not flatten its gradient."""
    check_class_count(logits)
    others = logits.scatter(1, y[:, None], -torch.inf)
    return others.amax(1) - logits.gather(1, y[:, None])[:, 0]


def check_class_count(logits: Tensor) -> None:
    """With one column, either loss is constant, and an attack would return its start."""
    if logits.ndim < 2 or logits.shape[1] < 2:
        raise Refused(
            f"logits has shape {tuple(logits.shape)}, not (N, K) with K ≥ 2. For a single logit z, "
            "return the columns (0, z)."
        )

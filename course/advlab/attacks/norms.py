"""The geometry of a threat model: the ball of radius ε around each sample x.

A gradient attack needs three things of it: a random offset to start from, the direction of length
one that raises the loss fastest, and the projection back into the ball. All are per sample.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Norm:
    name: str
    size: Callable[[Tensor], Tensor]
    uniform: Callable[[Tensor], Tensor]
    direction: Callable[[Tensor], Tensor]
    project: Callable[[Tensor, Tensor, float], Tensor]


def per_sample(values: Tensor, like: Tensor) -> Tensor:
    """(N,) as (N, 1, ..., 1), to scale or select whole samples of `like`."""
    return values.reshape(-1, *[1] * (like.ndim - 1))


def linf_size(v: Tensor) -> Tensor:
    return v.flatten(1).abs().amax(1)


def uniform_linf(like: Tensor) -> Tensor:
    return torch.empty_like(like).uniform_(-1, 1)


def project_linf(x: Tensor, center: Tensor, eps: float) -> Tensor:
    return x.clamp(center - eps, center + eps)


def l2_size(v: Tensor) -> Tensor:
    return torch.linalg.vector_norm(v.flatten(1), dim=1)


def normalize_l2(v: Tensor) -> Tensor:
    """v / ‖v‖₂. A zero sample stays zero, and a NaN counts as zero, as in `torch.sign`."""
    v = v.nan_to_num()
    # A confident model's gradient can be so small that its squares underflow: rescale it first.
    largest = per_sample(linf_size(v), v)
    v = v / torch.where(largest > 0, largest, 1)
    return v / per_sample(l2_size(v), v).clamp_min(1)


def uniform_l2(like: Tensor) -> Tensor:
    """Uniform in the unit ball: in d dimensions the volume within radius r grows as r^d."""
    radius = torch.rand(len(like), device=like.device) ** (1 / like.shape[1:].numel())
    return normalize_l2(torch.randn_like(like)) * per_sample(radius, like)


def project_l2(x: Tensor, center: Tensor, eps: float) -> Tensor:
    delta = x - center
    length = per_sample(l2_size(delta), x)
    return torch.where(length > eps, center + delta * (eps / length), x)


LINF = Norm("L∞", linf_size, uniform_linf, torch.sign, project_linf)
L2 = Norm("L2", l2_size, uniform_l2, normalize_l2, project_l2)

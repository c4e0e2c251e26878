"""Lesson 09's fixtures. They are built beside the learner's code: this file holds no answer."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

from advlab.checks.tiny_models import require_gradients


class TopRow(nn.Module):
    """The logits are the image's top row."""

    def forward(self, x: Tensor) -> Tensor:
        return x[:, 0, 0].clone()


def upside_down() -> Callable[[nn.Module, Tensor, Tensor], Tensor]:
    """A stand-in for an attack on `TopRow`: it brings the bottom row to the top."""

    def attack(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        require_gradients()
        return x.flip(2)

    return attack


def signing_pool(size: int) -> list[Callable[[Tensor], Tensor]]:
    """Operation k turns a value v into (v + k) / size, so that a result spells out its history."""
    return [partial(_signed, k, size) for k in range(size)]


def _signed(k: int, size: int, image: Tensor) -> Tensor:
    return (image + k) / size

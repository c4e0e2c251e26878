"""Lesson 07's fixtures. They are built beside the learner's code: this file holds no answer."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from advlab.checks.drivers import compute_gradients
from advlab.checks.tiny_models import Ripples


class Stages(nn.ModuleList):
    def report(self) -> list[Tensor]:
        return list(self.parameters())


def stages(weights: Sequence[Tensor]) -> Stages:
    """Each weight makes a convolution or a linear layer. All but the first convolution pool."""
    built: list[nn.Module] = []
    for weight in weights:
        outputs, inputs, *kernel = weight.shape
        # On the meta device, initialising the weights draws none of the caller's random numbers.
        if kernel:
            layer: nn.Module = nn.Conv2d(inputs, outputs, kernel[0], bias=False, device="meta")
            built.append(nn.Sequential(nn.AvgPool2d(2), layer) if built else layer)
        else:
            layer = nn.Linear(inputs, outputs, bias=False, device="meta")
            built.append(nn.Sequential(nn.Flatten(), layer))
        layer.weight = nn.Parameter(weight.clone())
    return Stages(built)


class Witness(Ripples):
    """Keeps the points at which a gradient could be taken."""

    def __init__(self, weight: Tensor, frequency: float) -> None:
        super().__init__(weight, frequency)
        self._points: list[Tensor] = []

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad:
            self._points.append(x.detach().clone())
        return super().forward(x)

    def report(self) -> dict[str, Any]:
        return super().report() | {"points": self._points}


class Jitter:
    """A stand-in for rate coding: each call adds the next of `offsets`, and has no gradient."""

    def __init__(self, offsets: Tensor) -> None:
        self._offsets, self._calls = offsets, 0

    def __call__(self, x: Tensor) -> Tensor:
        self._calls += 1
        return (x.detach() + self._offsets[(self._calls - 1) % len(self._offsets)]).clamp(0, 1)


class Listener:
    """A stand-in for a spiking network, with other weights at every step. It keeps its inputs."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight
        self._heard: list[Tensor] = []

    def __call__(self, trains: Tensor) -> Tensor:
        self._heard.append(trains.detach().clone())
        return torch.einsum("tnd,tkd->nk", trains.flatten(2), self._weight)

    def report(self) -> list[Tensor]:
        return self._heard


def use_and_wipe(answer: Callable[..., Any], layers: Stages, x: Tensor) -> Any:
    """The twin's logits, and whether wiping its weights afterwards reached the originals."""
    twin = answer(layers)
    if not isinstance(twin, nn.Module):
        return None
    with torch.no_grad():
        logits, before = twin(x), [weight.clone() for weight in layers.parameters()]
        for weight in twin.parameters():
            weight.zero_()
    return logits, not all(map(torch.equal, before, layers.parameters()))


def compute_twin_gradients(
    answer: Callable[..., Any], arguments: list[Any], indices: list[int]
) -> list[Tensor]:
    """`compute_gradients` for `answer(stages)(x)`."""
    return compute_gradients(lambda layers, x: answer(layers)(x), arguments, indices)

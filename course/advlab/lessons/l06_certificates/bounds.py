"""Probes for interval bounds: through one affine layer, and through a network."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from advlab.certificates.intervals import Box, affine_bounds, interval_bounds, layer_bounds
from advlab.checks.answer import Answer
from advlab.checks.exercise import Mistake, Probe, probe
from advlab.checks.expect import expect_array
from advlab.checks.fixtures_l06 import Layer, network
from advlab.checks.plain import Fixture
from advlab.lessons.calls import expect_gradients, expect_like, expect_pair
from advlab.lessons.inputs import normal
from advlab.lessons.l06_certificates import mistakes
from advlab.lessons.l06_certificates.cases import box, call, convolution, dense

Rule = Callable[[Any, Tensor, Tensor], Box]  # what a layer does to a box


def _ends(layer: nn.Module, lower: Tensor, upper: Tensor) -> Box:
    return layer(lower), layer(upper)


def _bias_in_radius(layer: Any, lower: Tensor, upper: Tensor) -> Box:
    lower, upper = layer_bounds(layer, lower, upper)
    bias = layer.bias.reshape(-1, *[1] * (lower.ndim - 2))
    return lower - bias, upper + bias


def _no_bias(layer: Any, lower: Tensor, upper: Tensor) -> Box:
    return affine_bounds(layer.weight, None, lower, upper)


def _doubled(layer: nn.Module, lower: Tensor, upper: Tensor) -> Box:
    radius = (upper - lower) / 2
    return layer_bounds(layer, lower - radius, upper + radius)


def _on_centre(layer: nn.Module, lower: Tensor, upper: Tensor) -> Box:
    centre, radius = layer((upper + lower) / 2), (upper - lower) / 2
    return centre - radius, centre + radius


# Each mistake is a wrong rule for one kind of layer.
_SLIPS: tuple[tuple[Mistake, Any, Rule], ...] = (
    (mistakes.ENDS_TO_ENDS, nn.Linear | nn.Conv2d, _ends),
    (mistakes.CONVOLUTION_ENDS, nn.Conv2d, _ends),
    (mistakes.BIAS_IN_RADIUS, nn.Linear | nn.Conv2d, _bias_in_radius),
    (mistakes.BIAS_IN_RADIUS, nn.Conv2d, _bias_in_radius),
    (mistakes.NO_BIAS, nn.Linear, _no_bias),
    (mistakes.WIDTH_AS_RADIUS, nn.Linear | nn.Conv2d, _doubled),
    (mistakes.WIDTH_AS_RADIUS, nn.Conv2d, _doubled),
    (mistakes.RELU_SKIPPED, nn.ReLU, lambda layer, lower, upper: (lower, upper)),
    (mistakes.RELU_ON_CENTRE, nn.ReLU, _on_centre),
)


def _expect_bounds(result: Any, layers: Sequence[Layer], lower: Tensor, upper: Tensor) -> None:
    model = network(layers)
    want = torch.stack(interval_bounds(model, lower, upper))

    def slipped(kind: Any, rule: Rule) -> Callable[[], Tensor]:
        def propagate() -> Tensor:
            ends = lower, upper
            for layer in model:
                ends = (rule if isinstance(layer, kind) else layer_bounds)(layer, *ends)
            return torch.stack(ends)

        return propagate

    lookalikes: Iterable[tuple[Mistake, Callable[[], Tensor]]] = [
        (mistakes.SWAPPED, lambda: want.flip(0)),
        (mistakes.CENTRE_AND_RADIUS, lambda: torch.stack([want.mean(0), want.diff(dim=0)[0] / 2])),
        *((mistake, slipped(kind, rule)) for mistake, kind, rule in _SLIPS),
        (mistakes.ENDS_TO_ENDS, lambda: torch.stack(_ends(model, lower, upper)).sort(0).values),
    ]
    got = np.stack([expect_array(end, want.shape[1:]) for end in expect_pair(result)])
    expect_like(got, want, lookalikes, "Counting the lower bound as result[0]")


def judge_affine(
    answer: Answer, weight: Tensor, bias: Tensor, lower: Tensor, upper: Tensor
) -> None:
    result = call(answer, weight=weight, bias=bias, lower=lower, upper=upper)
    _expect_bounds(result, [("Linear", weight, bias)], lower, upper)


def judge_network(answer: Answer, layers: Sequence[Layer], lower: Tensor, upper: Tensor) -> None:
    result = call(answer, model=layers, lower=lower, upper=upper)
    _expect_bounds(result, layers, lower, upper)


def _one_layer(answer: Answer, rng: Generator) -> None:
    judge_affine(answer, normal(rng, 3, 4), normal(rng, 3), *box(rng, 2, 4))


def _check_layer_gradients(answer: Answer, rng: Generator) -> None:
    lower, upper = box(rng, 3, 5)
    arguments = {
        "weight": normal(rng, 2, 5),
        "bias": normal(rng, 2),
        "lower": lower,
        "upper": upper,
    }
    judge_affine(answer, **arguments)
    expect_gradients(answer, affine_bounds, arguments, list(arguments))


def _dense_network(answer: Answer, rng: Generator) -> None:
    judge_network(answer, dense(rng, 6, 8, 3), *box(rng, 4, 1, 2, 3))


def _convolutional_network(answer: Answer, rng: Generator) -> None:
    layers = [convolution(rng, 2, 3, stride=2, padding=1), ("ReLU",), *dense(rng, 18, 4)]
    judge_network(answer, layers, *box(rng, 3, 2, 4, 6))


def _check_network_gradients(answer: Answer, rng: Generator, convolutional: bool) -> None:
    layers = dense(rng, 48, 5, 2)
    if convolutional:
        layers = [convolution(rng, 2, 3, stride=2, padding=1), ("ReLU",), *dense(rng, 18, 4)]
    lower, upper = box(rng, 3, 2, 4, 6)
    judge_network(answer, layers, lower, upper)
    arguments = {"model": Fixture(network, (layers,)), "lower": lower, "upper": upper}
    expect_gradients(answer, interval_bounds, arguments, list(arguments))


AFFINE_BOUNDS = (Probe(_one_layer), Probe(_check_layer_gradients, 0.25))
INTERVAL_BOUNDS = (
    Probe(_dense_network),
    Probe(_convolutional_network, 0.5),
    probe(_check_network_gradients, cost=0.25, convolutional=False),
    probe(_check_network_gradients, cost=0.25, convolutional=True),
)

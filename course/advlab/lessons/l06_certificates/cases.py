"""Inputs for the probes of lesson 06, and the comparisons that they share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from numpy.random import Generator
from torch import Tensor

from advlab.checks.answer import Answer
from advlab.checks.exercise import Wrong
from advlab.checks.expect import close, expect_unchanged
from advlab.checks.fixtures_l06 import Layer, network
from advlab.checks.plain import Fixture
from advlab.lessons import common_mistakes as common
from advlab.lessons.inputs import normal


def images(rng: Generator, *shape: int) -> Tensor:
    """About a quarter of the values are 0 and a quarter are 1, so that clipping matters."""
    return (0.5 + 0.7 * normal(rng, *shape)).clamp(0, 1)


def box(rng: Generator, *shape: int) -> tuple[Tensor, Tensor]:
    lower = normal(rng, *shape)
    return lower, lower + 0.4 * normal(rng, *shape).abs()


def dense(rng: Generator, *widths: int) -> list[Layer]:
    """Flatten, and then linear layers between these widths, with ReLU after all but the last."""
    layers: list[Layer] = [("Flatten",)]
    for inputs, outputs in pairwise(widths):
        weight = normal(rng, outputs, inputs) * (2 / inputs) ** 0.5
        layers += [("Linear", weight, 0.2 * normal(rng, outputs)), ("ReLU",)]
    return layers[:-1]


def convolution(rng: Generator, inputs: int, outputs: int, stride: int, padding: int) -> Layer:
    weight = normal(rng, outputs, inputs, 3, 3) / (3 * inputs**0.5)
    return "Conv2d", weight, 0.2 * normal(rng, outputs), stride, padding


def call(answer: Answer, **arguments: Any) -> Any:
    """Pass the arguments by position, and insist that they are left as they were.

    `model` is given as its list of layers.
    """
    layers: Sequence[Layer] = arguments.get("model", ())
    sent = arguments | ({"model": Fixture(network, (layers,))} if layers else {})
    result = answer(*sent.values())
    for position, (name, value) in enumerate(arguments.items()):
        if isinstance(value, Tensor):
            expect_unchanged(answer, position, value, name)
        elif name == "model":
            weights = zip(answer.after[position], network(layers).parameters(), strict=False)
            if not all(close(after, before, 0) for after, before in weights):
                raise Wrong(common.WEIGHTS_CHANGED)
    return result

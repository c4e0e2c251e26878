"""Drivers for lesson 08's probes. They run beside the learner's code: this file holds no answer."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from advlab.checks.drivers import backward_pass


def backward_with_sine(
    answer: Callable[..., Any], z: Tensor, spread: float, upstream: Tensor
) -> tuple[Any, Any]:
    """The stand-in exposure is sin²(3z), so it brings a slope of its own."""

    def attached(leaf: Tensor) -> Any:
        return answer((3 * leaf).sin() ** 2, leaf, spread)

    return backward_pass(attached, [z], 0, upstream)

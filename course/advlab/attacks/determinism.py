"""Whether a model's output for an image depends on chance, or on the rest of the batch."""

import pickle
import random
from itertools import filterfalse

import numpy as np
import torch
from torch import Tensor, nn

from advlab.attacks.errors import Refused
from advlab.attacks.isolation import IsolatedModel, Model, find_references
from advlab.attacks.tuning import has_hooks

_NOISE_TOLERANCE = 1e-4  # relative; a GPU's summation order changes logits by about 1e-6
_MAX_REPEAT_COUNT = 1000
_REPEAT_VALUES = 2**20  # pixel values to spend on a model that advances no known generator
# The layers of these packages draw from PyTorch's global generator or from none.
_KNOWN_PACKAGES = ("torch.nn.", "torchvision.models.", "advlab.models.")


def get_generator_states(model: IsolatedModel, device: torch.device) -> list[bytes]:
    """The states of the global generators, and of those that `model` is seen to hold."""
    states: list[object] = [torch.get_rng_state(), np.random.get_state(), random.getstate()]
    if device.type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    references = list(model.references)
    for module in filterfalse(_is_known_layer, model.was_training):
        references += find_references((vars(type(module)).get("forward"), vars(module)))
    for value in references:
        if isinstance(value, torch.Generator | np.random.RandomState):
            states.append(value.get_state())
        elif isinstance(value, np.random.Generator):
            states.append(value.bit_generator.state)
        elif type(value) is random.Random:
            states.append(value.getstate())
    return [pickle.dumps(each.tolist() if isinstance(each, Tensor) else each) for each in states]


def choose_repeat_count(model: IsolatedModel, sample: Tensor, has_drawn: bool) -> int:
    """How often the output must repeat to count as deterministic.

    A coin flip repeats its outcome half of the time, and a rare event nearly always. `has_drawn`
    says that a generator advanced, which alone proves nothing: the noise may be scaled by 0.
    """
    if has_drawn:
        return _MAX_REPEAT_COUNT
    if isinstance(model.model, nn.Module) and all(map(_is_known_layer, model.was_training)):
        return 1
    return min(256, max(24, _REPEAT_VALUES // sample.numel()))


def is_close(actual: Tensor, expected: Tensor) -> bool:
    """Whether two (N, K) outputs differ by floating-point noise at most."""
    scale = expected.topk(2).values.abs().max()  # not the lowest: a masked class can be at -1e9
    return bool(((actual - expected).abs() <= _NOISE_TOLERANCE * (scale + expected.abs())).all())


def check_batch_independence(model: Model, sample: Tensor, expected: Tensor) -> None:
    """`model` is deterministic, and `expected` is its output for `sample`."""
    # The batch keeps its shape: another would select other kernels, and rounding inside a
    # quantised or spiking model would amplify their floating-point differences.
    for index, replacement in ((0, 1 - sample), (len(sample) - 1, sample / 4)):
        replacement[index] = sample[index]
        if not is_close(model(replacement)[index, None], expected[index, None]):
            raise Refused(
                "The model's output for an image depends on the other images in the batch. Look "
                "for batch norm without running statistics or in train mode, or for a mean, "
                "maximum or softmax over axis 0. With batch_size=1, each image is run alone."
            )


def _is_known_layer(module: nn.Module) -> bool:
    return type(module).__module__.startswith(_KNOWN_PACKAGES) and not has_hooks(module)

"""Repeatable random numbers, whichever global generator the model draws from."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np

from advlab.models.small import seeded


@contextlib.contextmanager
def fork_generators(seed: int) -> Iterator[None]:
    """Seed the global generators of PyTorch, NumPy and Python, and restore their states after."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        np.random.seed(seed % 2**32)
        random.seed(int(seed))
        with seeded(seed):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)

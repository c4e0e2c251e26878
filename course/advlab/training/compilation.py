"""Compiled forms of a model and of its attack, for long runs on a GPU.

A small network's kernels finish faster than Python can launch them. `torch.compile` fuses them, and
a CUDA graph launches all the steps of an attack at once. Both need fixed shapes.
"""

import copy
from collections.abc import Callable
from itertools import chain

import torch
from torch import Tensor, nn

from advlab.attacks.ascent import Attack
from advlab.attacks.tuning import has_bfloat16

_WARM_UP_CALLS = 2


class CompiledAttack:
    """One restart of `attack`, on the weights that `model` has at each call, in eval mode."""

    def __init__(self, attack: Attack, model: nn.Module, batch_size: int) -> None:
        self._attack, self._batch_size = attack, batch_size
        self._model = torch.compile(create_frozen_view(model), dynamic=False)
        # By the shape of one label: MixUp trains on (N, K) labels and validates on (N,).
        self._graphs: dict[torch.Size, Callable[[Tensor, Tensor], Tensor]] = {}

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        batches = zip(x.split(self._batch_size), y.split(self._batch_size), strict=True)
        return torch.cat([self._attack_batch(*batch) for batch in batches])

    def _attack_batch(self, x: Tensor, y: Tensor) -> Tensor:
        # In eval mode the images are independent, so repeats can fill up a short batch.
        indices = torch.arange(self._batch_size, device=x.device) % len(x)
        inputs = x[indices].contiguous(), y[indices]
        if y.shape[1:] not in self._graphs:
            self._graphs[y.shape[1:]] = capture_graph(self._run_steps, *inputs)
        return self._graphs[y.shape[1:]](*inputs)[: len(x)]

    def _run_steps(self, x: Tensor, y: Tensor) -> Tensor:
        use_bfloat16 = has_bfloat16(x.device)
        dtype = torch.bfloat16 if use_bfloat16 else None
        with torch.autocast(x.device.type, dtype, use_bfloat16, cache_enabled=False):
            return self._attack.run_steps(self._model, x, y)


def create_frozen_view(model: nn.Module) -> nn.Module:
    """An eval-mode copy that shares `model`'s storage. Its backward pass skips the weights."""
    view = copy.deepcopy(model).eval().requires_grad_(False)
    copies, originals = (chain(each.parameters(), each.buffers()) for each in (view, model))
    for tensor, original in zip(copies, originals, strict=True):
        tensor.data = original.data
    return view


def capture_graph(function: Callable[..., Tensor], *examples: Tensor) -> Callable[..., Tensor]:
    """`function` for inputs shaped like `examples`: a CUDA graph, or itself on another device."""
    device = examples[0].device
    if device.type != "cuda":
        return function
    inputs = [example.clone() for example in examples]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with torch.random.fork_rng([device]), torch.cuda.stream(stream):
        for _ in range(_WARM_UP_CALLS):  # compilation and cuDNN's search cannot be captured
            function(*inputs)
        # A data loader's thread may pin memory meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            output = function(*inputs)
    torch.cuda.current_stream(device).wait_stream(stream)

    def replay_graph(*arguments: Tensor) -> Tensor:
        for static, argument in zip(inputs, arguments, strict=True):
            static.copy_(argument)
        graph.replay()
        return output.clone()

    return replay_graph

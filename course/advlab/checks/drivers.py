"""Drivers that differentiate or repeat an answer. They run beside it, and hold no answer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from advlab.checks.tiny_models import reseed


def repeatedly(answer: Callable[..., Any], seed: int, times: int, *args: Any) -> list[Any]:
    """Several results in a row. Separate calls would all draw the same random numbers."""
    reseed(seed)
    return [answer(*args) for _ in range(times)]


def backward_pass(
    answer: Callable[..., Any], arguments: list[Any], position: int, upstream: Tensor
) -> tuple[Any, Any]:
    """The answer's result, and the gradient of (result · upstream) for one of its arguments."""
    leaf = arguments[position].requires_grad_()
    result = answer(*arguments[:position], leaf.clone(), *arguments[position + 1 :])
    if not (isinstance(result, Tensor) and result.requires_grad and result.shape == upstream.shape):
        return result, None
    return result, torch.autograd.grad(result, leaf, upstream.to(result.dtype), allow_unused=True)[
        0
    ]


def compute_gradients(
    answer: Callable[..., Any], arguments: list[Any], indices: list[int]
) -> list[Tensor]:
    """For each argument in `indices`, the flattened gradient of a weighted sum of all outputs.

    A model's gradient covers all its parameters. The gradient is zero where none flows.
    """
    arguments, leaves = list(arguments), []
    for index in indices:
        if isinstance(arguments[index], nn.Module):
            leaves.append(list(arguments[index].parameters()))
        else:
            leaf = arguments[index].detach().requires_grad_()
            arguments[index] = leaf.clone()
            leaves.append([leaf])
    result = answer(*arguments)
    outputs = result if isinstance(result, tuple | list) else [result]
    total = torch.zeros((), requires_grad=True)
    for offset, output in enumerate(outputs):
        if isinstance(output, Tensor):
            # The weights differ between outputs: in lower + upper, the radius would cancel.
            weights = torch.cos(torch.arange(output.numel()) + 2 * offset)
            total = total + (weights * output.flatten()).sum()
    gradients = [
        torch.autograd.grad(total, group, retain_graph=True, materialize_grads=True)
        for group in leaves
    ]
    return [torch.cat([gradient.flatten() for gradient in group]) for group in gradients]

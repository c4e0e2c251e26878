"""Faster forms of a classifier for an attack to work on. The original is left as it was.

At inference a batch norm is an affine map, so it folds into the convolution before it. Keeping
channels last in memory suits the processor's vector units. And a gradient's sign survives bfloat16,
which is much faster where the hardware has it.
"""

import contextlib
import copy
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn
from torch.nn.utils import fuse_conv_bn_eval, parametrize

from advlab.attacks.isolation import IsolatedModel, Model
from advlab.attacks.precision import use_full_precision

Precision = Literal["auto", "float32", "bfloat16"]

# Relative errors that a copy may have in its logits and in its input gradient. The gradient's is
# wider because rounding switches ReLUs and max-pooling indices.
_FLOAT32_TOLERANCES = (1e-4, 0.1)
_BFLOAT16_TOLERANCES = (0.1, 0.6)


@dataclass(frozen=True)
class Tuned:
    """`fast` is a copy that gives gradients and never verdicts, or else the original model."""

    fast: Model


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_hooks(module: nn.Module) -> bool:
    """Whether anything but its class's `forward` runs when `module` is called."""
    forward_hooks = module._forward_hooks or module._forward_pre_hooks
    backward_hooks = module._backward_hooks or module._backward_pre_hooks
    return bool(forward_hooks or backward_hooks) or "forward" in vars(module)


def tune(
    model: Model,
    sample: Tensor,
    precision: Precision,
    adapt: Callable[[Model], Model] = lambda model: model,
) -> Tuned:
    """`model` is deterministic and in eval mode, and `adapt(model)` returns logits.

    A copy is used only if its logits and its gradient agree with the model's on `sample`.
    """
    if not (isinstance(model, nn.Module) and _is_optimizable(model, sample)):
        return Tuned(model)
    fast: Model = model
    # The copy only saves time, so any failure leaves the last form that agreed: `deepcopy` may
    # raise, a `view` may need the default layout, and a layer may lack bfloat16.
    with contextlib.suppress(Exception), use_full_precision(sample.device):
        expected = _compute_response(adapt(model), sample)
        folded = _build_float32_copy(model, sample.device)
        if _is_close(_compute_response(adapt(folded), sample), expected, _FLOAT32_TOLERANCES):
            fast = folded
            if precision == "bfloat16" or (precision == "auto" and has_bfloat16(sample.device)):
                reduced = _Bfloat16(folded)
                actual = _compute_response(adapt(reduced), sample)
                fast = reduced if _is_close(actual, expected, _BFLOAT16_TOLERANCES) else folded
    return Tuned(fast)


@contextlib.contextmanager
def tuned_in_place(model: nn.Module, device: torch.device) -> Iterator[None]:
    """What is worth doing for one attack on a model that is still training, and undone after it."""
    layers = model.modules() if device.type == "cpu" else ()
    convolutions = [m for m in layers if type(m) is nn.Conv2d and not has_hooks(m)]
    strided = [conv for conv in convolutions if _Unstrided.suits(conv)]
    for layer in strided:
        vars(layer)["forward"] = _Unstrided(layer).forward
    try:
        fast = has_bfloat16(device)
        with torch.autocast(device.type, torch.bfloat16) if fast else contextlib.nullcontext():
            yield
    finally:
        for layer in strided:
            del vars(layer)["forward"]


def _is_optimizable(model: nn.Module, sample: Tensor) -> bool:
    """Replacing a layer would drop its hooks or parametrisation, and not reach compiled code."""
    is_float32 = all(each.dtype != torch.float64 for each in (sample, *model.parameters()))
    has_opaque_layer = any(
        has_hooks(module)
        or parametrize.is_parametrized(module)
        or isinstance(module, torch.jit.ScriptModule)
        or module._compiled_call_impl is not None
        for module in model.modules()
    )
    return sample.ndim == 4 and is_float32 and not has_opaque_layer


@torch.enable_grad()
def _compute_response(model: Model, sample: Tensor) -> tuple[Tensor, Tensor]:
    """The logits less their mean, which no loss sees, and the gradient of their squares."""
    point = sample.clone().requires_grad_()
    logits = model(point.clone())
    logits = logits - logits.mean(1, keepdim=True)
    return logits.detach(), torch.autograd.grad(logits.square().sum(), point)[0]


def _is_close(
    actual: tuple[Tensor, ...], expected: tuple[Tensor, ...], tolerances: tuple[float, ...]
) -> bool:
    comparisons = zip(actual, expected, tolerances, strict=True)
    return all((a - b).norm() <= tolerance * b.norm() for a, b, tolerance in comparisons)


@torch.no_grad()
def _build_float32_copy(model: nn.Module, device: torch.device) -> nn.Module:
    model = copy.deepcopy(model).requires_grad_(False)
    for conv_name, norm_name in _find_foldable_pairs(model):
        conv, norm = model.get_submodule(conv_name), model.get_submodule(norm_name)
        model.set_submodule(conv_name, fuse_conv_bn_eval(conv, norm))  # type: ignore[type-var, arg-type]
        model.set_submodule(norm_name, nn.Identity())
    for name, layer in list(model.named_modules()) if device.type == "cpu" else ():
        if name and type(layer) is nn.Conv2d and _Unstrided.suits(layer):
            model.set_submodule(name, _Unstrided(layer))
    return _ChannelsLast(model)


def _find_foldable_pairs(model: nn.Module) -> list[tuple[str, str]]:
    """The names of each convolution and batch norm that are used once, and only by one another.

    The traced graph proves that for every input. It is never run: it lacks custom backward passes.
    """
    if not any(type(module) is nn.BatchNorm2d for module in model.modules()):
        return []
    try:
        with IsolatedModel(model):  # tracing leaves its proxies in any attribute that is assigned
            nodes = fx.Tracer().trace(model).nodes
    except Exception:  # the control flow depends on the input
        return []
    calls = {node: model.get_submodule(node.target) for node in nodes if node.op == "call_module"}
    call_counts = Counter(calls.values())
    name_counts = Counter(module for _, module in model.named_modules(remove_duplicate=False))
    weight_owners = {node.target.rpartition(".")[0] for node in nodes if node.op == "get_attr"}
    layers = {
        node: module
        for node, module in calls.items()
        if call_counts[module] == name_counts[module] == 1 and node.target not in weight_owners
    }
    return [
        (node.target, user.target)
        for node, conv in layers.items()
        if type(conv) is nn.Conv2d and len(node.users) == 1
        for user in node.users
        if type(norm := layers.get(user)) is nn.BatchNorm2d and norm.running_var is not None
    ]


class _Unstrided(nn.Module):
    """A strided convolution of an image, as an unstrided one of its s×s blocks of pixels.

    The input gradient then has s² times the channels. One or three would leave vector units idle.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.stride, self.padding = conv.stride[0], int(conv.padding[0])
        self.size = conv.kernel_size[0]
        spare = -self.size % self.stride
        weight = F.pixel_unshuffle(F.pad(conv.weight, (0, spare, 0, spare)), self.stride)
        self.conv = copy.deepcopy(conv)
        self.conv.stride, self.conv.padding = (1, 1), (0, 0)
        self.conv.weight = nn.Parameter(weight, requires_grad=False)

    @staticmethod
    def suits(conv: nn.Conv2d) -> bool:
        square = all(len({*pair}) == 1 for pair in (conv.stride, conv.padding, conv.kernel_size))
        plain = (conv.groups, conv.dilation, conv.padding_mode) == (1, (1, 1), "zeros")
        return square and plain and conv.in_channels <= 4 and conv.stride[0] > 1

    def forward(self, x: Tensor) -> Tensor:
        def far_side(length: int) -> int:
            outputs = (length + 2 * self.padding - self.size) // self.stride + 1
            return (outputs - 1 + self.conv.weight.shape[-1]) * self.stride - length - self.padding

        padded = F.pad(x, (self.padding, far_side(x.shape[3]), self.padding, far_side(x.shape[2])))
        blocks = F.pixel_unshuffle(padded, self.stride)
        return self.conv(blocks.contiguous(memory_format=torch.channels_last))


class _ChannelsLast(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x.contiguous(memory_format=torch.channels_last))


class _Bfloat16(nn.Module):
    """The images and the steps stay in float32: bfloat16 would round a small ε away."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model)
        for layer in self.model.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):  # cast once, not at every call
                layer.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16):
            output = self.model(x)
        return output.float() if isinstance(output, Tensor) else output

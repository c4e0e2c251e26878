"""Seeded small classifiers for (N, 2, 6, 6) images, built from unusual but legal parts."""

import random
import threading
import warnings
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn.utils import parametrizations

CHANNELS, CLASS_COUNT = 4, 3


def make_conv():
    return nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1)


def make_norm():
    norm = nn.BatchNorm2d(CHANNELS)
    for tensor, low, high in (
        (norm.running_mean, -0.3, 0.3),
        (norm.running_var, 0.2, 1),
        (norm.weight.data, 0.5, 2),
        (norm.bias.data, -0.3, 0.3),
    ):
        tensor.uniform_(low, high)
    return norm


class Block(nn.Module):
    """Two convolutions, a batch norm and a buffer, which `function(self, x)` connects."""

    def __init__(self, function):
        super().__init__()
        self.conv, self.other, self.norm = make_conv(), make_conv(), make_norm()
        self.register_buffer("offset", torch.zeros(()))
        self.function = function

    def forward(self, x):
        return self.function(self, x)


def add_shortcut(block, x):
    features = block.conv(x)
    return block.norm(features) + features


def branch_on_input(block, x):
    features = block.conv(x)
    return block.norm(features) if x.abs().max() < 1e6 else features


def update_buffer(block, x):
    result = block.norm(block.conv(x)) + block.offset
    block.offset += 0.5
    return result


def replace_buffer(block, x):
    result = block.norm(block.conv(x)) + block.offset
    block.offset = block.offset + 0.5
    return result


def cache_features(block, x):
    block.features = block.conv(x)
    return block.norm(block.features)


def clip_weight(block, x):
    block.conv.weight.data.clamp_(-0.1, 0.1)
    return block.conv(x)


def make_aliased():
    block = Block(lambda b, x: b.norm(b.alias(x)))
    block.alias = block.conv
    return block


def make_tied():
    block = Block(lambda b, x: b.other(b.norm(b.conv(x)).relu()))
    block.other.weight = block.conv.weight
    return block


def make_hooked():
    conv = make_conv()
    conv.register_forward_hook(lambda module, inputs, output: output.relu())
    return nn.Sequential(conv, make_norm())


def make_uncopyable():
    block = nn.Sequential(make_conv(), make_norm())
    block.lock = threading.Lock()
    return block


def call_deprecated(function, module):
    with warnings.catch_warnings(action="ignore"):
        return function(module)


def script_module(module):
    """torch 2.11 exports this as `torch.jit.script`, and 2.16 no longer does."""
    return call_deprecated(torch.jit._script.script, module)


BLOCKS = {
    "plain": lambda: nn.Sequential(make_conv(), make_norm(), nn.ReLU(inplace=True)),
    "in_place_between": lambda: nn.Sequential(make_conv(), nn.ReLU(inplace=True), make_norm()),
    "dropout": lambda: nn.Sequential(make_conv(), nn.Dropout(), make_norm()),
    "shortcut": lambda: Block(add_shortcut),
    "shared_conv": lambda: Block(lambda b, x: b.conv(b.norm(b.conv(x)).tanh())),
    "shared_norm": lambda: Block(lambda b, x: b.norm(b.other(b.norm(b.conv(x))))),
    "reads_weight": lambda: Block(lambda b, x: b.norm(b.conv(x)) + b.conv.weight.sum()),
    "view": lambda: Block(lambda b, x: b.norm(b.conv(x)).view(-1, 144).view(-1, CHANNELS, 6, 6)),
    "branch": lambda: Block(branch_on_input),
    "updates_buffer": lambda: Block(update_buffer),
    "replaces_buffer": lambda: Block(replace_buffer),
    "caches_features": lambda: Block(cache_features),
    "clips_weight": lambda: Block(clip_weight),
    "aliased": make_aliased,
    "tied": make_tied,
    "hooked": make_hooked,
    "uncopyable": make_uncopyable,
    "weight_norm": lambda: nn.Sequential(call_deprecated(nn.utils.weight_norm, make_conv()), make_norm()),
    "parametrised": lambda: nn.Sequential(parametrizations.weight_norm(make_conv()), make_norm()),
    "spectral_norm": lambda: nn.Sequential(parametrizations.spectral_norm(make_conv()), make_norm()),
    "scripted": lambda: script_module(nn.Sequential(make_conv(), make_norm())),
}  # fmt: skip
# Each returns the same classification as the logits z.
VALID_HEADS = {
    "logits": lambda z: z,
    "softmax": lambda z: z.softmax(1),
    "log_softmax": lambda z: z.log_softmax(1),
    "convolutional": lambda z: z[:, :, None, None],
    "squeezed": lambda z: z.squeeze(),
    "mapping": lambda z: {"logits": z},
    "attribute": lambda z: SimpleNamespace(logits=z),
}
INVALID_HEADS = {
    "single_logit": lambda z: z[:, :1],
    "sigmoid": torch.sigmoid,
    "tuple": lambda z: (z, z),
    "detached": lambda z: z.detach(),
    "batch_softmax": lambda z: z.softmax(0) * 9,
}


class Network(nn.Module):
    def __init__(self, block_names, head, modifies_input):
        super().__init__()
        stem = nn.Conv2d(2, CHANNELS, 3, padding=1)
        blocks = (BLOCKS[name]() for name in block_names)
        self.body = nn.Sequential(stem, *blocks, nn.Flatten())
        self.linear = nn.Linear(CHANNELS * 36, CLASS_COUNT)
        self.head, self.modifies_input = head, modifies_input

    def forward(self, x):
        x = x.sub_(0.5).mul_(4) if self.modifies_input else (x - 0.5) * 4
        return self.head(self.linear(self.body(x)))

    def predict(self, x):
        return self.forward(x)


WRAPPERS = {
    "module": lambda network: network,
    "function": lambda network: lambda x: network(x),
    "method": lambda network: network.predict,
}


def generate_case(seed):
    """`build()` returns a new network, in train mode, with the same weights at every call."""
    generator = random.Random(seed)
    case = SimpleNamespace(
        block_names=generator.choices(list(BLOCKS), k=generator.randint(1, 3)),
        head=generator.choice([*VALID_HEADS] * 3 + [*INVALID_HEADS]),
        modifies_input=generator.random() < 0.3,
        dtype=generator.choice([torch.float32] * 5 + [torch.float64]),
        wrapper=generator.choice(["module"] * 3 + list(WRAPPERS)),
        batch_size=generator.choice([5, 24]),
    )

    def build(head=case.head):
        torch.manual_seed(seed)
        heads = VALID_HEADS | INVALID_HEADS
        return Network(case.block_names, heads[head], case.modifies_input).to(case.dtype)

    case.build = build
    return case


def describe_state(network):
    """Everything that a caller can observe of `network`, as comparable values."""
    tensors = [*network.named_parameters(), *network.named_buffers()]
    return (
        [(name, id(t), t.tolist(), t.requires_grad, t.stride()) for name, t in tensors],
        [None if t.grad is None else t.grad.tolist() for t in network.parameters()],
        [(name, id(m), m.training, sorted(vars(m))) for name, m in network.named_modules()],
    )

"""The caller's model and tensors are unchanged after `evaluate`, `audit` and every attack."""

import functools
from types import ModuleType

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from advlab import attacks
from advlab.audit import audit
from support.generated_models import VALID_HEADS, Network, describe_state, script_module

RUNNERS = {
    "evaluate": lambda *arguments: attacks.evaluate(*arguments, attacks.pgd(0.03, 2)),
    "pgd": attacks.pgd(0.03, 2, restarts=2, eot=2),
    "rivals": attacks.EachRival(0.03, steps=2),
    "squares": attacks.SquareSearch(0.03, queries=3),
    "audit": lambda *arguments: audit(*arguments, 0.5),
}


class Pipeline:
    def __init__(self, network):
        self.network = network

    def __call__(self, x):
        return self.network.predict(x)


def wrap_in_python_module(network):
    """Only the hook finds this network: the function refers to it through a Python module."""
    holder = ModuleType("holder")
    holder.network = network
    return lambda x: holder.network(x)


WRAPPERS = {
    "function": lambda network: lambda x: network(x),
    "method": lambda network: network.forward,
    "partial": lambda network: functools.partial(Network.predict, network),
    "object": Pipeline,
    "python_module": wrap_in_python_module,
}


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.rand(6, 2, 6, 6)


def build_network():
    torch.manual_seed(0)
    blocks = ["dropout", "updates_buffer", "replaces_buffer", "clips_weight", "caches_features"]
    network = Network(blocks, VALID_HEADS["logits"], modifies_input=True)
    network.linear.weight.grad = torch.ones_like(network.linear.weight)
    network.body[0].eval()
    return network


@pytest.mark.parametrize(
    ("runner", "wrapper"),
    [*((name, "function") for name in RUNNERS), *(("pgd", name) for name in list(WRAPPERS)[1:])],
)
def test_a_wrapped_train_mode_network_that_writes_everywhere_is_unchanged(x, runner, wrapper):
    y = build_network().eval()(x.clone()).argmax(1)
    network, original_x = build_network(), x.clone()
    state = describe_state(network)
    result = RUNNERS[runner](WRAPPERS[wrapper](network), x, y)
    assert describe_state(network) == state
    assert torch.equal(x, original_x)
    if runner in ("evaluate", "audit"):
        assert result.clean_accuracy == 1


def test_state_is_restored_when_the_model_raises(x):
    network = build_network()
    state = describe_state(network)
    with pytest.raises(attacks.Refused, match="ZeroDivisionError"):
        RUNNERS["evaluate"](lambda x: (network(x), 1 / 0), x, torch.zeros(6))
    assert describe_state(network) == state
    assert not nn.modules.module._global_forward_pre_hooks


def test_gradients_that_the_model_accumulates_are_removed(x):
    network = Network(["plain"], VALID_HEADS["logits"], modifies_input=False)
    network.linear.weight.grad = torch.ones_like(network.linear.weight)

    def classify(x):
        with torch.enable_grad():
            network(x.detach()).sum().backward()
        return network(x)

    state = describe_state(network)
    RUNNERS["evaluate"](classify, x, torch.zeros(6))
    assert describe_state(network) == state


def test_statistics_outside_any_module_are_restored(x):
    mean, variance = torch.zeros(2), torch.ones(2)

    def classify(x):
        return F.batch_norm(x, mean, variance, training=True).flatten(1)

    with pytest.raises(attacks.Refused, match="other images in the batch"):
        RUNNERS["evaluate"](classify, x, torch.zeros(6))
    assert (mean.tolist(), variance.tolist()) == ([0, 0], [1, 1])


class CallCounter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("call_count", torch.zeros(()))

    def forward(self, x):
        self.call_count = self.call_count + 1
        return x.flatten(1)


def test_a_scripted_modules_replaced_buffer_is_restored(x):
    model = script_module(CallCounter())
    RUNNERS["evaluate"](model, x, torch.zeros(6))
    assert model.training and model.call_count == 0


def test_an_attack_keeps_the_callers_autograd_graph_valid(x):
    network = Network(["plain"], VALID_HEADS["logits"], modifies_input=False)
    loss = network(x).sum()
    RUNNERS["pgd"](network, x, torch.zeros(6).long())
    loss.backward()
    assert network.linear.bias.grad.tolist() == [6, 6, 6]

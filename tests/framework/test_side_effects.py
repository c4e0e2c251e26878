import numpy as np
import torch
from torch import nn

from advlab.side_effects import isolate_answer


def test_arrays_and_tensors_keep_their_values_and_flags():
    def answer(x, arrays):
        x.requires_grad = True
        x.sum().backward()
        arrays[0] += 1
        torch.set_grad_enabled(False)
        return x.grad

    x, array = torch.zeros(2), np.zeros(2)
    for _ in range(2):
        assert isolate_answer(answer)(x, arrays=[array]).tolist() == [1, 1]
    assert not x.requires_grad and x.grad is None and not array.any()


def test_a_model_keeps_its_mode_and_gradients_and_still_trains():
    def answer(model, x):
        model(x).sum().backward()
        loss = model(x).sum()
        model.eval().requires_grad_(False)
        return loss

    model, x = nn.Sequential(nn.Linear(1, 1, bias=False)), torch.tensor([3.0], requires_grad=True)
    weight = model[0].weight
    weight.grad = torch.ones(1, 1)
    loss = isolate_answer(answer)(model, x)
    assert model[0].training and weight.requires_grad and weight.grad.item() == 1
    assert [each.item() for each in torch.autograd.grad(loss, [weight, x])] == [3, weight.item()]

"""A random model is recognised on every seed, and a deterministic one is not taken for random."""

import random

import numpy as np
import pytest
import torch
from torch import nn

from advlab import attacks
from advlab.attacks.classifier import open_classifier
from advlab.audit import audit

X = torch.tensor([[[[0.6, 0.1, 0.4]]], [[[0.3, 0.2, 0.7]]]])
Y = torch.tensor([0, 2])


def make_torch_sampler(seed):
    generator = torch.Generator().manual_seed(seed)
    return lambda: torch.rand((), generator=generator)


SAMPLERS = {
    "torch": lambda seed: lambda: torch.rand(()),
    "numpy": lambda seed: lambda: np.random.random(),
    "python": lambda seed: lambda: random.random(),
    "own_torch": make_torch_sampler,
    "own_numpy": lambda seed: np.random.default_rng(seed).random,
    "own_python": lambda seed: random.Random(seed).random,
}


def is_random(model, x=X, y=Y):
    with open_classifier(model, x, y, 256, "float32", lambda gradient: None) as classifier:
        return classifier.is_random


def make_mirroring_model(sample, probability):
    return lambda x: (x.flip(3) if sample() < probability else x).flatten(1)


@pytest.mark.parametrize("probability", [0.5, 0.01, 0.99])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_one_coin_flip_per_batch_is_detected_on_every_seed(sampler, probability):
    for seed in range(8):
        torch.manual_seed(seed), np.random.seed(seed), random.seed(seed)
        assert is_random(make_mirroring_model(SAMPLERS[sampler](seed), probability))


def test_a_rare_draw_in_a_modules_forward_is_detected():
    for seed in range(8):
        generator = np.random.default_rng(seed)

        class RareMirror(nn.Module):
            def forward(self, x, generator=generator):
                return (x.flip(3) if generator.random() < 0.005 else x).flatten(1)

        assert is_random(RareMirror())


def test_a_generator_without_readable_state_is_detected():
    assert all(is_random(make_mirroring_model(random.SystemRandom().random, 0.5)) for _ in range(8))


def test_noise_on_one_image_of_many_is_detected():
    x = torch.rand(50, 1, 1, 3, generator=torch.Generator().manual_seed(0))

    def classify(images):
        return (images + (images == x[-1]) * torch.randn_like(images)).flatten(1)

    assert is_random(classify, x, torch.zeros(50).long())


@pytest.mark.parametrize("relative_noise", [0, 1e-6])
def test_floating_point_noise_is_not_randomness(relative_noise):
    assert not is_random(lambda x: (x * (1 + relative_noise * torch.randn_like(x))).flatten(1))


def test_evaluate_does_not_credit_the_attack_with_a_coin_flip():
    torch.manual_seed(0)
    model = make_mirroring_model(lambda: torch.rand(()), 0.1)
    attack = attacks.pgd(0, steps=50)
    accuracies = [attacks.evaluate(model, X, Y, attack).robust_accuracy for _ in range(20)]
    assert np.mean(accuracies) > 0.6  # 0.9² in expectation; 0.9⁵² if every iterate counted


def test_audit_seeds_and_restores_numpy_and_python():
    def classify(x):
        return (x.flip(3) if np.random.random() + random.random() < 1 else x).flatten(1)

    np.random.seed(1), random.seed(1)
    expected_draws = np.random.random(), random.random()
    np.random.seed(1), random.seed(1)
    first = audit(classify, X, Y, 0.01)
    assert (np.random.random(), random.random()) == expected_draws
    second = audit(classify, X, Y, 0.01)
    assert any("output is random" in note for note in first.notes)
    for name, survivors in first.measured.alone.items():
        assert torch.equal(survivors, second.measured.alone[name])


def test_an_ordinary_model_draws_only_the_attacks_random_numbers():
    torch.manual_seed(0)
    expected = attacks.pgd(0.01, 0).first_iterate(X)
    torch.manual_seed(0)
    assert torch.equal(attacks.evaluate(nn.Flatten(), X, Y, attacks.pgd(0.01, 0)).x_adv, expected)

"""The attack engine against independent libraries, and its promises."""

import copy

import foolbox
import pytest
import torch
import torchattacks
from hypothesis import given
from hypothesis import strategies as st
from robustness import attack_steps
from torch import nn

from advlab import attacks
from advlab.attacks import L2, LINF, Attack
from advlab.attacks.tuning import tune

DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()


@pytest.fixture
def model():
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Flatten(), nn.Linear(288, 5)]
    network = nn.Sequential(*layers)
    for _ in range(30):
        network(torch.rand(16, 3, 8, 8))
    return network.eval()


@pytest.fixture
def batch(model):
    x = torch.rand(64, 3, 8, 8)
    return x, model(x).argmax(1)


def nearly_everywhere(ours, theirs):
    """Rounding can flip the sign of the odd gradient that is next to zero."""
    return ((ours - theirs).abs() < 1e-5).float().mean() > 0.999


@pytest.mark.parametrize("targeted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"eps": 0.03, "step_size": 0.03, "steps": 1}, lambda m: torchattacks.FGSM(m, 0.03)),
        ({"eps": 0.03, "step_size": 0.01, "steps": 6}, lambda m: torchattacks.PGD(m, 0.03, 0.01, 6, False)),
        ({"eps": 0.5, "step_size": 0.2, "steps": 6, "norm": L2}, lambda m: torchattacks.PGDL2(m, 0.5, 0.2, 6, False)),
    ],
)  # fmt: skip
def test_agrees_with_torchattacks(model, batch, ours, theirs, targeted):
    x, y = batch
    peer = theirs(model)
    if targeted:
        peer.set_mode_targeted_by_label(quiet=True)
        y = (y + 1) % 5
    assert nearly_everywhere(Attack(**ours, targeted=targeted)(model, x, y), peer(x, y))


@pytest.mark.parametrize(
    ("norm", "peer", "eps"),
    [(LINF, foolbox.attacks.LinfPGD, 0.03), (L2, foolbox.attacks.L2PGD, 0.5)],
)
def test_agrees_with_foolbox(model, batch, norm, peer, eps):
    wrapped = foolbox.PyTorchModel(model, bounds=(0, 1), device="cpu")
    theirs = peer(abs_stepsize=eps / 3, steps=6, random_start=False)(wrapped, *batch, epsilons=eps)
    assert nearly_everywhere(Attack(eps, eps / 3, 6, norm)(model, *batch), theirs[1])


@pytest.mark.parametrize(
    ("norm", "peer", "eps"), [(LINF, attack_steps.LinfStep, 0.03), (L2, attack_steps.L2Step, 0.5)]
)
def test_agrees_with_robustness(norm, peer, eps):
    torch.manual_seed(1)
    x, gradients = torch.rand(4, 3, 8, 8), torch.randn(6, 4, 3, 8, 8)
    attack, step = Attack(eps, eps / 3, 6, norm), peer(x, eps, eps / 3)
    ours = theirs = x
    for gradient in gradients:
        ours, theirs = (
            attack.next_iterate(ours, gradient, x),
            step.project(step.step(theirs, gradient)),
        )
        torch.testing.assert_close(ours, theirs)


@given(
    norm=st.sampled_from([LINF, L2]),
    eps=st.floats(0, 1),
    step_size=st.floats(0, 2),
    steps=st.integers(0, 3),
    start=st.sampled_from(["clean", "uniform", "leftover"]),
    targeted=st.booleans(),
    loss=st.sampled_from([attacks.cross_entropy, attacks.margin]),
    restarts=st.integers(1, 2),
)
def test_stays_in_the_ball_and_the_range(**options):
    torch.manual_seed(0)
    x = (torch.rand(3, 2, 3, 4) * 2 - 0.5).clamp(0, 1)
    attack = Attack(**options)
    x_adv = attack(nn.Sequential(nn.Flatten(), nn.Linear(24, 3)), x, torch.arange(3))
    assert attack.norm.size(x_adv - x).max() <= attack.eps + 1e-6
    assert 0 <= x_adv.min() <= x_adv.max() <= 1


def test_rfgsm_spends_half_the_budget_at_random(model, batch):
    x = batch[0].clamp(0.2, 0.8)
    offsets = (attacks.rfgsm(0.1)(model, x, batch[1]) - x).round(decimals=4)
    assert offsets.unique().tolist() == pytest.approx([-0.1, 0, 0.1])


def test_l2_direction_survives_a_vanishing_gradient():
    v = torch.tensor([[3e-30, 4e-30], [0, 0]])
    torch.testing.assert_close(L2.direction(v), torch.tensor([[0.6, 0.8], [0, 0]]))


def test_restarts_keep_each_samples_best(model, batch):
    def loss(restarts):
        torch.manual_seed(0)
        x_adv = attacks.pgd(0.02, steps=0, restarts=restarts, loss=attacks.margin)(model, *batch)
        return attacks.margin(model(x_adv), batch[1])

    assert (loss(5) >= loss(1)).all()
    assert (loss(5) > loss(1)).any()


def test_eot_sees_through_noise(model, batch):
    def noisy(x):
        return model(x + torch.randn_like(x))

    def loss(eot):
        return attacks.cross_entropy(model(attacks.fgsm(0.03, eot=eot)(noisy, *batch)), batch[1])

    assert loss(30).mean() > loss(1).mean()


def test_margin_loss_beats_saturated_logits(model, batch):
    def accuracy(loss):
        attack = attacks.pgd(0.1, random_start=False, loss=loss)
        return attacks.evaluate(lambda x: 1e5 * model(x), *batch, attack).robust_accuracy

    assert accuracy(attacks.margin) < 0.1 < 0.9 < accuracy(attacks.cross_entropy)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("run", [lambda *a: a[3](*a[:3]), attacks.evaluate])
def test_the_callers_model_and_images_are_left_alone(model, batch, run, device):
    model.to(device).train()[2].eval()
    x, y = (tensor.to(device) for tensor in batch)
    before, pixels = copy.deepcopy(model), x.clone()
    with torch.no_grad():
        run(model, x, y, attacks.pgd(0.03, 2))
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert [m.training for m in model.modules()] == [m.training for m in before.modules()]
    assert all(p.grad is None and p.requires_grad for p in model.parameters())
    assert torch.equal(x, pixels)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(("norm", "eps"), [(LINF, 0.01), (L2, 0.1)])
def test_evaluation_is_true_and_no_weaker_than_the_plain_attack(model, batch, precision, norm, eps):
    x, y = batch
    y[:4] = (y[:4] + 1) % 5
    attack = attacks.pgd(eps, 10, random_start=False, norm=norm)
    result = attacks.evaluate(model, x, y, attack, precision, batch_size=10)
    assert result.clean_accuracy == 60 / 64
    assert torch.equal(model(result.x_adv).argmax(1) == y, result.robust)
    assert norm.size(result.x_adv - x).max() <= eps + 1e-6
    plain = (model(attack(model, x, y)).argmax(1) == y) & result.correct
    assert (
        0.1 < result.robust_accuracy <= plain.float().mean() + (precision == "bfloat16") / 64 < 0.9
    )
    curve = result.accuracy_by_step()
    assert curve == sorted(curve, reverse=True)
    assert (curve[0], curve[-1]) == (result.clean_accuracy, result.robust_accuracy)


def test_budgets_in_turn_match_budgets_alone(model, batch):
    budgets = [attacks.pgd(eps, 5, random_start=False) for eps in (0, 0.005, 0.01, 0.02)]
    alone = [attacks.evaluate(model, *batch, a, "float32").robust_accuracy for a in budgets]
    assert attacks.accuracy_by_budget(model, *batch, budgets, "float32") == alone
    with pytest.raises(ValueError, match="growing"):
        attacks.accuracy_by_budget(model, *batch, budgets[::-1])


def test_a_random_model_is_not_beaten_by_its_own_noise(model, batch):
    def noisy(x):
        return model(x + 0.03 * torch.randn_like(x))

    result = attacks.evaluate(noisy, *batch, attacks.pgd(0, steps=50))
    assert result.robust_accuracy > result.clean_accuracy - 0.15


def test_wrong_units_are_named(model, batch):
    with pytest.raises(ValueError, match="8/255"):
        attacks.fgsm(8)
    with pytest.raises(ValueError, match="Normalise inside"):
        attacks.fgsm(0.03)(model, batch[0] * 2 - 1, batch[1])


@given(
    channels=st.integers(1, 3),
    kernel=st.integers(1, 7),
    stride=st.integers(2, 4),
    padding=st.integers(0, 3),
    size=st.tuples(st.integers(7, 12), st.integers(7, 12)),
)
def test_a_strided_first_layer_is_rewritten_exactly(channels, kernel, stride, padding, size):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(channels, 4, kernel, stride, padding), nn.Flatten()).eval()
    x = torch.rand(2, channels, *size)
    tuned = tune(network, x[:1], "float32").fast
    assert tuned is not network
    torch.testing.assert_close(tuned(x), network(x))

"""Lesson 06: certificates against attacks and against SciPy, and the claims of the notebook."""

import itertools
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from torch import nn

from advgrade.masters import master_cells
from advlab import attacks
from advlab.black_box.queries import Service, shift_square
from advlab.certificates import intervals, smoothing
from advlab.certificates.binomial import lower_confidence_bound
from advlab.certificates.linear import leads, linear_radius
from advlab.checks.session import Limits
from advlab.lessons import load_lesson
from advlab.models.small import cnn
from answer_bank import bank
from support.answers import reference, verdict
from support.submissions import Graded, solved, write_class

EPS = 0.1  # the budget that the notebook trains for


@pytest.fixture(scope="module")
def run():
    """What the master's cells leave behind, with fewer images for smoothing and no figures."""
    names = dict(reference("06"), ready=lambda *answers: True)
    for unwanted in ("progress", "show_rates", "show_sandwich", "show_logit_ranges"):
        names[unwanted] = lambda *args, **kwargs: None
    names["device"] = torch.device("cpu")
    for cell in master_cells("06"):
        if cell.cell_type == "code" and "setup" not in cell.metadata.get("tags", ()):
            exec(cell.source, names)
            if "few" in names:
                names["few"] = names["few"][:40]
    return SimpleNamespace(**names)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


# No attack breaks a certificate


def untargeted(attack):
    return lambda model, x, y: [attack(model, x, y)]


def at_every_class(attack):
    return lambda model, x, y: [attack(model, x, (y + shift) % 10) for shift in range(1, 10)]


ATTACKS = {
    "FGSM": untargeted(attacks.fgsm(EPS)),
    "R-FGSM": untargeted(attacks.rfgsm(EPS)),
    "PGD": untargeted(attacks.pgd(EPS, 20, restarts=3)),
    "PGD on the margin": untargeted(attacks.pgd(EPS, 20, loss=attacks.margin, restarts=3)),
    "targeted FGSM": at_every_class(attacks.fgsm(EPS, targeted=True)),
    "targeted PGD": at_every_class(attacks.pgd(EPS, 10, targeted=True, restarts=2)),
    "each rival": untargeted(attacks.EachRival(EPS, steps=10)),
    "square search": untargeted(attacks.SquareSearch(EPS, queries=300)),
}


def assert_only_the_uncertified_fall(run, attack, count=200):
    model, x, y = run.provable, run.test.x[:count], run.test.y[:count]
    safe = intervals.certified(model, x, y, EPS)
    assert torch.equal(safe, run.certified(model, x, y, EPS))
    broken = torch.zeros_like(safe)
    for x_adv in attack(model, x, y):
        assert (x_adv - x).abs().max() <= EPS + 1e-6
        broken |= model(x_adv).argmax(1) != y
    assert safe.float().mean() > 1 / 3
    assert not (broken & safe).any()
    assert (broken & (model(x).argmax(1) == y)).any()


@pytest.mark.parametrize("name", ATTACKS)
def test_no_attack_breaks_a_certified_image(run, name):
    assert_only_the_uncertified_fall(run, ATTACKS[name])


def test_no_black_box_attack_of_lesson_04_breaks_a_certified_image(run):
    """Its patch is left out: a patch is not within any small L∞ budget."""
    lesson = SimpleNamespace(**reference("04"))
    ensemble = partial(lesson.ensemble_logits, [run.standard, run.hardened], [1, 1])

    def momentum(model, x, y):
        return [lesson.momentum_attack(model, x, y, EPS, EPS / 4, 10, 1.0)]

    def transferred(model, x, y):
        return momentum(ensemble, x, y)

    def by_scores(model, x, y):
        propose = partial(shift_square, side=7, shift=2 * EPS)
        found = [
            lesson.score_attack(Service(model, label), propose, image, EPS, 150)
            for image, label in zip(x.split(1), y.split(1), strict=True)
        ]
        return [torch.cat(found)]

    assert_only_the_uncertified_fall(run, momentum)
    assert_only_the_uncertified_fall(run, transferred)
    assert_only_the_uncertified_fall(run, by_scores, count=50)


def test_attacks_would_expose_a_certificate_for_too_small_a_box(run):
    model, x, y = run.provable, run.test.x, run.test.y
    (x_adv,) = ATTACKS["PGD on the margin"](model, x, y)
    assert (intervals.certified(model, x, y, 0.8 * EPS) & (model(x_adv).argmax(1) != y)).any()


def test_eot_changes_the_smoothed_class_only_beyond_its_radius(run):
    model, sigma = run.noise_trained[0.5], 0.5
    changed = {0.999: [], 2.5: []}
    for x in run.test.x[:20]:
        label, radius = smoothing.certify_smoothed(model, x, sigma, 50, 1000, 0.001)
        if label == smoothing.ABSTAIN:
            continue
        for stretch, outcomes in changed.items():
            attack = attacks.pgd(stretch * radius, 15, norm=attacks.L2, eot=2)
            (x_adv,) = attack(smoothing.soft_vote(model, sigma, 16), x[None], torch.tensor([label]))
            outcomes.append(int(smoothing.votes(model, x_adv, sigma, 2000).mode().values) != label)
    assert len(changed[0.999]) >= 15
    assert not any(changed[0.999])
    assert np.mean(changed[2.5]) > 0.5


@given(seed=st.integers(0, 10**6), eps=st.floats(0, 0.3))
def test_bounds_hold_every_point_of_the_box(seed, eps):
    torch.manual_seed(seed)
    model = cnn((2, 4, 8), classes=3, width=2, seed=seed)
    lower, upper = intervals.input_box(torch.rand(1, 2, 4, 8), eps)
    low, high = intervals.interval_bounds(model, lower, upper)
    mixes = torch.rand(50, 2, 4, 8)
    logits = model(torch.lerp(lower, upper, torch.cat([mixes, mixes.round()])))
    assert ((low - 1e-6 <= logits) & (logits <= high + 1e-6)).all()


def test_affine_bounds_are_reached_at_corners():
    weight, bias, lower = torch.randn(3, 5), torch.randn(3), torch.randn(1, 5)
    upper = lower + torch.rand(1, 5)
    corners = torch.lerp(lower, upper, torch.tensor([*itertools.product([0.0, 1.0], repeat=5)]))
    low, high = intervals.affine_bounds(weight, bias, lower, upper)
    torch.testing.assert_close(
        (low[0], high[0]), tuple(F.linear(corners, weight, bias).aminmax(dim=0))
    )


def test_a_layer_without_a_rule_is_refused():
    for layer in (nn.GELU(), nn.Conv2d(1, 1, 3, padding=1, padding_mode="reflect")):
        with pytest.raises(TypeError, match="no interval rule"):
            intervals.certified(nn.Sequential(layer), torch.rand(1, 1, 4, 4), torch.tensor([0]), 0)


def test_the_linear_radius_is_exact():
    weight, bias, x = torch.randn(5, 4), torch.randn(5), torch.randn(30, 4)
    y = F.linear(x, weight, bias).argmax(1)
    radius = linear_radius(weight, bias, x, y)[:, None, None]
    signs = torch.tensor([*itertools.product([-1.0, 1.0], repeat=4)])
    for stretch, holds in ((0.99, True), (1.01, False)):
        predictions = F.linear(x[:, None] + stretch * radius * signs, weight, bias).argmax(2)
        assert ((predictions == y[:, None]).all(1) == holds).all()


# The statistics


@given(n=st.integers(1, 3000), share=st.floats(0, 1), alpha=st.floats(1e-6, 0.5))
def test_the_bound_agrees_with_scipy(n, share, alpha):
    k = round(share * n)
    theirs = stats.binomtest(k, n, alternative="greater").proportion_ci(1 - alpha, "exact").low
    assert lower_confidence_bound(k, n, alpha) == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("k", [1, 50_500, 99_000, 100_000])
def test_the_radius_agrees_with_scipy_on_large_samples(k):
    theirs = 0.5 * stats.norm.ppf(stats.beta.ppf(0.001, k, 100_001 - k))
    ours = smoothing.smoothed_radius(lower_confidence_bound(k, 100_000, 0.001), 0.5)
    assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("arguments", [(-1, 5, 0.1), (6, 5, 0.1), (3, 5, 0), (3, 5, 1)])
def test_the_bound_refuses_impossible_arguments(arguments):
    with pytest.raises(ValueError, match="Need 0"):
        lower_confidence_bound(*arguments)


def test_smoothing_a_flat_boundary_overstates_its_distance_at_most_alpha_of_the_time(run):
    def model(x):
        return x.flatten(1)

    x = torch.tensor([[[0.9, 0.2]]])
    distance = 0.7 / 2**0.5
    for certify in (smoothing.certify_smoothed, run.certify_smoothed):
        radii = np.array([certify(model, x, 0.5, 20, 500, 0.1)[1] for _ in range(300)])
        assert 0.02 < np.mean(radii > distance) < 0.16
        assert radii.mean() == pytest.approx(distance, rel=0.15)


# What the notebook says


def test_the_worked_examples(run):
    tensor, y = torch.tensor, torch.tensor([0])
    weight = tensor([[2.0, 1], [1, 1], [-2, -1]])
    assert run.linear_radius(weight, torch.zeros(3), tensor([[1, 0.5]]), y) == pytest.approx(5 / 6)
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 1))
    nn.utils.vector_to_parameters(tensor([1.0, -1, 1, 1, 0, 0, -1, 1, 0]), model.parameters())
    square = torch.zeros(1, 2), torch.ones(1, 2)
    assert torch.cat(run.interval_bounds(model[:1], *square)).tolist() == [[-1, 0], [1, 2]]
    assert torch.cat(run.interval_bounds(model, *square)).tolist() == [[-1], [2]]
    assert model(torch.rand(1000, 2)).min() >= 0
    worst = run.worst_case_logits(tensor([[2, -1, 0.5]]), tensor([[3, 1, 2.5]]), y)
    assert worst.tolist() == [[2, 1, 2.5]]
    losses = [float(F.cross_entropy(z, y)) for z in (tensor([[2.5, 0, 1.5]]), worst)]
    assert losses == pytest.approx([0.37, 1.10], abs=0.005)
    counts = (100, 100), (1000, 1000), (990, 1000), (540, 1000), (100_000, 100_000)
    bounds = [run.lower_confidence_bound(k, n, 0.001) for k, n in counts]
    assert bounds[:4] == pytest.approx([0.933, 0.993, 0.976, 0.491], abs=0.0005)
    radii = 0.5 * stats.norm.ppf([0.6, 0.9, 0.99, bounds[2]])
    assert radii == pytest.approx([0.13, 0.64, 1.16, 0.99], abs=0.005)
    assert stats.norm.ppf([bounds[1], bounds[4]]) == pytest.approx([2.46, 3.81], abs=0.005)


def test_the_linear_gap_comes_from_the_pixel_range(run):
    x, y, (weight, bias) = run.test.x.flatten(1), run.test.y, run.linear.parameters()
    assert 0.4 < run.share(x == 0) < 0.6
    attacked = run.linear_attacked[run.small_budgets.index(0.05)]
    proved = run.share(run.linear_radii > 0.05)
    # For each rival, the corner of the clipped box that helps it most.
    corners = (x[:, None] + 0.05 * (weight - weight[y, None]).sign()).clamp(0, 1)
    held = [leads(F.linear(each, weight, bias), y).amin(1) >= 0 for each in corners.unbind(1)]
    exact = run.share(torch.stack(held).all(0))
    assert exact - proved > 3 * (attacked - exact) > -1e-6


def test_the_bounds_hold_the_attacks_and_are_loose(run):
    (low, high), (least, most) = run.proved, run.reached
    assert ((low < least) & (least < most) & (most < high)).all()
    assert (high - low).mean() > 2 * (most - least).mean()


def test_only_training_on_the_bounds_closes_the_band(run):
    standard, hardened, provable = (np.array(ends) for ends in run.sides.values())
    at = run.budgets.index(EPS)
    assert all((ends[0] <= ends[1] + 1e-6).all() for ends in (standard, hardened, provable))
    assert standard[1, -1] < 0.1
    assert hardened[0, at] < 0.03 and hardened[1, at] > 0.5
    gaps = provable[1] - provable[0]
    assert provable[0, at] > 0.5 and gaps[at] < 0.1 and gaps[-1] > gaps[at]
    assert provable[0, 0] < standard[0, 0] - 0.02
    assert run.held[run.safe].all() and run.held[~run.safe].any()


def test_without_the_ramp_the_units_die(run):
    assert run.share(run.alive) < 0.1
    assert run.share((run.provable[:-1](run.test.x) > 0).any(0)) > run.share(run.alive)


def test_only_clopper_pearson_keeps_its_promise(run):
    assert run.too_high["Clopper-Pearson"].max() <= run.risk
    assert np.median(run.too_high["k/n"]) == pytest.approx(0.5, abs=0.05)
    assert run.too_high["normal approximation"][0] < 0.08
    assert run.too_high["normal approximation"][-1] > 0.5


def test_noise_trades_abstentions_for_reach_and_training_on_it_helps(run):
    little, much, untrained = (np.array(curve) for curve in run.curves.values())
    assert much.mean() > 1.15 * untrained.mean()
    for curve, sigma in ((little, 0.25), (much, 0.5)):
        assert run.distances[curve > 0].max() == pytest.approx(2.46 * sigma, abs=0.021)
    abstained = [
        run.smoothed_radii(net, level)[1].sum() for level, net in run.noise_trained.items()
    ]
    assert abstained[0] < abstained[1]


def test_the_notebooks_attack_wins_only_beyond_the_radius(run):
    assert run.survived[run.inside].all()
    assert run.share(~run.survived[run.inside[0] & ~run.inside]) > 0.3
    assert run.share(run.survived[run.lengths.index(1.5)]) > 0.2


# The checks


@pytest.mark.parametrize("exercise", load_lesson("06").automatic, ids=lambda e: e.id)
def test_trivial_answers_earn_nothing_and_checks_are_quick(exercise):
    results = "None", "0", "args[-1]", "args[-2:]", "(-1, 0.0)", "args[-2] < 0", "args[-2] >= 0"
    for result in results:
        source = f"def {exercise.id}(*args): return {result}"
        assert verdict("06", exercise.id, source).points == 0, result
    start = time.process_time()
    assert verdict("06", exercise.id, bank("06").RIGHT[exercise.id][0], hidden=False).passed
    assert time.process_time() - start < 1


@pytest.mark.slow
def test_a_partial_detach_costs_points_only_where_it_is_made(tmp_path):
    sources = bank("06")
    detached = {
        "affine_bounds": sources.AFFINE.replace("weight.abs()", "weight.data.abs()"),
        "interval_bounds": sources.NETWORK.replace("weight.abs()", "weight.data.abs()"),
        "worst_case_logits": sources.LOGITS.replace("upper.clone()", "upper.clone().detach()"),
    }
    students = {f"{name}/06.ipynb": solved("06", **{name: detached[name]}) for name in detached}
    students["all/06.ipynb"] = solved("06", **detached)
    graded = Graded(write_class(tmp_path / "in", students), tmp_path / "out", limits=Limits())
    assert graded.lost("all") == dict.fromkeys(detached, "partial")
    for name in detached:
        assert graded.lost(name) == {name: "partial"}
        assert "gradient does not flow" in graded.message(name, name)

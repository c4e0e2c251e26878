"""Lesson 02's numbers and claims, measured with the master's own answers."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

from advlab.lessons.l02_numpy_attacks import margins, mistakes
from advlab.linear import attacks
from advlab.linear.ring import Ring, ring_sample
from advlab.plots.style import png
from advlab.simulators.attack import BUDGETS, SCENES, draw_attack
from answer_bank.l02_numpy_attacks import RIGHT, define
from support.answers import reference, verdict

SEEDS = range(5)
W, B, POINT, LABEL = np.array([2.0, -1.0]), 0.5, np.array([[1.0, 1.0]]), np.array([1])


@pytest.fixture(scope="module")
def master():
    return SimpleNamespace(**reference("02"))


def random_problem(n):
    rng = np.random.default_rng(0)
    w, X = rng.normal(size=n), rng.normal(size=(1000, n))
    return w, X, np.where(X @ w > 0, 1, -1)


def small_problem(seed):
    """Labels are random, so about half of the points are errors from the start."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=4), rng.normal(), rng.normal(size=(9, 4)), rng.choice([-1, 1], 9)


def worst_case(master, n, eps):
    w, X, y = random_problem(n)
    return 1 - master.certified_linf(w, 0, X, y, eps).mean()


def ring_flips(master, eps, steps=None):
    """Which of the ring's points FGSM flips, or PGD if `steps` is given."""
    X, y = ring_sample()
    grad = partial(master.ring_gradient, 2.0, 0.5)
    if steps is None:
        X_adv = master.fgsm(grad, X, y, eps)
    else:
        X_adv = master.pgd(grad, X, y, eps, 2.5 * eps / steps, steps)
    return y * master.ring_logit(2.0, 0.5, X_adv) <= 0


@pytest.mark.parametrize(
    ("eps", "rate"), [(0.02, 0.133), (0.05, 0.305), (0.1, 0.584), (0.2, 0.905)]
)
def test_on_the_line_fgsm_pgd_and_the_certificate_agree(master, eps, rate):
    w, X, y = random_problem(100)
    grad = partial(master.linear_gradient, w, 0)
    one, ten = master.fgsm(grad, X, y, eps), master.pgd(grad, X, y, eps, 2.5 * eps / 10, 10)
    np.testing.assert_allclose(ten, one, atol=1e-12)
    assert master.error_rate(one @ w, y) == pytest.approx(rate)
    np.testing.assert_array_equal(y * (one @ w) > 0, master.certified_linf(w, 0, X, y, eps))


def test_four_times_the_features_need_half_the_budget(master):
    assert worst_case(master, 400, 0.05) == pytest.approx(0.592)
    for n in (25, 100, 400):
        assert worst_case(master, 4 * n, 0.05) > worst_case(master, n, 0.05) + 0.1
        assert worst_case(master, 4 * n, 0.05) == pytest.approx(
            worst_case(master, n, 0.1), abs=0.05
        )


def test_the_l2_step_meets_its_certificate_and_brackets_the_box(master):
    w, X, y = random_problem(100)
    grad, radii = partial(master.linear_gradient, w, 0), master.radius_l2(w, 0, X, y)
    for eps in (0.05, 0.2, 0.5, 1.0):
        np.testing.assert_array_equal(y * (master.fgm_l2(grad, X, y, eps) @ w) <= 0, radii <= eps)
    assert 5 * np.mean(radii <= 0.05) < worst_case(master, 100, 0.05) < np.mean(radii <= 0.5)


def test_the_worked_examples_on_the_line(master):
    grad = partial(master.linear_gradient, W, B)
    assert master.error_rate(np.array([1.5, -2, 0.5, 0]), np.array([1, -1, -1, 1])) == 0.5
    np.testing.assert_allclose(grad(POINT, LABEL), [[-0.36, 0.18]], atol=0.005)
    np.testing.assert_allclose(master.fgsm(grad, POINT, LABEL, 0.6), [[0.4, 1.6]])
    assert master.certified_linf(W, B, POINT, LABEL, 0.4)[0]
    assert not master.certified_linf(W, B, POINT, LABEL, 0.5)[0]
    assert master.radius_l2(W, B, POINT, LABEL)[0] == pytest.approx(0.67, abs=0.005)
    np.testing.assert_allclose(
        master.project_linf(np.array([[1.8, 0.7]]), POINT, 0.5), [[1.5, 0.7]]
    )


def test_the_worked_examples_on_the_ring(master):
    grad, x, y = partial(master.ring_gradient, 2.0, 0.5), np.array([[0.6, 0.8]]), np.array([-1])
    np.testing.assert_allclose(grad(x, y), [[0.38, 0.51]], atol=0.005)
    path = np.concatenate([master.pgd(grad, x, y, 1.5, 0.5, t) for t in range(4)])
    np.testing.assert_allclose(path, [[0.6, 0.8], [1.1, 1.3], [1.6, 1.8], [1.1, 1.3]])
    assert (Ring().logit(path) > 0).tolist() == [False, True, True, True]
    assert Ring().logit(master.fgsm(grad, x, y, 1.5))[0] < 0


def test_on_the_ring_fgsm_overshoots(master):
    on_the_ring = ring_sample()[1] > 0
    assert ring_flips(master, 1.0)[:12].all()
    assert not ring_flips(master, 1.8)[:12].any()
    assert ring_flips(master, 1.8)[on_the_ring].mean() > 0.8
    assert ring_flips(master, 1.8)[~on_the_ring].mean() < 0.2
    assert ring_flips(master, 1.0).mean() == pytest.approx(0.96, abs=0.005)
    assert ring_flips(master, 2.0).mean() == 0.5


def test_on_the_ring_pgd_never_falls_and_never_passes_the_certificate(master):
    one = np.array([ring_flips(master, eps).sum() for eps in BUDGETS])
    twenty = np.array([ring_flips(master, eps, 20).sum() for eps in BUDGETS])
    exposed = np.array([(~Ring().certified(*ring_sample(), eps)).sum() for eps in BUDGETS])
    assert (np.diff(twenty) >= 0).all()
    assert (twenty[0], twenty[-1]) == (0, 48)
    np.testing.assert_array_equal(one[BUDGETS < 0.95], exposed[BUDGETS < 0.95])
    np.testing.assert_array_equal(exposed - twenty, np.isclose(BUDGETS, 1.1))


def test_two_long_steps_are_worse_than_one(master):
    counts = {steps: ring_flips(master, 1.8, steps).sum() for steps in (None, 1, 2, 5, 20)}
    assert counts[2] < counts[1] == counts[None] < counts[5] < counts[20]


@pytest.mark.parametrize("seed", SEEDS)
def test_gradients_match_scipys_finite_differences(master, seed):
    w, b, X, y = small_problem(seed)
    ring = Ring(1.7, 0.8)
    for logit, gradients in [
        (lambda X: X @ w + b, [master.linear_gradient(w, b, X, y)]),
        (ring.logit, [master.ring_gradient(1.7, 0.8, X, y), ring.gradient(X, y)]),
    ]:

        def total_loss(flat, logit=logit):
            return np.log1p(np.exp(-y * logit(flat.reshape(X.shape)))).sum()

        numeric = optimize.approx_fprime(X.ravel(), total_loss).reshape(X.shape)
        for gradient in gradients:
            np.testing.assert_allclose(gradient, numeric, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_fgsm_and_the_certificate_match_a_linear_program(master, seed):
    w, b, X, y = small_problem(seed)
    least_margin = np.array(
        [
            optimize.linprog(label * w, bounds=np.c_[x - 0.2, x + 0.2]).fun + label * b
            for x, label in zip(X, y, strict=True)
        ]
    )
    X_adv = master.fgsm(partial(master.linear_gradient, w, b), X, y, 0.2)
    np.testing.assert_allclose(y * (X_adv @ w + b), least_margin)
    np.testing.assert_array_equal(master.certified_linf(w, b, X, y, 0.2), least_margin > 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_l2_radius_is_scipys_distance_to_the_nearest_error(master, seed):
    w, b, X, y = small_problem(seed)
    for x, label, radius in zip(X, y, master.radius_l2(w, b, X, y), strict=True):
        an_error = optimize.LinearConstraint(label * w, ub=-label * (x @ w + b))
        nearest = optimize.minimize(lambda d: d @ d, np.zeros(4), constraints=an_error, tol=1e-12)
        assert radius == pytest.approx(np.linalg.norm(nearest.x), abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_projection_is_scipys_nearest_point(master, seed):
    x, center = np.random.default_rng(seed).normal(size=(2, 6))
    nearest = optimize.lsq_linear(np.eye(6), x, (center - 0.7, center + 0.7), method="bvls").x
    np.testing.assert_allclose(master.project_linf(x[None], center[None], 0.7)[0], nearest)


@pytest.mark.parametrize("seed", SEEDS)
def test_pgd_keeps_to_its_budget(master, seed):
    _, _, X, y = small_problem(seed)
    eps, step_size = np.random.default_rng(seed).uniform(0.2, 1, 2)
    X_adv = master.pgd(Ring().gradient, X, y, eps, step_size, 12)
    assert np.abs(X_adv - X).max() == pytest.approx(eps)


@pytest.mark.parametrize("eps", [0.15, 0.45, 0.85, 1.05])
def test_the_rings_certificate_matches_a_search_of_the_box(eps):
    X, y = ring_sample()
    side = np.linspace(-eps, eps, 61)
    grid = np.stack(np.meshgrid(side, side), -1).reshape(-1, 2)
    safe = [(label * Ring().logit(x + grid) > 0).all() for x, label in zip(X, y, strict=True)]
    np.testing.assert_array_equal(Ring().certified(X, y, eps), safe)


@pytest.mark.parametrize("steps", [1, 2, 7, 40])
def test_the_simulator_misses_nothing_on_the_line(steps):
    line = SCENES["line"]
    exposed = [1 - line.certified(line.X, line.y, eps).mean() for eps in BUDGETS]
    assert [line.error_rate(eps, steps) for eps in BUDGETS] == pytest.approx(exposed)


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        (("line", "PGD", 0.0, 1, 0), ["0 flipped", "48 certified", "0 missed"]),
        (("ring", "FGSM", 2.0, 40, 47), ["24 flipped", "0 certified", "24 missed"]),
        (("ring", "PGD", 2.0, 40, 47), ["48 flipped", "0 certified", "0 missed"]),
    ],
)
def test_the_simulator_shows_its_counts(settings, counts):
    figure = draw_attack(*settings)
    png(figure)
    assert [text.get_text() for text in figure.axes[0].get_legend().texts][:3] == counts


def test_with_model_serves_an_attack_that_loops_over_points(master):
    w, b, X, y = small_problem(0)
    grad = attacks.with_model(master.linear_gradient, w, b)
    np.testing.assert_allclose([grad(x, label) for x, label in zip(X, y, strict=True)], grad(X, y))


@pytest.mark.parametrize("name", RIGHT)
@pytest.mark.parametrize("body", ["pass", "return 0", "return X", "return 0 * X", "return y > 0"])
def test_a_trivial_answer_earns_nothing(name, body):
    assert verdict("02", name, define(name, body)).points == 0


def test_no_two_slips_certify_the_same_points():
    """Results are Boolean, so on careless inputs one slip would be blamed for another."""
    case = (margins.W, margins.B, margins.POINTS, margins.LABELS, 0.25)
    want = tuple(attacks.certified_linf(*case))
    slips = [(mistake, tuple(result())) for mistake, result in margins.certificate_slips(*case)]
    wrong = [result for _, result in slips if result != want]
    assert len(set(wrong)) == len(wrong)
    # These cost only part of the points, so later probes find them.
    unseen = {mistake for mistake, result in slips if result == want}
    assert unseen == {mistakes.BOUNDARY_AS_CORRECT, mistakes.ERRORS_CERTIFIED}


def test_an_edge_case_costs_only_part_of_the_points():
    result = verdict("02", "fgsm", define("fgsm", "X += eps * np.sign(grad(X, y))\nreturn X"))
    assert (result.points, result.mistakes) == (1.5, ("input-overwritten",))


def test_a_guard_in_the_division_earns_a_tip_and_full_points():
    guarded, *exact = (verdict("02", "fgm_l2", source) for source in RIGHT["fgm_l2"])
    assert guarded.passed
    assert guarded.tips
    assert exact and not any(each.tips for each in exact)

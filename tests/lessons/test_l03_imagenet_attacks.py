"""Lesson 03's claims, measured with the master's own answers on the bundled photos."""

import re
from functools import partial
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from scipy.stats import binomtest

from advgrade.masters import master_cells
from advlab import attacks
from advlab.data import Unavailable
from advlab.data.photos import bundled_photos
from advlab.data.round_trip import through_jpeg, through_png
from advlab.models.pretrained import course_robust_resnet18, standard_resnet18
from advlab.plots import images
from advlab.plots.accuracy import wilson_interval
from support.answers import reference

LEVEL = 1 / 255
PHOTOS = bundled_photos()
X, Y, TARGETS = PHOTOS.images, PHOTOS.labels, PHOTOS.targets


@pytest.fixture(scope="module")
def master():
    return SimpleNamespace(**reference("03"))


@pytest.fixture(scope="module")
def standard():
    try:
        return standard_resnet18().model.requires_grad_(False)
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def robust(standard):
    return course_robust_resnet18().model.requires_grad_(False)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def schedule(eps, steps=10):
    return eps, 2.5 * eps / steps, steps


def hits(model, x, classes):
    return int((model(x).argmax(1) == classes).sum())


def losses(model, x, classes):
    return F.cross_entropy(model(x), classes, reduction="none")


def batch(*samples):
    return torch.tensor(samples, dtype=torch.float32)[:, None, None]


def test_the_worked_examples(master):
    def model(x):  # class 0's loss has the example's gradient, up to a positive factor
        z = x.flatten(1) @ torch.tensor([-0.003, 0.4, 0])
        return torch.stack([torch.zeros_like(z), z], dim=1)

    x, y = batch((0.5, 0.99, 0.2)), torch.tensor([0])
    close = torch.testing.assert_close
    close(master.fgsm(model, x, y, 0.03), batch((0.47, 1, 0.2)))
    close(master.targeted_fgsm(model, x, y, 0.03), batch((0.53, 0.96, 0.2)))
    unit = master.normalize_l2(batch((3, 4), (0.03, -0.04), (0, 0)))
    close(unit, batch((0.6, 0.8), (0.6, -0.8), (0, 0)))
    projected = master.project_l2(batch((0.8, 0.9), (0.6, 0.5)), batch(*[(0.5, 0.5)] * 2), 0.25)
    close(projected, batch((0.65, 0.7), (0.6, 0.5)))


def test_fgsm_flips_the_first_photo_and_random_signs_do_not(master, standard):
    x, y = X[:1], Y[:1]
    assert hits(standard, master.fgsm(standard, x, y, 2 * LEVEL), y) == 0
    assert hits(standard, (x + 2 * LEVEL * torch.randn_like(x).sign()).clamp(0, 1), y) == 1


def test_one_targeted_step_lifts_the_target_and_a_longer_one_does_not_help(master, standard):
    def rank(x):
        logits = standard(x)
        return (logits > logits.gather(1, TARGETS[:, None])).sum(1).median()

    short, long = (master.targeted_fgsm(standard, X, TARGETS, n * LEVEL) for n in (2, 32))
    assert rank(short) < rank(X) / 4
    assert rank(short) < rank(long)
    assert max(hits(standard, short, TARGETS), hits(standard, long, TARGETS)) <= 1
    assert hits(standard, long, Y) < hits(standard, X, Y) / 2


def test_pgd_finds_a_far_higher_loss_than_fgsm(master, standard):
    x, y = X[:1], Y[:1]
    one = losses(standard, master.fgsm(standard, x, y, 2 * LEVEL), y)
    assert losses(standard, master.pgd_linf(standard, x, y, *schedule(2 * LEVEL)), y) > 2 * one


def test_the_robust_models_loss_rises_far_less(master, standard, robust):
    def rise(model, x=X[:2], y=Y[:2]):
        attacked = master.pgd_linf(model, x, y, *schedule(LEVEL))
        return losses(model, attacked, y) - losses(model, x, y)

    resisting = rise(robust)
    assert (resisting > 0).all()
    assert (rise(standard) > 4 * resisting).all()


def test_the_robust_models_gradient_is_smoother(standard, robust):
    def roughness(model):
        gradient = attacks.fgsm(LEVEL).gradient(model, X, Y)
        return gradient.diff(dim=3).flatten(1).norm(dim=1) / gradient.flatten(1).norm(dim=1)

    assert (roughness(robust) < roughness(standard)).all()


@pytest.mark.slow
def test_only_a_gradient_tells_the_models_apart_and_the_engine_agrees(master, standard, robust):
    noise = partial(master.pgd_linf, eps=LEVEL, step_size=0, steps=0, random_start=True)
    pgd = partial(master.pgd_linf, eps=LEVEL, step_size=LEVEL / 2, steps=5)
    scores = []
    for model in (standard, robust):
        noisy = master.robust_accuracy(model, X, Y, noise)
        assert round(noisy * len(X)) >= hits(model, X, Y) - 1
        scores.append(master.robust_accuracy(model, X, Y, pgd))
        run = attacks.evaluate(model, X, Y, attacks.pgd(LEVEL, 5, random_start=False), "float32")
        assert run.robust_accuracy == pytest.approx(scores[-1])
    assert scores[0] == 0 < scores[1]


@pytest.mark.slow
def test_against_steps_one_curve_collapses_and_the_other_levels_off(standard, robust):
    falling, holding = (
        attacks.evaluate(model, X, Y, attacks.pgd(LEVEL, 20, LEVEL / 4)).accuracy_by_step()
        for model in (standard, robust)
    )
    assert falling[0] > 0.5
    assert falling[5] == 0
    assert holding[14] == holding[20] > 0


@pytest.mark.slow
def test_against_the_budget_the_robust_curve_lies_to_the_right_and_falls_too(standard, robust):
    sweep = [attacks.pgd(n * LEVEL, 5, random_start=False) for n in (0.25, 1, 16)]
    weak, strong = (attacks.accuracy_by_budget(model, X, Y, sweep) for model in (standard, robust))
    assert weak[0] <= 0.6 * hits(standard, X, Y) / len(X)
    assert strong[1] > weak[1]
    assert strong[2] == 0


@pytest.mark.slow
def test_targeted_pgd_steers_the_standard_model_where_one_step_cannot(master, standard, robust):
    def steered(model):
        return hits(model, master.targeted_pgd(model, X, TARGETS, *schedule(LEVEL)), TARGETS)

    assert hits(standard, master.targeted_fgsm(standard, X, TARGETS, LEVEL), TARGETS) <= 1
    assert steered(standard) > len(X) / 2
    assert steered(robust) <= 1


def test_a_far_larger_budget_steers_the_robust_model(master, robust):
    attacked = master.targeted_pgd(robust, X[:1], TARGETS[:1], *schedule(32 * LEVEL, 20))
    assert hits(robust, attacked, TARGETS[:1]) == 1


def test_the_ball_around_the_box_allows_larger_changes_and_more_damage(master, robust):
    x, y = X[:1], Y[:1]
    in_box = master.pgd_linf(robust, x, y, *schedule(LEVEL))
    in_ball = master.pgd_l2(robust, x, y, *schedule(LEVEL * x.numel() ** 0.5))
    assert 0.9 < (in_ball - x).norm() / (in_box - x).norm() < 1.1
    assert (in_ball - x).abs().max() > 4 * LEVEL
    assert losses(robust, in_ball, y) > losses(robust, in_box, y)


@pytest.mark.slow
def test_what_survives_saving(master, standard):
    faint, small, large = (
        master.pgd_linf(standard, X, Y, *schedule(n * LEVEL, 5)) for n in (0.4, 1, 8)
    )
    assert hits(standard, faint, Y) < hits(standard, X, Y)
    assert torch.equal(through_png(faint), X)
    assert hits(standard, through_png(small), Y) == 0
    assert hits(standard, through_jpeg(small, 30), Y) > hits(standard, through_jpeg(large, 30), Y)


def test_png_rounds_to_the_nearest_level_and_jpeg_loses_more():
    assert torch.equal(through_png(X - 0.4 * LEVEL), X)
    torch.testing.assert_close(through_png(X + 0.6 * LEVEL), (X + LEVEL).clamp(0, 1))
    fine, coarse = ((through_jpeg(X, quality) - X).norm() for quality in (90, 30))
    assert 0 < fine < coarse


def test_the_library_call_shown_as_text_gives_the_lessons_pgd(master, standard, monkeypatch):
    pytest.importorskip("robustness.attacker")
    for owner in (torch.Tensor, torch.nn.Module):
        monkeypatch.setattr(owner, "cuda", lambda self: self)
    text = "\n".join(cell.source for cell in master_cells("03") if cell.cell_type == "markdown")
    (call,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    namespace = {"torch": torch, "standard": SimpleNamespace(model=standard), "few": PHOTOS[:1]}
    exec(call, namespace)
    theirs = namespace["attacked"]
    ours = master.pgd_linf(standard, X[:1], Y[:1], 2 * LEVEL, 0.5 * LEVEL, 10)
    assert (theirs - X[:1]).abs().max().item() == pytest.approx(2 * LEVEL, rel=1e-3)
    assert 0.9 < losses(standard, theirs, Y[:1]) / losses(standard, ours, Y[:1]) < 1.1


@pytest.mark.parametrize(("correct", "n"), [(0, 5), (5, 5), (16, 32), (30, 50)])
def test_the_interval_is_wilsons(correct, n):
    expected = binomtest(correct, n).proportion_ci(method="wilson")
    assert wilson_interval(correct / n, n) == pytest.approx(tuple(expected), abs=1e-4)


def test_a_figure_of_an_attack_that_changed_nothing_still_says_what_it_shows(monkeypatch):
    shown = []
    monkeypatch.setattr(images, "display", lambda bundle, **_: shown.append(bundle))
    shares = torch.tensor([0.1, 0.6, 0.1, 0.1, 0.1])
    unchanged = X[0].clone().requires_grad_()
    row = images.Outcome("No budget", X[0], unchanged, shares, shares, label=1)
    images.show_outcomes([row], list("abcde"), PHOTOS.credits[0])
    assert shown[0]["text/plain"] == "No budget. Clean: b, 60.0%. Attacked: b, 60.0%."

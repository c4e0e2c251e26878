"""Lesson 09: its reference answers, its checks of random code, and the claims of its prose."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from torch import tensor
from torchvision.transforms import v2

from advgrade.masters import master_cells
from advlab.intervals import mean_interval
from advlab.lessons import load_lesson
from answer_bank import bank
from support.answers import reference, verdict

COAT, SANDAL, SHIRT = 4, 5, 6
quickly = settings(max_examples=25, deadline=None, derandomize=True)


def run_master(live):
    """What the master's cells leave behind, with no figures. `live` runs the demos too."""
    names = dict(reference("09"), ready=lambda *answers: live)
    for unwanted in [name for name in names if name.startswith("show_")] + ["progress"]:
        names[unwanted] = lambda *args, **kwargs: None
    names["device"] = torch.device("cpu")
    for cell in master_cells("09"):
        if cell.cell_type == "code" and "setup" not in cell.metadata.get("tags", ()):
            exec(cell.source, names)
    return SimpleNamespace(**names)


@pytest.fixture(scope="module")
def own():
    return SimpleNamespace(**reference("09"))


@pytest.fixture(scope="module")
def stored():
    return run_master(live=False)


@pytest.fixture(scope="module")
def run():
    return run_master(live=True)


# The reference answers


def test_cifar_10_lt_has_the_published_counts(own):
    counts = own.long_tail_counts(5000, 0.02, 10)
    assert counts == [5000, 3237, 2096, 1357, 878, 568, 368, 238, 154, 100]
    y = torch.arange(50_000) % 10
    kept = y[own.long_tail_positions(y, tensor(counts))]
    assert (len(kept), kept.bincount().tolist()) == (13_996, counts)
    assert 0.03 < sum(counts[-3:]) / sum(counts) < 0.04


@quickly
@given(seed=st.integers(0, 999), count=st.integers(1, 5000), tau_b=st.floats(0, 3))
def test_with_equal_counts_balanced_softmax_is_cross_entropy(own, seed, count, tau_b):
    torch.manual_seed(seed)
    z, y = torch.randn(6, 4), torch.randint(4, (6,))
    loss = own.balanced_softmax(z, y, torch.full((4,), count), tau_b)
    assert loss == pytest.approx(F.cross_entropy(z, y).item(), abs=1e-4)


def test_balanced_softmax_takes_the_prior_out_of_the_logits(own):
    counts, y = tensor([90, 10]), tensor([0] * 9 + [1])
    z = torch.zeros(2, requires_grad=True)
    own.balanced_softmax(z.expand(10, 2), y, counts, 1.0).backward()
    assert z.grad.abs().max() < 1e-6


@quickly
@given(seed=st.integers(0, 999), stretch=st.floats(0.01, 100))
def test_cosines_and_kl_agree_with_scipy_and_ignore_lengths(own, seed, stretch):
    torch.manual_seed(seed)
    f, w, a, b = torch.randn(5, 7), torch.randn(3, 7), torch.randn(5, 3), torch.randn(5, 3)
    cosines = own.cosine_head(stretch * f, w / stretch, 0.0)
    assert np.allclose(cosines, 1 - cdist(f, w, "cosine"), atol=1e-5)
    divergence = stats.entropy(a.softmax(1), b.softmax(1), axis=1).mean()
    assert own.kl_term(a, b).item() == pytest.approx(divergence, abs=1e-5)


def test_the_schedules_agree_with_torch_and_the_released_one_ends_at_1e_28(own):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.1)
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [60, 75])
    for rate in own.learning_rates(0.1, 80, 60, 75, False):
        optimizer.step()
        scheduler.step()
        assert scheduler.get_last_lr() == pytest.approx([rate])
    released = np.log10(own.learning_rates(0.1, 80, 60, 75, True))
    assert released[[58, 59, 62, 79]] == pytest.approx([-1, -2, -5, -28])


def test_mixup_mixes_like_torchvision(own):
    torch.manual_seed(0)
    x, y = torch.rand(2, 3, 4, 5), tensor([2, 0])
    theirs = v2.MixUp(alpha=2.0, num_classes=3)(x, y)
    for images, shares in (theirs, own.mixup(x, y, 3, 2.0)):
        assert torch.allclose(images, torch.einsum("nm,mchw->nchw", shares[:, y], x), atol=1e-6)


def test_the_worked_examples(own):
    counts, head, tail = tensor([90, 10]), tensor([0]), tensor([1])
    assert own.long_tail_counts(100, 0.1, 3) == [100, 31, 10]
    assert own.long_tail_positions(tensor([1, 0, 1, 0, 0]), tensor([2, 1])).tolist() == [0, 1, 3]
    cases = ([0.0, 0], head), ([0.0, 0], tail), ([0, 2.2], tail)
    losses = [own.balanced_softmax(tensor([z]), y, counts, 1).item() for z, y in cases]
    assert losses == pytest.approx([0.11, 2.30, 0.69], abs=0.005)
    c = own.cosine_head(tensor([[3.0, 4]]), tensor([[10.0, 0], [0, 1]]), 0)
    assert c[0].tolist() == pytest.approx([0.6, 0.8])
    assert own.class_margins(counts, 10, 0.1, 0.3).tolist() == pytest.approx([0.166, 0.1], abs=5e-4)
    loss = own.cosine_margin_loss(c, tail, counts, 10, 0.1, 1.5, 0.3)
    assert loss.item() == pytest.approx(2.39, abs=0.005)
    p, q = tensor([[0.9, 0.1]]).log(), torch.zeros(1, 2)
    assert [own.kl_term(p, q), own.kl_term(q, p)] == pytest.approx([0.37, 0.51], abs=0.005)
    rivals = tensor([0.5] + 8 * [0])
    assert [(s * rivals).softmax(0)[0] for s in (1, 10)] == pytest.approx([0.17, 0.95], abs=0.005)
    assert own.learning_rates(1, 4, 2, 4, False) == pytest.approx([1, 0.1, 0.1, 0.01])
    assert own.learning_rates(1, 4, 2, 4, True) == pytest.approx([1, 0.1, 0.01, 0.0001])
    assert round(196 * (1 - (195 / 196) ** 64)) == 55


def test_the_interval_over_seeds_is_students():
    runs = [3.0, 7.0, 8.5]
    mean, reach = mean_interval(runs)
    expected = stats.ttest_1samp(runs, 0).confidence_interval()
    assert (mean - reach, mean + reach) == pytest.approx(expected)
    assert reach / stats.sem(runs) == pytest.approx(4.3, abs=0.005)
    assert mean_interval([2.0]) == (2, np.inf)


# The checks


@pytest.mark.parametrize("exercise", load_lesson("09").automatic, ids=lambda e: e.id)
def test_trivial_answers_earn_nothing(exercise):
    for result in ("None", "0", "args[0]", "args[-1]", "args[:2]", "[]", "torch.zeros(())"):
        source = f"def {exercise.id}(*args): return {result}"
        assert verdict("09", exercise.id, source).points == 0, result


@pytest.mark.parametrize("name", ["mixup", "rand_augment"])
def test_random_answers_pass_whatever_they_draw(name):
    for seed in random.Random(0).sample(range(10**6), 10):
        reseeded = f"):\n    torch.manual_seed({seed})\n"
        result = verdict("09", name, bank("09").RIGHT[name][0].replace("):\n", reseeded, 1))
        assert result.passed, (seed, result.message)


# The live experiments


@pytest.mark.slow
def test_the_tail_recovers_and_the_head_pays_less(run):
    at, bsl = run.live["under PGD"].values()
    gain = bsl - at
    assert at[:3].mean() == pytest.approx(0.8, abs=0.07) and at[-3:].mean() < 0.55
    assert gain[-3:].mean() > 0.2 and 0 < -gain[:3].mean() < gain[-3:].mean()
    assert gain.mean() > 0.03
    assert run.live["clean"]["AT-BSL"].mean() > run.live["clean"]["AT"].mean()
    assert gain[SANDAL] < 0 and max(at[SHIRT], bsl[SHIRT]) < 0.1


@pytest.mark.slow
def test_rare_classes_lose_to_common_ones_that_look_alike(run):
    guesses = run.pair["AT"](run.test.x).argmax(1)

    def mistaken_for(label):
        return guesses[(run.test.y == label) & (guesses != label)]

    assert mistaken_for(COAT).mode().values == 2
    assert mistaken_for(7).mode().values == SANDAL
    assert torch.isin(mistaken_for(SHIRT), tensor([0, 2, COAT])).float().mean() > 0.7


@pytest.mark.slow
def test_robal_leads_under_pgd_and_loses_more_to_cw(run):
    bsl, robal = ([each.mean() for each in attacks.values()] for attacks in run.duel.values())
    assert robal[0] > bsl[0] + 0.015
    assert abs(bsl[0] - bsl[1]) < 0.02 < robal[0] - robal[1]


# The stored studies


def test_the_ablation_reads_as_the_text_says(stored):
    arms = list(stored.ablation.arms.values())
    at, bsl, stronger, cosine, margin, robal = arms
    steps = 100 * np.diff([arm.overall("worst").mean() for arm in arms])
    assert steps.argmax() == 0 and steps[0] == pytest.approx(8, abs=0.6)
    recovered = bsl.tail("worst") - at.tail("worst")
    assert recovered.min() < 0.3 and 0.35 < recovered.mean() < 0.4 and recovered.max() > 0.5
    assert steps[1] < 0 < steps[1:4].sum() and steps[3] == pytest.approx(4, abs=0.6)
    assert abs(steps[4]) < 1
    assert (stronger.tail("worst") - bsl.tail("worst")).mean() == pytest.approx(0.09, abs=0.005)
    assert stronger.per_class("worst")[:, 2].mean() < 0.1
    lifted = margin.per_class("worst") - cosine.per_class("worst")
    assert (lifted[:, [0, 2]] > 0.1).all() and lifted[:, COAT].mean() < -0.1
    lead = np.sort(100 * (robal.overall("worst") - bsl.overall("worst")))
    assert abs(lead[0]) < 0.5 and lead[1] > 3 and lead.mean() == pytest.approx(3, abs=0.5)
    for what in ("cpu_seconds", "peak_bytes"):
        assert stored.cost(bsl, what).mean() < 1.2
        assert stored.cost(robal, what).mean() == pytest.approx(2, abs=0.3)


def test_pgd_overstates_the_cosine_head_alone(stored):
    flat, angular = stored.flat, stored.angular
    assert stored.overstated(flat).mean() < 0.015
    assert stored.overstated(angular).mean() == pytest.approx(0.05, abs=0.006)
    gaps = (angular.per_class("pgd") - angular.per_class("worst")).mean(0)
    assert set(gaps.argsort()[-2:]) == {SANDAL, SHIRT}
    leads = [(angular.overall(m) - flat.overall(m)).mean() for m in ("pgd", "worst")]
    assert leads == pytest.approx([0.07, 0.03], abs=0.006)
    assert abs((angular.overall("worst") - stored.bsl.overall("worst")).mean()) < 0.015


def test_the_released_schedule_stalls_and_neither_overfits(stored):
    described, released = stored.described, stored.released
    assert np.array_equal(described.curve("loss")[:, :60], released.curve("loss")[:, :60])
    assert (described.curve("loss")[:, -5:].mean(1) < released.curve("loss")[:, -5:].mean(1)).all()
    assert np.log10(released.curve("rate")[:, -1]) == pytest.approx(-28)
    for arm in (described, released):
        above = arm.curve("robust")[:, -1] - arm.overall("worst", "last")
        assert above.mean() == pytest.approx(0.1, abs=0.015)
        for part in (arm.overall, arm.head, arm.tail):
            assert (part("worst", "best") - part("worst", "last")).mean() < 0.01
    weights = sum(each.numel() for each in stored.network(cosine=True).parameters())
    assert round(weights, -3) == 34_000


def test_no_augmentation_helps(stored):
    gains, plain = dict(stored.gains), stored.plain
    assert abs(gains.pop("AugMix").mean()) < 0.005
    for name, gain in gains.items():
        assert (gain < 0).all()
        assert (stored.augmented[name].overall("clean") < plain.overall("clean")).all()
    assert min(gains, key=lambda name: gains[name].mean()) == "MixUp"
    assert (stored.augmented["MixUp"].tail() - plain.tail()).mean() < 2 * gains["MixUp"].mean()
    assert (plain.values("best_epoch") == 5).all()


def test_the_pool_study_shows_harm_and_no_gain(stored):
    plain = stored.plain
    gains = {name: runs - plain.overall() for name, runs in stored.singles.items()}
    chance = np.abs(gains["Color"]).max()
    assert 0.02 < chance < 0.05 and max(gain.mean() for gain in gains.values()) < chance
    assert (gains["Solarize"] < -0.1).all() and (gains["Equalize"] < -0.1).all()
    assert stored.singles["Solarize"].min() == pytest.approx(0.1, abs=0.005)
    assert gains["AutoContrast"].mean() > 0
    by_size = np.mean(list(stored.by_size.values()), axis=1)
    assert set(by_size.argsort()[:2] + 2) == {6, 7}
    assert by_size[-1] > by_size.min() + 0.03 and by_size.max() < plain.overall().mean()
    assert np.mean(list(stored.added_back.values()), axis=1).argmax() == 0
    change = (stored.pools["only Equalize"].per_class() - plain.per_class()).mean(0)
    assert (change[-3:] < -0.15).all() and change[SANDAL] > 0.3


def test_the_closing_table_says_what_held(stored):
    verdicts = {
        text: row[-1].strip("*") for text, row in stored.rows.items() if "CIFAR" not in text
    }
    assert {text for text, word in verdicts.items() if word == "held"} == {
        "BSL raises robust accuracy",
        "BSL raises it on the tail",
        "AT-BSL saves time",
        "AT-BSL saves memory",
        "The cosine head looks better under PGD",
        "PGD overstates its robustness",
        "RoBal's released schedule stops the learning",
        "One operation alone adds little",
        "Equalize alone does harm",
    }
    assert {text for text, word in verdicts.items() if word == "failed"} == {
        "Augmentation raises robust accuracy",
        "AT-BSL with RandAugment beats RoBal",
    }
    assert verdicts["Solarize alone does harm"] == "undecided"


def test_the_closing_table_says_what_held_on_cifar_10_lt(stored):
    verdicts = [row[-1].strip("*") for text, row in stored.rows.items() if "CIFAR" in text]
    assert verdicts == ["held"] * 3 + ["undecided"] * 2
    weights = sum(
        each.numel() for each in stored.network("resnet8", shape=(3, 32, 32)).parameters()
    )
    assert round(weights, -5) == 300_000

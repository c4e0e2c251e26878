"""The bundled results. What lesson 09 says about them is pinned by that lesson's tests."""

import numpy as np
import pytest

from advlab.long_tail.split import class_counts
from advlab.studies.catalogue import STUDIES
from advlab.studies.results import BUNDLED, load

STORED = sorted(path.name.removesuffix("-quick.json") for path in BUNDLED.iterdir())


@pytest.mark.parametrize("study", STORED)
def test_stored_results_are_complete_and_have_their_studys_present_settings(study):
    results, wanted = load(study), STUDIES[study].runs("quick")
    assert list(results.arms) == list(wanted)
    for name, arm in results.arms.items():
        assert [run["settings"] for run in arm.runs] == [each.plain() for each in wanted[name]]
        for run, settings in zip(arm.runs, wanted[name], strict=True):
            assert run["counts"] == class_counts(settings.head, settings.ratio)
            assert {len(curve) for curve in run["curves"].values()} == {settings.epochs}
            assert run["best_epoch"] == np.argmax(run["curves"]["robust"]) + 1
            assert run["versions"]["torch"] and run["cpu_seconds"] > 0 and run["peak_bytes"] > 0
            for scores in (run["best"], run["last"]):
                assert set(scores) == {"clean", "worst", *settings.attacks}
                table = np.array(list(scores.values()))
                assert (table <= scores["clean"]).all() and (table >= scores["worst"]).all()


def test_stored_results_are_small_and_hold_no_path():
    contents = b"".join(path.read_bytes() for path in BUNDLED.iterdir())
    assert len(contents) < 1e6 and b"/" not in contents


@pytest.mark.parametrize("measure", ["pgd", "worst"])
def test_on_fashion_mnist_at_bsl_beats_at_overall_and_on_the_tail_for_every_seed(measure):
    results = load("ablation")
    assert results["AT-BSL"].overall(measure).min() > results["AT"].overall(measure).max()
    assert results["AT-BSL"].tail(measure).min() > results["AT"].tail(measure).max()


def test_every_study_has_stored_results():
    assert sorted(STUDIES) == STORED


@pytest.mark.parametrize("measure", ["pgd", "worst"])
def test_on_cifar_10_lt_at_bsl_beats_at_overall_and_on_the_tail(measure):
    results = load("cifar")
    assert sum(results.first_run["counts"]) == 13_996
    assert results["AT-BSL"].overall(measure).min() > results["AT"].overall(measure).max()
    assert results["AT-BSL"].tail(measure).min() > results["AT"].tail(measure).max()


def test_on_cifar_10_lt_robals_lead_is_the_weak_attacks_and_augmentation_adds_nothing():
    at, robal, bsl, augmented = load("cifar").arms.values()
    assert at.tail("worst") < 0.05 < 0.2 < bsl.tail("worst") < 0.25
    assert not at.per_class("worst")[0, -2:].any()
    assert bsl.head("worst") < at.head("worst")
    assert bsl.overall("worst") - at.overall("worst") == pytest.approx([0.03], abs=0.005)
    for arm in (at, robal, bsl, augmented):
        assert (arm.per_class("worst")[0, 3:5] < 0.11).all()  # cats and deer
    assert robal.overall("pgd") > bsl.overall("pgd") + 0.02
    assert abs(robal.overall("worst") - bsl.overall("worst")) < 0.01
    assert augmented.overall("worst") <= bsl.overall("worst")
    assert bsl.overall("clean") - augmented.overall("clean") == pytest.approx([0.02], abs=0.005)


def test_on_cifar_10_lt_no_method_overfits():
    for arm in load("cifar").arms.values():
        assert abs(arm.overall("worst", "best") - arm.overall("worst", "last")) < 0.01

"""The studies: for each, its arms, and for each arm, the settings of its runs."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from advlab.long_tail.names import AUGMENTATIONS, OPERATIONS
from advlab.studies.settings import Settings

FULL = Settings()
# RoBal's own training, which the studies of RoBal follow at full size.
FULL_ROBAL = FULL.but(epochs=80, batch_size=64, steps=5, weight_decay=2e-4, schedule="described")
QUICK = Settings(
    data="fashion",
    head=1000,
    validation=30,
    network="small",
    epochs=5,
    batch_size=64,
    eps=0.1,
    steps=2,
    step_size=0.0625,
    crop_and_flip=False,
    test_steps=10,
)
# Overfitting needs many passes over each image, so there are fewer images.
QUICK_AND_LONG = QUICK.but(head=300, epochs=80, validation=50)
QUICK_CIFAR = FULL.but(network="resnet8", epochs=55, steps=3, step_size=4 / 255)

BSL: dict[str, Any] = {"tau_b": 1.0}
COSINE: dict[str, Any] = {"tau_b": 1.5, "cosine": True}
MARGIN: dict[str, Any] = COSINE | {"m0": 0.1, "tau_m": 0.3}
ROBAL: dict[str, Any] = MARGIN | {"beta": 6.0}

Arms = dict[str, Settings]


def _ablation(full: bool, seed: int) -> Arms:
    plain = FULL_ROBAL if full else QUICK
    return {
        "AT": plain,
        "AT-BSL": plain.but(**BSL),
        "+ τ_b = 1.5": plain.but(tau_b=1.5),  # RoBal's value, so that each step changes one thing
        "+ cosine head": plain.but(**COSINE),
        "+ margin": plain.but(**MARGIN),
        "RoBal": plain.but(**ROBAL),
    }


def _cosine(full: bool, seed: int) -> Arms:
    arms = _ablation(full, seed)
    return {
        "linear head": arms["+ τ_b = 1.5"],
        "cosine head": arms["+ cosine head"],
        "RoBal": arms["RoBal"],
    }


def _overfitting(full: bool, seed: int) -> Arms:
    robal = (FULL_ROBAL if full else QUICK_AND_LONG).but(**ROBAL)
    return {name: robal.but(schedule=name) for name in ("described", "released")}


def _augmentations(full: bool, seed: int) -> Arms:
    plain = (FULL if full else QUICK).but(**BSL)
    # With a linear head the other attacks add little, and these runs are many.
    return {"none": plain} | {
        name: plain.but(augmentation=name, attacks=("pgd",)) for name in AUGMENTATIONS
    }


def _pool(full: bool, seed: int) -> Arms:
    shuffled = random.Random(seed).sample(OPERATIONS, len(OPERATIONS))
    pools = {f"only {name}": [name] for name in OPERATIONS[1:]}
    pools |= {f"{size} operations": shuffled[:size] for size in range(2, 15)}
    pools |= {"pool of 11": list(OPERATIONS[:11])}
    pools |= {f"+ {OPERATIONS[size - 1]}": list(OPERATIONS[:size]) for size in (12, 13, 14)}
    shared = _augmentations(full, seed)
    return {"none": shared["none"]} | {
        name: shared["RandAugment"].but(pool=tuple(sorted(pool, key=OPERATIONS.index)))
        for name, pool in pools.items()
    }


def _cifar(full: bool, seed: int) -> Arms:
    plain = FULL if full else QUICK_CIFAR
    return {
        "AT": plain,
        "RoBal": (FULL_ROBAL if full else plain).but(**ROBAL),
        "AT-BSL": plain.but(**BSL),
        "AT-BSL + RandAugment": plain.but(**BSL, augmentation="RandAugment"),
    }


@dataclass(frozen=True)
class Study:
    summary: str
    arms: Callable[[bool, int], Arms]
    seeds: int = 3

    def runs(self, size: str, seeds: int | None = None) -> dict[str, list[Settings]]:
        """For each arm, a run for each of the seeds 0, 1, ..."""
        runs: dict[str, list[Settings]] = {}
        for seed in range(seeds or self.seeds):
            for name, settings in self.arms(size == "full", seed).items():
                runs.setdefault(name, []).append(settings.but(seed=seed))
        return runs


STUDIES = {
    "ablation": Study("From AT to RoBal, part by part, with time and memory", _ablation),
    "cosine": Study("The cosine head under PGD, CW and scaled-logit attacks", _cosine),
    "overfitting": Study("RoBal under its paper's schedule and its code's", _overfitting),
    "augmentations": Study("AT-BSL with each of seven augmentations", _augmentations),
    "pool": Study("RandAugment with smaller pools of operations", _pool),
    "cifar": Study("AT, RoBal, AT-BSL and AT-BSL + RandAugment on CIFAR-10-LT", _cifar, seeds=1),
}

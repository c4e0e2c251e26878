"""Reads a study's results: the bundled ones, or those in the folder that ADVLAB_RESULTS names.

A study is one file, `STUDY-SIZE.json`. It has arms, and each arm has one run per seed.

| Study | Arms, in order |
|---|---|
| ablation | AT, AT-BSL, "+ τ_b = 1.5", "+ cosine head", "+ margin", RoBal (with the KL term) |
| cosine | "linear head", "cosine head", RoBal: the ablation's third, fourth and sixth |
| overfitting | described, released: RoBal under its paper's schedule and its code's |
| augmentations | none, then AT-BSL with each of `long_tail.names.AUGMENTATIONS` |
| pool | none; "only ShearX" … "only Equalize"; "2 operations" … "14 operations", drawn anew for |
| | each seed; "pool of 11", then "+ Solarize", "+ AutoContrast", "+ Equalize", cumulatively |
| cifar | AT, RoBal, AT-BSL, "AT-BSL + RandAugment" |

A run holds:

- `settings`, its seed among them; `versions` of Python and the libraries; the kind of `device`;
- `data`, a name for captions; `classes`; `counts` of training images and `test_counts`, by class;
- `curves`, by epoch: `rate`, training `loss`, and the validation images' `clean` and `robust`
  accuracy, the latter under the training attack;
- `best_epoch`, from 1: the first with the highest robust accuracy on the validation images;
- `best` and `last`: those two epochs' accuracy on the test images, by class, under each measure:
  `clean`, each of the settings' `attacks`, and `worst`, the images that withstand all of them;
- `cpu_seconds` and `seconds` (by the clock) of training, without validation or test;
- `peak_bytes` of a training step: weights, gradients, momentum and all that backward needs kept.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from advlab.data import Unavailable
from advlab.data.settings import path_setting
from advlab.paths import DATA
from advlab.size import size as chosen_size

BUNDLED = DATA / "results"
TAIL = 3  # the tail is this many of the rarest classes, and the head as many of the commonest
Array = NDArray[np.float64]
Which = Literal["best", "last"]


@dataclass(frozen=True)
class Arm:
    """One method. Every array has a row for each seed, and accuracies run from 0 to 1."""

    runs: list[dict[str, Any]]

    def per_class(self, measure: str = "pgd", epoch: Which = "best") -> Array:
        return np.array([run[epoch][measure] for run in self.runs])

    def overall(self, measure: str = "pgd", epoch: Which = "best") -> Array:
        return self.per_class(measure, epoch).mean(1)

    def head(self, measure: str = "pgd", epoch: Which = "best") -> Array:
        return self.per_class(measure, epoch)[:, :TAIL].mean(1)

    def tail(self, measure: str = "pgd", epoch: Which = "best") -> Array:
        return self.per_class(measure, epoch)[:, -TAIL:].mean(1)

    def curve(self, name: str = "robust") -> Array:
        return np.array([run["curves"][name] for run in self.runs])

    def values(self, name: str) -> Array:
        """`cpu_seconds`, `seconds`, `peak_bytes` or `best_epoch`."""
        return np.array([run[name] for run in self.runs], dtype=float)


@dataclass(frozen=True)
class Results:
    """`results["AT-BSL"]` is an arm."""

    study: str
    size: str
    arms: dict[str, Arm]
    bundled: bool

    def __getitem__(self, arm: str) -> Arm:
        return self.arms[arm]

    @property
    def first_run(self) -> dict[str, Any]:
        """For what the runs share: `data`, `classes`, `counts`, and most `settings`."""
        return next(iter(self.arms.values())).runs[0]

    @property
    def caption(self) -> str:
        """Whose results these are, and from what."""
        run, seeds = self.first_run, len(next(iter(self.arms.values())).runs)
        return (
            f"{'Stored' if self.bundled else 'Your'} results of `advlab reproduce {self.study} "
            f"--size {self.size}`: {run['data']}, {sum(run['counts']):,} training images, "
            f"{run['settings']['epochs']} epochs, {seeds} seed{'s' * (seeds > 1)}."
        )


def results_file(folder: Path, study: str, size: str) -> Path:
    return folder / f"{study}-{size}.json"


def load(study: str, folder: str | Path | None = None, size: str | None = None) -> Results:
    """From `folder` or ADVLAB_RESULTS if the study is there, else the bundled results.

    Without `size`, one's own results are read at ADVLAB_SIZE and the bundled ones at `quick`.
    """
    own = Path(folder).expanduser() if folder else path_setting("ADVLAB_RESULTS")
    if own and not own.is_dir():
        raise Unavailable(f"There is no folder of results at {own}.")
    bundled = results_file(BUNDLED, study, size or "quick")
    requested = results_file(own, study, size or chosen_size()) if own else bundled
    file = requested if requested.is_file() else bundled
    if not file.is_file():
        raise Unavailable(f"There are no results of {study!r}. See `advlab reproduce --list`.")
    stored = json.loads(file.read_bytes())
    arms = {name: Arm(runs) for name, runs in stored["arms"].items()}
    return Results(stored["study"], stored["size"], arms, bundled=file == bundled)

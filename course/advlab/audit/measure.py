"""Run the attacks. Every result is a mask over the images: which are still classified correctly."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from tqdm.auto import tqdm

from advlab.attacks import Attack, EachRival, SquareSearch, fgsm, margin, pgd
from advlab.attacks.evaluation import run_attacks
from advlab.attacks.isolation import Model
from advlab.attacks.norms import Norm
from advlab.audit.inputs import widest_budget
from advlab.audit.subject import Subject

AnyAttack = Callable[[Model, Tensor, Tensor], Tensor]

STEPS = (1, 2, 5, 10, 20, 50, 100)
SHORT_RUN = 20
BUDGET_FACTORS = (0.25, 0.5, 1, 1.5, 2)
EOT_DRAWS = 16
VOTES = 15

FGSM = "FGSM"
PGD = "PGD, cross-entropy"
MARGIN = "PGD, margin loss"
RIVALS = "PGD, each rival class"
SEARCH = "Random search, no gradient"
EOT = "PGD with EOT, cross-entropy"
EOT_MARGIN = "PGD with EOT, margin loss"
SHORT_PGD = f"PGD-{SHORT_RUN}, this budget or less"


@dataclass(frozen=True)
class Measurements:
    """`alone` has each attack's survivors at ε, `by_step` PGD's, and `unbounded` PGD's when any
    image is allowed. `flat` marks the correct images whose gradient is zero or NaN."""

    eps: float
    norm: Norm
    y: Tensor
    correct: Tensor
    alone: dict[str, Tensor]
    by_step: dict[int, Tensor]
    by_budget: dict[float, dict[str, Tensor]]
    unbounded: Tensor
    flat: Tensor
    random: bool
    blocked: str

    @property
    def robust(self) -> Tensor:
        """The worst case, image by image."""
        return torch.stack(list(self.alone.values())).all(0)


def share(mask: Tensor) -> float:
    return int(mask.sum()) / len(mask)


def measure(subject: Subject, eps: float, norm: Norm) -> Measurements:
    widest = widest_budget(norm, subject.x)
    budgets = [eps * factor for factor in BUDGET_FACTORS if eps * factor <= widest]
    long_run = pgd(eps, STEPS[-1], eps / 4, norm=norm)
    # From the clean image: a random start in so large a ball would win with no gradient at all.
    unlimited = pgd(widest, 50, widest / 20, random_start=False, norm=norm)
    stronger = _stronger_attacks(eps, norm, subject.classifier.is_random)
    stages = len(stronger) + len(budgets) + 2
    with tqdm(desc="Auditing", total=stages, unit=" stages", delay=2, leave=False) as bar:
        everything = torch.ones_like(subject.y, dtype=torch.bool)
        correct = subject.map_batches(lambda x, y: _is_correct(subject, x, y), everything)
        flat = subject.map_batches(lambda x, y: _lacks_gradient(subject, long_run, x, y), correct)
        by_step = _find_survivors_by_step(subject, long_run, correct)
        bar.update()
        by_budget, standing = {}, correct
        for budget in budgets:
            standing = _find_survivors(subject, pgd(budget, SHORT_RUN, norm=norm), standing)
            one_step = _find_survivors(subject, fgsm(budget, norm=norm), correct)
            by_budget[budget] = {FGSM: one_step.cpu(), SHORT_PGD: standing.cpu()}
            bar.update()
        alone = {FGSM: by_budget[eps][FGSM], SHORT_PGD: by_budget[eps][SHORT_PGD]}
        alone[PGD] = by_step[STEPS[-1]]
        for name, attack in stronger.items():
            alone[name] = _find_survivors(subject, attack, correct).cpu()
            bar.update()
        unbounded = _find_survivors(subject, unlimited, correct)
    return Measurements(
        eps=eps,
        norm=norm,
        y=subject.y.cpu(),
        correct=correct.cpu(),
        alone=alone,
        by_step=by_step,
        by_budget=by_budget,
        unbounded=unbounded.cpu(),
        flat=flat.cpu(),
        random=subject.classifier.is_random,
        blocked=subject.classifier.gradient_error,
    )


def _stronger_attacks(eps: float, norm: Norm, random: bool) -> dict[str, AnyAttack]:
    by_margin = pgd(eps, 50, eps / 4, norm=norm, loss=margin)
    if random:  # a search that stops at the first error would only be collecting noise
        averaged = pgd(eps, SHORT_RUN, eps / 4, norm=norm, eot=EOT_DRAWS)
        return {MARGIN: by_margin, EOT: averaged, EOT_MARGIN: replace(averaged, loss=margin)}
    return {MARGIN: by_margin, RIVALS: EachRival(eps, norm), SEARCH: SquareSearch(eps, norm)}


def _lacks_gradient(subject: Subject, attack: Attack, x: Tensor, y: Tensor) -> Tensor:
    unfiltered = replace(subject.classifier.original, gradient_hook=None)
    gradient = attack.gradient(unfiltered, x, y).flatten(1)
    return (gradient == 0).all(1) | ~gradient.isfinite().all(1)


def _is_correct(subject: Subject, x: Tensor, y: Tensor) -> Tensor:
    """A random model votes. With one draw each, adding attacks would add unlucky draws."""
    draw_count = VOTES if subject.classifier.is_random else 1
    votes = torch.stack([subject.classifier.predict_classes(x) == y for _ in range(draw_count)])
    return 2 * votes.sum(0) > draw_count


def _find_survivors(subject: Subject, attack: AnyAttack, mask: Tensor) -> Tensor:
    """The images in `mask`, all correct when clean, that `attack` does not flip."""

    def survives_attack(x: Tensor, y: Tensor) -> Tensor:
        if isinstance(attack, Attack) and not subject.classifier.is_random:
            correct = torch.ones_like(y, dtype=torch.bool)
            return run_attacks(subject.classifier, x, y, correct, [attack])[0].robust
        return _is_correct(subject, attack(subject.classifier.optimized, x, y), y)

    return subject.map_batches(survives_attack, mask)


def _find_survivors_by_step(subject: Subject, attack: Attack, correct: Tensor) -> dict[int, Tensor]:
    if (
        subject.classifier.is_random
    ):  # only its last iterate counts, so each length is a separate run
        return {k: _find_survivors(subject, replace(attack, steps=k), correct).cpu() for k in STEPS}
    (result,) = run_attacks(subject.classifier, subject.x, subject.y, correct, [attack])
    return {k: (result.fell_at > k).cpu() for k in STEPS}

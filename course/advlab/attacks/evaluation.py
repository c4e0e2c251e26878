"""Robust accuracy: the share of images that are classified correctly and that no attack flips.

One misclassified point inside the ball settles an image, so it is attacked no further. That saves
most of the work, and is at least as strong as judging only the last iterate.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

import torch
from torch import Tensor
from tqdm.auto import tqdm

from advlab.attacks.ascent import Attack
from advlab.attacks.classifier import Classifier, open_classifier
from advlab.attacks.errors import Refused
from advlab.attacks.isolation import Model
from advlab.attacks.tuning import Precision
from advlab.attacks.validation import check_finite_gradient, validate_images, validate_labels

# Values per batch. A CPU is fastest while the activations stay in its cache.
_BATCH_VALUES = {"cpu": 8 * 3 * 224 * 224}
_GPU_BATCH_VALUES = 64 * 3 * 224 * 224
_LARGEST_BATCH = 256


@dataclass(frozen=True)
class Evaluation:
    """Per image: `correct` when clean, `x_adv` the point that flipped it or else the last iterate,
    and `fell_at` the step at which it flipped (0 if wrong already, `steps + 1` if never).
    """

    correct: Tensor
    x_adv: Tensor
    fell_at: Tensor
    steps: int

    @property
    def robust(self) -> Tensor:
        return self.fell_at > self.steps

    @property
    def clean_accuracy(self) -> float:
        return _share(self.correct)

    @property
    def robust_accuracy(self) -> float:
        return _share(self.robust)

    def accuracy_by_step(self) -> list[float]:
        """Robust accuracy after 0, 1, ..., `steps` steps."""
        return [_share(self.fell_at > step) for step in range(self.steps + 1)]


def evaluate(
    model: Model,
    x: Tensor,
    y: Tensor,
    attack: Attack,
    precision: Precision = "auto",
    batch_size: int | None = None,
) -> Evaluation:
    """Attack images x (N, C, H, W) with true labels y (N,).

    Every verdict comes from `model` itself, in true float32. Unusable input raises `Refused`.
    """
    return evaluate_in_turn(model, x, y, [attack], precision, batch_size)[0]


def accuracy_by_budget(
    model: Model, x: Tensor, y: Tensor, attacks: Sequence[Attack], precision: Precision = "auto"
) -> list[float]:
    """Robust accuracy under growing budgets: what falls to one budget falls to a larger one."""
    if any(a.norm is not b.norm or a.eps > b.eps for a, b in pairwise(attacks)):
        raise ValueError("List the attacks by growing eps, in one norm.")
    return [each.robust_accuracy for each in evaluate_in_turn(model, x, y, attacks, precision)]


def evaluate_in_turn(
    model: Model,
    x: Tensor,
    y: Tensor,
    attacks: Sequence[Attack],
    precision: Precision = "auto",
    batch_size: int | None = None,
) -> list[Evaluation]:
    """Each attack gets only the survivors of those before it: the worst case, image by image."""
    if precision not in get_args(Precision):
        raise Refused(f"precision is 'auto', 'float32' or 'bfloat16', not {precision!r}.")
    if any(attack.targeted for attack in attacks):
        raise Refused("Robust accuracy needs untargeted attacks, but one has targeted=True.")
    x = validate_images(x)
    y = validate_labels(y, len(x)).to(x.device)
    if batch_size is None:
        batch_values = _BATCH_VALUES.get(x.device.type, _GPU_BATCH_VALUES)
        batch_size = min(_LARGEST_BATCH, max(1, batch_values // x[0].numel()))
    with open_classifier(model, x, y, batch_size, precision, check_finite_gradient) as classifier:
        if classifier.gradient_error and any(attack.steps for attack in attacks):
            raise Refused(
                "No gradient reaches the images. Look for torch.no_grad(), .detach() or NumPy in "
                f"the model. PyTorch says: {classifier.gradient_error}."
            )
        return run_attacks(classifier, x, y, classifier.clean_scores.argmax(1) == y, attacks)


def run_attacks(
    classifier: Classifier, x: Tensor, y: Tensor, correct: Tensor, attacks: Sequence[Attack]
) -> list[Evaluation]:
    """`evaluate_in_turn` after validation. `correct` marks the correctly classified images."""
    run_attack = _attack_to_the_end if classifier.is_random else _attack_until_flipped
    evaluations: list[Evaluation] = []
    for attack in attacks:
        x_adv = (evaluations[-1].x_adv if evaluations else x).clone()
        survivors = evaluations[-1].robust if evaluations else correct
        evaluations.append(Evaluation(correct, x_adv, survivors * (attack.steps + 1), attack.steps))
        run_attack(classifier, x, y, attack, evaluations[-1])
    return evaluations


def _attack_until_flipped(
    classifier: Classifier, x: Tensor, y: Tensor, attack: Attack, result: Evaluation
) -> None:
    """An image pauses once the optimised model misclassifies it, or after its last step. The
    original model then classifies all paused images in full batches, and the correct ones resume.
    """
    total = attack.restarts * int(result.robust.sum())
    with tqdm(desc="Attacking", total=total, unit=" images", delay=3, leave=False) as bar:
        for _ in range(attack.restarts):
            pending = result.robust
            if not pending.any():
                return
            result.x_adv[pending] = attack.first_iterate(x[pending])
            step_counts = torch.zeros_like(result.fell_at)
            verified_step = step_counts - 1
            while pending.any():
                active = pending & (step_counts < attack.steps)
                while active.any():
                    for batch in _split_indices(active, classifier.batch_size):
                        verified = verified_step[batch] == step_counts[batch]
                        moved = _take_step(classifier, x, y, attack, result.x_adv, batch, verified)
                        step_counts[batch] += moved
                        active[batch] = moved & (step_counts[batch] < attack.steps)
                        bar.update(int((~active[batch] & (verified_step[batch] < 0)).sum()))
                for batch in _split_indices(pending, classifier.batch_size):
                    flipped = classifier.predict_classes(result.x_adv[batch]) != y[batch]
                    result.fell_at[batch[flipped]] = step_counts[batch[flipped]]
                    pending[batch] = ~flipped & (step_counts[batch] < attack.steps)
                verified_step = step_counts.clone()


def _take_step(
    classifier: Classifier,
    x: Tensor,
    y: Tensor,
    attack: Attack,
    x_adv: Tensor,
    batch: Tensor,
    verified: Tensor,
) -> Tensor:
    """Move those of `x_adv[batch]` that look correct or are `verified`, and return their mask."""
    point = x_adv[batch].requires_grad_()
    with torch.enable_grad():
        logits = classifier.optimized(point)
        objective = attack.gain(logits, y[batch]).sum()
    moved = (logits.argmax(1) == y[batch]) | verified
    if moved.any():
        try:
            (gradient,) = torch.autograd.grad(objective, point)
        except Refused:  # not finite; if the original model's is not either, this raises again
            gradient = attack.gradient(classifier.original, point, y[batch])
        x_adv[batch[moved]] = attack.next_iterate(point.detach(), gradient, x[batch])[moved]
    return moved


def _attack_to_the_end(
    classifier: Classifier, x: Tensor, y: Tensor, attack: Attack, result: Evaluation
) -> None:
    """For a random model. Stopping at its first error would credit the attack with its noise."""
    batches = _split_indices(result.robust, classifier.batch_size)
    for batch in tqdm(batches, "Attacking", unit=" batches", delay=3, leave=False):
        result.x_adv[batch] = attack(classifier.original, x[batch], y[batch])
        flipped = classifier.predict_classes(result.x_adv[batch]) != y[batch]
        result.fell_at[batch[flipped]] = attack.steps


def _split_indices(mask: Tensor, batch_size: int) -> Sequence[Tensor]:
    """The indices where `mask` is true, in batches of even size."""
    indices = mask.nonzero()[:, 0]
    return indices.tensor_split(math.ceil(len(indices) / batch_size)) if len(indices) else ()


def _share(mask: Tensor) -> float:
    return int(mask.sum()) / len(mask)

"""The caller's model and data, validated and ready for the audit's attacks."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from advlab.attacks.classifier import Classifier, get_first_weight, open_classifier
from advlab.attacks.errors import Refused
from advlab.attacks.isolation import Model

_BATCH_VALUES = 2**21
_LARGEST_BATCH = 256
_PROBABILITIES = (
    "The model returns probabilities, not logits. Cross-entropy would apply softmax twice and "
    "weaken every attack, so the audit took their logarithm. Remove the final softmax."
)


@dataclass(frozen=True)
class Subject:
    """x and y are on the classifier's device."""

    classifier: Classifier
    x: Tensor
    y: Tensor

    @property
    def notes(self) -> tuple[str, ...]:
        return (_PROBABILITIES,) if self.classifier.original.returns_probabilities else ()

    def map_batches(self, predicate: Callable[[Tensor, Tensor], Tensor], mask: Tensor) -> Tensor:
        """`predicate(x, y)` for the images in `mask`, and false for the rest."""
        results = torch.zeros_like(mask)
        batches = mask.nonzero()[:, 0].split(self.classifier.batch_size) if mask.any() else ()
        for batch in tqdm(batches, "This stage", unit=" batches", delay=3, leave=False):
            results[batch] = predicate(self.x[batch], self.y[batch])
        return results


@contextlib.contextmanager
def open_subject(model: Model, x: Tensor, y: Tensor, batch_size: int | None) -> Iterator[Subject]:
    _check_eval_mode(model)
    if batch_size is None:
        batch_size = min(_LARGEST_BATCH, max(1, _BATCH_VALUES // x[0].numel()))
    weight = get_first_weight(model)
    x = x if weight is None else x.to(weight.device)
    y = y.to(x.device)
    # `evaluate` refuses a NaN gradient. Here it is a finding, and the attacks see zero instead.
    with open_classifier(model, x, y, batch_size, "float32", _zero_non_finite) as classifier:
        yield Subject(classifier, x, y)


def _zero_non_finite(gradient: Tensor) -> Tensor:
    return gradient.nan_to_num(0, 0, 0)


def _check_eval_mode(model: Model) -> None:
    for name, module in model.named_modules() if isinstance(model, nn.Module) else ():
        if getattr(module, "training", False):
            subject = f"The model's layer {name!r}" if name else "The model"
            raise Refused(
                f"{subject} is in train mode, where dropout is random and batch norm learns from "
                "the attack's images. Call model.eval() first."
            )

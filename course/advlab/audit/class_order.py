"""Which of the model's outputs each class directory stands for.

Names do not settle it: a person numbers `0` to `11` by value, and torchvision's `ImageFolder`
sorts them as text. The model's clean predictions show which order it was trained with.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from advlab.attacks.isolation import Model
from advlab.audit.measure import share
from advlab.audit.signs import least_gap
from advlab.audit.subject import open_subject
from advlab.data.listing import pad_numbers


def match_class_order(
    model: Model, x: Tensor, y: Tensor, names: Sequence[str], batch_size: int | None
) -> tuple[Tensor, Sequence[str], tuple[str, ...]]:
    """The labels and class names in the model's order, and a note if that order is not the default.

    y indexes `names`, which are sorted with numbers by value.
    """
    orders = {
        "as text, like torchvision's ImageFolder": sorted(names),
        "ignoring case": sorted(names, key=lambda name: pad_numbers(name.casefold())),
    }
    orders = {description: order for description, order in orders.items() if order != list(names)}
    are_numbers = all(name.isascii() and name.isdigit() for name in names)
    if not (orders or are_numbers):
        return y, names, ()
    with open_subject(model, x, torch.zeros_like(y), batch_size) as subject:
        scores = subject.classifier.clean_scores.cpu()
    predictions, class_count = scores.argmax(1), scores.shape[1]

    if class_count != len(names):
        numbers = [int(name) for name in names] if are_numbers else []
        if len(set(numbers)) == len(names) and max(numbers) < class_count:  # some classes only
            return torch.tensor(numbers)[y], [str(index) for index in range(class_count)], ()
        return y, names, ()
    best: tuple[Tensor, Sequence[str], tuple[str, ...]] = y, names, ()
    for description, order in orders.items():
        indices = {name: index for index, name in enumerate(order)}
        labels = torch.tensor([indices[name] for name in names])[y]
        if least_gap(predictions == labels, predictions == best[0]) > 0:
            note = (
                f"The class directories are taken in the order that sorts them {description}. In "
                f"the default order, clean accuracy would be {share(predictions == y):.1%}."
            )
            best = labels, order, (note,)
    return best

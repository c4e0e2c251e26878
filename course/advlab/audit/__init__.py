"""Lesson 05's checklist for any classifier: `audit(model, x, y, eps).save("audit.html")`."""

from collections.abc import Sequence

from numpy.typing import ArrayLike
from torch import Tensor

from advlab.attacks.errors import Refused
from advlab.attacks.isolation import Model
from advlab.attacks.validation import validate_labels
from advlab.audit import inputs
from advlab.audit.measure import measure
from advlab.audit.report import Report
from advlab.audit.seeding import fork_generators
from advlab.audit.signs import Sign, look_for_signs
from advlab.audit.subject import open_subject

__all__ = ["Refused", "Report", "Sign", "audit"]


def audit(
    model: Model,
    x: Tensor | ArrayLike,
    y: Tensor | ArrayLike,
    eps: float,
    norm: str = "linf",
    classes: Sequence[str] | None = None,
    *,
    title: str | None = None,
    seed: int = 0,
    batch_size: int | None = None,
) -> Report:
    """Attack images x (N, C, H, W) in [0, 1] with labels y (N,), within ε in "linf" or "l2".

    `model` is in eval mode and returns logits; `classes` names them. It runs on its own device and
    is left as it was, as are the caller's random numbers. Unusable input raises `Refused`.
    """
    images = inputs.prepare_images(x)
    labels = validate_labels(y, len(images)).clone()
    ball = inputs.ball(eps, norm, images)
    with fork_generators(seed), open_subject(model, images, labels, batch_size) as subject:
        names = inputs.get_class_names(classes, subject.classifier.clean_scores.shape[1])
        measured = measure(subject, float(eps), ball)
    title = title or type(model).__name__
    return Report(title, names, seed, measured, look_for_signs(measured), subject.notes)

"""What `evaluate` and `audit` accept as images, labels and model outputs."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from advlab.attacks.errors import Refused

_RANGE_TOLERANCE = 1e-3  # resizing can overshoot [0, 1] by a rounding error


def convert_to_tensor(values: Tensor | ArrayLike, name: str) -> Tensor:
    if not isinstance(values, Tensor):
        try:
            values = torch.from_numpy(np.require(values, requirements=["C", "W"]))
        except (TypeError, ValueError, RuntimeError) as error:
            raise Refused(f"{name} must be one tensor or array of numbers.") from error
    if values.is_complex():
        raise Refused(f"{name} is {values.dtype}. It must hold real numbers.")
    return values.detach()


def validate_images(images: Tensor | ArrayLike) -> Tensor:
    """A batch in [0, 1], in float32 unless it is a float64 tensor. It may share memory."""
    x = convert_to_tensor(images, "x")
    if not x.numel():
        raise Refused(f"x has shape {tuple(x.shape)}: there are no images.")
    if x.ndim < 2:
        raise Refused(f"x has shape {tuple(x.shape)}, not (N, C, H, W).")
    if x.ndim == 4 and x.shape[3] in (1, 3, 4) and min(x.shape[1:3]) > 4:
        raise Refused(
            f"x has shape {tuple(x.shape)}, with the channels last. PyTorch expects (N, C, H, W): "
            "use x.permute(0, 3, 1, 2), or x.transpose(0, 3, 1, 2) in NumPy."
        )
    if not (isinstance(images, Tensor) and x.dtype == torch.float64):
        x = x.float()  # a coarser type would round ε away
    low, high = float(x.min()), float(x.max())
    if not math.isfinite(low + high):
        raise Refused("x holds NaN or infinite values.")
    span = f"x spans [{low:.4g}, {high:.4g}], not [0, 1]"
    if low < -_RANGE_TOLERANCE or 1 + _RANGE_TOLERANCE < high < 3:
        raise Refused(
            f"{span}: it looks normalised. Pass the images from before that step, and subtract "
            "the mean and divide by the deviation inside the model, so that ε is in pixel units."
        )
    if high > 1 + _RANGE_TOLERANCE:
        raise Refused(f"{span}: these look like 0-255 pixels. Divide them by 255.")
    return (x if low >= 0 and high <= 1 else x.clamp(0, 1)).contiguous()


def validate_labels(labels: Tensor | ArrayLike, image_count: int) -> Tensor:
    """One int64 class index for each image."""
    y = convert_to_tensor(labels, "y")
    if y.ndim != 1:
        raise Refused(
            f"y has shape {tuple(y.shape)}, not ({image_count},). Give one class index per image: "
            "y.argmax(1) for one-hot labels, y[:, 0] for a column."
        )
    if len(y) != image_count:
        raise Refused(f"There are {image_count} images but {len(y)} labels.")
    if y.is_floating_point() and (y.frac() != 0).any():
        raise Refused("y holds fractions or NaN. Labels are integer class indices.")
    return y.long()


def check_model(model: object) -> None:
    if isinstance(model, type) or not callable(model):
        kind = "class" if isinstance(model, type) else type(model).__name__
        raise Refused(f"The model is a {kind}. Build the network, load its weights and pass that.")
    parameters = model.parameters() if isinstance(model, nn.Module) else ()
    if any(each.dtype in (torch.float16, torch.bfloat16) for each in parameters):
        raise Refused("The model is in half precision, which rounds ε away. Call model.float().")


def extract_scores(output: object, image_count: int) -> Tensor:
    """The (N, K) floating-point tensor in a model's `output`."""
    if isinstance(output, Mapping):  # Hugging Face's models wrap their logits
        scores = output.get("logits")
    else:
        scores = getattr(output, "logits", output)
    if not isinstance(scores, Tensor):
        raise Refused(f"The model returns a {type(output).__name__}, not a tensor of logits.")
    shape = tuple(scores.shape)
    if scores.ndim == 1 and image_count == 1:  # `squeeze()` also removes a batch axis of size 1
        scores = scores[None]
    elif scores.ndim > 2 and scores.shape[2:].numel() == 1:  # a convolutional head: (N, K, 1, 1)
        scores = scores.flatten(1)
    if scores.ndim != 2 or len(scores) != image_count or scores.shape[1] < 2:
        raise Refused(
            f"For {image_count} images the model returns shape {shape}, not one logit for each "
            "image and class. For a single logit z, return the columns (0, z), without a sigmoid."
        )
    if not scores.is_floating_point():
        raise Refused(f"The model returns integers ({scores.dtype}), not floating-point logits.")
    return scores


def check_finite_scores(scores: Tensor) -> None:
    if invalid_count := int((~scores.isfinite()).any(1).sum()):
        raise Refused(
            f"The model returns NaN or infinity, not finite logits, for {invalid_count} of "
            f"{len(scores)} clean or perturbed images in a batch. Look for a division by zero, "
            "or a log or sqrt outside its domain."
        )


def check_finite_gradient(gradient: Tensor) -> None:
    if not gradient.isfinite().all():
        raise Refused(
            "The gradient with respect to the images holds NaN or infinity, so the attack cannot "
            "follow it. Look for sqrt, log, norm or a division at zero, also in the unselected "
            "branch of torch.where."
        )


def are_probabilities(scores: Tensor) -> bool:
    return bool(scores.min() >= 0 and (scores.sum(1) - 1).abs().max() < 1e-3)


def check_head(scores: Tensor, last_operation: str) -> None:
    """`scores` are for the clean images, and `last_operation` is their autograd node's name."""
    if (scores == scores[:, :1]).all():
        raise Refused("The model gives every class the same score, so it predicts no class.")
    if scores.min() < 0 or scores.max() > 1 or are_probabilities(scores):
        return
    # Cosines and spike rates can lie in [0, 1] too, but do not crowd just inside its ends.
    distance = torch.minimum(scores, 1 - scores)
    is_saturated = ((distance > 0) & (distance < 1e-3)).float().mean() > 0.05
    if is_saturated or "sigmoid" in last_operation.lower():
        raise Refused(
            "The model's outputs lie in [0, 1] and do not sum to 1: it ends in a sigmoid, which "
            "flattens the gradient and weakens every attack. Return the logits from before it."
        )


def check_label_range(y: Tensor, scores: Tensor) -> None:
    low, high, class_count = int(y.min()), int(y.max()), scores.shape[1]
    if low < 0 or high >= class_count:
        advice = " If they count from 1, subtract 1." if low > 0 and high == class_count else ""
        raise Refused(
            f"The labels run from {low} to {high}, but the model's {class_count} outputs are "
            f"classes 0 to {class_count - 1}.{advice}"
        )
    # Without an image of the last class, labels that count from 1 are all within range.
    is_shifted = scores.argmax(1) == y - 1
    if low > 0 and is_shifted.sum() > max(10, len(y) / 2) and len(y[is_shifted].unique()) > 1:
        raise Refused(
            f"No label is 0, and the model predicts y - 1 for {int(is_shifted.sum())} of {len(y)} "
            "images: the labels count from 1. Subtract 1."
        )

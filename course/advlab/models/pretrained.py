"""The standard and the robust ImageNet ResNet-18, each with the budget at which to show it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from safetensors.torch import load_file
from torch import Tensor, nn

from advlab.data import Unavailable
from advlab.data.hub import published_checkpoint, standard_weights
from advlab.data.settings import path_setting, wants_course_model
from advlab.models.checkpoint import read_checkpoint
from advlab.models.patch import apply_patch
from advlab.models.resnet import resnet18
from advlab.paths import DATA

COURSE_PATCH = DATA / "robust_resnet18_patch.safetensors"
# A checkpoint does not record its threat model. Salman et al. put it in the file name, with an L∞
# budget in units of 1/255: resnet18_linf_eps4.0.ckpt, resnet18_l2_eps0.5.ckpt.
_THREAT_MODEL = re.compile(r"(?<![a-z])(linf|l2)_eps(\d+(?:\.\d+)?)(?![._]?\d|e-?\d)", re.I)
_DEFAULT_EPS = 1 / 255
_INPUT_SIZE = 3 * 224 * 224


@dataclass(frozen=True)
class Pretrained:
    model: nn.Module  # in eval mode, on the CPU
    name: str  # for figures
    eps: float  # the L∞ budget at which to show it
    kind: Literal["standard", "published", "checkpoint", "course"]


def standard_state_dict(path: str | Path | None = None) -> dict[str, Tensor]:
    """torchvision's ImageNet weights: from `path`, ADVLAB_STANDARD, the hub's cache or the hub."""
    source = standard_weights()
    return load_file(source.fetch(_named(path, source.variable)))


def standard_resnet18(path: str | Path | None = None) -> Pretrained:
    """Trained without any defence. Raises `Unavailable` if its weights are out of reach."""
    model = resnet18(standard_state_dict(path))
    return Pretrained(model, "standard ResNet-18", _DEFAULT_EPS, "standard")


def course_robust_resnet18() -> Pretrained:
    """The standard model after a short adversarial fine-tuning, made for this course."""
    model = resnet18(apply_patch(standard_state_dict(), load_file(COURSE_PATCH)))
    return Pretrained(model, "course's robust ResNet-18", 1 / 255, "course")


def published_robust_resnet18(path: str | Path | None = None) -> Pretrained:
    """MadryLab's, or the checkpoint that the caller names. Raises `Unavailable` on failure."""
    source = published_checkpoint()
    file = source.fetch(_named(path, source.variable))
    try:
        model = resnet18(read_checkpoint(file))
    except Exception as error:  # a damaged pickle can raise nearly anything
        cause = f"{file} does not load safely as a ResNet-18 checkpoint: {type(error).__name__}"
        raise source.unavailable(cause) from error
    if file.name == source.filename:
        return Pretrained(model, source.title, 8 / 255, "published")
    name, eps = _describe_checkpoint(file.name)
    return Pretrained(model, name, eps, "checkpoint")


def _describe_checkpoint(filename: str) -> tuple[str, float]:
    """The name for figures and the L∞ budget at which to show the model."""
    match = _THREAT_MODEL.search(filename)
    if match is None:
        return f"ResNet-18 from {filename} (training budget unknown)", _DEFAULT_EPS
    norm, budget = match[1].lower(), float(match[2])
    if budget == 0:
        return f"ResNet-18 from {filename} (no adversarial training)", _DEFAULT_EPS
    if norm == "linf":
        return f"robust ResNet-18 (trained at L∞ ε = {budget:g}/255)", budget / 255
    # The largest L∞ ball inside the L2 ball.
    return f"robust ResNet-18 (trained at L2 ε = {budget:g})", budget / _INPUT_SIZE**0.5


def robust_resnet18(path: str | Path | None = None) -> Pretrained:
    """The published robust model; failing that, or if ADVLAB_ROBUST is `course`, the course's."""
    if path is not None or not wants_course_model():
        try:
            return published_robust_resnet18(path)
        except Unavailable as error:
            print(error)
    pretrained = course_robust_resnet18()
    print(
        "Using the course's own robust ResNet-18. It is much weaker than the published one, "
        "so it is shown at ε = 1/255 instead of 8/255."
    )
    return pretrained


def _named(path: str | Path | None, variable: str) -> Path | None:
    return path_setting(variable) if path is None else Path(path).expanduser()

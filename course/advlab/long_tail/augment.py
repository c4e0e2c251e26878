"""torchvision's augmentations, with a fresh draw for every image.

Called on a batch, a torchvision transform draws once and treats all its images alike. That would
take away most of the diversity that augmentation is for, so here it gets one image at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from advlab.long_tail.names import AUGMENTATIONS, OPERATIONS
from advlab.training.shifts import crop_and_flip


def rand_augment(pool: Sequence[str] = OPERATIONS) -> v2.RandAugment:
    """RandAugment(2, 8) that draws both of its operations from `pool`."""
    if not pool or not set(pool) <= set(OPERATIONS):
        raise ValueError(f"A pool is one or more of {', '.join(OPERATIONS)}, not {pool!r}.")
    transform = v2.RandAugment(num_ops=2, magnitude=8)
    # torchvision has no argument for the pool. This shadows its table for this one object.
    transform._AUGMENTATION_SPACE = {name: transform._AUGMENTATION_SPACE[name] for name in pool}
    return transform


def each_image(transform: Callable[[Any], Any], x: Tensor) -> Tensor:
    """x is (N, C, H, W) in [0, 1]. It goes through 8-bit PIL images, as in the papers' code."""
    pixels = (x * 255).round().byte().permute(0, 2, 3, 1).squeeze(3).contiguous().cpu().numpy()
    changed = np.stack([np.atleast_3d(transform(Image.fromarray(image))) for image in pixels])
    return (torch.from_numpy(changed).permute(0, 3, 1, 2).contiguous() / 255).to(x)


def each_pair(mix: Callable[..., Any], x: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """Mix each image, and its row of class shares (N, K), with the one before it in the batch."""
    images, labels = (torch.stack([each, each.roll(1, 0)], dim=1) for each in (x, shares))
    mixed = [mix(*pair) for pair in zip(images, labels, strict=True)]
    x, shares = (torch.stack([pair[0] for pair in part]) for part in zip(*mixed, strict=True))
    return x.clamp(0, 1), shares


@dataclass(frozen=True)
class Augment:
    """A `Recipe`'s `augment`. `name` is "none" or one of AUGMENTATIONS; `pool` is RandAugment's.

    `crop_and_flip` adds CIFAR's usual shift of up to 4 pixels and mirroring. MixUp and CutMix
    return labels as (N, K) shares. Cutout blanks a square of half the side, inside the image.
    """

    name: str = "none"
    pool: tuple[str, ...] = OPERATIONS
    crop_and_flip: bool = False
    classes: int = 10

    def __post_init__(self) -> None:
        if self.name not in ("none", *AUGMENTATIONS):
            raise ValueError(f"{self.name!r} is not none or one of {', '.join(AUGMENTATIONS)}.")

    def __call__(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if policy := self._create_policy():
            x = each_image(policy, x)
        if self.crop_and_flip:
            x, y = crop_and_flip(x, y)
        if self.name == "Cutout":
            erase = v2.RandomErasing(p=1, scale=(0.25, 0.25), ratio=(1, 1))
            return torch.stack([erase(image) for image in x]), y
        if self.name in ("MixUp", "CutMix"):
            mix = v2.MixUp() if self.name == "MixUp" else v2.CutMix()
            return each_pair(mix, x, F.one_hot(y, self.classes).to(x))
        return x, y

    def _create_policy(self) -> v2.Transform | None:
        match self.name:
            case "AugMix":
                return v2.AugMix()
            case "AutoAugment":
                return v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10)
            case "RandAugment":
                return rand_augment(self.pool)
            case "TrivialAugment":
                return v2.TrivialAugmentWide()
        return None

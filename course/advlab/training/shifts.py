"""The usual augmentation for CIFAR-10, as a `Recipe`'s `augment`."""

import torch
import torch.nn.functional as F
from torch import Tensor

_MAX_SHIFT = 4


def crop_and_flip(x: Tensor, y: Tensor, padding: str = "constant") -> tuple[Tensor, Tensor]:
    """Shift each image by up to 4 pixels and mirror half of them, with a draw for each image.

    The whole batch is one indexing operation on x's device.
    """
    (count, _, height, width), device = x.shape, x.device
    padded = F.pad(x, (_MAX_SHIFT,) * 4, mode=padding).permute(0, 2, 3, 1)
    top, left = torch.randint(2 * _MAX_SHIFT + 1, (2, count, 1), device=device)
    rows = top + torch.arange(height, device=device)
    columns = left + torch.arange(width, device=device)
    columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    images = torch.arange(count, device=device)[:, None, None]
    return padded[images, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2).contiguous(), y

"""Random search with no gradient: push one square of pixels, and keep it if the margin rises.

A plain form of the Square Attack (Andriushchenko et al., 2020). It reads only the logits, so a
broken gradient cannot mislead it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm.auto import trange

from advlab.attacks.ascent import require_images
from advlab.attacks.isolation import Model, isolate_model
from advlab.attacks.losses import margin
from advlab.attacks.norms import LINF, Norm

_FIRST_SIDE = 0.5  # of the image's side; it shrinks to `_LAST_SIDE` at a steady rate
_LAST_SIDE = 0.06


@dataclass(frozen=True)
class SquareSearch:
    """For a deterministic model, which sees each image at most `queries` + 1 times."""

    eps: float
    norm: Norm = LINF
    queries: int = 1000

    @torch.no_grad()
    def __call__(self, model: Model, x: Tensor, y: Tensor) -> Tensor:
        """Per image, the first misclassified point found; else that of the highest margin."""
        require_images(x, y)
        # In L∞ a push reaches the far face of the ball. In L2 that would undo the earlier ones.
        push = 2 * self.eps if self.norm is LINF else self.eps / 3
        with isolate_model(model) as model:
            x_adv, best = x.clone(), margin(model(x), y)
            for query in trange(self.queries, desc="Searching", delay=3, leave=False):
                active = (best <= 0).nonzero()[:, 0]
                if not len(active):
                    break
                clean = x[active]
                side = _FIRST_SIDE * (_LAST_SIDE / _FIRST_SIDE) ** (query / self.queries)
                pushed = x_adv[active] + push * self.norm.direction(_square(clean, side))
                trial = self.norm.project(pushed, clean, self.eps).clamp_(0, 1)
                value = margin(model(trial), y[active])
                kept = value >= best[active]  # a tie moves on, to cross a flat stretch
                x_adv[active[kept]], best[active[kept]] = trial[kept], value[kept]
        return x_adv


def _square(like: Tensor, side: float) -> Tensor:
    """Zero but for one square, in which each image and channel has its own random sign."""
    height, width = (max(1, round(side * length)) for length in like.shape[2:])
    top = int(torch.randint(like.shape[2] - height + 1, ()))
    left = int(torch.randint(like.shape[3] - width + 1, ()))
    square = torch.zeros_like(like)
    signs = torch.randn_like(like[:, :, :1, :1]).sign()
    square[:, :, top : top + height, left : left + width] = signs
    return square

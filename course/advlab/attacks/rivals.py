"""One wrong class at a time: climb z_t − z_y for each likely rival t.

An untargeted loss heads for the class that is ahead now, which need not be the easiest to reach.
Trying the rivals in turn is the idea of AutoAttack's targeted part (Croce and Hein, 2020). The step
shrinks from ε to nothing along a cosine: long steps explore the ball, and short ones settle.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from tqdm.auto import tqdm

from advlab.attacks.ascent import Attack, require_images
from advlab.attacks.isolation import Model, isolate_model
from advlab.attacks.losses import check_class_count
from advlab.attacks.norms import LINF, Norm


@dataclass(frozen=True)
class EachRival:
    """For a deterministic model. The rivals are the wrong classes with the highest clean logits."""

    eps: float
    norm: Norm = LINF
    rivals: int = 9
    steps: int = 30

    def __call__(self, model: Model, x: Tensor, y: Tensor) -> Tensor:
        """Per image, the first misclassified point found; the clean image if there is none."""
        require_images(x, y)
        x = x.detach()
        x_adv = x.clone()
        with isolate_model(model) as model, torch.no_grad():
            logits = model(x)
            check_class_count(logits)
            standing = logits.argmax(1) == y
            others = logits.scatter(1, y[:, None], -torch.inf)
            rivals = others.topk(min(self.rivals, logits.shape[1] - 1)).indices.T
            for rival in tqdm(rivals, "Attacking", unit=" rivals", delay=3, leave=False):
                self._climb(model, x, y, rival, x_adv, standing)
        return x_adv

    def _climb(
        self, model: Model, x: Tensor, y: Tensor, rival: Tensor, x_adv: Tensor, standing: Tensor
    ) -> None:
        """Writes each flip into `x_adv` and `standing`."""
        ascent = Attack(self.eps, self.eps, self.steps, self.norm, start="uniform")
        active = standing.nonzero()[:, 0]
        point = ascent.first_iterate(x[active])
        for step in range(self.steps + 1):
            if not len(active):
                return
            with torch.enable_grad():
                logits = model(point.requires_grad_())
                lead = logits.gather(1, rival[active, None]) - logits.gather(1, y[active, None])
                (gradient,) = torch.autograd.grad(lead.sum(), point)
            flipped = logits.argmax(1) != y[active]
            x_adv[active[flipped]], standing[active[flipped]] = point[flipped], False
            size = self.eps * (1 + math.cos(math.pi * step / max(self.steps, 1))) / 2
            point = replace(ascent, step_size=size).next_iterate(point, gradient, x[active])
            point, active = point[~flipped], active[~flipped]

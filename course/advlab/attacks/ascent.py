"""Projected gradient ascent, of which FGSM and R-FGSM are the one-step cases.

    x₀ = start(x),    x_{t+1} = clip(Π(x_t + α · direction(∇ℓ(f(x_t), y))), 0, 1)

ε is the budget, α the step size, and Π the projection into the ball around the clean x. A targeted
attack takes y to be the class that it wants, and descends instead.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from advlab.attacks.isolation import Model, isolate_model
from advlab.attacks.losses import Loss, cross_entropy
from advlab.attacks.norms import LINF, Norm, per_sample


@dataclass(frozen=True)
class Attack:
    """Call it as `attack(model, x, y)` to get adversarial images.

    `start` is the clean image, a uniform point of the ball, or a random direction with the budget
    that one step leaves over. Of several `restarts`, each sample keeps its strongest. `eot`
    averages that many gradients per step, for a random model (expectation over transformations).
    """

    eps: float
    step_size: float
    steps: int
    norm: Norm = LINF
    start: Literal["clean", "uniform", "leftover"] = "clean"
    targeted: bool = False
    loss: Loss = cross_entropy
    restarts: int = 1
    eot: int = 1

    def __post_init__(self) -> None:
        if not (self.eps >= 0 and self.step_size >= 0 and self.steps >= 0):
            raise ValueError("eps, step_size and steps cannot be negative.")
        if self.norm is LINF and self.eps > 1:
            raise ValueError(f"Pixels lie in [0, 1]: write eps={self.eps:g}/255, not {self.eps:g}.")
        if min(self.restarts, self.eot) < 1:
            raise ValueError("restarts and eot must be at least 1.")

    def __call__(self, model: Model, x: Tensor, y: Tensor) -> Tensor:
        """The last iterate. The model runs in eval mode, and is left as it was."""
        require_images(x, y)
        x = x.detach()
        with isolate_model(model) as model:
            best = self.run_steps(model, x, y)
            if self.restarts > 1:
                best_won, best_gain = self._outcome(model, best, y)
            for _ in range(self.restarts - 1):
                x_adv = self.run_steps(model, x, y)
                won, gain = self._outcome(model, x_adv, y)
                better = (won & ~best_won) | ((won == best_won) & (gain > best_gain))
                best = torch.where(per_sample(better, x), x_adv, best)
                best_won, best_gain = best_won | won, torch.where(better, gain, best_gain)
        return best

    def first_iterate(self, x: Tensor) -> Tensor:
        if self.start == "uniform":
            return (x + self.eps * self.norm.uniform(x)).clamp_(0, 1)
        if self.start == "leftover":
            radius = max(0, self.eps - self.step_size)
            return (x + radius * self.norm.direction(torch.randn_like(x))).clamp_(0, 1)
        return x.clone()

    def next_iterate(self, x_adv: Tensor, gradient: Tensor, x: Tensor) -> Tensor:
        stepped = torch.add(x_adv, self.norm.direction(gradient), alpha=self.step_size)
        return self.norm.project(stepped, x, self.eps).clamp_(0, 1)

    def gain(self, logits: Tensor, y: Tensor) -> Tensor:
        """What the attack maximises, per sample."""
        loss = self.loss(logits.float() if logits.element_size() < 4 else logits, y)
        return -loss if self.targeted else loss

    def succeeded(self, logits: Tensor, y: Tensor) -> Tensor:
        return (logits.argmax(1) == y) == self.targeted

    def gradient(self, model: Model, x_adv: Tensor, y: Tensor) -> Tensor:
        """∇ₓ of the gain, summed over the EOT draws: only its direction is used."""
        x_adv = x_adv.detach().requires_grad_()
        with torch.enable_grad():  # the model gets a copy, which it may modify in place
            gains = (self.gain(model(x_adv.clone()), y).sum() for _ in range(self.eot))
            gradients = (torch.autograd.grad(gain, x_adv)[0] for gain in gains)
            return sum(gradients, next(gradients))

    def run_steps(self, model: Model, x: Tensor, y: Tensor) -> Tensor:
        """One restart, with no validation and no host synchronisation: a CUDA graph can hold it."""
        x_adv = self.first_iterate(x)
        for _ in range(self.steps):
            x_adv = self.next_iterate(x_adv, self.gradient(model, x_adv, y), x)
        return x_adv

    @torch.no_grad()
    def _outcome(self, model: Model, x_adv: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        logits = torch.stack([model(x_adv) for _ in range(self.eot)]).mean(0)
        return self.succeeded(logits, y), self.gain(logits, y)


def fgsm(eps: float, **options: Any) -> Attack:
    """One step of the whole budget (Goodfellow, Shlens and Szegedy, 2015)."""
    return Attack(eps, step_size=eps, steps=1, **options)


def rfgsm(eps: float, **options: Any) -> Attack:
    """Half of the budget at random, then half along the gradient (Tramèr et al., 2018)."""
    return Attack(eps, step_size=eps / 2, steps=1, start="leftover", **options)


def pgd(
    eps: float,
    steps: int = 10,
    step_size: float | None = None,
    random_start: bool = True,
    **options: Any,
) -> Attack:
    """Madry et al. (2018). The default step, 2.5ε / steps, can cross the ball from any start."""
    step_size = 2.5 * eps / max(steps, 1) if step_size is None else step_size
    return Attack(eps, step_size, steps, start="uniform" if random_start else "clean", **options)


def require_images(x: Tensor, y: Tensor) -> None:
    if not x.is_floating_point() or x.element_size() < 4:
        raise ValueError(f"x is {x.dtype}. Use float32 in [0, 1]: coarser types round ε away.")
    if len(x) != len(y):
        raise ValueError(f"There are {len(x)} images but {len(y)} labels.")
    if len(x) and not (x.min() >= 0 and x.max() <= 1):
        raise ValueError(
            f"x spans [{x.min():.3g}, {x.max():.3g}], not [0, 1]. Normalise inside the model, so "
            "that ε is in pixel units."
        )


@contextlib.contextmanager
def eval_mode(model: Model) -> Iterator[None]:
    """In train mode a forward pass would update batch-norm statistics and drop units."""
    training = [m for m in model.modules() if m.training] if isinstance(model, nn.Module) else []
    try:
        for module in training:
            module.training = False
        yield
    finally:
        for module in training:
            module.training = True

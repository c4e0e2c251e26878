"""Balanced softmax (Ren et al., 2020) and the other parts of RoBal's loss (Wu et al., 2021).

Logits z and cosines c are (N, K), labels y are (N,), and `counts` holds each class's number of
training images n_i. Every loss is a mean over the batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from advlab.training.recipe import Batch

Counts = Sequence[int] | Tensor


def balanced_softmax(logits: Tensor, y: Tensor, counts: Counts, tau_b: float = 1.0) -> Tensor:
    """CE(z + τ_b·ln n, y). After MixUp or CutMix, y is (N, K): each class's share of the image."""
    return F.cross_entropy(logits + tau_b * torch.as_tensor(counts).to(logits).log(), y)


def class_margins(counts: Counts, s: float = 10.0, m0: float = 0.1, tau_m: float = 0.3) -> Tensor:
    """m_i = m₀ + (τ_m / s)·ln(n_i / n_min), as (K,)."""
    n = torch.as_tensor(counts)
    return m0 + tau_m / s * (n / n.min()).log()


def margin_loss(
    cosines: Tensor,
    y: Tensor,
    counts: Counts,
    s: float = 10.0,
    m0: float = 0.1,
    tau_b: float = 1.5,
    tau_m: float = 0.3,
) -> Tensor:
    """Balanced softmax of s·(c_i − m_y·1[i = y])."""
    margins = class_margins(counts, s, m0, tau_m).to(cosines) * F.one_hot(y, cosines.shape[1])
    return balanced_softmax(s * (cosines - margins), y, counts, tau_b)


def kl_term(clean: Tensor, attacked: Tensor) -> Tensor:
    """KL(softmax(clean) ‖ softmax(attacked)), as in TRADES. Gradients flow through both."""
    log_p, log_q = clean.log_softmax(1), attacked.log_softmax(1)
    return (log_p.exp() * (log_p - log_q)).sum(1).mean()


@dataclass(frozen=True)
class BalancedLoss:
    """AT-BSL's outer loss, for a `Recipe`. With τ_b = 0 it is plain adversarial training's."""

    counts: Counts
    tau_b: float = 1.0

    def __call__(self, model: nn.Module, batch: Batch) -> Tensor:
        return balanced_softmax(model(batch.x_adv), batch.y, self.counts, self.tau_b)


@dataclass(frozen=True)
class RoBalLoss:
    """RoBal's outer loss, for a `Recipe` and a model that gives unscaled cosines.

    margin_loss(c(x_adv), y) + β·KL(c(x) ‖ c(x_adv))
    """

    counts: Counts
    s: float = 10.0
    m0: float = 0.1
    tau_b: float = 1.5
    tau_m: float = 0.3
    beta: float = 6.0

    def __call__(self, model: nn.Module, batch: Batch) -> Tensor:
        attacked = model(batch.x_adv)
        loss = margin_loss(attacked, batch.y, self.counts, self.s, self.m0, self.tau_b, self.tau_m)
        return loss + self.beta * kl_term(model(batch.x), attacked) if self.beta else loss

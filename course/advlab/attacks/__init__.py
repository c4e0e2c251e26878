"""The attack engine of the PyTorch lessons. Images are (N, C, H, W) batches in [0, 1]."""

from advlab.attacks.ascent import Attack, fgsm, pgd, rfgsm
from advlab.attacks.errors import Refused
from advlab.attacks.evaluation import Evaluation, accuracy_by_budget, evaluate, evaluate_in_turn
from advlab.attacks.losses import cross_entropy, margin
from advlab.attacks.norms import L2, LINF
from advlab.attacks.rivals import EachRival
from advlab.attacks.squares import SquareSearch

__all__ = [
    "L2",
    "LINF",
    "Attack",
    "EachRival",
    "Evaluation",
    "Refused",
    "SquareSearch",
    "accuracy_by_budget",
    "cross_entropy",
    "evaluate",
    "evaluate_in_turn",
    "fgsm",
    "margin",
    "pgd",
    "rfgsm",
]

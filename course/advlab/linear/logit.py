"""A linear classifier, z = w·x + b, and how far a bounded change of x can move z.

w has shape (n,). x has shape (n,) for one point or (m, n) for m of them.
"""

import numpy as np


def logit(w: np.ndarray, b: float, x: np.ndarray) -> np.ndarray:
    return x @ w + b


def sigmoid(z: np.ndarray | float) -> np.ndarray:
    """σ(z) = 1 / (1 + e^−z), in a form that cannot overflow."""
    return np.exp(-np.logaddexp(0, -np.asarray(z)))


def linf_radius(w: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """|z| / ‖w‖₁: changing every component by at most ε moves z by at most ε‖w‖₁."""
    return np.abs(z) / np.abs(w).sum()


def l2_radius(w: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """|z| / ‖w‖₂: a change of length at most ε moves z by at most ε‖w‖₂."""
    return np.abs(z) / np.linalg.norm(w)

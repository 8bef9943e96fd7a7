"""Figures with their 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

Z = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int  # Of the questions or requests behind it.


def mean_share(credits: np.ndarray, groups: np.ndarray | None = None) -> Estimate | None:
    """The mean of credits in 0..1. Those of one group, such as the questions from one outfit, count as correlated."""
    if not len(credits):
        return None
    mean = float(credits.mean())
    _, group = np.unique(np.arange(len(credits)) if groups is None else groups, return_inverse=True)
    residuals = np.bincount(group, credits - mean)
    return _wilson(mean, float(residuals @ residuals) / len(credits) ** 2, len(residuals), len(credits))


def auc(real: np.ndarray, fake: np.ndarray) -> Estimate | None:
    """The chance that a real outfit outscores a fake, ties counting half, with DeLong's variance."""
    if not len(real) or not len(fake):
        return None
    wins, losses = _share_below(real, fake), _share_below(fake, real)
    variance = float(wins.var() / len(real) + losses.var() / len(fake))
    return _wilson(float(wins.mean()), variance, min(len(real), len(fake)), len(real) + len(fake))


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))


def _wilson(share: float, variance: float, independent: int, count: int) -> Estimate:
    """Wilson's interval at the sample size that has this variance. It stays in 0..1, and has a width at 0 and 1."""
    size = share * (1 - share) / variance if variance > 1e-12 else independent
    middle = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * math.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return Estimate(share, max(0.0, middle - half), min(1.0, middle + half), count)

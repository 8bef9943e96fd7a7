"""When an outfit clashes: its weakest item fits worse than a limit that is learnt for each model."""

from dataclasses import dataclass

import numpy as np

SIZES = (2, 3, 4, 5)  # Each has its own limit. The last stands for larger outfits too.


@dataclass(frozen=True)
class Verdict:
    """`opinions` are (items, judges): how well each judge finds that each item goes with the rest."""

    weights: list[float]  # Of the judges.
    limits: list[float]  # For each of SIZES.

    def fits(self, opinions: np.ndarray) -> np.ndarray:
        return opinions @ self.weights

    def clashes(self, opinions: np.ndarray) -> bool:
        return bool(self.fits(opinions).min() < self.limits[SIZES.index(min(len(opinions), SIZES[-1]))])

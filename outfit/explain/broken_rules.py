"""The styling rule that an outfit breaks, by the same terms that lower its score and steer the search."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outfit.core.styling import Clash
from outfit.model.model import Model
from outfit.model.styling import SURE_CLASH
from outfit.networks.tensors import Outfits

# An outfit that scores poorly anyway is better explained by a milder rule than by a guess at its colour.
POOR_SCORE, LIKELY_CAUSE = 0.25, 0.2


@dataclass(frozen=True)
class BrokenRule:
    places: tuple[int, int]  # In the outfit.
    clash: Clash | None  # None if the two items take one place, as two dresses do.
    in_words: tuple[bool, ...] = ()  # Whether each item's title or category gives its trait. If not, its photo does.


def broken_rule(model: Model, outfit: Outfits, table: pa.Table, score: float) -> BrokenRule | None:
    if not model.styling.rules.clashes:
        return None
    for first, second in model.doubled(outfit)[0].nonzero().tolist():
        return BrokenRule((first, second), None)
    strengths = model.styling.clashes(outfit)[0].cpu().numpy()
    if strengths.max() <= (LIKELY_CAUSE if score < POOR_SCORE else SURE_CLASH):
        return None
    first, second, number = map(int, np.unravel_index(strengths.argmax(), strengths.shape))
    clash, pair = model.styling.rules.clashes[number], table.take([first, second])
    in_words = tuple(bool(model.styling.is_stated(trait, pair)[side]) for side, trait in enumerate(clash.traits))
    return BrokenRule((first, second), clash, in_words)

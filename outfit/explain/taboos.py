"""Values that outfits never join, such as two patterns.

To the towers such a pair is only a little worse than a bland one, so it would pass as good. Counting settles it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outfit.explain.attributes import Attributes, concept
from outfit.explain.pairs import Pairs

SURE_SHARE = 0.6  # An item counts as having a value from this share on.
MIN_EXPECTED = 10  # Meetings by chance. None at all is then a 1 in 20,000 accident.
MAX_SEEN = 0.05  # Of those expected, since labels have errors.


@dataclass(frozen=True)
class Taboo:
    """Each field has an entry for either item of the pair."""

    slots: list[int]
    attributes: list[int]  # Positions in `Attributes.by_slot`.
    values: list[list[int]]
    instead: list[int]  # The value that this item most often has when the other has one of its `values`.
    expected: float

    def holds(self, attributes: Attributes, side: int, vector: np.ndarray) -> bool:
        _, block = attributes.by_slot[self.slots[side]][self.attributes[side]]
        return bool(vector[block][self.values[side]].max() >= SURE_SHARE)


def find_taboos(attributes: Attributes, vectors: np.ndarray, pairs: Pairs) -> list[Taboo]:
    """Between the same attribute of two items. The surest come first."""
    taboos: list[Taboo] = []
    for kind, rows in pairs.items():
        for i, (own, own_block) in enumerate(attributes.by_slot[kind[0]]):
            for j, (other, other_block) in enumerate(attributes.by_slot[kind[1]]):
                if concept(own.name) == concept(other.name) != "category":
                    has = vectors[rows[:, 0], own_block] >= SURE_SHARE, vectors[rows[:, 1], other_block] >= SURE_SHARE
                    counts = has[0].T.astype(np.float32) @ has[1]
                    taboos += [Taboo(list(kind), [i, j], *found) for found in _never_joined(counts)]
    return sorted(taboos, key=lambda taboo: -taboo.expected)


def _never_joined(counts: np.ndarray) -> Iterator[tuple[list[list[int]], list[int], float]]:
    first, second = _groups(counts.sum(1)), _groups(counts.sum(0))
    expected = np.outer(first @ counts.sum(1), second @ counts.sum(0)) / max(counts.sum(), 1)
    seen = first @ counts @ second.T
    for a, b in np.argwhere((expected >= MIN_EXPECTED) & (seen <= MAX_SEEN * expected)):
        values = [np.flatnonzero(first[a]).tolist(), np.flatnonzero(second[b]).tolist()]
        instead = [int((counts @ second[b] * ~first[a]).argmax()), int((first[a] @ counts * ~second[b]).argmax())]
        yield values, instead, float(expected[a, b])


def _groups(totals: np.ndarray) -> np.ndarray:
    """Masks of values: each alone and, where one value is the usual one ("solid"), all the others together."""
    alone = np.eye(len(totals), dtype=bool)
    return np.vstack([alone, ~alone[totals.argmax()]]) if totals.max() > totals.sum() / 2 else alone

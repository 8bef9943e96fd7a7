"""Drawing the wrong answers that a right one is measured against."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

# Enough to see all of a small kind, without the cost of shuffling a large one.
TRIES_PER_RIVAL = 20


class Rivals:
    """Items are numbers, and `kinds` has each one's kind. An item is drawn as often as it occurs in `pool`."""

    def __init__(self, pool: np.ndarray, kinds: np.ndarray | None, random: np.random.Generator) -> None:
        self.kinds, self.random = kinds, random
        self.pool = pool if kinds is None else pool[kinds[pool].argsort()]
        self._pool_kinds = self._kinds_of(self.pool)

    def of(self, items: np.ndarray) -> np.ndarray:
        """For each of `items`, any one of its kind."""
        first, last = self._bounds(items)
        return self.pool[self.random.integers(first, np.maximum(last, first + 1)).clip(max=len(self.pool) - 1)]

    def others(self, item: int, count: int, barred: Collection[int]) -> list[int]:
        """Up to `count` different items of this one's kind, none of them `barred`."""
        first, last = self._bounds(np.array(item))
        tries = min(last - first, len(barred) + TRIES_PER_RIVAL * count)
        drawn = self.pool[first + self.random.choice(last - first, tries, replace=False)].tolist()
        return [other for other in dict.fromkeys(drawn) if other not in barred][:count]

    def _kinds_of(self, items: np.ndarray) -> np.ndarray:
        return np.zeros_like(items) if self.kinds is None else self.kinds[items]

    def _bounds(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kinds = self._kinds_of(items)
        return self._pool_kinds.searchsorted(kinds, "left"), self._pool_kinds.searchsorted(kinds, "right")


def spoiled(
    outfits: Sequence[list[str]], groups: dict[str, str], random: np.random.Generator
) -> Iterator[tuple[list[str], list[str], str]]:
    """Each outfit, the same with one item swapped for a random one of its group, and that new item."""
    ids = list(groups)
    numbers = {item: number for number, item in enumerate(ids)}
    rivals = Rivals(np.arange(len(ids)), np.unique(list(groups.values()), return_inverse=True)[1], random)
    for outfit in outfits:
        old = outfit[random.integers(len(outfit))]
        for new in rivals.others(numbers[old], 1, {numbers[item] for item in outfit}):
            yield outfit, [ids[new] if item == old else item for item in outfit], ids[new]

"""The cap on an item's use, kept for all workers by one actor."""

from collections import Counter, defaultdict
from collections.abc import Mapping


class Ledger:
    def __init__(self, cap: int, used: Mapping[str, int]) -> None:
        self.cap, self.used = cap, Counter(used)
        self.unwritten: dict[int, Counter[str]] = defaultdict(Counter)

    def begin(self, shard: int) -> None:
        """Give back what a worker that died had claimed for this shard."""
        self.used -= self.unwritten.pop(shard, Counter())

    def used_up(self) -> list[str]:
        return [item for item, count in self.used.items() if count >= self.cap]

    def claim(self, shard: int, wishes: list[Counter[str]]) -> list[list[str]]:
        """Grant each request's added items, all or none. For each, return those that would pass the cap."""
        refusals = []
        for wish in wishes:
            refusals.append([item for item, count in wish.items() if self.used[item] + count > self.cap])
            if not refusals[-1]:
                self.used.update(wish)
                self.unwritten[shard].update(wish)
        return refusals

    def written(self, shard: int) -> None:
        self.unwritten.pop(shard, None)

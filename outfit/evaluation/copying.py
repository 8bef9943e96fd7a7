"""The baseline for looks: put the query into training outfits."""

import random
from collections import defaultdict
from collections.abc import Hashable

from outfit.evaluation.pieces import Piece


class Copier:
    def __init__(self, trained_on: list[list[Piece]], seed: int) -> None:
        self.outfits, self.random = trained_on, random.Random(seed)
        self.holding: dict[Hashable, list[int]] = defaultdict(list)
        for number, outfit in enumerate(trained_on):
            for likeness in {likeness for piece in outfit for likeness in _likenesses(piece)}:
                self.holding[likeness].append(number)

    def looks(self, query: Piece, count: int) -> list[list[Piece]]:
        """Up to `count` different outfits that hold the query or the nearest thing to it, with the query put in."""
        chosen: list[int] = []
        for likeness in _likenesses(query):
            numbers = self.holding[likeness]
            chosen += self.random.sample(numbers, min(count, len(numbers)))
        outfits = [self.outfits[number] for number in dict.fromkeys(chosen)][:count]
        return [[query, *(piece for piece in outfit if piece.slot != query.slot)] for outfit in outfits]


def _likenesses(piece: Piece) -> list[Hashable]:
    """Closest first. Like the model, the baseline keeps to the query's gender and age group."""
    return [piece.item_id, (piece.audience, piece.kind), (piece.audience, piece.slot, piece.category)]

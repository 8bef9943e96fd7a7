"""What stylists did: how often each item, and each pair of items, was worn in the training outfits.

Features cannot tell two near-identical black boots apart, though a shop keeps choosing one of them.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from outfit.data.columns import spans
from outfit.networks.tensors import PAD

# A new item counts as worn this often, so that popularity never rules it out.
PRIOR_COUNT = 0.5
# Beside having been worn with an item, the worth of having been worn with its companions.
FAR_SHARE = 0.6
# A best-seller's companions know most of the catalog, so only the strongest links are followed and kept.
MOST_CLOSE, MOST_FAR = 48, 1024


@dataclass(frozen=True)
class Habits:
    """Items are known by `Items.seen`, in which 0 is any new item."""

    counts: Tensor  # (seen items + 1,)
    degrees: Tensor  # (seen items + 1,): how many different items each was worn with
    pairs: Tensor  # Sorted: first * len(counts) + second, both ways round.
    strengths: Tensor

    @classmethod
    def of(cls, members: Tensor) -> Self:
        """`members` (outfits, L) hold `seen` numbers, padded with PAD."""
        counts = members[members != PAD].bincount(minlength=1)
        keys = []
        for part in members.split(8192):
            first, second = part.unsqueeze(2), part.unsqueeze(1)
            keys.append((first * len(counts) + second)[(first != PAD) & (second != PAD) & (first != second)])
        pairs, together = torch.cat(keys).unique(return_counts=True)
        first, second = pairs // len(counts), pairs % len(counts)
        strengths = together / (counts[first] * counts[second]).sqrt()
        return cls(counts, first.bincount(minlength=len(counts)), pairs, strengths)

    def tensors(self) -> dict[str, Tensor]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def popularity(self, seen: Tensor) -> Tensor:
        """(C, 3): log outfits, log companions, and being new. Copies of one outfit raise only the first."""
        counts, companions = self.counts[seen] + PRIOR_COUNT, self.degrees[seen] + 2 * PRIOR_COUNT
        return torch.stack([counts.log(), companions.log(), seen == 0], dim=1)

    def newcomers_credit(self) -> Tensor:
        """(2,): what a new item's first two terms of popularity lack to be those of the average worn item."""
        average = torch.stack(
            [self.counts[1:].float().mean() + PRIOR_COUNT, self.degrees[1:].float().mean() + 2 * PRIOR_COUNT]
        )
        return average.log() - self.popularity(self.counts.new_zeros(1))[0, :2]

    def familiarity(self, seen: Tensor, others: Tensor) -> Tensor:
        """How much each of `seen` (..., C) was worn with `others` (..., L); zero if never."""
        keys = others.unsqueeze(-1) * len(self.counts) + seen.unsqueeze(-2)
        if not len(self.pairs):
            return self.strengths.new_zeros(keys.sum(-2).shape)
        places = torch.searchsorted(self.pairs, keys).clamp(max=len(self.pairs) - 1)
        return (10 * (self.strengths[places] * (self.pairs[places] == keys)).sum(-2)).log1p()

    def holds(self, members: Tensor) -> Tensor:
        """(outfits,): whether every two items of an outfit were worn together, as those of a training outfit were."""
        first, second = members.unsqueeze(2), members.unsqueeze(1)
        apart = (first != PAD) & (second != PAD) & ~torch.eye(members.shape[1], dtype=torch.bool)
        return (torch.isin(first * len(self.counts) + second, self.pairs) | ~apart).flatten(1).all(1)

    def companions(self, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `seen` numbers of the items that were worn with these, or with their companions, and how much.

        Companions' companions are mostly of the same season and story, and there are far more of them.
        """
        near, strengths = self._worn_with(seen, np.ones(len(seen)))
        closest = np.argsort(-strengths, kind="stable")[:MOST_CLOSE]
        far, echoes = self._worn_with(near[closest], strengths[closest])
        kept = np.argsort(-echoes, kind="stable")[:MOST_FAR]
        amounts = np.concatenate([np.log1p(10 * strengths), FAR_SHARE * np.log1p(100 * echoes[kept])])
        return _totals(np.concatenate([near, far[kept]]), amounts)

    def _worn_with(self, seen: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts, others, strengths = self._lists
        lengths = starts[seen + 1] - starts[seen]
        places = spans(starts[seen], lengths)
        return _totals(others[places], strengths[places] * np.repeat(weights, lengths))

    @cached_property
    def _lists(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each item's pairs start, and each pair's other item and strength."""
        starts = np.concatenate([[0], self.degrees.cpu().numpy().cumsum()])
        return starts, self.pairs.cpu().numpy() % len(self.counts), self.strengths.cpu().numpy()


def _totals(keys: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, amounts).astype(np.float32)

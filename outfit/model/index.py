"""Finding a slot's best items for a query without scoring them all.

A large slot is cut into clusters of similar items, which lie together in the catalog's order. A search reads the most
promising clusters until it has seen enough allowed items, so a tight filter makes it read on rather than miss any.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.slots import SLOTS
from outfit.networks.kmeans import kmeans, nearest

EXACT_UP_TO = 4096
CLUSTER_SIZE = 256
PROBED_ITEMS = 2048
SAMPLES_PER_CLUSTER = 32


@dataclass(frozen=True)
class Index:
    centres: Tensor  # (C, key width): the mean key of each cluster
    starts: Tensor  # (C + 1,): each cluster's first row
    slot_starts: Tensor  # (slots + 1,): each slot's first cluster

    @classmethod
    def build(cls, targets: Tensor, style_logits: Tensor, slots: Tensor) -> tuple[Self, Tensor]:
        """The index, and the order to put the items in. An item's key is its target, then its style logits."""
        clusters, counts = torch.zeros_like(slots), [0]
        for slot in range(len(SLOTS)):
            rows = (slots == slot).nonzero()[:, 0]
            count = len(rows) // CLUSTER_SIZE if len(rows) > EXACT_UP_TO else 1
            clusters[rows] = counts[-1]
            if count > 1:
                points = F.normalize(targets[rows], dim=1)
                sample = points[:: max(1, len(rows) // (count * SAMPLES_PER_CLUSTER))]
                clusters[rows] += nearest(points, kmeans(sample, count, rounds=8))
            counts.append(counts[-1] + count)
        sizes = clusters.bincount(minlength=counts[-1])
        sums = [
            part.new_zeros(len(sizes), part.shape[1]).index_add_(0, clusters, part) for part in (targets, style_logits)
        ]
        centres = torch.cat(sums, dim=1) / sizes.clamp(min=1).unsqueeze(1)
        return cls(centres, F.pad(sizes.cumsum(0), (1, 0)), torch.tensor(counts)), clusters.argsort(stable=True)

    @property
    def has_large_slot(self) -> bool:
        return len(self.centres) > len(SLOTS)

    def probe(self, slot: int, query: Tensor, rows: np.ndarray) -> np.ndarray:
        """Of a slot's sorted allowed `rows`, those worth scoring for `query`, whose first part is matched."""
        if len(rows) <= EXACT_UP_TO:
            return rows
        first, last = self.slot_starts.numpy()[slot : slot + 2]
        bounds = rows.searchsorted(self.starts.numpy()[first : last + 1])
        order = (-self.centres[first:last].mv(query[: self.centres.shape[1]].cpu()).numpy()).argsort()
        read = np.sort(order[: (bounds[order + 1] - bounds[order]).cumsum().searchsorted(PROBED_ITEMS) + 1])
        return np.concatenate([rows[start:end] for start, end in zip(bounds[read], bounds[read + 1], strict=True)])

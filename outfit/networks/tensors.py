"""Items and outfits as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.slots import SLOTS
from outfit.features.arrays import Features

PAD = -1
# The host runs ahead of these, until it reads a value or needs a shape that depends on one.
ASYNCHRONOUS_DEVICES = {"cuda"}


def is_asynchronous(device: torch.device) -> bool:
    return device.type in ASYNCHRONOUS_DEVICES


class Rows:
    """For a dataclass whose fields are tensors with one row per item."""

    def __getitem__(self, rows: Tensor | slice) -> Self:
        if isinstance(rows, slice):
            return type(self)(*(column[rows] for column in vars(self).values()))
        return type(self)(*(column.index_select(0, rows) for column in vars(self).values()))

    def to(self, device: torch.device | str) -> Self:
        return type(self)(**{name: column.to(device) for name, column in vars(self).items()})

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: torch.cat([vars(part)[name] for part in parts]) for name in vars(parts[0])})


@dataclass(frozen=True)
class Inputs(Rows):
    """What a network may know of an item. Ids and file names are not among it."""

    features: Tensor  # (n, feature width)
    colours: Tensor  # (n, bins)
    backdrops: Tensor  # (n, 24)
    details: Tensor  # (n, detail width)
    slots: Tensor  # (n,)
    words: Tensor  # (n, most words): positions in the vocabulary, padded with 0

    @classmethod
    def of(cls, features: Features, slots: np.ndarray, words: np.ndarray) -> Self:
        arrays = features.vectors, features.colours, features.backdrops, features.details, slots, words
        return cls(*map(torch.from_numpy, arrays))


@dataclass(frozen=True)
class Readings(Rows):
    """Inputs after the steps that learn nothing, which training therefore takes only once."""

    features: Tensor  # (n, feature width), standardised
    views: Tensor  # (n, views, view width): what towers read of a photo, if the network has any
    style_view: Tensor  # (n, width), or (n, 0) if styles read the features
    slots: Tensor
    words: Tensor


@dataclass(frozen=True)
class Items(Rows):
    """Embedded items. None of this depends on a query, so it is computed once."""

    vectors: Tensor  # (n, vector width)
    slots: Tensor  # (n,)
    style_vectors: Tensor  # (n, style width): y of eq. 9
    style_logits: Tensor  # (n, K): eq. 11 is linear up to its softmax, so an outfit's logits are its items' mean
    seen: Tensor  # (n,): the item's number among those in training outfits, from 1; 0 for a new item
    traits: Tensor  # (n, traits): what the styling rules read of it, which is no part of the network


@dataclass(frozen=True)
class Outfits:
    items: Items
    members: Tensor  # (B, L): rows of `items`, with PAD anywhere
    room: int | None = None  # If given, lists of all the members have this length, however many there are.

    @cached_property
    def mask(self) -> Tensor:
        return self.members != PAD

    @cached_property
    def sizes(self) -> Tensor:
        return self.mask.sum(1)

    @cached_property
    def slots(self) -> Tensor:
        """(B, L). Padding has a slot of its own, after the real ones."""
        return self.items.slots[self.members].masked_fill(~self.mask, len(SLOTS))

    @cached_property
    def _rows(self) -> Tensor:
        return self.members.clamp(min=0)

    @cached_property
    def _weights(self) -> Tensor:
        return self.mask.float()

    def gather(self, per_item: Tensor) -> Tensor:
        """(n, D) to (B, L, D), with zeros for padding."""
        return F.embedding(self._rows, per_item) * self._weights.unsqueeze(2)

    def sum(self, per_item: Tensor) -> Tensor:
        return F.embedding_bag(self._rows, per_item, mode="sum", per_sample_weights=self._weights.to(per_item.dtype))

    def mean(self, per_item: Tensor) -> Tensor:
        return self.sum(per_item) / self.sizes.clamp(min=1).unsqueeze(1)

    def keep(self, mask: Tensor) -> Self:
        return replace(self, members=self.members.masked_fill(~mask, PAD))

    def places(self) -> tuple[Tensor, Tensor]:
        """Where the members are in `members.flatten()`, and which of these count. Place 0 fills any room left."""
        mask = self.mask.flatten()
        places = mask.nonzero_static(size=self.room) if self.room else mask.nonzero()
        return places[:, 0].clamp(min=0), places[:, 0] >= 0

    def blanks(self) -> tuple[Self, Tensor]:
        """For each of `places`, its outfit without that item, and the rows of the items left out."""
        places, length = self.places()[0], self.members.shape[1]
        rest = self.members[places // length].scatter(1, places.unsqueeze(1) % length, PAD)
        return replace(self, members=rest), self.members.take(places)


def pad(outfits: Sequence[Sequence[int] | np.ndarray]) -> Tensor:
    members = np.full((len(outfits), max([1, *map(len, outfits)])), PAD)
    for row, outfit in zip(members, outfits, strict=True):
        row[: len(outfit)] = outfit
    return torch.from_numpy(members)


def stacked(*parts: Tensor) -> Tensor:
    """Padded outfits of any lengths, as one tensor."""
    longest = max(part.shape[1] for part in parts)
    return torch.cat([F.pad(part, (0, longest - part.shape[1]), value=PAD) for part in parts])

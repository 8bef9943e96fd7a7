"""A trained PAICM as it is stored: in a folder of its own, and again in each model that it explains for."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from outfit.core.results import Prototype
from outfit.core.slots import SLOTS
from outfit.explain.attributes import Attributes
from outfit.explain.pairs import MAX_QUESTIONS, Kind, Pairs
from outfit.explain.taboos import Taboo, find_taboos
from outfit.networks.paicm import COMPATIBLE, Paicm
from outfit.storage.versions import Draft, LoadedFiles, Stored

CLEAR_SHARE = 0.35  # Below this, a prototype has no one value of an attribute to speak of.


@dataclass(frozen=True)
class TrainedPaicm:
    attributes: Attributes
    weights: dict[str, Tensor]
    offsets: np.ndarray  # (slots, slots): the score midway between true and false pairs. NaN for a kind never seen.
    taboos: list[Taboo]

    @classmethod
    def of(cls, attributes: Attributes, weights: dict[str, Tensor], vectors: np.ndarray, pairs: Pairs) -> Self:
        paicm = cls(attributes, weights, np.full((len(SLOTS),) * 2, np.nan), find_taboos(attributes, vectors, pairs))
        for (a, b), rows in pairs.items():
            sample = vectors[np.random.default_rng(0).permutation(rows)[:MAX_QUESTIONS]]
            first, second = paicm.tower(sample[:, 0], a), paicm.tower(sample[:, 1], b)
            true, false = (first * second).sum(1).mean(), first.mean(0) @ second.mean(0)
            paicm.offsets[a, b] = paicm.offsets[b, a] = (true + false) / 2
        return paicm

    @classmethod
    def read(cls, stored: Stored | LoadedFiles) -> Self:
        with stored.open("paicm.safetensors") as arrays, stored.open("taboos.json") as text:
            weights, taboos = load(arrays.read()), json.load(text)
        offsets = weights.pop("offsets").numpy()
        return cls(Attributes.read(stored), weights, offsets, [Taboo(**each) for each in taboos])

    def write(self, draft: Draft) -> None:
        self.attributes.write(draft)
        tensors = self.weights | {"offsets": torch.from_numpy(self.offsets)}
        with draft.open("paicm.safetensors") as arrays, draft.open("taboos.json") as text:
            arrays.write(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
            text.write(json.dumps([vars(taboo) for taboo in self.taboos]).encode())

    def naming_only(self, columns: list[str]) -> Self:
        """The same PAICM, silent about attributes that come from any other column of the catalog."""
        attributes = Attributes(replace(each, private=each.column not in (None, *columns)) for each in self.attributes)

        def is_public(taboo: Taboo) -> bool:
            sides = zip(taboo.slots, taboo.attributes, strict=True)
            return not any(attributes.by_slot[slot][number][0].private for slot, number in sides)

        return replace(self, attributes=attributes, taboos=list(filter(is_public, self.taboos)))

    @cached_property
    def network(self) -> Paicm:
        weights = self.weights
        network = Paicm(weights["kinds"], weights["blocks"], weights["weight"].shape[-1], weights["factors"].shape[-2])
        network.load_state_dict(weights)
        return network.requires_grad_(False)

    @cached_property
    def prototypes(self) -> dict[Kind, np.ndarray]:
        """For each kind of pair, (compatible or not, 2, prototypes, width)."""
        kinds = self.network.kinds.tolist()
        return {(a, b): each for (a, b), each in zip(kinds, self.network.prototypes().numpy(), strict=True)}

    def tower(self, vectors: np.ndarray, slot: int) -> np.ndarray:
        return self.network.tower(torch.from_numpy(vectors), slot).numpy()

    def towers(self, vectors: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """For a few items, each of its own slot."""
        return self.network.tower(torch.from_numpy(vectors[:, None]), torch.from_numpy(slots))[:, 0].numpy()

    def item_fits(self, vectors: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Each item's mean score with the others. Slots that training never saw together say nothing either way."""
        towers, offsets = self.towers(vectors, slots), self.offsets[np.ix_(slots, slots)]
        return np.nansum(towers @ towers.T - offsets, axis=1) / np.isfinite(offsets).sum(1).clip(min=1)

    def in_words(self, kind: Kind, index: int, group: int = COMPATIBLE) -> Prototype:
        garments: dict[str, dict[str, str]] = {}
        for slot, vector in zip(kind, self.prototypes[kind][group, :, index], strict=True):
            for attribute, block in self.attributes.by_slot[slot]:
                if vector[block].max() >= CLEAR_SHARE and not attribute.private:
                    garments.setdefault(attribute.slot, {})[attribute.name] = attribute.values[vector[block].argmax()]
        return Prototype(index, garments)

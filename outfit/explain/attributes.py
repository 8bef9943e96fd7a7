"""Attributes, and the vectors of named blocks that describe items by them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from safetensors.numpy import load, save
from scipy.special import softmax

from outfit.core.slots import SLOT_INDEX, SLOTS
from outfit.features.arrays import Features, head_inputs
from outfit.features.colour import colour_shares
from outfit.model.catalog import slot_numbers
from outfit.storage.versions import Draft, LoadedFiles, Stored

_SYNONYMS = {
    "color": "colour",
    "finish": "colour",  # A histogram calls gold beige.
    "material": "fabric",
    "composition": "fabric",
    "print": "pattern",
    "sleeves": "sleeve",
    "sleeve length": "sleeve",
    "neck": "neckline",
}

Predictor = Literal["histogram", "classifier", "auxiliary classifier", "zero-shot"]


@dataclass(frozen=True)
class Attribute:
    """One attribute of the items of one slot."""

    name: str
    slot: str
    values: list[str]  # Those that the predictor knows come first.
    column: str | None = None  # Of the catalog. Its labels win over the predictor.
    predictor: Predictor | None = None
    auc: float | None = None  # A classifier's, on held-out photos.
    weights: np.ndarray | None = field(default=None, repr=False)  # Over `head_inputs`, to logits.
    private: bool = False  # It counts towards a verdict, and is never blamed or named.

    @cached_property
    def positions(self) -> dict[str, int]:
        return {value: position for position, value in enumerate(self.values)}

    def labels(self, items: pa.Table) -> list[str | None]:
        if self.column and self.column in items.column_names:
            return labels_in(items, self.column)
        return [None] * len(items)


def concept(name: str) -> str:
    """What an attribute's name means, so that a column "Material" labels the vocabulary's "fabric"."""
    name = name.lower().replace("_", " ").strip()
    return _SYNONYMS.get(name, name)


def labels_in(table: pa.Table, column: str) -> list[str | None]:
    """A column's values in one spelling, so that "Long_Sleeve" and "long sleeve" are the same."""
    return [" ".join((text or "").replace("_", " ").lower().split()) or None for text in table[column].to_pylist()]


class Attributes:
    """Each slot has its own attributes, and so its own layout of blocks, padded with zeros to one width."""

    def __init__(self, attributes: Iterable[Attribute]) -> None:
        self.by_slot: list[list[tuple[Attribute, slice]]] = [[] for _ in SLOTS]
        for attribute in attributes:
            blocks = self.by_slot[SLOT_INDEX[attribute.slot]]
            start = blocks[-1][1].stop if blocks else 0
            blocks.append((attribute, slice(start, start + len(attribute.values))))
        self.width = max((blocks[-1][1].stop for blocks in self.by_slot if blocks), default=1)

    def __iter__(self) -> Iterator[Attribute]:
        return (attribute for blocks in self.by_slot for attribute, _ in blocks)

    def membership(self) -> np.ndarray:
        """(slots, width, attributes): 1 where a position belongs to an attribute."""
        member = np.zeros((len(SLOTS), self.width, max(1, *map(len, self.by_slot))), np.float32)
        for slot, blocks in enumerate(self.by_slot):
            for number, (_, block) in enumerate(blocks):
                member[slot, block, number] = 1
        return member

    def describe(self, items: pa.Table, features: Features | None) -> np.ndarray:
        """(n, width). A block sums to 1, or is zeros where neither a label nor a photo tells."""
        vectors = np.zeros((len(items), self.width), np.float32)
        slots = slot_numbers(items)
        for slot in np.unique(slots):
            rows = np.flatnonzero(slots == slot)
            own_items = items.take(rows)
            photos = rows[features.present[rows]] if features else rows[:0]
            inputs = head_inputs(features.vectors[photos]) if features else None
            for attribute, block in self.by_slot[slot]:
                shares = vectors[:, block]
                if features and len(photos) and attribute.predictor:
                    if attribute.weights is None:
                        predicted = colour_shares(features.colours[photos])
                    else:
                        predicted = softmax(inputs @ attribute.weights, axis=1)
                    shares[photos, : predicted.shape[1]] = predicted
                known = np.array([attribute.positions.get(label or "", -1) for label in attribute.labels(own_items)])
                shares[rows[known >= 0]] = 0
                shares[rows[known >= 0], known[known >= 0]] = 1
        return vectors

    def write(self, draft: Draft) -> None:
        fields = [{name: value for name, value in vars(each).items() if name in _STORED} for each in self]
        weights = {
            str(n): np.ascontiguousarray(each.weights) for n, each in enumerate(self) if each.weights is not None
        }
        with draft.open("attributes.json") as text, draft.open("attributes.safetensors") as arrays:
            text.write(json.dumps(fields).encode())
            arrays.write(save(weights))

    @classmethod
    def read(cls, stored: Stored | LoadedFiles) -> Self:
        with stored.open("attributes.json") as text, stored.open("attributes.safetensors") as arrays:
            fields, weights = json.load(text), load(arrays.read())
        return cls(Attribute(**each, weights=weights.get(str(n))) for n, each in enumerate(fields))


_STORED = {"name", "slot", "values", "column", "predictor", "auc"}

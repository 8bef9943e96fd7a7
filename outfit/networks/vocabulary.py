"""The words of items' titles and tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MOST_WORDS = 20_000
MOST_WORDS_PER_ITEM = 32
FEWEST_ITEMS_PER_WORD = 3


def item_texts(items: pa.Table, columns: Sequence[str]) -> pa.Array:
    parts = [items[name].cast(pa.string()).fill_null("") for name in columns if name in items.column_names]
    return pc.binary_join_element_wise(*parts, " ").combine_chunks() if parts else pa.repeat("", len(items))


def _split(texts: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Every word of every text, and the position of its text."""
    words = pc.utf8_split_whitespace(pc.replace_substring_regex(pc.utf8_lower(texts), r"[^\pL\pN\pM ]+", " "))
    return pc.list_parent_indices(words).to_numpy(), words.flatten()


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # Rarest first. Numbered from 1, since 0 pads.

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        owners, words = _split(texts)
        counts = pa.table({"item": owners, "word": words}).group_by("word").aggregate([("item", "count_distinct")])
        common = counts.filter((pc.field("item_count_distinct") >= FEWEST_ITEMS_PER_WORD) & (pc.field("word") != ""))
        ranked = common.sort_by([("item_count_distinct", "ascending"), ("word", "ascending")])
        return cls(ranked["word"].to_pylist()[-MOST_WORDS:])

    def widened(self, other: Vocabulary) -> Self:
        """With as many of the other's new words as there is room for, in front of these."""
        known = set(self.words)
        return type(self)([*(word for word in other.words if word not in known), *self.words][-MOST_WORDS:])

    def encode(self, texts: pa.Array) -> np.ndarray:
        """(n, most words): each text's distinct known words, sorted. A long text keeps its rarest."""
        owners, words = _split(texts)
        numbers = pc.index_in(words, value_set=pa.array(self.words, pa.string())).fill_null(-1).to_numpy() + 1
        pairs = np.sort((owners * (MOST_WORDS + 1) + numbers)[numbers > 0])
        owners, numbers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], MOST_WORDS + 1)
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        kept = places < MOST_WORDS_PER_ITEM
        encoded = np.zeros((len(texts), places[kept].max(initial=0) + 1), np.int32)
        encoded[owners[kept], places[kept]] = numbers[kept]
        return encoded

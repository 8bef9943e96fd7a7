"""Tombstones for removed items, which keep a feed or an export that still lists an item from adding it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.errors import OutfitError, did_you_mean
from outfit.data.sheet import map_distinct
from outfit.data.sizes import get_sku, size_table
from outfit.storage.optional_tables import read_optional_table
from outfit.storage.versions import Draft, Stored

FILE_NAME = "removed.parquet"
# A row for each size. An item that is named after its first size gets another id in a feed that lacks this size.
SCHEMA = pa.schema({"item_id": pa.string(), "sku": pa.string()})


@dataclass(frozen=True)
class RemovedItems:
    table: pa.Table = field(default_factory=SCHEMA.empty_table)

    @classmethod
    def read(cls, stored: Stored) -> Self:
        return cls(read_optional_table(stored, FILE_NAME, SCHEMA.empty_table()))

    def write(self, draft: Draft) -> None:
        with draft.open(FILE_NAME) as file:
            pq.write_table(self.table, file)

    def __len__(self) -> int:
        return len(self.table)

    def add(self, items: pa.Table) -> Self:
        """Add tombstones for `items`, which are catalog rows."""
        return type(self)(pa.concat_tables([self.table, _list_skus(items)])) if len(items) else self

    def discard(self, names: pa.Array | pa.ChunkedArray) -> Self:
        """Delete the tombstones of the items that have one of `names` as their id or as a SKU."""
        is_named = pc.or_(pc.is_in(self.table["item_id"], names), pc.is_in(self.table["sku"], names))
        item_ids = self.table["item_id"].filter(is_named)
        return type(self)(self.table.filter(pc.invert(pc.is_in(self.table["item_id"], item_ids))))

    def restore(self, names: Sequence[str]) -> Self:
        """As `discard`, for names that a user gave: each must be a removed item's."""
        for name in names:
            if name not in (known := self._names.to_pylist()):
                raise OutfitError(f'restore: "{name}" is not a removed item.{did_you_mean(name, known)}')
        return self.discard(pa.array(names, pa.string()))

    def compute_mask(self, items: pa.Table, current_ids: pa.ChunkedArray) -> np.ndarray:
        """Return, for each row of `items`, whether it is a removed item or one of its sizes.

        A row whose id is in `current_ids` is never one, even if it shares a SKU with a removed item.
        """
        if not len(self):
            return np.zeros(len(items), bool)
        skus = _list_skus(items)
        matching_ids = skus["item_id"].filter(pc.is_in(skus["sku"], self._names))
        is_removed = pc.or_(pc.is_in(items["item_id"], matching_ids), pc.is_in(items["item_id"], self._names))
        return np.array(pc.and_not(is_removed, pc.is_in(items["item_id"], current_ids)), bool)

    @property
    def _names(self) -> pa.ChunkedArray:
        return pa.chunked_array([*self.table["item_id"].chunks, *self.table["sku"].chunks], pa.string())


def _list_skus(items: pa.Table) -> pa.Table:
    sizes = size_table(items)
    return pa.table([sizes["item_id"], map_distinct(sizes["sku"], get_sku, pa.string())], schema=SCHEMA)

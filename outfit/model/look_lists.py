"""Many looks over one catalog, which can be found by the items in them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from outfit.data.columns import spans
from outfit.model.catalog import GONE, Catalog


class LookList:
    """A look is known by its number, which is its row in `table`."""

    def __init__(self, table: pa.Table, catalog: Catalog) -> None:
        self.table, self._items = table.combine_chunks(), len(catalog)
        looks = table["item_ids"].combine_chunks()
        names = looks.flatten().dictionary_encode()
        # The looks' catalog rows lie end to end. An item that has left the catalog is GONE.
        self.rows = catalog.find(names.dictionary.to_pylist())[names.indices.to_numpy()]
        self.sizes = looks.value_lengths().to_numpy().astype(np.int64)
        self.starts = np.concatenate([[0], self.sizes.cumsum()])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> np.ndarray:
        return self.rows[self.starts[number] : self.starts[number + 1]]

    @cached_property
    def owners(self) -> np.ndarray:
        """The look of each of `rows`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def holding(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The sorted numbers of the looks that have all of these items. No look has none, or a photo."""
        if not len(self) or not len(rows) or min(rows) < 0:
            return self.sizes[:0]
        starts, looks = self._by_item
        of_each: list[np.ndarray] = [looks[starts[row] : starts[row + 1]] for row in rows]
        found, *others = sorted(of_each, key=len)
        for other in others:
            if len(found):
                found = found[other[other.searchsorted(found).clip(max=len(other) - 1)] == found]
        return found

    def has(self, rows: Sequence[int] | np.ndarray) -> bool:
        """Whether one of the looks is exactly these distinct items."""
        return bool((self.sizes[self.holding(rows)] == len(rows)).any())

    def items_of(self, numbers: np.ndarray) -> np.ndarray:
        """The catalog rows in these looks, with repeats."""
        rows = self.rows[spans(self.starts[numbers], self.sizes[numbers])]
        return rows[rows != GONE]

    def meetings(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each time that one of `rows` is in a look: its place among `rows`, and the look's number."""
        starts, looks = self._by_item
        counts = starts[rows + 1] - starts[rows]
        return np.repeat(np.arange(len(rows)), counts), looks[spans(starts[rows], counts)]

    @cached_property
    def _by_item(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each item's looks start, and the looks."""
        present = self.rows != GONE
        rows, looks = np.divmod(np.sort(self.rows[present] * len(self) + self.owners[present]), max(1, len(self)))
        return np.concatenate([[0], np.bincount(rows, minlength=self._items).cumsum()]), looks

"""When each fact of a catalog was last stated. A dataset and a model both keep this, so that the newest word can win.

A fact is one cell of an item, the stock, price or status of one size, or that an item or a size is listed at all.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.data.columns import column_names, column_of, differs, lined_up, side_by_side
from outfit.data.publication import ENABLED, PUBLISHED
from outfit.data.sheet import name_key
from outfit.data.sizes import OFFER_COLUMNS, size_table
from outfit.data.statuses import STATUS_COLUMN_NAMES
from outfit.storage.optional_tables import read_optional_table
from outfit.storage.versions import Draft, Stored

# A small update adds to the second file, so that it need not write the first again.
FILE, RECENT = "stamps.parquet", "recent_stamps.parquet"
MOST_RECENT = 50_000
KEY, LISTED, SIZE_SALE = "(key)", "(listed)", "(sale of a size)"


def size_keys(item_ids: pa.ChunkedArray | pa.Array, skus: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(item_ids, skus, "\x1f")


def facts_of(items: pa.Table) -> pa.Table:
    """A row for each item and for each size, by KEY, with a column for each fact."""
    own = {name: items[name] for name in items.column_names if name not in ("item_id", *OFFER_COLUMNS)}
    sizes = size_table(items)
    of_sizes = {
        "in_stock": sizes["in_stock"],
        "price": sizes["price"],
        SIZE_SALE: sizes["sale"],
        ENABLED: sizes["enabled"],
    }
    parts = [{KEY: items["item_id"], **own}, {KEY: size_keys(sizes["item_id"], sizes["sku"]), **of_sizes}]
    facts = pa.concat_tables(map(pa.table, parts), promote_options="default")
    return facts.append_column(LISTED, pa.repeat(True, len(facts)))


def changed_facts(before: pa.Table, after: pa.Table) -> pa.Table:
    """KEY, and for each fact whether it differs between two catalogs."""
    keys, old, new = side_by_side(facts_of(before), facts_of(after), KEY)
    marks = {name: differs(old, new, name) for name in column_names(old, new) if name != KEY}
    if PUBLISHED in marks:
        was_published, is_published = (column_of(side, PUBLISHED, pa.bool_()) for side in (old, new))
        # Clearing an "active" cell states nothing.
        marks[PUBLISHED] &= ~np.array(pc.and_(was_published, is_published.is_null()).fill_null(False))
        new_columns = {name_key(name) for name in after.column_names if name not in (*before.column_names, PUBLISHED)}
        if PUBLISHED not in before.column_names and new_columns.isdisjoint(map(name_key, STATUS_COLUMN_NAMES)):
            # The status column is not new, so version 0.2 read the same statuses and did not store them.
            marks[PUBLISHED] &= np.array(pc.or_(old[LISTED].is_null(), pc.invert(is_published.fill_null(True))))
    return _marks(keys, marks)


def stated_facts(changes: pa.Table) -> pa.Table:
    """Likewise, whether an update gives it. To call something sold out is not to say that it is listed."""
    facts = facts_of(changes)
    marks = {name: np.array(facts[name].is_valid()) for name in facts.column_names if name != KEY}
    in_stock = pa.chunked_array(
        [*column_of(changes, "in_stock", pa.bool_()).chunks, *facts["in_stock"][len(changes) :].chunks], pa.bool_()
    )
    return _marks(facts[KEY], marks | {LISTED: np.array(in_stock.fill_null(True))})


def _marks(keys: pa.ChunkedArray, marks: dict[str, np.ndarray]) -> pa.Table:
    marks["price"] |= marks.pop(SIZE_SALE)
    used = {name: mark for name, mark in marks.items() if mark.any()}
    return pa.table({KEY: keys, **used}).filter(np.logical_or.reduce(list(marks.values())))


@dataclass(frozen=True)
class Stamps:
    """Times are in nanoseconds since 1970."""

    since: int = 0  # Of every fact that the table does not have.
    table: pa.Table = field(default_factory=lambda: pa.table({KEY: pa.array([], pa.string())}))

    @classmethod
    def read(cls, stored: Stored) -> Self:
        return cls._read(stored, FILE).joined(cls._read(stored, RECENT).table)

    @classmethod
    def _read(cls, stored: Stored, name: str) -> Self:
        # Format 1: all that is known is when the version was published.
        since = stored.info.get("stamps_since", stored.time)
        return cls(since, read_optional_table(stored, name, cls().table))

    def write(self, draft: Draft, name: str = FILE) -> None:
        draft.drop(RECENT)
        with draft.open(name) as file:
            pq.write_table(self.table, file)
        draft.info["stamps_since"] = self.since

    def write_over(self, stored: Stored, draft: Draft) -> None:
        """Add these stamps to those of `stored`, which the draft has inherited."""
        recent = self._read(stored, RECENT).joined(self.table)
        if len(recent.table) <= MOST_RECENT:
            recent.write(draft, RECENT)
        else:
            self._read(stored, FILE).joined(recent.table).write(draft)

    def of(self, keys: pa.ChunkedArray) -> Times:
        return Times(self.since, lined_up(self.table, keys, KEY))

    def marked(self, marks: pa.Table, moment: int) -> Self:
        """With the facts that `changed_facts` or `stated_facts` marks as stated at this moment."""
        times = {name: pc.if_else(marks[name], moment, None) for name in marks.column_names if name != KEY}
        return self.joined(pa.table({KEY: marks[KEY], **times}))

    def joined(self, later: pa.Table) -> Self:
        if not len(later):
            return self
        keys, old, new = side_by_side(self.table, later, KEY)
        times = {
            name: pc.coalesce(column_of(new, name, pa.int64()), column_of(old, name, pa.int64()))
            for name in column_names(old, new)
            if name != KEY
        }
        return type(self)(self.since, pa.table({KEY: keys, **times}))


@dataclass(frozen=True)
class Times:
    """The stamps of some keys, in their order."""

    since: int
    table: pa.Table

    def __getitem__(self, fact: str) -> np.ndarray:
        return column_of(self.table, fact, pa.int64()).fill_null(self.since).to_numpy()

    def is_recorded(self, fact: str) -> np.ndarray:
        return np.array(column_of(self.table, fact).is_valid())

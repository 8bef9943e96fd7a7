"""A model's items, and which of them a request allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError, UnknownItemError, did_you_mean
from outfit.core.slots import SLOTS
from outfit.data.publication import compute_published_mask
from outfit.data.sheet import distinct
from outfit.data.sizes import skus_of
from outfit.model.audiences import AUDIENCE_COLUMNS, audience_values
from outfit.model.conditions import Condition, Excluded, HasPhoto, InSize, InStock, SameAudience
from outfit.model.filters import as_tuple, column_filters, usual_name
from outfit.model.size_names import SizeNames
from outfit.requests import Filters, Not

GONE = -1  # The row of an item that is not in the catalog.


def slot_numbers(items: pa.Table) -> np.ndarray:
    return pc.index_in(items["slot"], value_set=pa.array(SLOTS)).to_numpy().astype(np.int64)


def category_numbers(items: pa.Table) -> np.ndarray:
    """Equal for items of one slot and category. Items with no category count as one of their slot's."""
    categories = items["category"].fill_null("").combine_chunks().dictionary_encode().indices.to_numpy()
    return categories * len(SLOTS) + slot_numbers(items)


def audience_numbers(items: pa.Table) -> np.ndarray:
    """Equal for items that are for the same people."""
    numbers = np.zeros(len(items), np.int64)
    for column in AUDIENCE_COLUMNS:
        values, codes = distinct(audience_values(items, column))
        numbers = numbers * len(values) + codes
    return numbers


def group_numbers(items: pa.Table) -> np.ndarray:
    """Equal for items of one slot that are for the same people."""
    return audience_numbers(items) * len(SLOTS) + slot_numbers(items)


def kind_numbers(items: pa.Table) -> np.ndarray:
    """Equal for items of one category that are for the same people. Only taste can tell those apart."""
    audiences = audience_numbers(items)
    return category_numbers(items).astype(np.int64) * (audiences.max(initial=0) + 1) + audiences


@dataclass(frozen=True)
class Allowed:
    conditions: tuple[Condition, ...]
    mask: np.ndarray
    rows: np.ndarray
    slot_starts: np.ndarray  # Where each slot begins in `rows`.

    def in_slot(self, slot: int) -> np.ndarray:
        return self.rows[self.slot_starts[slot] : self.slot_starts[slot + 1]]


class Catalog:
    """Items are sorted by slot and identified by row index. No selection includes an unpublished item.

    With `public`, this is the shoppers' view: a request can name only those columns, and unpublished ids are unknown.
    """

    def __init__(self, items: pa.Table, has_photo: np.ndarray, public: list[str] | None = None) -> None:
        self.public = public
        # Taking a few rows from a column of several chunks would copy all of it, each time.
        self.items, self.has_photo = items.combine_chunks(), has_photo
        self.slots = slot_numbers(items)
        self.slot_starts = np.searchsorted(self.slots, np.arange(len(SLOTS) + 1))
        self.prices = items["price"].to_numpy()
        self.is_published = compute_published_mask(self.items)
        self.meeting = lru_cache(maxsize=16)(self._meeting)
        self.tag_numbers = lru_cache(maxsize=1)(self._tag_numbers)
        self._mask = lru_cache(maxsize=32)(lambda condition: condition.mask(self))

    def __len__(self) -> int:
        return len(self.items)

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._rows

    def is_published_id(self, item_id: str) -> bool:
        return item_id in self._rows and bool(self.is_published[self._rows[item_id]])

    @cached_property
    def ids(self) -> list[str]:
        return self.items["item_id"].to_pylist()

    @cached_property
    def categories(self) -> np.ndarray:
        return category_numbers(self.items)

    @cached_property
    def kinds(self) -> np.ndarray:
        return kind_numbers(self.items)

    @cached_property
    def sizes(self) -> SizeNames:
        return SizeNames(self.items)

    @cached_property
    def _rows(self) -> dict[str, int]:
        """By item id and, where sizes were folded into an item, by each size's SKU."""
        rows = {sku: row for row, skus in enumerate(skus_of(self.items)) for sku in skus}
        rows.update(zip(self.ids, range(len(self)), strict=True))
        if self.public is None or self.is_published.all():
            return rows
        is_published = self.is_published.tolist()
        return {name: row for name, row in rows.items() if is_published[row]}

    def rows(self, item_ids: Sequence[str]) -> np.ndarray:
        try:
            return np.fromiter(map(self._rows.__getitem__, item_ids), np.int64, len(item_ids))
        except KeyError as error:
            (unknown,) = error.args
            hint = did_you_mean(unknown, compress(self.ids, self.is_published))
            raise UnknownItemError(f'Item "{unknown}" is not in the catalog.{hint}') from None

    def find(self, item_ids: Sequence[str]) -> np.ndarray:
        """As `rows`, with GONE for an unknown id."""
        return np.fromiter(map(self._rows.get, item_ids, repeat(GONE)), np.int64, len(item_ids))

    def usable_rows(self, item_ids: Sequence[str]) -> np.ndarray:
        """The rows of distinct items that the model can judge."""
        rows = np.array(list(dict.fromkeys(self.rows(item_ids).tolist())), np.int64)
        if lacking := rows[~self.has_photo[rows]].tolist():
            raise OutfitError(f'Item "{self.ids[lacking[0]]}" has no usable photo.')
        return rows

    def conditions(self, selection: Filters, query_rows: np.ndarray, defaults: bool = True) -> tuple[Condition, ...]:
        """What `selection` asks for and, with `defaults`, what goes without saying: stock, gender and age group."""
        conditions: list[Condition] = [HasPhoto()]
        if defaults if selection.in_stock is None else selection.in_stock:
            conditions.append(InStock())
        for column in self._following(selection) if defaults else ():
            values, of_row = self._audiences[column]
            if followed := {values[number] for number in of_row[query_rows].tolist() if number >= 0}:
                conditions.append(SameAudience(column, frozenset(followed)))
        for name, wanted in selection.where.items():
            conditions += [] if wanted is None else column_filters(name, wanted, self._nameable)
        conditions += [InSize(slot, as_tuple(names)) for slot, names in selection.size.items()]
        if selection.exclude:
            conditions.append(Excluded(tuple(selection.exclude)))
        return tuple(conditions)

    def open_audiences(self, selection: Filters, query_rows: np.ndarray) -> list[list[SameAudience]]:
        """For each of gender and age group that the query leaves open, the values that a look could keep to."""
        choices = []
        for column in self._following(selection):
            values, of_row = self._audiences[column]
            if len(values) > 1 and (of_row[query_rows] < 0).all():
                choices.append([SameAudience(column, frozenset([value])) for value in values])
        return choices

    def why_empty(self, conditions: Sequence[Condition], rows: np.ndarray, what: str) -> str:
        """Name the condition that took the last of `rows`."""
        rows = rows[self.is_published[rows]]
        for condition in conditions if len(rows) else ():
            before, rows = len(rows), rows[self._mask(condition)[rows]]
            if not len(rows):
                return f"{condition} leaves none of the {before:,} remaining {what}"
        return f"there are no other {what}" if len(rows) else f"the catalog has no {what}"

    def _tag_numbers(self, columns: tuple[str, ...]) -> np.ndarray:
        """(items, columns): equal for equal values, and -1 for an empty cell."""
        numbers = np.empty((len(self), len(columns)), np.int32)
        for place, name in enumerate(columns):
            numbers[:, place] = self.items[name].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
        return numbers

    def _meeting(self, conditions: tuple[Condition, ...]) -> Allowed:
        mask = np.logical_and.reduce([self.is_published, *map(self._mask, conditions)])
        rows = np.flatnonzero(mask)
        return Allowed(conditions, mask, rows, np.searchsorted(rows, self.slot_starts))

    @cached_property
    def _audiences(self) -> dict[str, tuple[list[str], np.ndarray]]:
        """Each column's values, and each row's among them, or -1 for an item that suits anyone."""
        audiences = {}
        for column in AUDIENCE_COLUMNS:
            cells = audience_values(self.items, column)
            values = sorted(set(cells.unique().to_pylist()) - {"unisex"})
            numbers = pc.index_in(cells, value_set=pa.array(values, pa.string()))
            audiences[column] = values, numbers.fill_null(-1).to_numpy()
        return audiences

    def _following(self, selection: Filters) -> list[str]:
        # To leave out one audience is not to welcome all the others.
        given = {usual_name(name) for name, wanted in selection.where.items() if not isinstance(wanted, Not)}
        return [column for column in AUDIENCE_COLUMNS if column not in given]

    @property
    def _nameable(self) -> list[str]:
        return self.items.column_names if self.public is None else self.public

"""Conditions on single items. Each can name itself, for when it leaves nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.slots import SLOT_INDEX
from outfit.model.audiences import audience_values, guess_column, is_doubtful
from outfit.model.size_names import SizeNames
from outfit.requests import Range

SHOWN_VALUES = 10
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


class Columns(Protocol):
    """What a condition reads of a catalog."""

    items: pa.Table
    has_photo: np.ndarray
    is_published: np.ndarray
    slots: np.ndarray
    prices: np.ndarray

    @property
    def sizes(self) -> SizeNames: ...

    def rows(self, item_ids: Sequence[str]) -> np.ndarray: ...


class Condition(Protocol):
    def mask(self, catalog: Columns) -> np.ndarray: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class HasPhoto:
    def mask(self, catalog: Columns) -> np.ndarray:
        return catalog.has_photo

    def __str__(self) -> str:
        return "the need for a usable photo"


@dataclass(frozen=True)
class InStock:
    def mask(self, catalog: Columns) -> np.ndarray:
        return catalog.items["in_stock"].fill_null(True).to_numpy()

    def __str__(self) -> str:
        return "keeping to what is in stock"


@dataclass(frozen=True)
class SameAudience:
    column: str
    values: frozenset[str]

    def mask(self, catalog: Columns) -> np.ndarray:
        suits = pc.is_in(audience_values(catalog.items, self.column), pa.array([*self.values, "unisex"])).to_numpy()
        return suits & ~is_doubtful(catalog.items, self.column)

    def __str__(self) -> str:
        return f"keeping to the {self.column} {' or '.join(sorted(self.values))}"


@dataclass(frozen=True)
class Excluded:
    item_ids: tuple[str, ...]

    def mask(self, catalog: Columns) -> np.ndarray:
        return ~Among(self.item_ids).mask(catalog)

    def __str__(self) -> str:
        return "the list of excluded items"


@dataclass(frozen=True)
class Among:
    item_ids: tuple[str, ...]

    def mask(self, catalog: Columns) -> np.ndarray:
        mask = np.zeros(len(catalog.items), bool)
        mask[catalog.rows(self.item_ids)] = True
        return mask

    def __str__(self) -> str:
        return "the list of candidates"


@dataclass(frozen=True, eq=False)
class Masked:
    """Compared by identity, so that a large one costs nothing to look up."""

    kept: np.ndarray
    name: str

    def mask(self, catalog: Columns) -> np.ndarray:
        return self.kept

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class InSize:
    slot: str
    names: tuple[str, ...]

    def mask(self, catalog: Columns) -> np.ndarray:
        if not catalog.sizes:
            raise OutfitError("size: the catalog names no sizes. Send a feed that has a size column.")
        return catalog.sizes.stocked_in(self.names) | (catalog.slots != SLOT_INDEX[self.slot])

    def __str__(self) -> str:
        return f"being in stock in size {' or '.join(self.names)}"


@dataclass(frozen=True)
class Priced:
    def mask(self, catalog: Columns) -> np.ndarray:
        return ~np.isnan(catalog.prices)

    def __str__(self) -> str:
        return "the budget, which needs items with a price,"


@dataclass(frozen=True)
class Matches:
    column: str
    wanted: tuple[str, ...] | Range
    slot: str | None
    negated: bool = False

    def mask(self, catalog: Columns) -> np.ndarray:
        cells = catalog.items[self.column]
        if guess_column(self.column) in catalog.items.column_names:
            cells = audience_values(catalog.items, self.column)
        if isinstance(self.wanted, Range):
            # An error quotes the first cell that is not a number, which must not be an unpublished item's.
            numbers = self._numbers(pc.if_else(catalog.is_published, cells, None))
            low, high = self.wanted.min, self.wanted.max
            mask = (numbers >= (-np.inf if low is None else low)) & (numbers <= (np.inf if high is None else high))
        elif pa.types.is_floating(cells.type):
            mask = np.isin(cells.to_numpy(), self._numbers(pa.chunked_array([self.wanted], pa.string())))
        else:
            mask = pc.is_in(_folded(cells), _folded(pa.array(self.wanted, pa.string()))).to_numpy()
        mask = mask ^ self.negated
        return mask if self.slot is None else mask | (catalog.slots != SLOT_INDEX[self.slot])

    def _numbers(self, cells: pa.ChunkedArray) -> np.ndarray:
        if pa.types.is_floating(cells.type):
            return cells.to_numpy()
        text = _folded(cells)
        numeric = pc.match_substring_regex(text, NUMBER)
        if len(wrong := text.filter(pc.and_(pc.invert(numeric), pc.not_equal(text, "")))):
            raise OutfitError(f'where: "{self.column}" is compared as a number, and "{wrong[0]}" is not one.')
        return pc.if_else(numeric, text, None).cast(pa.float64()).to_numpy()

    def __str__(self) -> str:
        if isinstance(self.wanted, Range):
            bounds = {"at least": self.wanted.min, "at most": self.wanted.max}
            wanted = " and ".join(f"{words} {bound:,.10g}" for words, bound in bounds.items() if bound is not None)
        else:
            wanted = " or ".join(f'"{value}"' for value in self.wanted[:SHOWN_VALUES]) or "an empty list"
        column = f"{self.slot}.{self.column}" if self.slot else self.column
        return f"the filter {column} ({'not ' * self.negated}{wanted or 'any number'})"


def _folded(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string())))

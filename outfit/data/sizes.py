"""How a catalog keeps the sizes of an item, and their sales. Nothing else knows this format."""

import math
import time
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_of, with_cells

# An item's sizes are kept in these columns, in step and parted by "|", so that an update can change one size.
SIZE_COLUMNS = ("skus", "sku_stock", "sku_prices", "sku_sizes")
# The columns that follow from the sizes, where an item has any.
OFFER_COLUMNS = ("in_stock", "price", *SIZE_COLUMNS)
# A size's price is "29.9", or with a dated sale "29.9~19.9~START~END".
SALE_MARK = "~"
# A size's stock is "1", "0" or "", followed by one of these. A stored catalog has only DISABLED_MARK.
DISABLED_MARK, ENABLED_MARK, DELETED_MARK = "-", "+", "x"
# Sizes that share a SKU have the key "<SKU><KEY_SEPARATOR><size name>". Any other size's key is its SKU.
KEY_SEPARATOR = "\x1e"


class Sale(NamedTuple):
    price: float
    start: float  # In seconds since 1970, as is `end`.
    end: float


class Size(NamedTuple):
    in_stock: bool | None = None
    price: float | None = None  # Outside the sale.
    sale: Sale | None = None
    name: str | None = None  # Such as "M".
    enabled: bool | None = None  # A disabled size is not for sale, whatever its stock. True occurs only in updates.
    deleted: bool = False  # Only in updates.

    def price_at(self, moment: float) -> float | None:
        return self.sale.price if self.sale and self.sale.start <= moment < self.sale.end else self.price

    def changed_by(self, word: Size) -> Size:
        """What `word` leaves out stays. A new price ends the sale, unless it comes with one."""
        in_stock = self.in_stock if word.in_stock is None else word.in_stock
        price, sale = (self.price, word.sale or self.sale) if word.price is None else (word.price, word.sale)
        enabled = self.enabled if word.enabled is None else word.enabled
        return Size(in_stock, price, sale, word.name or self.name, False if enabled is False else None, word.deleted)


Sizes = dict[str, Size]  # By size key.


def make_size_key(sku: str, size_name: str | None) -> str:
    return f"{sku}{KEY_SEPARATOR}{size_name}" if size_name else sku


def get_sku(size_key: str) -> str:
    return size_key.partition(KEY_SEPARATOR)[0]


def are_all_disabled(sizes: Sizes) -> bool:
    return {size.enabled for size in sizes.values() if not size.deleted} == {False}


def _select_offered(sizes: Sizes, now: float) -> list[Size]:
    """Return the enabled sizes that are not priced 0. An item with none is unpublished, and keeps its stock."""
    existing = [size for size in sizes.values() if not size.deleted]
    enabled = [size for size in existing if size.enabled is not False]
    return [size for size in enabled if size.price_at(now) != 0] or enabled or existing


def pack_sizes(items: list[Sizes]) -> dict[str, pa.Array]:
    """OFFER_COLUMNS. The price is the lowest at which the item can be bought now."""
    in_stock, prices, packed, now = [], [], [], time.time()
    for sizes in items:
        offered = _select_offered(sizes, now)
        stock = [size.in_stock for size in offered]
        in_stock.append(True if True in stock else None if None in stock else False)
        priced = [(size.in_stock is False, price) for size in offered if (price := size.price_at(now)) is not None]
        prices.append(min(priced)[1] if priced else None)
        names = [packed_sku(size.name or "") for size in sizes.values()]
        packed.append(
            (
                "|".join(map(packed_sku, sizes)),
                "|".join(map(_format_stock, sizes.values())),
                "|".join(map(_price_text, sizes.values())),
                "|".join(names) if any(names) else None,
            )
        )
    texts = {name: pa.array([row[n] for row in packed], pa.string()) for n, name in enumerate(SIZE_COLUMNS)}
    return {"in_stock": pa.array(in_stock, pa.bool_()), "price": pa.array(prices, pa.float64()), **texts}


def packed_sku(sku: str) -> str:
    return sku.replace("|", "/")


def sizes_of(items: pa.Table) -> list[Sizes]:
    """An item that has no sizes counts as one size, named by its own id. A row of nulls has none."""
    columns = [column_of(items, name).to_pylist() for name in ("item_id", *OFFER_COLUMNS)]
    return [
        _unpack(skus, *others) if skus else {packed_sku(item): Size(in_stock, price)} if item else {}
        for item, in_stock, price, skus, *others in zip(*columns, strict=True)
    ]


def with_sizes(items: pa.Table, rows: np.ndarray, sizes: list[Sizes]) -> pa.Table:
    """`items`, in which these sorted `rows` have these sizes. One that needs no size columns is not given any."""
    if not len(rows):
        return items
    some, packed = items.take(rows), pack_sizes(sizes)
    needed = has_sizes(some) | [
        list(own) != [packed_sku(item)] or own[packed_sku(item)].sale is not None
        for item, own in zip(some["item_id"].to_pylist(), sizes, strict=True)
    ]
    for name in SIZE_COLUMNS:
        cells = pc.if_else(needed, packed.pop(name), None)
        if needed.any():
            packed[name] = cells
    return with_cells(items, rows, packed)


def has_sizes(items: pa.Table) -> np.ndarray:
    return np.array(column_of(items, "skus").is_valid())


def skus_of(items: pa.Table) -> list[list[str]]:
    """Each item's sizes, by SKU. Empty for a catalog that has no sizes."""
    if "skus" not in items.column_names:
        return []
    cells = pc.replace_substring_regex(items["skus"], f"{KEY_SEPARATOR}[^|]*", "")
    return [list(dict.fromkeys(skus.split("|"))) if skus else [] for skus in cells.to_pylist()]


def items_by_sku(items: pa.Table) -> dict[str, str]:
    rows = zip(items["item_id"].to_pylist(), skus_of(items), strict=False)
    return {sku: item for item, skus in reversed(list(rows)) for sku in skus}


def size_table(items: pa.Table) -> pa.Table:
    """As `sizes_of`, with a row for each size: `item_id`, `sku`, `in_stock`, `enabled`, `price` and `sale` (text)."""
    sized = has_sizes(items)
    plain, packed = items.filter(~sized), items.filter(sized)
    skus, stock, prices = (_parts(packed, name) for name in SIZE_COLUMNS[:3])
    price = pc.extract_regex(prices.flatten(), f"^(?P<price>[^{SALE_MARK}]*)(?P<sale>.*)")
    state = pc.extract_regex(stock.flatten(), "^(?P<stock>[01]?)(?P<mark>.*)")
    whole = {
        "item_id": plain["item_id"],
        "sku": pc.replace_substring(plain["item_id"], "|", "/"),
        "in_stock": column_of(plain, "in_stock").cast(pa.bool_()),
        "price": column_of(plain, "price").cast(pa.float64()),
    }
    parts = {
        "item_id": packed["item_id"].take(pc.list_parent_indices(skus)),
        "sku": skus.flatten(),
        "in_stock": _blank_as_null(state.field("stock")).cast(pa.bool_()),
        "enabled": pc.index_in(state.field("mark"), pa.array([DISABLED_MARK, ENABLED_MARK])).cast(pa.bool_()),
        "price": _blank_as_null(price.field("price")).cast(pa.float64()),
        "sale": _blank_as_null(price.field("sale")),
    }
    return pa.concat_tables([pa.table(whole), pa.table(parts)], promote_options="default")


def named_sizes(items: pa.Table) -> tuple[np.ndarray, pa.Array, np.ndarray]:
    """For each size that has a name: its item's row, that name, and whether it may be in stock."""
    rows = np.flatnonzero(column_of(items, "sku_sizes").is_valid())
    packed = pa.table({name: column_of(items, name).take(rows) for name in SIZE_COLUMNS[1:]})
    stock, prices, names = (_parts(packed, name) for name in SIZE_COLUMNS[1:])
    parents = pc.list_parent_indices(names)
    is_free = pc.and_(
        pc.match_substring_regex(prices.flatten(), r"^0\.0$"),
        pc.greater(column_of(items, "price", pa.float64()).take(rows).take(parents), 0).fill_null(False),
    )
    return rows[parents], names.flatten(), np.array(pc.and_not(pc.is_in(stock.flatten(), pa.array(["", "1"])), is_free))


def has_disabled_sizes(items: pa.Table) -> np.ndarray:
    return np.array(pc.match_substring(column_of(items, "sku_stock"), DISABLED_MARK).fill_null(False), bool)


def priced_now(items: pa.Table) -> tuple[pa.Table, float]:
    """`items` with the prices that hold at this moment, and the next moment at which a sale starts or ends."""
    if "sku_prices" not in items.column_names:
        return items, math.inf
    rows = np.flatnonzero(pc.match_substring(items["sku_prices"], SALE_MARK).fill_null(False))
    sizes, now = sizes_of(items.take(rows)), time.time()
    moments = (moment for own in sizes for size in own.values() if size.sale for moment in size.sale[1:])
    return with_sizes(items, rows, sizes), min((moment for moment in moments if moment > now), default=math.inf)


def _parts(items: pa.Table, name: str) -> pa.ListArray:
    return pc.split_pattern(column_of(items, name).combine_chunks(), "|")


def _format_stock(size: Size) -> str:
    mark = DELETED_MARK if size.deleted else {None: "", True: ENABLED_MARK, False: DISABLED_MARK}[size.enabled]
    return {None: "", True: "1", False: "0"}[size.in_stock] + mark


def _price_text(size: Size) -> str:
    return SALE_MARK.join(["" if size.price is None else str(size.price), *map(str, size.sale or ())])


def _unpack(skus: str, *others: str | None) -> Sizes:
    sizes = {}
    for sku, known, text, name in zip_longest(*((cell or "").split("|") for cell in (skus, *others)), fillvalue=""):
        price, *sale = text.split(SALE_MARK)
        in_stock = {"1": True, "0": False}.get(known[:1])
        enabled = {ENABLED_MARK: True, DISABLED_MARK: False}.get(known[-1:])
        dated = Sale(*map(float, sale)) if sale else None
        sizes[sku] = Size(
            in_stock, float(price) if price else None, dated, name or None, enabled, DELETED_MARK in known
        )
    return sizes


def _blank_as_null(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(cells, ""), None, cells)

"""What an update asks for, and the catalog that it leads to. The command and HTTP both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.columns import column_of, lined_up, side_by_side
from outfit.data.publication import PUBLISHED, unpublish_disabled_items, unpublish_rows
from outfit.data.sizes import (
    OFFER_COLUMNS,
    SIZE_COLUMNS,
    Size,
    Sizes,
    are_all_disabled,
    has_sizes,
    packed_sku,
    sizes_of,
    skus_of,
    with_sizes,
)
from outfit.model.catalog import Catalog
from outfit.updates.size_changes import match_sizes

# Optional boolean columns of `Changes.table`, which never reach the catalog.
COMPLETE = "(complete)"  # The row lists every size of its item.
KEEP_STOCK = "(keep stock)"  # With `full`, listing the item does not restock it.


@dataclass(frozen=True)
class Changes:
    table: pa.Table  # item_id and any other columns. A null cell keeps its value, as does a size that is not named.
    remove: Sequence[str] = ()
    full: bool = False  # The table lists all that is for sale.


def whole_items(catalog: Catalog, names: Sequence[str]) -> list[str]:
    """The items that `names` mean. One size among several is refused, since the others would go with it."""
    rows = catalog.rows(names).tolist() if names else []
    for name, row in zip(names, rows, strict=True):
        if name != (item := catalog.ids[row]) and skus_of(catalog.items.slice(row, 1)) != [[name]]:
            raise OutfitError(f'"{name}" is one size of "{item}". Remove that item, or set this size\'s stock to 0.')
    return list(dict.fromkeys(catalog.ids[row] for row in rows))


def spelt_out(current: pa.Table, changes: Changes) -> pa.Table:
    """`changes.table`, with what it implies: a word on a whole item holds for each size, and `full` sets the stock."""
    table = changes.table
    if changes.full:
        rest = current["item_id"].filter(pc.invert(pc.is_in(current["item_id"], table["item_id"].combine_chunks())))
        unlisted = pa.table({"item_id": rest, "in_stock": pa.repeat(False, len(rest))})
        table = pa.concat_tables([table, unlisted], promote_options="default")
    offers = current.select([name for name in ("item_id", *OFFER_COLUMNS) if name in current.column_names])
    before = lined_up(offers, table["item_id"])
    rows = np.flatnonzero(has_sizes(before) | has_sizes(table))
    is_complete, keeps_stock, publishes = (
        np.array(column_of(table, name, pa.bool_()).fill_null(False)) for name in (COMPLETE, KEEP_STOCK, PUBLISHED)
    )
    table = table.drop_columns([name for name in (COMPLETE, KEEP_STOCK) if name in table.column_names])
    item_keys, by_size = list(map(packed_sku, table["item_id"].take(rows).to_pylist())), has_sizes(table)
    sizes, unpublished_rows = [], []
    for row, key, old, stated in zip(
        rows, item_keys, sizes_of(before.take(rows)), sizes_of(table.take(rows)), strict=True
    ):
        names_item = key in stated and (list(old) == [key] or key not in old) and not stated[key].name
        if names_item and (old or len(stated) == 1):
            # The status is the item's own, so that publishing it again does not enable a disabled size.
            if stated[key].enabled is False:
                unpublished_rows.append(row)
            stated[key] = stated[key]._replace(enabled=None)
        if old and not by_size[row]:
            stated = dict.fromkeys(old, stated[key])
        else:
            stated = match_sizes(key, stated, old, is_complete=is_complete[row])
        if publishes[row] and are_all_disabled(old) and all(size.enabled is None for size in stated.values()):
            stated = {sku: size._replace(enabled=True) for sku, size in stated.items()}
        states_status = any(size.enabled is False for size in stated.values())
        if states_status and are_all_disabled(_apply_sizes(old, stated, keep_unlisted=not changes.full)):
            unpublished_rows.append(row)
        sizes.append(_restocked(stated, old) if changes.full and not keeps_stock[row] else stated)
    if changes.full:
        stock = pc.coalesce(table["in_stock"], pc.if_else(pc.or_(before["in_stock"], keeps_stock), None, True))
        table = table.set_column(table.column_names.index("in_stock"), "in_stock", stock)
    return unpublish_rows(with_sizes(table, rows, sizes), np.unique(np.array(unpublished_rows, int)))


def changed_catalog(current: pa.Table, words: pa.Table, changes: Changes) -> pa.Table:
    """The present rows with their changes, then the new items. `words` is as `spelt_out` gives it."""
    ids, old, new = side_by_side(current, words)
    columns = dict(zip(old.column_names, old.columns, strict=True))
    for name in new.column_names:
        if name not in SIZE_COLUMNS:
            present = column_of(old, name, pa.bool_() if name == PUBLISHED else None)
            columns[name] = pc.coalesce(new[name].cast(present.type), present)
    rows = np.flatnonzero(np.array(new["item_id"].is_valid()) & (has_sizes(old) | has_sizes(new)))
    sizes = []
    for sized, before, said in zip(
        has_sizes(old)[rows], sizes_of(old.take(rows)), sizes_of(new.take(rows)), strict=True
    ):
        sizes.append(_apply_sizes(before, said, keep_unlisted=sized and not changes.full))
    table = unpublish_disabled_items(with_sizes(pa.table(columns), rows, sizes))
    return table.filter(pc.invert(pc.is_in(ids, pa.array(changes.remove, pa.string())))) if changes.remove else table


def _apply_sizes(old: Sizes, stated: Sizes, *, keep_unlisted: bool) -> Sizes:
    # A disabled size outlives a full listing that omits it, so that a later stock figure cannot put it on sale.
    kept = {key: size for key, size in old.items() if keep_unlisted or key in stated or size.enabled is False}
    sizes = kept | {key: old.get(key, Size()).changed_by(size) for key, size in stated.items()}
    return {key: size for key, size in sizes.items() if not size.deleted}


def _restocked(words: Sizes, old: Sizes) -> Sizes:
    """To list a sold-out size among all that is for sale is to say that it is back."""
    back = [sku for sku, word in words.items() if word.in_stock is None and old.get(sku, word).in_stock is False]
    return words | {sku: words[sku]._replace(in_stock=True) for sku in back}

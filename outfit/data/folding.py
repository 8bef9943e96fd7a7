"""Folding the rows of an item's sizes into one. The item is in stock if any of its sizes is."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.colourways import (
    STYLE_NAMES,
    VARIETY,
    has_variants,
    name_colourways,
    slug,
    with_title_sizes,
    without_parents,
    without_size,
)
from outfit.data.columns import column_of
from outfit.data.dataset import ITEM_SCHEMA
from outfit.data.items import Roles, drop_repeats, sizes_in_rows, with_dated_sales
from outfit.data.locations import merge_locations
from outfit.data.prices import SALE
from outfit.data.publication import ENABLED, PUBLISHED, ROW_TYPE, merge_row_status, unpublish_rows
from outfit.data.shared_ids import GROUP_COLUMN, expand_shared_ids
from outfit.data.sheet import Column, Findings, Sheet
from outfit.data.sizes import Size, Sizes, items_by_sku, make_size_key, pack_sizes, skus_of

# Between the values of a column that differs between an item's sizes.
BETWEEN_VALUES = " | "


def as_items(
    rows: Sheet, roles: Roles, findings: Findings, current: pa.Table | None = None, is_update: bool = False
) -> Sheet:
    """One row for each item. Items keep the ids that they have in the `current` catalog."""
    rows = merge_locations(_resolve_partial_rows(rows, current if is_update else None, findings), roles, findings)
    plain = without_parents(rows, roles, findings)
    has_parents = len(plain) < len(rows)
    rows, roles = with_title_sizes(plain, roles)
    if has_parents and not (roles["group"] or roles["size"] or roles["colour"]):
        # Nothing tells the variants apart, as in Shopware's export, so each parent makes one item.
        roles = roles | {"group": rows.find(STYLE_NAMES[:3])[:1]}
    is_sized = current is not None and _has_real_sizes(current)
    if not is_sized and not has_variants(rows, roles):
        return _convert_unsized_rows(drop_repeats(plain, findings))
    skus, names = rows["item_id"].to_pylist(), name_colourways(rows, roles, findings)
    if current is not None:
        by_colour = _by_colour(names, skus, rows.get("colour").to_pylist(), current)
        names = _as_updated(names, skus, current) if is_update else _as_ingested(names, skus, current)
        names = [by_colour.get(row, name) for row, name in enumerate(names)]
        if is_update:
            rows, names = expand_shared_ids(rows, names, current, findings)
    if not (is_sized and is_update) and not roles["group"] and names == skus and len(set(skus)) == len(skus):
        return _convert_unsized_rows(plain)
    if ENABLED in rows and not is_update:
        rows = rows.with_columns({ENABLED: pc.if_else(rows[ENABLED], None, False)})
    items = _fold(rows, names, roles, findings)
    if len(items) < len(rows) and not is_update:
        findings.notes.append(
            f"{len(rows):,} variants were folded into {len(items):,} items, one for each product and colour."
        )
    return items


def _convert_unsized_rows(rows: Sheet) -> Sheet:
    return with_dated_sales(replace(rows, table=merge_row_status(rows.table)))


def _resolve_partial_rows(rows: Sheet, updated: pa.Table | None, findings: Findings) -> Sheet:
    """Handle a shop export's rows that lack their variants or their parent. `updated` is the catalog, in an update."""
    if ROW_TYPE not in rows:
        return rows
    is_product, is_pageless = (np.array(pc.equal(rows[ROW_TYPE], row_type)) for row_type in ("product", "pageless"))
    if updated is not None and (is_product | is_pageless).any():
        children = [sku for sku, item_id in items_by_sku(updated).items() if sku != item_id]
        is_pageless &= ~np.array(pc.is_in(rows["item_id"], pa.array(children, pa.string())))
        for name in ("item_id", GROUP_COLUMN):
            is_product &= ~np.array(pc.is_in(rows["item_id"], column_of(updated, name)))
    findings.add("Rows left out, which only group other products", rows, is_product, rows["item_id"])
    return replace(rows, table=unpublish_rows(rows.table, np.flatnonzero(is_pageless))).without(is_product)


def _has_real_sizes(items: pa.Table) -> bool:
    return bool(pc.any(pc.not_equal(column_of(items, "skus"), items["item_id"])).as_py())


def _by_colour(names: list[str], skus: list[str], colours: list[str | None], current: pa.Table) -> dict[int, str]:
    """For the rows whose id is a product's, today or before: each colour keeps its item as others come and go."""
    ids, owners = current["item_id"].to_pylist(), items_by_sku(current)
    products = {sku for sku, name in (*zip(skus, names, strict=True), *owners.items()) if name.startswith(f"{sku}-")}
    if not products:
        return {}
    listed = zip(ids, current["colour"].to_pylist(), skus_of(current) or [[]] * len(ids), strict=True)
    known = {
        (sku, slug(colour or "")): item for item, colour, own in listed for sku in own or [item] if sku in products
    }
    rows = enumerate(zip(names, skus, colours, strict=True))
    return {
        row: known.get((sku, slug(colour))) or (f"{sku}-{slug(colour)}" if name == sku else name)
        for row, (name, sku, colour) in rows
        if sku in products and colour
    }


def _as_ingested(names: list[str], skus: list[str], current: pa.Table) -> list[str]:
    """An item that is named after its first size keeps that id when the size is gone, or no longer comes first."""
    owners = items_by_sku(current)
    by_first = {name for name, sku in zip(names, skus, strict=True) if name == sku}
    earlier = {name: owners[sku] for name, sku in zip(names, skus, strict=True) if name in by_first and sku in owners}
    uses, taken = Counter(earlier.values()), set(names)
    renamed = {name: old for name, old in earlier.items() if uses[old] == 1 and old not in taken}
    return [renamed.get(name, name) for name in names]


def _as_updated(names: list[str], skus: list[str], current: pa.Table) -> list[str]:
    """Sizes stay in the items that they already belong to."""
    ids = current["item_id"].to_pylist()
    owners = items_by_sku(current) | dict(zip(ids, ids, strict=True))
    # A new size joins the item of its fellows, whatever that is called.
    renamed = {name: owners[sku] for sku, name in zip(skus, names, strict=True) if sku in owners}
    existing = set(ids) - set(skus)
    pairs = zip(skus, names, strict=True)
    return [name if name in existing else owners.get(sku) or renamed.get(name, name) for sku, name in pairs]


def _fold(variants: Sheet, names: list[str], roles: Roles, findings: Findings) -> Sheet:
    """One row for each of `names`. It is that of the first size that has a photo."""
    first: dict[str, int] = {}
    sizes: dict[str, dict[tuple[str, str | None], Size]] = defaultdict(dict)
    has_photo, repeats = np.asarray(variants.get("image").is_valid()), np.zeros(len(variants), bool)
    rows = zip(names, variants["item_id"].to_pylist(), sizes_in_rows(variants, *roles["size"][:1]), strict=True)
    for row, (name, sku, size) in enumerate(rows):
        if not has_photo[first.setdefault(name, row)] and has_photo[row]:
            first[name] = row
        repeats[row] = sizes[name].setdefault((sku, size.name), size) is not size
    findings.add("Rows left out, as duplicates of an earlier id", variants, repeats, variants["item_id"])

    size_roles = ("id", "size", "price", "sale_price", "sale_period", "sale_start", "sale_end")
    of_one_size = {name for role in size_roles for name in roles[role][:1]} | {*roles["stock"], *roles["status"]}
    of_one_size |= {"item_id", "in_stock", "price", SALE, VARIETY, ENABLED, PUBLISHED}
    if "title" in variants and roles["size"]:
        titled = zip(variants["title"].to_pylist(), variants[roles["size"][0]].to_pylist(), strict=True)
        titles = pa.array([without_size(title, size) for title, size in titled], pa.string())
        variants = variants.with_columns(dict.fromkeys(["title", *roles["title"][:1]], titles))
    shared = replace(variants, table=variants.table.drop_columns(list(of_one_size & set(variants.table.column_names))))
    ids = pa.array(list(first), pa.string())
    items = shared.take(np.fromiter(first.values(), int))
    owners = pc.index_in(pa.array(names, pa.string()), ids).to_numpy()
    items = _reconciled(items, shared.without(repeats), owners[~repeats], roles, findings, ids)
    columns = {"item_id": ids, **pack_sizes(list(map(_assign_size_keys, sizes.values())))}
    if PUBLISHED in variants:
        by_item = pa.table({"index": owners, "status": variants[PUBLISHED]}).group_by("index")
        columns[PUBLISHED] = by_item.aggregate([("status", "any")]).sort_by("index")["status_any"]
    return items.with_columns(columns)


def _assign_size_keys(sizes: dict[tuple[str, str | None], Size]) -> Sizes:
    """`sizes` is indexed by SKU and size name. Some shops give every size the same SKU."""
    skus = [sku for sku, _ in sizes]
    shared = {sku for sku, count in Counter(skus).items() if count > 1} if len(set(skus)) < len(skus) else set()
    return {make_size_key(sku, name) if sku in shared else sku: size for (sku, name), size in sizes.items()}


def _reconciled(
    items: Sheet, variants: Sheet, owners: np.ndarray, roles: Roles, findings: Findings, ids: Column
) -> Sheet:
    """Where sizes differ, the user's own columns list every value. One that must have a single value is reported."""
    single = {*ITEM_SCHEMA.names, ROW_TYPE, *(name for role, names in roles.items() if role != "id" for name in names)}
    # Any size's photo or page shows the item.
    either = {"image", ROW_TYPE, *roles["image"], *roles["link"]}
    columns, listed = {}, []
    for name in items.table.column_names:
        cells = variants[name]
        unlike = pc.coalesce(pc.not_equal(cells, items[name].take(owners)), cells.is_valid())
        rows = np.flatnonzero(np.isin(owners, owners[np.asarray(unlike)]) & np.asarray(cells.is_valid()))
        if not len(rows):
            continue
        grouped = pa.table({"owner": owners[rows], "value": cells.take(rows)}).group_by("owner", use_threads=False)
        found = grouped.aggregate([("value", "distinct")])
        places = pc.index_in(pa.array(np.arange(len(items), dtype=owners.dtype)), found["owner"].combine_chunks())
        values = found["value_distinct"].combine_chunks().take(places)
        several = np.array(pc.greater(pc.list_value_length(values), 1).fill_null(False), bool)
        joined, own = pc.binary_join(values, BETWEEN_VALUES), pc.coalesce(items[name], pc.list_element(values, 0))
        if name not in single:
            columns[name] = pc.coalesce(joined, own)
            listed += [name] * bool(several.any())
            continue
        columns[name] = pc.if_else(several, "unisex", own) if name == "gender" else own
        if name not in either and (name in ITEM_SCHEMA.names or name in roles["category"]):
            details = [
                f"has {text}, and is taken as {kept}"
                for text, kept in zip(
                    joined.filter(several).to_pylist(), columns[name].filter(several).to_pylist(), strict=True
                )
            ]
            findings.add(f'Items whose sizes differ in "{name}"', items, several, ids, details)
    if listed:
        findings.notes.append(
            f"These columns differ between an item's sizes, and list each value: {', '.join(listed)}."
        )
    return items.with_columns(columns)

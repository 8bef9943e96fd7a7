"""Update rows whose id refers to several items: a SKU that colours share, or a product's id."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.colourways import STYLE_NAMES
from outfit.data.columns import column_of
from outfit.data.publication import ENABLED, PUBLISHED, ROW_TYPE
from outfit.data.sheet import Findings, Sheet
from outfit.data.sizes import skus_of

GROUP_COLUMN = "item_group_id"


def expand_shared_ids(rows: Sheet, names: list[str], current: pa.Table, findings: Findings) -> tuple[Sheet, list[str]]:
    """Repeat each such row for every item of `current` that it refers to. `names` is the item id of each row.

    A product's id applies only its status, since a parent row's stock and price are not those of its variants.
    """
    skus, item_ids = rows["item_id"].to_pylist(), current["item_id"].to_pylist()
    by_sku: dict[str, list[str]] = defaultdict(list)
    by_group: dict[str, list[str]] = defaultdict(list)
    requested = set(skus)
    groups = pc.coalesce(*(column_of(current, name) for name in (GROUP_COLUMN, *STYLE_NAMES[:3]))).to_pylist()
    for item_id, item_skus, group in zip(item_ids, skus_of(current) or [[]] * len(current), groups, strict=True):
        for sku in requested.intersection(item_skus or [item_id]):
            by_sku[sku].append(item_id)
        if group in requested:
            by_group[group].append(item_id)

    has_status = pc.or_(rows.get(PUBLISHED).is_valid(), rows.get(ENABLED).is_valid())
    is_complete = pc.equal(rows.get(ROW_TYPE), "complete").fill_null(False)
    is_product = np.array(pc.and_not(has_status, is_complete)) & [
        sku in by_group and sku not in by_sku and sku not in by_group[sku] for sku in skus
    ]
    is_shared = np.array(pc.coalesce(rows.get("colour"), rows.get(GROUP_COLUMN)).is_null()) & [
        len(by_sku.get(sku, ())) > 1 for sku in skus
    ]
    if not (is_product | is_shared).any():
        return rows, names
    for row in np.flatnonzero(is_shared & np.array(rows.get("image").is_valid()))[:1].tolist():
        raise OutfitError(
            f'{rows.place(row)}: the id "{skus[row]}" is ambiguous: it refers to {", ".join(by_sku[skus[row]])}, and '
            "the row has one photo. Add a colour column, or use one of those item ids."
        )
    findings.add("Rows applied to every colour that has their id", rows, is_shared, rows["item_id"])
    findings.add("Rows with a product's id, of which only the status is applied", rows, is_product, rows["item_id"])
    targets = [
        by_group[sku] if is_product[row] else by_sku[sku] if is_shared[row] else [name]
        for row, (sku, name) in enumerate(zip(skus, names, strict=True))
    ]
    indices = np.repeat(np.arange(len(rows)), list(map(len, targets)))
    rows, is_product, names = rows.take(indices), is_product[indices], [name for each in targets for name in each]
    product_cells = {"item_id": pa.array(names), **{name: rows[name] for name in (PUBLISHED, ENABLED) if name in rows}}
    columns = {name: pc.if_else(is_product, product_cells.get(name), rows[name]) for name in rows.table.column_names}
    return replace(rows, table=pa.table(columns)), names

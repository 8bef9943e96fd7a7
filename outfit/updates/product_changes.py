"""What an update implies for the other colours of a product."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_of
from outfit.data.publication import PUBLISHED, ROW_TYPE
from outfit.data.shared_ids import GROUP_COLUMN
from outfit.data.sheet import Findings, Sheet


def find_unlisted_colours(rows: Sheet, current: pa.Table, findings: Findings) -> Sheet:
    """Return changes for the catalog's items that a shop export omits, although it lists their product."""
    if ROW_TYPE not in rows or GROUP_COLUMN not in current.column_names:
        return rows.take(np.zeros(0, int))
    is_complete = pc.equal(rows[ROW_TYPE], "complete").fill_null(False)
    is_hidden = pc.invert(column_of(rows.table, PUBLISHED, pa.bool_())).fill_null(False)
    groups = pc.if_else(pc.or_(is_complete, is_hidden), rows[GROUP_COLUMN], None).combine_chunks()
    indices = pc.index_in(current[GROUP_COLUMN], groups, skip_nulls=True)
    is_unlisted = pc.and_not(indices.is_valid(), pc.is_in(current["item_id"], rows["item_id"].combine_chunks()))
    indices = indices.filter(is_unlisted)
    columns = {"item_id": current["item_id"].filter(is_unlisted)}
    for name, mask in (("in_stock", is_complete), (PUBLISHED, is_hidden)):
        if (cells := pc.if_else(mask.take(indices), False, None)).null_count < len(cells):
            columns[name] = cells
    changes = Sheet(rows.name, pa.table(columns), rows.lines[indices.to_numpy()])
    is_sold_out = pc.and_(is_complete.take(indices), current["in_stock"].filter(is_unlisted).fill_null(True))
    findings.add(
        "Colours that their product no longer has, taken as sold out", changes, is_sold_out, changes["item_id"]
    )
    return changes


def inherit_product_status(rows: Sheet, current: pa.Table) -> Sheet:
    """Unpublish each new item that states no status, if all of its product's items in `current` are unpublished."""
    if GROUP_COLUMN not in rows or not {GROUP_COLUMN, PUBLISHED} <= set(current.column_names):
        return rows
    groups, is_published = current[GROUP_COLUMN], current[PUBLISHED].fill_null(True)
    is_hidden = pc.and_not(
        pc.is_in(rows[GROUP_COLUMN], groups.drop_null()), pc.is_in(rows[GROUP_COLUMN], groups.filter(is_published))
    )
    inherited = pc.if_else(pc.and_not(is_hidden, pc.is_in(rows["item_id"], current["item_id"])), False, None)
    return rows.with_columns({PUBLISHED: pc.coalesce(column_of(rows.table, PUBLISHED, pa.bool_()), inherited)})

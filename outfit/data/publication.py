"""Publication status: whether an item may be shown at all. It is independent of stock."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_of, lined_up, with_cells
from outfit.data.sizes import are_all_disabled, has_disabled_sizes, sizes_of, with_sizes

# Optional boolean catalog column: false for a draft, hidden, archived or disabled item. Null means published.
# The parentheses prevent a collision with a user's own column.
PUBLISHED = "(published)"
# The following columns exist only while a file is read. This one is the status of the row's own size or variant.
ENABLED = "(enabled)"
# In a shop system's export: "complete" for a variant of a product whose variants are all listed, "product" for a
# product without its variants, "pageless" for a variant with no page and no parent row, and otherwise "partial".
ROW_TYPE = "(row type)"


def compute_published_mask(items: pa.Table) -> np.ndarray:
    """Return, for each row of the complete catalog `items`, whether shoppers may see it.

    A price of 0 unpublishes an item, unless no item has a positive price: then the catalog has no real prices.
    """
    has_published_status = np.array(column_of(items, PUBLISHED, pa.bool_()).fill_null(True), bool)
    prices = column_of(items, "price", pa.float64()).to_numpy()
    return has_published_status & ~((prices == 0) & (prices > 0).any())


def unpublish_rows(items: pa.Table, rows: np.ndarray) -> pa.Table:
    """Set PUBLISHED to false in the sorted `rows`."""
    return with_cells(items, rows, {PUBLISHED: pa.repeat(False, len(rows))}) if len(rows) else items


def unpublish_disabled_items(items: pa.Table) -> pa.Table:
    """Unpublish each item whose sizes are all disabled, so that a size that is added later cannot put it on sale."""
    rows = np.flatnonzero(has_disabled_sizes(items))
    return unpublish_rows(items, rows[np.fromiter(map(are_all_disabled, sizes_of(items.take(rows))), bool)])


def inherit_status(items: pa.Table, previous: pa.Table | None) -> pa.Table:
    """Return the ingested `items`, with the statuses of the `previous` catalog if their file has no status column."""
    if previous is None or not (PUBLISHED in previous.column_names or has_disabled_sizes(previous).any()):
        is_unstated = PUBLISHED in items.column_names and items[PUBLISHED].null_count == len(items)
        return items.drop_columns(PUBLISHED) if is_unstated and not has_disabled_sizes(items).any() else items
    if PUBLISHED in items.column_names:
        return items
    previous = lined_up(previous, items["item_id"])
    rows = np.flatnonzero(has_disabled_sizes(previous))
    sizes = [
        {key: size._replace(enabled=old[key].enabled) if key in old else size for key, size in new.items()}
        for old, new in zip(sizes_of(previous.take(rows)), sizes_of(items.take(rows)), strict=True)
    ]
    return with_sizes(items, rows, sizes).append_column(PUBLISHED, column_of(previous, PUBLISHED, pa.bool_()))


def merge_row_status(rows: pa.Table) -> pa.Table:
    """Fold ENABLED into PUBLISHED, for rows that are whole items."""
    if ENABLED not in rows.column_names:
        return rows
    return unpublish_rows(rows.drop_columns(ENABLED), np.flatnonzero(pc.invert(rows[ENABLED]).fill_null(False)))

"""How a model stores its table of items: whole, and beside that the cells that small updates have changed since."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from outfit.data.columns import column_names, with_cells
from outfit.storage.optional_tables import read_optional_table
from outfit.storage.versions import Draft, Stored

WHOLE, CHANGED = "items.parquet", "changed_items.parquet"
ROW = "(row)"
# Past this share of the rows, the changes are worth less than a new whole table.
MOST_CHANGED = 0.1


def items_version(stored: Stored) -> tuple[str, str]:
    """Equal for versions that have the same table."""
    return stored.origin(WHOLE), stored.origin(CHANGED)


def read_items(stored: Stored) -> pa.Table:
    path = Path(stored.local_path(WHOLE))
    items, changed = _read_whole(path, path.stat().st_ctime_ns), _read_changed(stored)
    return with_cells(items, changed[ROW].to_numpy(), {name: changed[name] for name in changed.column_names[1:]})


def write_items(draft: Draft, items: pa.Table) -> None:
    with draft.open(WHOLE) as file:
        pq.write_table(items, file)
    draft.drop(CHANGED)


def write_changed(draft: Draft, stored: Stored, items: pa.Table, rows: np.ndarray, columns: list[str]) -> None:
    """`items` differ from those of `stored`, which the draft has inherited, only in these rows and columns."""
    earlier = _read_changed(stored)
    rows = np.union1d(earlier[ROW].to_numpy(), rows)
    if len(rows) > MOST_CHANGED * len(items):
        return write_items(draft, items)
    cells = items.select(column_names(earlier, items.select(columns))[1:]).take(rows)
    with draft.open(CHANGED) as file:
        return pq.write_table(cells.add_column(0, ROW, pa.array(rows)), file)


# A server meets the same whole table again with each update.
@lru_cache(maxsize=1)
def _read_whole(path: Path, *_: int) -> pa.Table:
    with path.open("rb") as file:
        return pq.read_table(file).combine_chunks()


def _read_changed(stored: Stored) -> pa.Table:
    return read_optional_table(stored, CHANGED, pa.table({ROW: pa.array([], pa.int64())}))

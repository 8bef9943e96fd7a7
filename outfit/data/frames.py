"""A DataFrame as a file, so that it is read by the same rules as any other table."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import as_text
from outfit.storage.files import absolute


def as_file(table: Any, name: str, folder: str) -> str:
    """`table` is a path, a pandas, Polars or Arrow table, or a list of rows such as outfits."""
    if isinstance(table, str | Path):
        return absolute(table)
    if hasattr(table, "reset_index"):
        frame = table.reset_index(drop=not any(table.index.names) or table.index.names[0] in table.columns)
        columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
    elif isinstance(table, list) and not all(isinstance(row, dict) for row in table):
        columns = {"items": table}
    else:
        try:
            columns = (pa.Table.from_pylist(table) if isinstance(table, list) else pa.table(table)).to_pydict()
        except TypeError, ValueError:
            raise OutfitError(f"{name}: give a path or a DataFrame, not a {type(table).__name__}.") from None
    cells = {str(column): pa.array(map(_cell, values), pa.string()) for column, values in columns.items()}
    pq.write_table(pa.table(cells), path := f"{folder}/{name}")
    return path


def _cell(value: Any) -> str:
    return as_text(
        value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple | set) else value
    )

"""Arrow columns that may be absent, compared and lined up by a key."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def column_of(table: pa.Table, name: str, kind: pa.DataType | None = None) -> pa.ChunkedArray:
    """The column, or nulls if the table has none."""
    return table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table), kind or pa.string())])


def differs(one: pa.Table, other: pa.Table, name: str) -> np.ndarray:
    """For two tables with the same rows. An empty cell equals only another empty cell."""
    kind = (one if name in one.column_names else other).schema.field(name).type
    left, right = column_of(one, name, kind), column_of(other, name, kind)
    return np.array(pc.coalesce(pc.not_equal(left, right), pc.xor(left.is_null(), right.is_null())))


def lined_up(table: pa.Table, keys: pa.ChunkedArray, key: str = "item_id") -> pa.Table:
    """The row of each of `keys`, or nulls where the table has none."""
    return table if table[key].equals(keys) else table.take(pc.index_in(keys, table[key].combine_chunks()))


def side_by_side(one: pa.Table, other: pa.Table, key: str = "item_id") -> tuple[pa.ChunkedArray, pa.Table, pa.Table]:
    """The keys of `one` and then those that only `other` has, with each table's rows for them."""
    keys = one[key]
    if not keys.equals(other[key]):
        more = other[key].filter(pc.invert(pc.is_in(other[key], keys.combine_chunks())))
        keys = pa.chunked_array([*keys.chunks, *more.chunks], pa.string())
    return keys, lined_up(one, keys, key), lined_up(other, keys, key)


def with_cells(table: pa.Table, rows: np.ndarray, cells: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    """`table`, with these cells in its sorted `rows`."""
    mask = np.zeros(len(table), bool)
    mask[rows] = True
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, values in cells.items():
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        columns[name] = pc.replace_with_mask(column_of(table, name).combine_chunks().cast(values.type), mask, values)
    return pa.table(columns)


def column_names(*tables: pa.Table) -> list[str]:
    return list(dict.fromkeys(name for table in tables for name in table.column_names))


def union(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Sorted. `np.unique` hashes integers first, which takes several times as long."""
    values = np.sort(np.concatenate(list(parts)))
    return values[np.diff(values, prepend=values[:1] - 1) > 0]


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that have these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts + lengths - lengths.cumsum(), lengths)

"""Parquet files. Sizes are checked from the metadata and the dictionaries, before any value is expanded."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.data.formats.cells import as_text
from outfit.data.formats.limits import CELL_OVERHEAD_BYTES, SizeGuard
from outfit.data.formats.rows import Batch

BATCH_ROWS = 65_536
# This encoding stores a repeated value in a few bits, and has no dictionary to measure.
PREFIX_ENCODING = "DELTA_BYTE_ARRAY"
# Arrow cannot read these encodings into a dictionary array.
DELTA_ENCODINGS = {PREFIX_ENCODING, "DELTA_LENGTH_BYTE_ARRAY"}
MAX_BATCH_OVERSHOOT = 4
# A value in a list or a struct becomes a Python object.
NESTED_VALUE_BYTES = 64


def read_parquet_batches(guard: SizeGuard, file: IO[bytes]) -> Iterator[Batch]:
    metadata = pq.read_metadata(file)
    guard.check_column_count(metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    total_rows = sum(group.num_rows for group in groups)
    guard.check_row_count(total_rows)
    leaves = [metadata.schema.column(index) for index in range(metadata.num_columns)]
    chunks = [(leaf, group.column(index)) for group in groups for index, leaf in enumerate(leaves)]
    guard.check_expanded_size(sum(_estimate_chunk_bytes(leaf, chunk) for leaf, chunk in chunks), total_rows)

    delta_paths = {leaf.path for leaf, chunk in chunks if DELTA_ENCODINGS.intersection(chunk.encodings)}
    string_paths = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY" and leaf.path not in delta_paths]
    reader = pq.ParquetFile(file, metadata=metadata, read_dictionary=string_paths, arrow_extensions_enabled=False)
    row_count = byte_count = 0
    # Each row group has its own dictionaries, and a batch of lists cannot span two.
    for index, group in enumerate(groups):
        for batch in reader.iter_batches(_choose_batch_rows(guard, group, delta_paths), [index], use_threads=False):
            lines = np.arange(row_count + 1, row_count + 1 + len(batch))
            row_count += len(batch)
            byte_count += sum(map(_count_decoded_bytes, batch.columns))
            guard.check_expanded_size(byte_count, row_count)
            yield lines, pa.table({name: _convert_to_text(batch[name]) for name in batch.column_names})


def _choose_batch_rows(guard: SizeGuard, group: pq.RowGroupMetaData, delta_paths: set[str]) -> int:
    """Bound the memory of columns that are decoded before they are measured. No value is longer than its chunk."""
    chunks = [chunk for chunk in map(group.column, range(group.num_columns)) if chunk.path_in_schema in delta_paths]
    max_row_bytes = sum(
        chunk.total_uncompressed_size
        for chunk in chunks
        if PREFIX_ENCODING in chunk.encodings or chunk.has_dictionary_page
    )
    return max(1, min(BATCH_ROWS, MAX_BATCH_OVERSHOOT * guard.get_max_expanded_bytes() // (max_row_bytes or 1)))


def _estimate_chunk_bytes(leaf: pq.ColumnSchema, chunk: pq.ColumnChunkMetaData) -> int:
    value_bytes = NESTED_VALUE_BYTES if leaf.path != leaf.name else CELL_OVERHEAD_BYTES
    return max(chunk.total_uncompressed_size, chunk.num_values * max(value_bytes, leaf.length))


def _count_decoded_bytes(array: pa.Array) -> int:
    """Return the size of `array` with its dictionaries decoded."""
    if isinstance(array, pa.DictionaryArray) and array.type.value_type in (pa.string(), pa.binary()):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if isinstance(array, pa.StructArray):
        return sum(map(_count_decoded_bytes, array.flatten()))
    if isinstance(array, pa.ExtensionArray):
        return _count_decoded_bytes(array.storage)
    return _count_decoded_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _convert_to_text(array: pa.Array) -> pa.Array:
    if pa.types.is_float32(array.type):
        array = array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(array.type) or pa.types.is_nested(array.type):
        return pa.array(map(as_text, array.to_pylist()), pa.string())
    return array.cast(pa.string())

"""Parquet files that a version may lack, because an earlier format had none or there was nothing to store."""

import pyarrow as pa
import pyarrow.parquet as pq

from outfit.storage.versions import Stored


def read_optional_table(stored: Stored, name: str, default: pa.Table) -> pa.Table:
    """Return the table in the file `name` of `stored`, or `default` if there is no such file."""
    if name not in stored.files:
        return default
    with stored.open(name) as file:
        return pq.read_table(file)

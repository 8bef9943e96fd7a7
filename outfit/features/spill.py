"""Arrays with a row for each photo. Large ones lie in temporary files, and only the rows in use are in memory."""

import math
import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MOST_BYTES_IN_MEMORY = 16_000_000
ROWS_TOGETHER = 2048

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


def release_pages() -> None:
    """What was written stays in its file."""
    for mapping in list(_mappings):
        mapping.madvise(mmap.MADV_DONTNEED)


def in_parts(count: int, together: int = ROWS_TOGETHER) -> Iterator[slice]:
    """At least one. Each part's rows leave memory before the next."""
    for start in range(0, max(1, count), together):
        yield slice(start, start + together)
        release_pages()


def zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # Written out, so that a full disk is an error here and not a crash later.
        for start in range(0, size, MOST_BYTES_IN_MEMORY):
            file.write(bytes(min(MOST_BYTES_IN_MEMORY, size - start)))
        return np.frombuffer(_mapped(file), dtype).reshape(shape)


def joined(pieces: Iterable[np.ndarray], count: int, like: np.ndarray) -> np.ndarray:
    """`np.concatenate` of `count` rows in all, which are as those of `like`."""
    shape = (count, *like.shape[1:])
    if math.prod(shape) * like.itemsize <= MOST_BYTES_IN_MEMORY:
        return np.concatenate(list(pieces))
    with tempfile.TemporaryFile() as file:
        file.writelines(np.ascontiguousarray(piece).data for piece in pieces)
        return np.frombuffer(_mapped(file), like.dtype).reshape(shape)


def taken(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return joined((array[rows[part]] for part in in_parts(len(rows))), len(rows), array)


def joined_bytes(pieces: Iterable[pa.Array]) -> pa.LargeBinaryArray:
    lengths = []
    with tempfile.TemporaryFile() as file:
        for piece in pieces:
            lengths.append(pc.binary_length(piece).cast(pa.int64()))
            file.writelines(filter(None, piece.to_pylist()))
        content = pa.py_buffer(_mapped(file) if file.tell() else bytearray())
    sizes = pa.chunked_array(lengths, pa.int64()).combine_chunks()
    starts = pa.py_buffer(np.concatenate([[0], sizes.fill_null(0).to_numpy().cumsum()]))
    return pa.Array.from_buffers(pa.large_binary(), len(sizes), [sizes.is_valid().buffers()[1], starts, content])


def taken_bytes(values: pa.Array, rows: np.ndarray | pa.Array) -> pa.LargeBinaryArray:
    return joined_bytes(values.take(rows[part]) for part in in_parts(len(rows)))


def _mapped(file: IO[bytes]) -> mmap.mmap:
    file.flush()
    _mappings.add(mapping := mmap.mmap(file.fileno(), 0))
    return mapping

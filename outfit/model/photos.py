"""What a model keeps of each item's photo: features, a thumbnail, and a hash to tell when the photo changes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from outfit.features.arrays import Features
from outfit.features.spill import in_parts, joined, taken


@dataclass(frozen=True)
class Photos:
    present: Tensor
    vectors: Tensor
    colours: Tensor
    backdrops: Tensor
    details: Tensor
    lengths: Tensor  # Of `vectors`.
    # Variable-length values lie end to end, as in Arrow: row i is bytes[starts[i] : starts[i + 1]].
    thumbnail_bytes: Tensor
    thumbnail_starts: Tensor
    hash_bytes: Tensor
    hash_starts: Tensor

    @classmethod
    def of(cls, features: Features, thumbnails: pa.Array, hashes: Sequence[str | None] | pa.Array) -> Self:
        parts = (features.vectors[part].astype(np.float32) for part in in_parts(len(features.vectors)))
        lengths = np.concatenate([np.linalg.norm(part, axis=1) for part in parts]).clip(1e-6)
        arrays = [
            *vars(features).values(),
            lengths,
            *_flatten(thumbnails),
            *_flatten(pa.array(hashes, pa.large_string())),
        ]
        return cls(*map(torch.from_numpy, arrays))

    @property
    def features(self) -> Features:
        return Features(**{field.name: getattr(self, field.name).numpy() for field in fields(Features)})

    @property
    def thumbnails(self) -> pa.Array:
        return _unflatten(self.thumbnail_bytes, self.thumbnail_starts, pa.large_binary())

    def thumbnail(self, row: int) -> bytes | None:
        return self.thumbnails[row].as_py() or None

    def hash_texts(self) -> list[str | None]:
        return [text or None for text in _unflatten(self.hash_bytes, self.hash_starts, pa.large_string()).to_pylist()]

    def cosines(self, directions: Tensor) -> Tensor:
        """(items, D): every item's features against (D, width) unit `directions`, without a float32 copy of them."""
        products = torch.stack([self.vectors.mv(direction) for direction in directions.half()], dim=1)
        return products / self.lengths.unsqueeze(1)


def slice_features(features: Features, rows: slice) -> Features:
    """Without a copy."""
    return Features(*(array[rows] for array in vars(features).values()))


def take_features(features: Features, rows: np.ndarray) -> Features:
    return Features(*(taken(array, rows) for array in vars(features).values()))


def _flatten(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    _, starts, content = (values := values.cast(pa.large_binary())).buffers()
    offsets = np.frombuffer(starts, np.int64, len(values) + 1, values.offset * 8)
    own = np.frombuffer(content, np.uint8)[offsets[0] : offsets[-1]]
    return np.require(own, requirements="W"), offsets - offsets[0]


def _unflatten(content: Tensor, starts: Tensor, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(
        kind, len(starts) - 1, [None, pa.py_buffer(starts.numpy()), pa.py_buffer(content.numpy())]
    )


def join_features(parts: Sequence[Features]) -> Features:
    def join(arrays: tuple[np.ndarray, ...]) -> np.ndarray:
        return joined((each[part] for each in arrays for part in in_parts(len(each))), sum(map(len, arrays)), arrays[0])

    return Features(*map(join, zip(*(vars(part).values() for part in parts), strict=True)))

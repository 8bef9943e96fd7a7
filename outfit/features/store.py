"""A workspace's features for one encoder.

Features lie in Parquet parts, a row for each photo. A part never changes, and is kept as soon as it is written, so an
interrupted extraction loses little. The published index gives each item's part and row.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.errors import OutfitError
from outfit.features.arrays import Features
from outfit.features.encoder_names import encoder_key
from outfit.features.spill import in_parts, joined_bytes, release_pages, taken_bytes, zeros
from outfit.storage.files import filesystem
from outfit.storage.versions import Stored, find_stored, open_stored
from outfit.storage.workspace import Workspace

type ItemIds = Sequence[str] | pa.Array | pa.ChunkedArray

ARRAY_COLUMNS = ["vectors", "colours", "backdrops", "details"]
READ_THREADS = 8


def features_folder(workspace: Workspace, encoder_name: str) -> str:
    return f"{workspace.features}/{encoder_key(encoder_name)}"


def read_index(stored: Stored, columns: list[str] | None = None) -> pa.Table:
    with stored.open("index.parquet") as file:
        return pq.read_table(file, columns=columns)


def read_part(folder: str, part: str, columns: list[str]) -> pa.Table:
    with filesystem(folder).open(f"{folder}/parts/{part}", "rb", cache_type="none") as file:
        return pq.ParquetFile(file, pre_buffer=True).read(columns, use_threads=False)


class FeatureStore:
    def __init__(self, workspace: Workspace, encoder_name: str) -> None:
        self._folder = features_folder(workspace, encoder_name)
        stored = find_stored(self._folder, "feature store")
        advice = f"Run `outfit extract {workspace.root}` with the same --recipe and --set."
        if stored is None:
            raise OutfitError(f"{workspace.root} has no features from {encoder_name}. {advice}")
        if not _covers(stored, open_stored(workspace.dataset, "dataset")):
            raise OutfitError(f"The dataset's items or photos have changed since features were extracted. {advice}")
        self._index = read_index(stored, ["item_id", "photo_hash", "part", "row"])
        self._widths: dict[str, int] = stored.info["widths"]
        self.width = self._widths["vectors"]
        # Changes when an item's features do, and not when photos are merely moved.
        self.version: str = stored.info["content"]
        self.time = stored.time

    def load(self, item_ids: ItemIds) -> Features:
        entries = self._entries(item_ids)
        arrays = {name: zeros((len(entries), self._widths.get(name, 0)), np.float16) for name in ARRAY_COLUMNS}
        for positions, rows in self._parts(entries, list(self._widths)):
            for name, column in zip(rows.column_names, rows.columns, strict=True):
                arrays[name][positions] = np.asarray(pc.list_flatten(column)).reshape(len(rows), -1)
            release_pages()
        return Features(np.asarray(entries["part"].is_valid()), **arrays)

    def thumbnails(self, item_ids: ItemIds) -> pa.LargeBinaryArray:
        entries = self._entries(item_ids)
        order = np.full(len(entries), -1)

        def pieces() -> Iterator[pa.Array]:
            start = 0
            for positions, rows in self._parts(entries, ["thumbnail"]):
                order[positions] = np.arange(start, start := start + len(positions))
                yield rows["thumbnail"].combine_chunks()

        found = joined_bytes(pieces())
        return taken_bytes(found, pa.array(order, mask=order < 0))

    def photo_hashes(self, item_ids: ItemIds) -> list[str | None]:
        """Equal for identical files. None for an item with no usable photo."""
        entries = self._entries(item_ids)
        return pc.if_else(entries["part"].is_valid(), entries["photo_hash"], None).to_pylist()

    def _entries(self, item_ids: ItemIds) -> pa.Table:
        ids = item_ids if isinstance(item_ids, pa.Array | pa.ChunkedArray) else pa.array(item_ids, pa.string())
        positions = pc.index_in(ids, self._index["item_id"])
        if positions.null_count:
            raise OutfitError(f'Item "{ids.filter(positions.is_null())[0]}" is not in the dataset.')
        return self._index.take(positions)

    def _parts(self, entries: pa.Table, columns: list[str]) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """The positions in `entries` that each part holds, and its rows for them. A few parts are read at a time."""

        def read(group: tuple[str, np.ndarray, np.ndarray]) -> tuple[np.ndarray, pa.Table]:
            part, positions, rows = group
            return positions, read_part(self._folder, part, columns).take(rows)

        with ThreadPoolExecutor(READ_THREADS) as threads:
            yield from threads.map(read, _by_part(entries), buffersize=READ_THREADS)


def _by_part(entries: pa.Table) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    numbered = entries.append_column("position", pa.array(np.arange(len(entries)))).filter(pc.field("part").is_valid())
    groups = numbered.group_by("part", use_threads=False).aggregate([("position", "list"), ("row", "list")])
    for part, positions, rows in zip(groups["part"], groups["position_list"], groups["row_list"], strict=True):
        # Any number of items may share a photo.
        for some in in_parts(len(rows)):
            yield part.as_py(), positions.values[some].to_numpy(), rows.values[some].to_numpy()


def _covers(features: Stored, dataset: Stored) -> bool:
    if features.info["dataset"] == dataset.version:
        return True
    with dataset.open("items.parquet") as file:
        return pq.read_table(file, columns=["item_id", "image"]).equals(read_index(features, ["item_id", "image"]))

"""The steps of extraction: find what is new, read it, encode it into parts, and publish the index.

A photo's `source` is its location and its stamp. A known source is not read again, and known content, wherever it
lies now, is not encoded again. A URL has no stamp, so its host is asked whether the photo is still the same.
"""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from outfit.core.errors import OutfitError
from outfit.core.settings import fingerprint
from outfit.data.dataset import stored_project
from outfit.data.sheet import inert, map_distinct
from outfit.features.encoder_names import encoder_key, portable_name
from outfit.features.fetch import Download, Fetcher
from outfit.features.placeholders import PLACEHOLDER_ERROR, find_placeholder_hashes
from outfit.features.sources import HASH_LENGTH, hash_photo, is_url, read_photos, stamp_photos
from outfit.features.store import ARRAY_COLUMNS, READ_THREADS, features_folder, read_index, read_part
from outfit.features.url_checks import UrlChecks
from outfit.storage.files import filesystem, list_names, write_bytes
from outfit.storage.versions import find_stored, open_stored, publish
from outfit.storage.workspace import Workspace

if TYPE_CHECKING:
    from outfit.features.photo_encoder import Encoded, PhotoEncoder

# What became of a source. `error` is about reading it; a part holds the error of a photo that cannot be decoded.
RECEIPT = pa.schema({"source": pa.string(), "photo_hash": pa.string(), "validator": pa.string(), "error": pa.string()})
LOCATION = pa.schema([*RECEIPT, ("part", pa.string()), ("row", pa.int32())])
# Bounds the memory of a reader, whatever the size of the photos.
READ_BYTES = 64_000_000
READ_COUNT = 64
SAMPLE_SIZE = 64


@dataclass(frozen=True)
class Outcome:
    usable: int
    failures: pa.Table  # item_id, image, error
    failures_uri: str
    unconfirmed: int  # Photos at URLs that keep their features, though they may have been replaced.


class Extraction:
    """One run's plan. `pending` (image, source) goes through `read_pending` and a `PartWriter`, then to `publish`."""

    def __init__(self, workspace: Workspace, encoder_name: str) -> None:
        self.encoder_name = portable_name(encoder_name)
        self.folder = features_folder(workspace, encoder_name)
        self._dataset = open_stored(workspace.dataset, "dataset")
        self.settings = stored_project(self._dataset).photos
        self.fetcher = Fetcher(self.settings)
        self._previous = find_stored(self.folder, "feature store")
        self._old_index = read_index(self._previous) if self._previous else LOCATION.empty_table()

        with self._dataset.open("items.parquet") as file:
            items = pq.read_table(file, columns=["item_id", "image", "slot", "category"])
        self._item_types, items = items.drop_columns("item_id"), items.select(["item_id", "image"])
        images = pc.unique(items["image"]).drop_null()
        sources = pc.binary_join_element_wise(images, pa.array(stamp_photos(images.to_pylist()), pa.string()), "\n")
        self._items = items.append_column("source", sources.take(pc.index_in(items["image"], images)))

        self._located = self._scan_parts(LOCATION.empty_table())
        reusable = self._old_index.filter(pc.is_in(self._old_index["photo_hash"], self._located["photo_hash"]))
        # The index comes first: parts may hold each of the photos that a URL has had.
        self._known = pa.concat_tables(map(_as_receipts, (reusable, self._located)))
        photos = pa.table({"image": images, "source": sources}).drop_null()
        self._urls = {source: image for image, source in _rows(photos, "image", "source") if is_url(image)}
        self._checks = UrlChecks(self.folder)
        self._replaced, self._unanswered = self._recheck_urls()
        is_new = pc.invert(pc.is_in(photos["source"], self._known["source"]))
        self.pending = photos.filter(pc.or_(is_new, pc.is_in(photos["source"], self._replaced)))
        self.reused = len(photos) - len(self.pending)
        self.has_urls = any(map(is_url, self.pending["image"].to_pylist()))
        if self.has_urls:
            # Spreads the load over the hosts, and makes the first downloads a fair sample.
            self.pending = self.pending.take(np.random.default_rng(0).permutation(len(self.pending)))

    def _recheck_urls(self) -> tuple[pa.Array, int]:
        """The sources whose photo has been replaced, and the number of URLs that gave no answer."""
        known = self._known.filter(pc.is_in(self._known["source"], pa.array(self._urls, pa.string())))
        held: dict[str, str] = {}
        for source, photo_hash, validator in _rows(known, "source", "photo_hash", "validator"):
            held.setdefault(source, photo_hash)
            # An interrupted run leaves its validators in the parts alone.
            if validator and held[source] == photo_hash and self._urls[source] not in self._checks:
                self._checks.remember(self._urls[source], photo_hash, validator)
        unanswered = self._checks.refresh((self._urls[source] for source in held), self.fetcher)
        replaced = [source for source, old in held.items() if self._checks.is_replaced(self._urls[source], old)]
        return pa.array(replaced, pa.string()), unanswered

    def check_start(self, receipts: list[pa.Table]) -> None:
        """Stop early if nothing can be fetched: waiting for every URL to time out would take hours."""
        if self.has_urls and not self.reused and not any(receipt["error"].null_count for receipt in receipts):
            errors = pa.concat_tables(receipts)["error"]
            if len(errors) >= SAMPLE_SIZE:
                raise OutfitError(f"None of {len(errors)} photos taken at random could be read. One {errors[0]}.")

    def known_hashes(self) -> np.ndarray:
        """Sorted, and flat so that the processes of a node can share it."""
        return np.sort(np.array(self._located["photo_hash"].to_pylist(), f"S{HASH_LENGTH}"))

    def publish(self, receipts: list[pa.Table]) -> Outcome:
        located = self._scan_parts(self._located)
        read = pa.concat_tables([RECEIPT.empty_table(), *receipts])
        self._save_checks(read)
        usable = located.filter(pc.field("error").is_null())["photo_hash"]
        fresh, held = (table.filter(pc.is_in(table["photo_hash"], usable)) for table in (read, self._known))
        # The first receipt of a source counts, so a URL keeps its old photo if the new one cannot be used.
        index = self._build_index(pa.concat_tables([fresh, held, read, self._known]), located)
        not_renewed = pc.invert(pc.is_in(self._replaced, fresh["source"])).true_count
        failures = index.filter(pc.field("error").is_valid()).select(["item_id", "image", "error"])
        parts = index["part"].drop_null()
        if not len(parts):
            item_id, _, error = (column[0] for column in failures.columns)
            raise OutfitError(f'No item has a usable photo. The photo of item "{item_id}" {error}.')
        stored = self._previous
        if not (stored and stored.info["dataset"] == self._dataset.version and index.equals(self._old_index)):
            with publish(self.folder, "feature store") as draft:
                with draft.open("index.parquet") as index_file, draft.open("failures.csv") as failures_file:
                    pq.write_table(index, index_file)
                    cells = [map_distinct(column, inert, pa.string()) for column in failures.columns]
                    pyarrow.csv.write_csv(pa.table(cells, failures.column_names), failures_file)
                arrays = read_part(self.folder, parts[0].as_py(), ARRAY_COLUMNS).schema
                widths = {array.name: array.type.list_size for array in arrays}
                content = fingerprint(encoder_key(self.encoder_name), _digest(index.select(["item_id", "photo_hash"])))
                draft.info.update(
                    encoder=self.encoder_name, dataset=self._dataset.version, widths=widths, content=content
                )
            stored = open_stored(self.folder, "feature store")
            self._remove_unused_parts(index, located)
        return Outcome(len(parts), failures, stored.uri("failures.csv"), self._unanswered + not_renewed)

    def _save_checks(self, read: pa.Table) -> None:
        for source, photo_hash, validator in _rows(read, "source", "photo_hash", "validator"):
            if photo_hash and source in self._urls:
                self._checks.remember(self._urls[source], photo_hash, validator)
        self._checks.save(set(self._urls.values()))

    def _scan_parts(self, seen: pa.Table) -> pa.Table:
        """Where each photo lies, adding to `seen` the parts that it lacks."""

        def scan(part: str) -> pa.Table:
            keys = _as_receipts(read_part(self.folder, part, RECEIPT.names))
            return pa.table([*keys.columns, pa.repeat(part, len(keys)), np.arange(len(keys))], schema=LOCATION)

        parts = {name for name in list_names(f"{self.folder}/parts") if name.endswith(".parquet")}
        with ThreadPoolExecutor(READ_THREADS) as threads:
            new = threads.map(scan, sorted(parts - set(pc.unique(seen["part"]).to_pylist())))
            return pa.concat_tables([seen, *new]).sort_by([("part", "ascending"), ("row", "ascending")])

    def _build_index(self, receipts: pa.Table, located: pa.Table) -> pa.Table:
        items = self._items
        read = receipts.take(pc.index_in(items["source"], receipts["source"]))
        places = located.take(pc.index_in(read["photo_hash"], located["photo_hash"]))
        absent = pc.if_else(items["image"].is_null(), "is not given", "is missing")
        error = pc.if_else(places["part"].is_valid(), places["error"], pc.coalesce(read["error"], absent))
        placeholders = find_placeholder_hashes(self._item_types.append_column("photo_hash", read["photo_hash"]))
        error = pc.coalesce(error, pc.if_else(pc.is_in(read["photo_hash"], placeholders), PLACEHOLDER_ERROR, None))
        part = pc.if_else(error.is_null(), places["part"], None)
        columns = {"photo_hash": read["photo_hash"], "error": error, "part": part, "row": places["row"]}
        return pa.table({**dict(zip(items.column_names, items.columns, strict=True)), **columns})

    def _remove_unused_parts(self, index: pa.Table, located: pa.Table) -> None:
        """Those of the index before stay, for whoever is reading it now."""
        used = located.take(pc.index_in(index["photo_hash"], located["photo_hash"]))
        parts, *kept = (set(pc.unique(table["part"]).to_pylist()) for table in (located, used, self._old_index))
        for part in parts.difference(*kept):
            filesystem(self.folder).rm_file(f"{self.folder}/parts/{part}")


def _as_receipts(table: pa.Table) -> pa.Table:
    """An index has no validators, and nor has a part in format 1."""
    absent = pa.nulls(len(table), pa.string())
    return pa.table([table[name] if name in table.column_names else absent for name in RECEIPT.names], schema=RECEIPT)


def _rows(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    for batch in table.select(names).to_batches(max_chunksize=65_536):
        yield from zip(*batch.to_pydict().values(), strict=True)


def read_pending(pending: pa.Table, fetcher: Fetcher, known_hashes: np.ndarray) -> Iterator[pa.Table]:
    """Receipts with a `data` column: the file's bytes, or null if there is nothing to encode."""
    rows, length = [], 0
    for start in range(0, len(pending), READ_COUNT):
        group = pending.slice(start, READ_COUNT).to_pydict()
        for source, answer in zip(group["source"], read_photos(group["image"], fetcher), strict=True):
            if isinstance(answer, Download) and (data := answer.data) is not None:
                photo_hash = hash_photo(data)
                place = known_hashes.searchsorted(photo_hash.encode())
                known = place < len(known_hashes) and known_hashes[place] == photo_hash.encode()
                receipt = {"source": source, "photo_hash": photo_hash, "validator": answer.validator}
                rows.append(receipt | {"data": None if known else data})
                length += len(data)
            else:
                rows.append({"source": source, "error": str(answer)})
        if length >= READ_BYTES or start + READ_COUNT >= len(pending):
            yield pa.Table.from_pylist(rows, RECEIPT.append(pa.field("data", pa.large_binary())))
            rows, length = [], 0


@dataclass
class PartWriter:
    """Encodes what `read_pending` yields into a part, and gives back the receipts."""

    folder: str
    encoder_name: str
    device: str = "cpu"
    compiled: bool = False
    _checked: bool = field(default=False, init=False)

    @cached_property
    def encoder(self) -> PhotoEncoder:
        # Readers and a driver with nothing to encode never load torch.
        from outfit.features.photo_encoder import PhotoEncoder

        return PhotoEncoder(self.encoder_name, self.device, compiled=self.compiled)

    def __call__(self, read: pa.Table) -> pa.Table:
        photos = read.filter(pc.field("data").is_valid())
        photos = photos.take(pc.index_in(pc.unique(photos["photo_hash"]), photos["photo_hash"]))
        if len(photos):
            files = photos["data"].to_pylist()
            encoded = self.encoder.encode(files)
            if self.device != "cpu" and not self._checked and encoded.features.present.any():
                self._check(files, encoded)
            write_part(self.folder, photos, encoded)
        return read.select(RECEIPT.names)

    def _check(self, files: list[bytes], encoded: Encoded) -> None:
        from outfit.features.cpu_check import check_against_cpu
        from outfit.features.photo_encoder import PhotoEncoder

        check_against_cpu(files, encoded.features, self.encoder.device, PhotoEncoder(self.encoder_name, exact=True))
        self._checked = True


def write_part(folder: str, photos: pa.Table, encoded: Encoded) -> None:
    columns = {
        "source": photos["source"],
        "photo_hash": photos["photo_hash"],
        "validator": photos["validator"],
        "error": pa.array(encoded.errors, pa.string()),
        "thumbnail": pa.array(encoded.thumbnails, pa.large_binary()),
    }
    for name in ARRAY_COLUMNS:
        if (array := getattr(encoded.features, name)).size:
            columns[name] = pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])
    file = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), file, compression="none", use_dictionary=False, write_statistics=False)
    # Named by its content, so that a task that is run again replaces its own part.
    write_bytes(f"{folder}/parts/{_digest(photos.select(['photo_hash']))}.parquet", file.getvalue().to_pybytes())


def _digest(table: pa.Table) -> str:
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, text)
    return hashlib.sha256(text.getvalue()).hexdigest()[:HASH_LENGTH]

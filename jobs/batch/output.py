"""Where a batch goes. A shard of requests becomes one part, written whole or not at all, so a rerun does the rest.

Parts gather in a folder of their own, so an earlier output stays as it is until the new one is complete.
"""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from jobs.batch.clone import clone_file
from jobs.batch.entries import Entry
from outfit.core.errors import OutfitError
from outfit.reports.keeping import write_report
from outfit.storage.files import filesystem, list_names, remove_tree, replacing, write_bytes
from outfit.storage.locks import confirm_locks

SHARD_SIZE = 256
ENTRY_SCHEMA = pa.schema({"line": pa.int64(), "fields": pa.string()})
# One row for each look, or for each request that got none.
ROW_SCHEMA = pa.schema(
    {
        "line": pa.int64(),
        "request_id": pa.string(),
        "query": pa.list_(pa.string()),
        "asked_style": pa.string(),
        "rank": pa.int32(),
        "look_id": pa.string(),
        "source": pa.string(),
        "item_ids": pa.list_(pa.string()),
        "slots": pa.list_(pa.string()),
        "score": pa.float64(),
        "compatibility": pa.float64(),
        "style": pa.list_(pa.float64()),
        "requested_style": pa.list_(pa.float64()),
        "price": pa.float64(),
        "replaced": pa.list_(pa.struct({"item_id": pa.string(), "by": pa.string()})),
        "valid": pa.bool_(),
        "note": pa.string(),
        "error": pa.string(),
        "model_version": pa.string(),
    }
)
PART = re.compile(r"part-(\d{6})\.parquet")
# Parquet readers pass over names that start with an underscore.
STAGING = "_parts"
MARKER = "_job.json"
# In the staging directory, this file also marks the parts as complete.
SAMPLE_SHEET = "_sample.html"
OWN_FILE = re.compile(r"(_requests\.parquet|_job\.json|_sample\.html|_SUCCESS|part-\d{6}\.parquet)(\.\w+\.tmp)?")


@dataclass(frozen=True)
class Output:
    """`uri` is a .parquet or .jsonl file, or else a folder of Parquet parts."""

    uri: str

    @property
    def is_file(self) -> bool:
        return self.uri.lower().endswith((".parquet", ".jsonl"))

    @property
    def folder(self) -> str:
        return f"{self.uri}.parts" if self.is_file else self.uri

    @property
    def staging(self) -> str:
        return self.folder if self.is_file else f"{self.uri}/{STAGING}"

    @property
    def is_finished(self) -> bool:
        """Whether some job's whole output is there."""
        return filesystem(self.uri).isfile(self.uri if self.is_file else f"{self.uri}/_SUCCESS")

    @property
    def sample_sheet(self) -> str:
        return f"{self.uri.rpartition('.')[0]}.sample.html" if self.is_file else f"{self.uri}/{SAMPLE_SHEET}"

    def check(self) -> None:
        files = filesystem(self.uri)
        if files.isfile(self.folder) or self.uri.lower().endswith((".csv", ".tsv", ".json", ".xlsx", ".gz")):
            raise OutfitError(f"--out takes a folder, or a file that ends in .parquet or .jsonl, not {self.uri}.")
        if self.is_file and files.isdir(self.uri):
            raise OutfitError(f"{self.uri} is a folder, but its name asks for one file.")
        names = list_names(self.folder)
        ours = {"_requests.parquet", MARKER, STAGING}.intersection(names)
        if foreign := [
            name for name in names if not (ours and OWN_FILE.fullmatch(name)) and not name.startswith((".", "_"))
        ]:
            raise OutfitError(f'{self.folder} holds other files, such as "{foreign[0]}". Give --out a new folder.')

    def stage(self, entries: Iterable[Entry], job: str) -> int:
        """Store the requests, a row group for each shard, and count them. Another job's staged parts are removed."""
        self._complete_interrupted_swap()
        digest, count = hashlib.sha256(job.encode()), 0
        with _whole_file(f"{self.staging}/_requests.parquet") as file, pq.ParquetWriter(file, ENTRY_SCHEMA) as writer:
            for shard in batched(entries, SHARD_SIZE, strict=False):
                writer.write_table(pa.table(list(map(list, zip(*shard, strict=True))), schema=ENTRY_SCHEMA))
                digest.update(json.dumps(shard).encode())
                count += len(shard)
        marker = json.dumps({"job": digest.hexdigest()}).encode()
        same = _marker(self.staging) == marker
        for name in list_names(self.staging):
            if OWN_FILE.fullmatch(name) and (name.endswith(".tmp") or not (same or name == "_requests.parquet")):
                remove_tree(f"{self.staging}/{name}")
        write_bytes(f"{self.staging}/{MARKER}", marker)
        if not self.is_file and _marker(self.uri) == marker:
            _copy(_part_names(self.uri), self.uri, self.staging)
        return count

    def job_name(self) -> str:
        """The same for the same model, options and requests."""
        return json.loads(_marker(self.staging) or b"")["job"]

    def written_shards(self) -> list[int]:
        return [int(match[1]) for match in map(PART.fullmatch, list_names(self.staging)) if match]

    def get_last_write_time(self) -> float:
        """Return the newest modification time of the staged files, in seconds since the epoch."""
        entries = filesystem(self.uri).ls(self.staging, detail=True)
        return max(entry["mtime"] if "mtime" in entry else entry["LastModified"].timestamp() for entry in entries)

    def has_part(self, shard: int) -> bool:
        return filesystem(self.uri).exists(self._part(shard))

    def open_requests(self) -> pq.ParquetFile:
        return pq.ParquetFile(filesystem(self.uri).open(f"{self.staging}/_requests.parquet", "rb", cache_type="none"))

    def write_part(self, shard: int, rows: list[dict[str, Any]]) -> None:
        part = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows, ROW_SCHEMA), part)
        write_bytes(self._part(shard), part.getvalue())

    def parts(self) -> Iterator[pa.Table]:
        for shard in self.written_shards():
            yield pq.ParquetFile(pa.BufferReader(filesystem(self.uri).cat_file(self._part(shard)))).read()

    def finish(self, sample_sheet: bytes) -> None:
        """Put the staged parts in the place of the earlier output."""
        confirm_locks()
        if self.is_file:
            self._join_parts()
            self._write_sheet(sample_sheet)
        else:
            write_bytes(f"{self.staging}/{SAMPLE_SHEET}", sample_sheet)
            self._replace_parts()
        self.discard()

    def discard(self) -> None:
        remove_tree(f"{self.staging}/{SAMPLE_SHEET}")
        remove_tree(self.staging)

    def _complete_interrupted_swap(self) -> None:
        """The earlier output is partly deleted, so the staged parts are the only complete one."""
        if not self.is_file and SAMPLE_SHEET in list_names(self.staging):
            if not self.is_finished:
                self._replace_parts()
            remove_tree(f"{self.staging}/{SAMPLE_SHEET}")

    def _replace_parts(self) -> None:
        """Delete every old part before adding a new one, so that the directory never holds the parts of two jobs."""
        outdated = set(filter(OWN_FILE.fullmatch, list_names(self.uri))) - {SAMPLE_SHEET}
        for name in sorted(outdated, key=lambda name: (name != "_SUCCESS", name)):
            remove_tree(f"{self.uri}/{name}")
        _copy([*_part_names(self.staging), MARKER], self.staging, self.uri)
        self._write_sheet(filesystem(self.uri).cat_file(f"{self.staging}/{SAMPLE_SHEET}"))
        write_bytes(f"{self.uri}/_SUCCESS", b"")

    def _write_sheet(self, page: bytes) -> None:
        earlier = f"{self.sample_sheet.rpartition('/')[0]}/_earlier"
        write_report(self.sample_sheet.removesuffix(".html"), {".html": page}, earlier)

    def _join_parts(self) -> None:
        with _whole_file(self.uri) as file:
            if self.uri.lower().endswith(".jsonl"):
                for part in self.parts():
                    file.write("".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in part.to_pylist()).encode())
            else:
                with pq.ParquetWriter(file, ROW_SCHEMA) as writer:
                    for part in self.parts():
                        writer.write_table(part)

    def _part(self, shard: int) -> str:
        return f"{self.staging}/part-{shard:06}.parquet"


def _part_names(folder: str) -> list[str]:
    return list(filter(PART.fullmatch, list_names(folder)))


def _marker(folder: str) -> bytes | None:
    """Names the job whose parts the folder holds."""
    try:
        return filesystem(folder).cat_file(f"{folder}/{MARKER}")
    except FileNotFoundError:
        return None


def _copy(names: list[str], source: str, target: str) -> None:
    for name in names:
        clone_file(f"{source}/{name}", f"{target}/{name}")


@contextmanager
def _whole_file(uri: str) -> Iterator[IO[bytes]]:
    with replacing(uri) as draft, filesystem(uri).open(draft, "wb") as file:
        yield file

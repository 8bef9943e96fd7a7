"""Opening a user's table in any supported format, within the size limits."""

import gzip
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import pyarrow as pa

from outfit.core.errors import OutfitError
from outfit.data.formats.delimited import read_delimited
from outfit.data.formats.feed_xml import read_feed_records
from outfit.data.formats.json_records import read_json_records
from outfit.data.formats.limits import FILE_LIMITS, UPLOAD_LIMITS, SizeGuard, TableLimits
from outfit.data.formats.parquet import read_parquet_batches
from outfit.data.formats.rows import Layout, build_from_batches, build_from_records
from outfit.data.formats.text import BYTE_ORDER_MARKS, read_chunks
from outfit.data.formats.workbook import XLS_SIGNATURE, ZIP_SIGNATURE, read_workbook
from outfit.data.sheet import Findings, Sheet
from outfit.storage.files import absolute, filesystem

__all__ = [
    "Layout",
    "named_content",
    "open_input",
    "read_content",
    "read_sheet",
    "read_table",
]

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")


def read_table(uri: str) -> pa.Table:
    """Read any table as text. A malformed row is an error."""
    findings = Findings()
    sheet = read_sheet(uri, Layout(), findings)
    if findings.rows:
        raise OutfitError("\n".join(findings.describe()))
    return sheet.table


def read_sheet(uri: str, layout: Layout, findings: Findings) -> Sheet:
    with _open_guarded(uri, FILE_LIMITS) as (guard, file):
        return _read_file(guard, file, layout, findings)


def read_content(name: str, content: bytes, layout: Layout, findings: Findings) -> Sheet:
    """Read an uploaded table. It may be read inside a serving replica, so `UPLOAD_LIMITS` apply."""
    guard = SizeGuard(name, len(content), UPLOAD_LIMITS)
    guard.check_file_size(len(content))
    with _translate_errors(name):
        return _read_file(guard, io.BytesIO(content), layout, findings)


def named_content(uri: str | Path) -> tuple[str, bytes]:
    """Return the `name` and `content` arguments of `read_content`."""
    with _open_guarded(str(uri), UPLOAD_LIMITS) as (guard, file):
        return guard.name, file.read()


@contextmanager
def open_input(uri: str) -> Iterator[IO[bytes]]:
    """Open a user's file for another parser, decompressed. The lines of a JSON Lines file have a checked length."""
    with _open_guarded(uri, FILE_LIMITS) as (guard, file):
        if guard.name.lower().removesuffix(".gz").endswith(JSON_LINES_SUFFIXES):
            for _ in read_chunks(guard, file):
                pass
            file.seek(0)
        yield file


@contextmanager
def _open_guarded(uri: str, limits: TableLimits) -> Iterator[tuple[SizeGuard, IO[bytes]]]:
    name, uri = posixpath.basename(uri), absolute(uri)
    if not filesystem(uri).isfile(uri):
        raise OutfitError(f"There is no file {uri}.")
    guard = SizeGuard(name, filesystem(uri).size(uri), limits)
    guard.check_file_size(guard.file_bytes)
    with _translate_errors(uri), filesystem(uri).open(uri, "rb") as file:
        if not name.lower().endswith(".gz"):
            yield guard, file
            return
        with gzip.GzipFile(fileobj=file) as decompressed:
            # `seek` discards what it decompresses, and stops at the end of the stream.
            guard.check_expanded_size(decompressed.seek(guard.get_max_expanded_bytes() + 1))
            decompressed.seek(0)
            yield guard, cast(IO[bytes], decompressed)


def _read_file(guard: SizeGuard, file: IO[bytes], layout: Layout, findings: Findings) -> Sheet:
    """Detect the format from the first bytes, and read the table."""
    start = file.read(1024)
    file.seek(0)
    if start.startswith(b"PAR1"):
        return build_from_batches(guard, read_parquet_batches(guard, file))
    if start.startswith((ZIP_SIGNATURE, XLS_SIGNATURE)):
        return read_workbook(guard, file, layout, findings)
    opening = start.replace(b"\0", b"").lstrip(BYTE_ORDER_MARKS)
    if re.match(rb"\s*<(\?xml|!|rss|feed|html)", opening, re.IGNORECASE):
        return build_from_records(guard, read_feed_records(guard, file))
    has_json_suffix = guard.name.lower().removesuffix(".gz").endswith((".json", *JSON_LINES_SUFFIXES))
    if has_json_suffix or re.match(rb'\s*(\{\s*"|\[\s*[\[{]|\[")', opening):
        return build_from_records(guard, read_json_records(guard, file, findings))
    return read_delimited(guard, file, layout, findings)


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert the parsers' exceptions to an `OutfitError` that names the file."""
    try:
        yield
    except UnicodeDecodeError:
        raise OutfitError(f'{name} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel) or as xlsx.') from None
    except MemoryError:
        raise OutfitError(f"{name} does not fit in the available memory.") from None
    except (
        pa.ArrowException,
        zipfile.BadZipFile,
        NotImplementedError,  # An unsupported zip version.
        OSError,
        EOFError,
        zlib.error,
        RecursionError,
        UnicodeError,
    ) as error:
        raise OutfitError(f"{name} cannot be read as a table: {' '.join(str(error).split())}") from None

"""Decoding of text files, after a streaming check of their line lengths."""

import io
from collections.abc import Iterator
from typing import IO

from bs4.dammit import UnicodeDammit

from outfit.core.errors import OutfitError
from outfit.data.formats.limits import MAX_LINES, SizeGuard, build_limit_error
from outfit.data.sheet import Findings

BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"
CHUNK_BYTES = 1 << 20


def read_chunks(guard: SizeGuard, file: IO[bytes], row_terminators: bytes = b"\r\n") -> Iterator[bytes]:
    """Yield the content of `file`, and reject it once too many consecutive bytes contain no row terminator."""
    line, pending_bytes = 1, 0
    while chunk := file.read(CHUNK_BYTES):
        indices = [index for index in map(chunk.find, row_terminators) if index >= 0]
        guard.check_row_size(pending_bytes + min(indices, default=len(chunk)), line)
        last_index = max(map(chunk.rfind, row_terminators))
        pending_bytes = len(chunk) - last_index - 1 + (0 if indices else pending_bytes)
        line += chunk.count(b"\n")
        yield chunk


def check_line_count(guard: SizeGuard, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pass `chunks` through. Line breaks inside double quotes belong to a cell, and are not counted."""
    line_count = quote_count = 0
    for chunk in chunks:
        segments = chunk.split(b'"')
        unquoted = b"".join(segments[quote_count % 2 :: 2])
        quote_count += len(segments) - 1
        line_count += max(unquoted.count(b"\n"), unquoted.count(b"\r"))
        if line_count > MAX_LINES + 1:
            raise build_limit_error(guard.name, "the table", f"{MAX_LINES:,} rows, including empty ones")
        yield chunk


def decode_text(name: str, chunks: Iterator[bytes], findings: Findings) -> str:
    buffer = io.BytesIO()
    buffer.writelines(chunks)
    if not (content := buffer.getvalue()).lstrip(BYTE_ORDER_MARKS):
        raise OutfitError(f"{name} is empty.")
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])  # A byte order mark takes precedence.
    if not str(decoded.original_encoding).startswith("utf"):
        findings.notes.append(f"{name} is not UTF-8, and was read as {decoded.original_encoding}.")
    return decoded.unicode_markup or ""

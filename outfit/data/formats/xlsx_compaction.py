"""Removal of the empty rows and columns of a sparse xlsx workbook.

Calamine allocates the bounding rectangle of a sheet's cells, so one stray cell at XFD1048576 would need 550 GB.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import product
from string import ascii_uppercase
from typing import IO, NamedTuple

CHUNK_BYTES = 1 << 20
MAX_EMPTY_CELLS = 2_000
SHEET_PATH = re.compile(r"worksheets/[^/]+\.xml$", re.IGNORECASE)
# The reference of a cell that has content. A cell that is only formatted is an empty element, `<c r="A1" s="1"/>`.
CELL_REFERENCE = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"(?=[^<>/]*>)')
# Such a cell follows the previous one, so its column is unknown here.
CELL_WITHOUT_REFERENCE = re.compile(rb'<(?:\w+:)?c(?![^<>]* r="[A-Z])(?:\s[^<>/]*)?>')
COLUMN_NAMES = ["".join(name).encode() for length in (1, 2, 3) for name in product(ascii_uppercase, repeat=length)]
COLUMN_INDICES = {name: index for index, name in enumerate(COLUMN_NAMES)}


class CompactWorkbook(NamedTuple):
    file: IO[bytes]
    row_numbers: list[int]  # The original number of each row, on every sheet.


def compact_workbook(archive: zipfile.ZipFile) -> CompactWorkbook | None:
    """Return a rewritten copy if `archive` is an xlsx file with a sparse sheet."""
    used = {name: _find_used_ranges(archive, name) for name in archive.namelist() if SHEET_PATH.search(name)}
    if any(_is_sparse(*ranges) for ranges in used.values()) and _has_all_references(archive, used):
        return _rewrite_sheets(archive, used)
    return None


def _read_chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield a member in chunks that do not split a tag."""
    remainder = b""
    with archive.open(name) as member:
        while chunk := member.read(CHUNK_BYTES):
            complete, bracket, incomplete = chunk.rpartition(b"<")
            if bracket:
                yield remainder + complete
                remainder = b""
            remainder += bracket + incomplete
    yield remainder


def _find_used_ranges(archive: zipfile.ZipFile, name: str) -> tuple[set[int], set[int]]:
    """Return the row numbers and the column indices of a sheet's non-empty cells."""
    rows: set[int] = set()
    columns: set[int] = set()
    for chunk in _read_chunks(archive, name):
        parts = CELL_REFERENCE.split(chunk)
        columns.update(COLUMN_INDICES[column] for column in set(parts[1::3]))
        rows.update(map(int, set(parts[2::3])))
    return rows, columns


def _is_sparse(rows: set[int], columns: set[int]) -> bool:
    return max(rows, default=0) * (max(columns, default=0) + 1) > 2 * len(rows) * len(columns) + MAX_EMPTY_CELLS


def _has_all_references(archive: zipfile.ZipFile, sheet_paths: Iterable[str]) -> bool:
    return not any(
        CELL_WITHOUT_REFERENCE.search(chunk) for name in sheet_paths for chunk in _read_chunks(archive, name)
    )


def _rewrite_sheets(archive: zipfile.ZipFile, used: dict[str, tuple[set[int], set[int]]]) -> CompactWorkbook:
    row_numbers = sorted(set().union(*(rows for rows, _ in used.values())))
    new_rows = {number: b"%d" % index for index, number in enumerate(row_numbers, 1)}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as output:
        for name in dict.fromkeys(archive.namelist()):
            if name not in used:
                output.writestr(name, archive.read(name))
                continue
            columns = sorted(used[name][1])
            new_columns = {COLUMN_NAMES[old]: b' r="' + COLUMN_NAMES[new] for new, old in enumerate(columns)}
            with output.open(name, "w", force_zip64=True) as member:
                for chunk in _read_chunks(archive, name):
                    parts = CELL_REFERENCE.split(chunk)
                    parts[1::3] = [new_columns[column] for column in parts[1::3]]
                    parts[2::3] = [new_rows[int(row)] + b'"' for row in parts[2::3]]
                    member.write(b"".join(parts))
    file.seek(0)
    return CompactWorkbook(file, row_numbers)

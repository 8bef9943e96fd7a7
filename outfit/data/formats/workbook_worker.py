"""The subprocess that parses a workbook. It imports neither Arrow nor NumPy, so it starts quickly.

Each message is one line of JSON. The worker first writes the list of sheet names. It answers each request
`[sheet_name, max_rows]` with batches of `[line, cells]`, and then an empty batch. `{"error": message}` is final.
"""

import json
import resource
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineWorkbook

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import Row, as_text, strip_trailing_blanks
from outfit.data.formats.limits import CELL_OVERHEAD_BYTES, MB, SizeGuard, TableLimits
from outfit.data.formats.ods import OdsWorkbook
from outfit.data.formats.xlsx_compaction import compact_workbook

BATCH_BYTES = 1 * MB


class ExcelWorkbook:
    def __init__(self, file: IO[bytes], row_numbers: Iterable[int] | None = None) -> None:
        """`row_numbers` has the original number of each row, if `file` was compacted."""
        self._book, self._row_numbers = CalamineWorkbook.from_filelike(file), row_numbers
        self.sheet_names = self._book.sheet_names

    def read_rows(self, sheet_name: str) -> Iterator[Row]:
        sheet = self._book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        if not sheet.start:
            return
        # `iter_rows` starts at the sheet's first row, but at the first column that has a value.
        padding = [""] * sheet.start[1]
        for line, values in zip(self._row_numbers or count(1), sheet.iter_rows(), strict=False):
            if values.count("") < len(values):
                cells = [value if type(value) is str else as_text(value) for value in strip_trailing_blanks(values)]
                yield line, padding + cells


def open_workbook(path: str, is_zip: bool, guard: SizeGuard) -> ExcelWorkbook | OdsWorkbook:
    with Path(path).open("rb") as file:
        if is_zip:
            with zipfile.ZipFile(file) as archive:
                if "content.xml" in archive.namelist():
                    return OdsWorkbook(archive, guard)
                if compacted := compact_workbook(archive):
                    return ExcelWorkbook(*compacted)
            file.seek(0)
        return ExcelWorkbook(file)


def send_rows(rows: Iterable[Row], guard: SizeGuard) -> None:
    batch: list[Row] = []
    byte_count = sent_bytes = 0
    for row_count, (line, cells) in enumerate(rows, 1):
        batch.append((line, cells))
        row_bytes = sum(map(len, cells)) + CELL_OVERHEAD_BYTES * len(cells)
        byte_count += row_bytes
        if row_bytes > guard.limits.max_cell_length:
            guard.check_cell_length(max(map(len, cells)), line)
            guard.check_row_size(row_bytes, line)
        if byte_count - sent_bytes > BATCH_BYTES:
            guard.check_expanded_size(byte_count, row_count)
            send_message(batch)
            batch, sent_bytes = [], byte_count
    if batch:
        send_message(batch)
    send_message([])


def send_message(message: Any) -> None:
    print(json.dumps(message), flush=True)


def set_resource_limit(resource_id: int, value: int) -> None:
    # ValueError: the inherited limit is already lower, or the system (macOS) cannot limit the address space.
    with suppress(ValueError):
        resource.setrlimit(resource_id, (value, value))


def main() -> None:
    path, is_zip, guard_fields, max_bytes, max_seconds = json.loads(sys.argv[1])
    guard = SizeGuard(**guard_fields | {"limits": TableLimits(**guard_fields["limits"])})
    set_resource_limit(resource.RLIMIT_CORE, 0)
    set_resource_limit(resource.RLIMIT_AS, max_bytes)
    set_resource_limit(resource.RLIMIT_CPU, max_seconds)
    try:
        book = open_workbook(path, is_zip, guard)
        send_message(book.sheet_names)
        for sheet_name, max_rows in map(json.loads, sys.stdin):
            send_rows(islice(book.read_rows(sheet_name), max_rows), guard)
    except OutfitError as error:
        send_message({"error": str(error)})
    except MemoryError:
        raise  # The client reports an exit without a message as the memory limit.
    except BaseException as error:  # A panic in calamine is not an Exception.
        send_message({"error": f"{guard.name} cannot be read as a table: {error}"})


if __name__ == "__main__":
    main()

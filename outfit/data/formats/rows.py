"""Assembly of a `Sheet` from rows, records or Arrow batches, including header detection."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import Row, strip_trailing_blanks
from outfit.data.formats.limits import CELL_OVERHEAD_BYTES, SizeGuard
from outfit.data.sheet import Finding, Findings, Sheet, name_key

HEADER_SEARCH_ROWS = 50
BATCH_ROWS = 5_000
TRIMMED_CHARACTERS = " \t\r\n\xa0\u200b\ufeff\x1a\0"

type Record = tuple[int, dict[str, str]]  # A line number, and the cells by column name.
type Batch = tuple[np.ndarray, pa.Table]  # Line numbers, and a table of strings.


@dataclass(frozen=True)
class Layout:
    """What a caller knows of a table, which distinguishes its header from a title above it."""

    names: Container[str] = ()  # Expected column names, as `name_key` spells them.
    values: Container[str] = ()  # Cells that are data. A table that starts with one has no header.
    ragged: bool = False  # Whether a row may be longer than the header.
    sheet: str | None = None

    def rank_header(self, cells: Sequence[str]) -> tuple[int, int]:
        """Return a sort key that is highest for the row most likely to be the first of the table."""
        filled = {cell.strip() for cell in cells} - {""}
        name_count = sum(name_key(cell) in self.names for cell in filled)
        return name_count, 2 if len(filled) > 1 or any(cell in self.values for cell in filled) else len(filled)


def build_from_rows(
    guard: SizeGuard, rows: Iterable[Row], layout: Layout, findings: Findings, *, is_delimited: bool
) -> Sheet:
    """Find the header and read the rows below it. With `is_delimited`, a row longer than the header is malformed."""
    name, rows = guard.name, _filter_rows(guard, rows)
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    if not any("".join(cells).strip() for _, cells in head):
        raise OutfitError(f"{name} is empty.")
    header_index = max(range(len(head)), key=lambda index: layout.rank_header(head[index][1]))
    header_line, header_cells = head[header_index]
    header = [cell.strip() for cell in header_cells]
    if not layout.rank_header(header)[0] and any(cell in layout.values for cell in header):
        header, body = [], chain(head[header_index:], rows)
    else:
        body = chain(head[header_index + 1 :], rows)
    if title_count := sum("".join(cells).strip() not in ("", "sep=") for _, cells in head[:header_index]):
        findings.notes.append(f"{name} starts on line {header_line}; {title_count} line(s) above it were skipped.")
    repeated = [column for column, count in Counter(filter(None, header)).items() if count > 1]
    if repeated and not layout.ragged:
        raise OutfitError(f'{name}, line {header_line}: two columns are named "{repeated[0][:80]}". Rename one.')

    named_indices = [index for index, column in enumerate(header) if column]
    has_unnamed_columns = len(named_indices) < len(header)
    stray_lines: list[int] = []

    def filter_body() -> Iterator[Row]:
        for line, cells in body:
            is_long = len(cells) > len(header)
            if (is_long or has_unnamed_columns) and not layout.ragged:
                if not any(cells[index] for index in named_indices if index < len(cells)):
                    stray_lines.append(line)
                    continue
                if is_delimited and "".join(cells[len(header) :]).strip():
                    finding = Finding(name, line, cells[0], "Put quotes around a cell that holds the separator.")
                    findings.rows["Rows left out, with more cells than the header"].append(finding)
                    continue
            if not header or cells != header_cells:  # Concatenated files repeat their header.
                yield line, cells

    batches = batched(filter_body(), BATCH_ROWS, strict=False)
    sheet = build_from_batches(guard, (_transpose_rows(batch, header) for batch in batches))
    if stray_lines:
        findings.notes.append(
            f"{name}: {len(stray_lines):,} row(s) with cells only outside the named columns were skipped, starting at "
            f"line {stray_lines[0]}."
        )
    return sheet


def _filter_rows(guard: SizeGuard, rows: Iterable[Row]) -> Iterator[Row]:
    """Drop empty rows, and reject a row with too many columns."""
    max_columns = guard.limits.max_columns
    for line, cells in rows:
        if any(cells):
            if len(cells) > max_columns:
                guard.check_column_count(len(strip_trailing_blanks(cells)), line)
                cells = cells[:max_columns]
            yield line, cells


def _transpose_rows(rows: Sequence[Row], header: list[str]) -> Batch:
    columns = dict.fromkeys(filter(None, header), pa.nulls(len(rows), pa.string()))
    for index, cells in enumerate(zip_longest(*(cells for _, cells in rows))):
        column = header[index] if index < len(header) else ""
        if column and header.index(column) == index:
            columns[column] = pa.array(cells, pa.string())
        elif any(map(str.strip, filter(None, cells))):
            columns[f"{column or 'column'} {index + 1}"] = pa.array(cells, pa.string())
    return np.array([line for line, _ in rows]), pa.table(columns)


def build_from_records(guard: SizeGuard, records: Iterable[Record]) -> Sheet:
    def convert_batches() -> Iterator[Batch]:
        columns: dict[str, str] = {}
        batch: list[Record] = []
        for line, cells in records:
            columns |= cells
            if len(columns) > guard.limits.max_columns:
                guard.check_column_count(len(columns), line)
            batch.append((line, cells))
            if len(batch) == BATCH_ROWS:
                yield _transpose_records(batch, columns)
                columns, batch = {}, []
        yield _transpose_records(batch, columns)

    return build_from_batches(guard, convert_batches())


def _transpose_records(records: Sequence[Record], columns: Iterable[str]) -> Batch:
    structs = pa.array([cells for _, cells in records], pa.struct([(column, pa.string()) for column in columns]))
    return np.array([line for line, _ in records], int), pa.Table.from_struct_array(structs)


def build_from_batches(guard: SizeGuard, batches: Iterable[Batch]) -> Sheet:
    """Concatenate `batches`, which may differ in their columns. The limits are checked after each batch."""
    tables, line_arrays = [], []
    column_names: set[str] = set()
    row_count = text_bytes = 0
    for lines, table in batches:
        column_names.update(table.column_names)
        row_count += len(lines)
        text_bytes += sum(pc.sum(pc.binary_length(column), min_count=0).as_py() for column in table.columns)
        guard.check_row_count(row_count)
        guard.check_column_count(len(column_names))
        guard.check_expanded_size(text_bytes + CELL_OVERHEAD_BYTES * row_count * len(column_names), row_count)
        if table.num_columns and len(lines):
            lines, table = _trim_batch(guard, lines, table)
            tables.append(table)
            line_arrays.append(lines)
    if not any(map(len, tables)):
        raise OutfitError(f"{guard.name} has no rows.")
    return Sheet(guard.name, pa.concat_tables(tables, promote_options="default"), np.concatenate(line_arrays))


def _trim_batch(guard: SizeGuard, lines: np.ndarray, table: pa.Table) -> Batch:
    """Trim each cell, make empty cells null, and drop empty rows."""
    columns, is_filled = {}, np.zeros(len(table), bool)
    for name, column in zip(table.column_names, table.columns, strict=True):
        cells = pc.utf8_trim(column, TRIMMED_CHARACTERS)
        lengths = np.asarray(pc.utf8_length(cells).fill_null(0))
        guard.check_cell_length(lengths.max(), lines[lengths.argmax()])
        columns[name] = cells if lengths.all() else pc.if_else(lengths > 0, cells, None)
        is_filled |= lengths > 0
    trimmed = pa.table(columns)
    return (lines, trimmed) if is_filled.all() else (lines[is_filled], trimmed.filter(is_filled))

"""OpenDocument spreadsheets. Calamine expands repeated rows and cells, even empty ones; this reader does not."""

import zipfile
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element, iterparse

from outfit.data.formats.cells import Row, as_text
from outfit.data.formats.limits import SizeGuard

OFFICE, TABLE, TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text"))
WHITESPACE_ELEMENTS = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}

type RepeatedRow = tuple[range, dict[int, str]]  # Line numbers, and the non-empty cells by column index.


class OdsWorkbook:
    def __init__(self, archive: zipfile.ZipFile, guard: SizeGuard) -> None:
        self._guard = guard
        self._sheets: dict[str, list[RepeatedRow]] = {}
        rows: list[RepeatedRow] = []
        line = 1
        with archive.open("content.xml") as content:
            for _, element in iterparse(content):
                if element.tag == f"{TABLE}table-row":
                    lines = range(line, line := line + int(element.get(f"{TABLE}number-rows-repeated", 1)))
                    if cells := self._read_cells(element, lines.start):
                        rows.append((lines, cells))
                    element.clear()
                elif element.tag == f"{TABLE}table":
                    self._sheets[element.get(f"{TABLE}name", "")] = rows
                    rows, line = [], 1
                    element.clear()
        self.sheet_names = list(self._sheets)

    def read_rows(self, sheet_name: str) -> Iterator[Row]:
        rows = self._sheets[sheet_name]
        self._guard.check_row_count(sum(len(lines) for lines, _ in rows))
        columns = sorted(set().union(*(cells for _, cells in rows)))
        self._guard.check_column_count(len(columns))
        for lines, cells in rows:
            values = [cells.get(column, "") for column in columns]
            yield from ((line, values) for line in lines)

    def _read_cells(self, row: Element, line: int) -> dict[int, str]:
        cells: dict[int, str] = {}
        column = 0
        for cell in row:
            columns = range(column, column := column + int(cell.get(f"{TABLE}number-columns-repeated", 1)))
            if text := self._read_value(cell, line):
                self._guard.check_column_count(len(cells) + len(columns), line)
                cells.update(dict.fromkeys(columns, text))
        return cells

    def _read_value(self, cell: Element, line: int) -> str:
        """Return the stored value, not its display format."""
        match cell.get(f"{OFFICE}value-type"):
            case "float" | "percentage" | "currency":
                return as_text(float(cell.attrib[f"{OFFICE}value"]))
            case "boolean":
                return as_text(cell.attrib[f"{OFFICE}boolean-value"].lower() == "true")
            case "date":
                date = cell.attrib[f"{OFFICE}date-value"]
                return as_text(datetime.fromisoformat(date)) if "T" in date else date
        if (value := cell.get(f"{OFFICE}string-value")) is not None:
            return value
        # A comment is a child of the cell too, with its own paragraphs.
        return "\n".join(self._read_text(child, line) for child in cell if child.tag == f"{TEXT}p")

    def _read_text(self, element: Element, line: int) -> str:
        if whitespace := WHITESPACE_ELEMENTS.get(element.tag):
            self._guard.check_cell_length(count := int(element.get(f"{TEXT}c", 1)), line)
            return whitespace * count
        return (element.text or "") + "".join(self._read_text(child, line) + (child.tail or "") for child in element)

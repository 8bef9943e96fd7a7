"""A user's table as text, which remembers where each row came from, and what ingest has to say about its rows."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError, did_you_mean

type Column = pa.ChunkedArray | pa.Array


def plain(text: str) -> str:
    """Text without its typography: no-break spaces, full-width letters and loose accents become the usual ones."""
    return unicodedata.normalize("NFKC", text)


def loosely(name: str) -> str:
    """One form for an id or a file's name, whatever its letter case and typography."""
    return plain(name).casefold().rstrip(".")


def name_key(name: str) -> str:
    """One form for the spellings of a name: "Item ID", "item_id", "itemId" and "g:item_id" are alike."""
    return re.sub(r"^g:|[\W_]", "", plain(name).strip().casefold())


def distinct(column: Column) -> tuple[list[Any], np.ndarray]:
    """A column's distinct values, null among them, and each row's position in that list."""
    values = pc.unique(column)
    return values.to_pylist(), np.asarray(pc.index_in(column, values, skip_nulls=False))


def map_distinct(column: Column, convert: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    """Convert a column with one call for each distinct value. Nulls stay null."""
    values, codes = distinct(column)
    return pa.array([None if value is None else convert(value) for value in values], kind).take(codes)


@dataclass(frozen=True)
class Sheet:
    name: str
    table: pa.Table  # As read, every cell is trimmed text, or null if it is empty.
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: str) -> pa.ChunkedArray:
        return self.table[column]

    def __contains__(self, column: str) -> bool:
        return column in self.table.column_names

    def get(self, column: str | None) -> Column:
        """The column, or nulls if there is none."""
        return self[column] if column and column in self else pa.nulls(len(self), pa.string())

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, table=self.table.take(rows), lines=self.lines[rows])

    def without(self, mask: Column | np.ndarray) -> Self:
        mask = np.asarray(mask, bool)
        return self.take(np.flatnonzero(~mask)) if mask.any() else self

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        present = dict(zip(self.table.column_names, self.table.columns, strict=True))
        return replace(self, table=pa.table({**present, **columns}))

    def find(self, names: Iterable[str]) -> list[str]:
        """The columns that go by any of these names, in the order of `names`."""
        by_key = {name_key(column): column for column in reversed(self.table.column_names)}
        return list(dict.fromkeys(by_key[key] for key in map(name_key, names) if key in by_key))

    def require(self, name: str) -> str:
        """The column that the user called `name`."""
        if found := [name] if name in self else self.find([name]):
            return found[0]
        hint = did_you_mean(name, self.table.column_names)
        raise OutfitError(f'{self.name} has no column "{name}".{hint} {self.describe_columns()}')

    def describe_columns(self) -> str:
        return f"Its columns are: {', '.join(name[:60] for name in self.table.column_names[:40])}."


class Finding(NamedTuple):
    file: str
    line: int
    value: str
    detail: str


@dataclass
class Findings:
    """Everything that was left out, guessed or looks wrong."""

    rows: dict[str, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)

    def add(self, problem: str, sheet: Sheet, mask: Any, values: Column, details: Iterable[str] | None = None) -> None:
        """Record `problem` for the rows in `mask`. `values` is a whole column, and `details` has one per masked row."""
        rows = np.flatnonzero(np.asarray(mask, bool))
        for line, value, detail in zip(
            sheet.lines[rows].tolist(), values.take(rows).to_pylist(), details or repeat(""), strict=False
        ):
            self.rows[problem].append(Finding(sheet.name, line, value or "", detail))

    def describe(self, examples: int = 3) -> list[str]:
        lines = []
        for problem, found in self.rows.items():
            lines.append(f"{problem}: {len(found):,}")
            for file, line, value, detail in list({finding.value: finding for finding in found[:200]}.values())[
                :examples
            ]:
                shown = f' "{value[:80]}"' if value else ""
                lines.append(f"    {file}, line {line}:{shown} {detail}".rstrip(": "))
        return [*lines, *self.notes]

    def to_csv(self) -> bytes:
        rows = ([problem, *finding] for problem, found in self.rows.items() for finding in found)
        return report_csv(["problem", *Finding._fields], rows)


def report_csv(header: list[str], rows: Iterable[Iterable[object]]) -> bytes:
    """For a spreadsheet."""
    text = io.StringIO()
    csv.writer(text).writerows(chain([header], (map(inert, row) for row in rows)))
    return text.getvalue().encode("utf-8-sig")


def inert(cell: object) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if str(cell).startswith(("=", "+", "-", "@", "\t", "\r")) else str(cell)

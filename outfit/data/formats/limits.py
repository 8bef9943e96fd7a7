"""The size limits of input tables. docs/limits.md lists them."""

from dataclasses import dataclass

from outfit.core.errors import OutfitError
from outfit.core.limits import MAX_DECISIONS

MB = 1_000_000
MAX_LINES = 10_000_000
MAX_ROW_BYTES = 8 * MB
MIN_EXPANDED_BYTES = 64 * MB
# What a cell adds to the expanded size besides its text. Empty cells take memory and time too.
CELL_OVERHEAD_BYTES = 16
# A file may have this many rows, plus one for each stored byte. Distinct rows do not compress further.
MIN_ROW_LIMIT = 2_000_000
MAX_ALLOWANCE_ROWS = 1_000_000


def build_limit_error(location: str, subject: str, limit: str, advice: str = "") -> OutfitError:
    return OutfitError(f"{location}: {subject} exceeds the limit of {limit}. {advice}".rstrip())


@dataclass(frozen=True)
class TableLimits:
    max_bytes: int  # Applies to the file, and to its expanded content.
    max_rows: int
    max_columns: int
    max_cell_length: int
    max_expansion_ratio: int
    # Parquet can store a row of repeated values in under one byte, so the ratio alone would reject real catalogs.
    row_allowance_bytes: int
    max_worker_bytes: int
    max_worker_seconds: int


FILE_LIMITS = TableLimits(
    max_bytes=8_000 * MB,
    max_rows=MAX_LINES,
    max_columns=2_000,
    max_cell_length=4_000_000,
    max_expansion_ratio=200,
    row_allowance_bytes=1_000,
    max_worker_bytes=32_000 * MB,
    max_worker_seconds=3_600,
)
# For tables that a serving replica may have to read.
UPLOAD_LIMITS = TableLimits(
    max_bytes=256 * MB,
    max_rows=MAX_DECISIONS,
    max_columns=200,
    max_cell_length=100_000,
    max_expansion_ratio=4,
    row_allowance_bytes=0,
    max_worker_bytes=1_200 * MB,
    max_worker_seconds=20,
)


def format_megabytes(byte_count: int) -> str:
    return f"{byte_count / MB:,.0f} MB"


@dataclass(frozen=True)
class SizeGuard:
    """Checks one file against `limits`. `file_bytes` is its size as stored, before any decompression."""

    name: str
    file_bytes: int
    limits: TableLimits

    def check_file_size(self, byte_count: int) -> None:
        if byte_count > self.limits.max_bytes:
            raise build_limit_error(self.name, "the file size", format_megabytes(self.limits.max_bytes))

    def get_max_expanded_bytes(self, row_count: int = 0) -> int:
        allowance = self.limits.row_allowance_bytes * min(row_count, MAX_ALLOWANCE_ROWS)
        proportional = self.limits.max_expansion_ratio * self.file_bytes
        return min(self.limits.max_bytes, MIN_EXPANDED_BYTES + proportional + allowance)

    def check_expanded_size(self, byte_count: int, row_count: int = 0) -> None:
        if byte_count > (max_bytes := self.get_max_expanded_bytes(row_count)):
            limit = f"{format_megabytes(max_bytes)} for a file of {self.file_bytes:,} bytes"
            raise build_limit_error(self.name, "the expanded size", limit, "Save it as an uncompressed CSV file.")

    def check_row_count(self, row_count: int) -> None:
        if row_count > self.limits.max_rows:
            raise build_limit_error(self.name, "the table", f"{self.limits.max_rows:,} rows")
        if row_count > (max_rows := MIN_ROW_LIMIT + self.file_bytes):
            raise build_limit_error(
                self.name, "the table", f"{max_rows:,} rows for a file of {self.file_bytes:,} bytes"
            )

    def check_column_count(self, column_count: int, line: int | None = None) -> None:
        if column_count > self.limits.max_columns:
            raise build_limit_error(self.format_location(line), "the table", f"{self.limits.max_columns:,} columns")

    def check_cell_length(self, length: int, line: int | None = None) -> None:
        if length > self.limits.max_cell_length:
            raise build_limit_error(self.format_location(line), "a cell", f"{self.limits.max_cell_length:,} characters")

    def check_row_size(self, byte_count: int, line: int | None = None) -> None:
        if byte_count > MAX_ROW_BYTES:
            raise build_limit_error(self.format_location(line), "a row", format_megabytes(MAX_ROW_BYTES))

    def format_location(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name

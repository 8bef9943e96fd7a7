"""CSV and TSV files, with separator detection."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from typing import IO

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import Row
from outfit.data.formats.limits import FILE_LIMITS, SizeGuard, build_limit_error
from outfit.data.formats.rows import HEADER_SEARCH_ROWS, Layout, build_from_rows
from outfit.data.formats.text import check_line_count, decode_text, read_chunks
from outfit.data.sheet import Findings, Sheet

SEPARATORS = ",\t;|"
MAX_SAMPLE_LINE_LENGTH = 80_000


class _QuoteError(OutfitError):
    pass


def read_delimited(guard: SizeGuard, file: IO[bytes], layout: Layout, findings: Findings) -> Sheet:
    content = decode_text(guard.name, check_line_count(guard, read_chunks(guard, file)), findings).encode()
    # A StringIO would take four bytes for each character.
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    csv.field_size_limit(FILE_LIMITS.max_cell_length)  # The setting is process-wide, so it must not vary by caller.
    separator = _detect_separator(text, layout)

    def parse(quoted: bool) -> Sheet:
        rows = _parse_rows(guard.name, text, separator, quoted)
        return build_from_rows(guard, rows, layout, findings, is_delimited=True)

    try:
        return parse(quoted=True)
    except _QuoteError:
        if separator != "\t":
            raise
        # Spreadsheets quote tab-separated cells. Feeds do not, and there a quote is part of the text.
        return parse(quoted=False)


def _detect_separator(text: IO[str], layout: Layout) -> str:
    head = [line for _ in range(HEADER_SEARCH_ROWS) if (line := text.readline(MAX_SAMPLE_LINE_LENGTH))]

    def rank_separator(separator: str) -> tuple[tuple[int, int], int, int]:
        rows = list(csv.reader(head, delimiter=separator))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        return max(map(layout.rank_header, rows), default=(0, 0)), count, width

    return max(SEPARATORS, key=rank_separator)


def _parse_rows(name: str, text: IO[str], separator: str, quoted: bool) -> Iterator[Row]:
    text.seek(0)
    reader = csv.reader(
        map(_strip_after_last_quote, text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == line:
            raise build_limit_error(
                f"{name}, line {line}", "a cell", f"{csv.field_size_limit():,} characters"
            ) from None
        raise _QuoteError(f"{name}, line {line}: a quoted cell is not closed where it ends ({error}).") from None


def _strip_after_last_quote(line: str) -> str:
    """Remove spaces after a line's last quote, which `csv.reader` rejects."""
    stripped = line.rstrip(" \r\n")
    return f"{stripped}\n" if stripped.endswith('"') else line

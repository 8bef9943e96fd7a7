"""JSON Lines, JSON arrays and Shopify's products.json. A file may hold several concatenated pages."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import as_text
from outfit.data.formats.limits import MAX_ROW_BYTES, SizeGuard, build_limit_error, format_megabytes
from outfit.data.formats.rows import Record
from outfit.data.formats.text import decode_text, read_chunks
from outfit.data.sheet import Findings

# The Shopify adapter receives these fields of a product as JSON.
NESTED_FIELDS = ("variants", "options", "images")
MAX_DEPTH = 100
WHITESPACE_AND_COMMAS = re.compile(r"[\s,]*")
# An array of scalars is one record, an outfit, so it does not match.
ARRAY_START = re.compile(r"\[(?=\s*[\[{\]])")
PAGE_START = re.compile(r'\{\s*"products"\s*:\s*\[')
# A value that the window truncates fails within one token of its end, unless that token is a string.
MAX_TOKEN_LENGTH = 16


def read_json_records(guard: SizeGuard, file: IO[bytes], findings: Findings) -> Iterator[Record]:
    """Yield each record with its line. A record that is a list has the single column `items`."""
    content = decode_text(guard.name, read_chunks(guard, file, row_terminators=b"\n}]"), findings)
    is_shopify = '"variants"' in content and '"handle"' in content
    scanner = _Scanner(guard, content)
    try:
        for value in _scan_documents(scanner, is_shopify):
            for record in _unwrap_products(value) if is_shopify else [value]:
                fields = record if isinstance(record, dict) else {"items": record}
                nested = {key: json.dumps(fields[key]) for key in NESTED_FIELDS if is_shopify and fields.get(key)}
                yield scanner.line, {key.strip(): as_text(cell) for key, cell in fields.items()} | nested
    except RecursionError:
        raise build_limit_error(guard.format_location(scanner.line), "the nesting", f"{MAX_DEPTH} levels") from None


def _scan_documents(scanner: _Scanner, is_shopify: bool, in_array: bool = False) -> Iterator[Any]:
    """Yield the values up to the end of the file or, with `in_array`, of the current array."""
    while character := scanner.peek():
        if in_array and character == "]":
            scanner.position += 1
            return
        if is_shopify and scanner.consume(PAGE_START):
            yield from _scan_documents(scanner, is_shopify, in_array=True)
            while scanner.peek() != "}":  # Skip the page's other members, such as a cursor.
                scanner.position += scanner.peek() == ":"
                scanner.peek()
                scanner.decode_value()
            scanner.position += 1
        elif not in_array and scanner.consume(ARRAY_START):
            yield from _scan_documents(scanner, is_shopify, in_array=True)
        else:
            yield scanner.decode_value()
    if in_array:
        raise OutfitError(f"{scanner.guard.name} ends before its list does: the file is cut short.")


def _unwrap_products(value: Any) -> list[Any]:
    match value:
        case {"handle": _}:
            return [value]
        case {"products": list(products)}:
            return products
        case {"product": dict(product)}:
            return [product]
    return [value]


class _Scanner:
    """Decodes values from a sliding window of `content`, which bounds the memory that one value can take."""

    def __init__(self, guard: SizeGuard, content: str) -> None:
        self.guard, self.position, self.line = guard, 0, 1
        self._content = content
        self._counted_position = self._window_start = 0
        self._window = content[: 2 * MAX_ROW_BYTES]
        self._decode = json.JSONDecoder(parse_int=str, parse_constant=lambda _: None).raw_decode

    def peek(self) -> str:
        """Advance to the next token and return its first character, or "" at the end of the file."""
        self.consume(WHITESPACE_AND_COMMAS)
        return self._content[self.position : self.position + 1]

    def consume(self, pattern: re.Pattern[str]) -> bool:
        if match := pattern.match(self._content, self.position):
            self.position = match.end()
        return bool(match)

    def decode_value(self) -> Any:
        start = self.position
        self.line += self._content.count("\n", self._counted_position, start)
        self._counted_position = start
        if start - self._window_start > MAX_ROW_BYTES:
            self._window_start, self._window = start, self._content[start : start + 2 * MAX_ROW_BYTES]
        try:
            value, end = self._decode(self._window, start - self._window_start)
        except json.JSONDecodeError as error:
            raise self._describe_error(error) from None
        self.position = self._window_start + end
        self.guard.check_row_size(self.position - start, self.line)
        return value

    def _describe_error(self, error: json.JSONDecodeError) -> OutfitError:
        is_window_truncated = self._window_start + len(self._window) < len(self._content)
        is_at_window_end = error.pos > len(self._window) - MAX_TOKEN_LENGTH or error.msg.startswith("Unterminated")
        if is_window_truncated and is_at_window_end:
            return build_limit_error(self.guard.format_location(self.line), "a row", format_megabytes(MAX_ROW_BYTES))
        line = self.line + self._content.count("\n", self.position, self._window_start + error.pos)
        return OutfitError(f"{self.guard.name}, line {line}: this is not valid JSON: {error.msg}.")

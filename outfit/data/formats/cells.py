"""Conversion of typed cells to text."""

import json
from collections.abc import Sequence
from typing import Any

type Row = tuple[int, Sequence[str]]  # A line number, and the line's cells.


def as_text(value: Any) -> str:
    """Format a typed cell as its author would write it: the id 123 is not "123.0"."""
    match value:
        case str():
            return value
        case float():
            return "" if value != value else f"{value:.15g}"
        case list():
            return ", ".join(map(as_text, value))
        case {"src": item} | {"item_id": item} | {"id": item} | {"sku": item} | {"url": item}:
            return as_text(item)
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def strip_trailing_blanks[Cell](cells: Sequence[Cell]) -> Sequence[Cell]:
    end = len(cells)
    while end and cells[end - 1] == "":
        end -= 1
    return cells[:end]

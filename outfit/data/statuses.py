"""Parsing the status columns of a plain table."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.publication import ENABLED, PUBLISHED
from outfit.data.sheet import Column, Findings, Sheet, distinct, map_distinct
from outfit.data.values import read_stock, read_values
from outfit.data.words import word_lists, words_in


def _normalize_text(text: str) -> str:
    return "".join(words_in(text))


_WORD_LISTS = word_lists("status_values.yaml")
STATUS_COLUMN_NAMES: list[str] = " ".join(_WORD_LISTS["columns"].values()).split()
_NEGATIVE_COLUMNS = set(map(_normalize_text, _WORD_LISTS["columns"]["negative"].split()))
_MEANINGS = {_normalize_text(word): key for key, words in _WORD_LISTS["values"].items() for word in words.split()}
# WooCommerce writes -1 for a draft and 2 for a pending product. Magento writes 2 for a disabled one.
_CODES = {"1": True, "0": False, "-1": False, "2": False}
_NUMBER = re.compile(r"'?(-?\d+)(?:[.,]0+)?")


def parse_status(text: str) -> bool | None:
    """Return whether `text`, such as "draft", "TRUE" or "-1", means published. None if it is not a status."""
    if number := _NUMBER.fullmatch(text):
        return _CODES.get(number[1])
    meaning = _MEANINGS.get(_normalize_text(text))
    return None if meaning is None else meaning in ("published", "true")


def _parse_negative_flag(text: str) -> bool | None:
    """Return the status that `text` gives in a column such as "archived" or "deleted_at"."""
    if re.match(r"(?!0000)\d{1,4}[-/.]\d\d?[-/.]\d", text):
        return False
    status = parse_status(text)
    is_boolean = _NUMBER.fullmatch(text) or _MEANINGS.get(_normalize_text(text)) in ("true", "false")
    return not status if is_boolean and status is not None else status


def _parse_stock_word(text: str) -> bool | None:
    return None if _NUMBER.fullmatch(text) or parse_status(text) is not None else read_stock(text)


def read_status_columns(sheet: Sheet, names: list[str], findings: Findings) -> dict[str, Column]:
    """Return PUBLISHED, ENABLED and, for values such as "sold out", `in_stock`. Any column can unpublish a row."""
    statuses, stock = [pa.nulls(len(sheet), pa.bool_())], []
    for name in names:
        parse = _parse_negative_flag if _normalize_text(name) in _NEGATIVE_COLUMNS else parse_status
        values = list(filter(None, distinct(sheet[name])[0]))
        has_other_codes = any(_NUMBER.fullmatch(text) and parse(text) is None for text in values)
        is_readable = any(parse(text) is not None or _parse_stock_word(text) is not None for text in values)
        if values and (has_other_codes or not is_readable):
            findings.notes.append(
                f'The column "{name}" is not read as a publication status, because it has values such as '
                f'"{next(text for text in values if parse(text) is None)[:40]}". Use "active" and "draft", or 1 and 0.'
            )
            continue
        stock_words = map_distinct(sheet[name], _parse_stock_word, pa.bool_())
        stock += [stock_words] if stock_words.null_count < len(sheet) else []
        remainder = sheet.with_columns({name: pc.if_else(stock_words.is_null(), sheet[name], None)})
        statuses.append(read_values(remainder, name, parse, pa.bool_(), "publication status", findings))
    status = pc.min_element_wise(*(cells.cast(pa.int8()) for cells in statuses)).cast(pa.bool_())
    # A row may be one size. An active size publishes its item, and an inactive one disables only itself.
    columns = {ENABLED: status, PUBLISHED: pc.if_else(status, True, None)}
    return columns | ({"in_stock": pc.coalesce(*stock)} if stock else {})

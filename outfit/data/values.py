"""Prices, stock, gender and age as shops write them."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.sheet import Findings, Sheet, distinct, map_distinct, name_key, plain

NO_VALUE = {"", "na", "nan", "none", "null", "unknown"}


def _by_word(words: dict[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, text in words.items() for word in text.split()}


STOCK_WORDS = _by_word(
    {
        True: "instock available availablefororder yes y true t x low lowstock limited limitedavailability ja auflager "
        "sofortlieferbar sofortverfügbar lieferbar verfügbar vorrätig wahr oui "
        "enstock disponible vrai sí si verdadero",
        False: "outofstock oos soldout unavailable notavailable notinstock no n false f discontinued preorder "
        "backorder onbackorder nein ausverkauft nichtauflager nichtlieferbar nichtverfügbar nichtvorrätig falsch non "
        "notstocked nostock épuisé rupture rupturedestock "
        "enrupture indisponible faux agotado sinstock nodisponible falso",
    }
)
# In these columns, "yes" means sold out.
SOLD_OUT_COLUMN_NAMES = [
    "sold_out", "is_sold_out", "out_of_stock", "is_out_of_stock", "ausverkauft", "épuisé", "agotado",
]  # fmt: skip
_BOOLEAN = re.compile(r"[01xytnf]|yes|no|true|false|ja|nein|wahr|falsch|oui|non|vrai|faux|s[ií]", re.IGNORECASE)
# A number, with a currency or a word before or after it.
_AMOUNT = re.compile(r"(?:[^\d#(.,\u2212-]+(?:(?<=[^\W\d])\.)?)?\s*([.,]?\d(?:[\d.,'\u2019\s]*\d)?)([^\d%]*)")
_SCIENTIFIC = re.compile(r"\d(\.\d+)?e[-+]?\d\d?", re.IGNORECASE)
# 1.299 and 1,299: a thousand and more, or one and a little.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_stock(text: str) -> bool | None:
    """A quantity, or a word such as "in_stock"."""
    pattern = r"'?([-+>(\u2212]?)\s*(\d[\d.,\s]*)(?:e[-+]?\d+)?([-+)]?)(?:pcs|units?|left|in stock|stück|stk\.?)?"
    if quantity := re.fullmatch(pattern, plain(text), re.IGNORECASE):
        return not set(quantity[1] + quantity[3]) & set("-(\u2212") and bool(re.search("[1-9]", quantity[2]))
    return STOCK_WORDS.get(name_key(text.rpartition("schema.org/")[2]))


def read_stock_column(sheet: Sheet, column: str, findings: Findings) -> pa.Array:
    def read_sold_out(text: str) -> bool | None:
        return not read_stock(text) if _BOOLEAN.fullmatch(text) else read_stock(text)

    is_inverted = name_key(column) in map(name_key, SOLD_OUT_COLUMN_NAMES)
    return read_values(sheet, column, read_sold_out if is_inverted else read_stock, pa.bool_(), "stock", findings)


def extract_digits(text: str) -> str | None:
    """Return a price's digits without leading and trailing zeros, which do not depend on its decimal mark."""
    amount = _AMOUNT.fullmatch(plain(text[:100]))
    return re.sub(r"\D", "", amount[1]).strip("0") if amount else None


def read_period(text: str) -> list[float] | None:
    """The start and end of "2026-02-24T13:00-0800/2026-02-28T15:30-0800", in seconds since 1970.

    As in Google's feeds, a time with no zone is UTC, and an end with no time is the end of that day.
    Either may be left out.
    """
    text = re.sub(r"/\s*$", "/9000-01-01", re.sub(r"^\s*/", "1970-01-01/", text))
    moments = re.findall(r"(\d{4}-\d\d-\d\d)(?:[T ]\s*(\d\d?:\d\d[\d:.]*)\s*(Z|[-+]\d\d:?\d\d)?)?", text, re.IGNORECASE)
    try:
        start, end = (
            datetime.fromisoformat(f"{day}T{re.sub(r'^(?=.:)', '0', clock) or '00:00'}{zone.upper() or 'Z'}")
            for day, clock, zone in moments
        )
    except ValueError:
        return None
    return [start.timestamp(), (end + timedelta(days=not moments[1][1])).timestamp()]


def read_values(
    sheet: Sheet, column: str, read: Callable[[str], Any], kind: pa.DataType, role: str, findings: Findings
) -> pa.Array:
    """Convert a column. What cannot be read becomes null, and is reported."""
    values = map_distinct(sheet[column], read, kind)
    unread = pc.if_else(values.is_null(), sheet[column], None)
    unread = map_distinct(unread, lambda text: name_key(text) not in NO_VALUE, pa.bool_()).fill_null(False)
    findings.add(f'Values in "{column}" that are no {role}, taken as unknown', sheet, unread, sheet[column])
    return values


def read_prices(sheet: Sheet, column: str, decimal: str | None, findings: Findings) -> pa.Array:
    """Prices such as "799.00 INR" and "1.299,50 €". The column as a whole settles what "1.299" means."""
    texts = [text for text in distinct(sheet[column])[0] if text]
    amounts = {text: match for text in texts if (match := _AMOUNT.fullmatch(plain(text[:100])))}
    numbers = {text: re.sub(r"['\u2019\s]", "", match[1]) for text, match in amounts.items()}
    ambiguous = [text for text, number in numbers.items() if _AMBIGUOUS.fullmatch(number)]
    if ambiguous and not decimal:
        marks = {_decimal_mark(number) for number in numbers.values() if not _AMBIGUOUS.fullmatch(number)} - {None}
        if len(marks) != 1:
            raise OutfitError(
                f'{sheet.place(pc.index(sheet[column], ambiguous[0]).as_py())}: the price "{ambiguous[0]}" can be read '
                'in two ways. Write it with two decimals, or set `decimal: "."` or `decimal: ","` under `items:` in a '
                "project file."
            )
        decimal = marks.pop()

    def read(text: str) -> float | None:
        if _SCIENTIFIC.fullmatch(text):
            return float(text)
        number = numbers.get(text, "")
        mark = decimal if _AMBIGUOUS.fullmatch(number) else _decimal_mark(number)
        whole, _, fraction = number.partition(mark or ".")
        if not re.fullmatch(r"\d{0,15}|\d{1,3}(?:[.,]\d{2,3}){0,4}[.,]\d{3}", whole) or not number:
            return None
        return float(f"{re.sub('[.,]', '', whole)}.{fraction}") if re.fullmatch(r"\d*", fraction) else None

    return read_values(sheet, column, read, pa.float64(), "price", findings)


def _decimal_mark(number: str) -> str | None:
    """The last mark is the decimal one, unless it repeats: then it parts thousands."""
    marks = re.findall("[.,]", number)
    if not marks:
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]

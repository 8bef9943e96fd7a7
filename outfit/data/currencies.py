"""A catalog has prices in one currency, so that a look's can be added up."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import get_currency_symbol, list_currencies

from outfit.data.columns import column_of
from outfit.data.sheet import Column, Sheet, map_distinct

WORD = re.compile(r"[^\W\d_]+")
# Signs that Babel's English data lacks. It has the others, such as "€" and "NZ$".
LOCAL_SIGNS = {"zł": "PLN", "US$": "USD", "C$": "CAD", "AU$": "AUD", "₺": "TRY", "Kč": "CZK", "₽": "RUB", "₴": "UAH"}
# ISO 4217 codes that are more often ordinary words, unless they are in capitals.
WORD_CODES = {"all", "top", "try", "cup", "pen", "mad", "sos", "bob", "gel", "mop", "ang", "dem", "pte", "std"}
# Several currencies share these, so they stay as they are.
SHARED_SIGNS = {"$": "USD CAD AUD NZD SGD HKD MXN", "¥": "JPY CNY", "kr": "SEK NOK DKK ISK"}


@cache
def _load_currency_codes() -> frozenset[str]:
    # Codes for metals and tests start with X, and look like sizes.
    return frozenset(code for code in list_currencies() if code[0] != "X" or code in ("XAF", "XOF", "XPF", "XCD"))


@cache
def _load_currency_signs() -> dict[str, str]:
    """Return the code for each sign, with longer signs first so that "CA$" is not read as "A$"."""
    signs = {
        sign: code for code in sorted(_load_currency_codes()) if not (sign := get_currency_symbol(code, "en")).isalpha()
    }
    signs |= LOCAL_SIGNS | {sign: sign for sign in SHARED_SIGNS}
    return dict(sorted(signs.items(), key=lambda pair: (pair[0] in SHARED_SIGNS, -len(pair[0]))))


def is_currency_code(word: str) -> bool:
    return len(word) == 3 and word.lower() not in WORD_CODES and word.upper() in _load_currency_codes()


def find_header_currency(header: str) -> str | None:
    """Return the currency of a header such as "Price (EUR)", "Preis in €" or "price_usd"."""
    words = WORD.findall(header)
    return next((word.upper() for word in words if is_currency_code(word)), None) or _find_sign(header)


def read_currencies(sheet: Sheet, column: str) -> pa.Array:
    """The currency that each price names, or else the one in the column's heading."""
    default = find_header_currency(column)
    return map_distinct(sheet[column], lambda text: currency_in(text) or default, pa.string())


def currency_in(text: str) -> str | None:
    """Return the ISO 4217 code or the shared sign in `text`. Other words, such as "USt.", are no currency."""
    words = WORD.findall(text)
    for word in words:
        if word in _load_currency_codes() or is_currency_code(word) or word.lower() in ("euro", "euros"):
            return word[:3].upper()
    return _find_sign(text)


def _find_sign(text: str) -> str | None:
    words = WORD.findall(text)
    return next(
        (code for sign, code in _load_currency_signs().items() if sign in (words if sign.isalpha() else text)), None
    )


def main_currency(currencies: Column) -> str | None:
    """The commonest. A shared sign counts for the commonest currency that it can mean."""
    counts = Counter({row["values"]: row["counts"] for row in pc.value_counts(currencies.drop_null()).to_pylist()})
    for sign in SHARED_SIGNS.keys() & counts.keys():
        if meant := [code for code, _ in counts.most_common() if code in SHARED_SIGNS[sign].split()]:
            counts[meant[0]] += counts.pop(sign)
    return max(sorted(counts), key=lambda code: counts[code], default=None)


def catalog_currencies(items: pa.Table) -> pa.Array:
    return map_distinct(column_of(items, "currency"), currency_in, pa.string())


def is_foreign(currencies: Column, main: str | None) -> np.ndarray:
    """A price that names no currency is in the main one."""

    def differs(code: str) -> bool:
        return (
            bool(main)
            and code != main
            and not any(
                {code, main} <= {sign, meant} for sign, codes in SHARED_SIGNS.items() for meant in codes.split()
            )
        )

    return np.array(map_distinct(currencies, differs, pa.bool_()).fill_null(False), bool)

"""Users' words in one spelling, and the word lists that they are looked up in."""

import re
import unicodedata
from importlib.resources import files
from typing import Any

import pyarrow.compute as pc
import yaml

from outfit.data.sheet import Column

MARKS = "['\u2019\u0300-\u036f]"
TYPOGRAPHIC_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u00b4`", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    # A soft hyphen, zero-width characters and direction marks are invisible.
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufe0f\ufeff", "")
)


def word_lists(name: str) -> Any:
    return yaml.load(files("outfit.data").joinpath(name).read_bytes(), yaml.CSafeLoader)


def normalize_typography(text: str) -> str:
    """Apply NFKC, make quotes and dashes ASCII, remove invisible characters, and collapse whitespace."""
    return " ".join(unicodedata.normalize("NFKC", text.translate(TYPOGRAPHIC_CHARACTERS)).split())


def words_in(text: str) -> list[str]:
    """In lower case, and without accents or apostrophes: "Men's Café" has "mens" and "cafe"."""
    return re.findall("[a-z]+", re.sub(MARKS, "", unicodedata.normalize("NFKD", text.casefold())))


def spelt_plainly(cells: Column, kept: str = "") -> Column:
    """Likewise for a column, each cell's words being joined by spaces. The characters in `kept` count as letters."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(pc.utf8_lower(cells), "NFKD"), MARKS, "")
    return pc.replace_substring_regex(pc.replace_substring(bare, "ß", "ss"), f"[^a-z{kept}]+", " ")

"""Matching a header that has a qualifier, such as "Bestand (Stück)", to a role."""

import re
from enum import IntEnum
from typing import NamedTuple

from outfit.data.currencies import is_currency_code
from outfit.data.items import ROLE_NAMES
from outfit.data.sheet import name_key, plain
from outfit.data.words import word_lists

_QUALIFIERS = {
    section: {meaning: set(words.casefold().split()) for meaning, words in lists.items()}
    for section, lists in word_lists("header_qualifiers.yaml").items()
}
_NAMES = {
    name_key(name): (role, index)
    for role, names in ROLE_NAMES.items()
    for index, name in reversed(list(enumerate(names)))
}
OFFER_ROLES = ("price", "sale_price", "stock")
# These roles accept a qualifier that is in no list, unless the name before it is one of VAGUE_NAMES.
OPEN_ROLES = ("id", "title", "colour", "category")
VAGUE_NAMES = {
    "id",
    "item",
    "code",
    "ref",
    "réf",
    "reference",
    "name",
    "nom",
    "nombre",
    "type",
    "typ",
    "tipo",
    "family",
}
MAX_HEADER_WORDS = 12


class Rank(IntEnum):
    """How well a header fits its role, best first. A column that ranks below UNKNOWN is never read by default."""

    GROSS = 0
    EXACT = 1
    NEUTRAL = 2
    UNKNOWN = 3
    UNKNOWN_PREFIX = 4
    TRADE = 5
    COST = 6


class HeaderMatch(NamedTuple):
    rank: Rank
    name_index: int  # In the role's list of names.
    role: str
    column: str
    starts_with_name: bool = True


def split_header(header: str) -> list[str]:
    """Return the words of `header` in lower case. "IMAGE1", "priceGross" and "Nettopreis" each have two."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", plain(header).removeprefix("g:")).casefold()
    return re.findall(r"b2[bc]|\d+|[^\W\d_]+", re.sub(r"(?<=\w)(?=(preis|bestand)\b)", " ", spaced))


def match_header(header: str) -> HeaderMatch | None:
    """Return the role whose name makes up the largest part of `header`, or None."""
    if exact := _NAMES.get(name_key(header)):
        return HeaderMatch(Rank.EXACT, exact[1], exact[0], header)
    words = split_header(header)[:MAX_HEADER_WORDS]
    spans = [(start, start + length) for length in range(len(words), 0, -1) for start in range(len(words) - length + 1)]
    for start, end in spans:
        role, index = _NAMES.get(name := "".join(words[start:end]), ("", 0))
        qualifiers = {word for word in (*words[:start], *words[end:]) if not is_currency_code(word.upper())}
        if role in OFFER_ROLES:
            rank = _rank_offer(role, qualifiers, starts_with_name=not start)
            is_sale = role == "price" and qualifiers & _QUALIFIERS["price"]["sale"]
            return (
                None if rank is None else HeaderMatch(rank, index, "sale_price" if is_sale else role, header, not start)
            )
        if not role or start:
            continue
        neutral = _QUALIFIERS["any_role"]["neutral"] | _QUALIFIERS.get(role, {}).get("neutral", set())
        if name == name_key(re.sub(r"\(.*\)|\[.*\]", "", header)) or qualifiers <= neutral:
            return HeaderMatch(Rank.NEUTRAL, index, role, header)
        is_open = (
            role in OPEN_ROLES and name not in VAGUE_NAMES and not qualifiers & _QUALIFIERS["any_role"]["unrelated"]
        )
        if is_open and not any(word in _NAMES for word in qualifiers):
            return HeaderMatch(Rank.UNKNOWN, index, role, header)
    return None


def _rank_offer(role: str, qualifiers: set[str], *, starts_with_name: bool) -> Rank | None:
    common, lists = _QUALIFIERS["any_role"], _QUALIFIERS["stock" if role == "stock" else "price"]
    for meaning, rank in (("cost", Rank.COST), ("trade", Rank.TRADE)):
        if qualifiers & lists.get(meaning, set()):
            return rank
    if qualifiers & (common["unrelated"] | lists["unrelated"]):
        return None
    gross = qualifiers & lists.get("gross", set())
    if qualifiers - gross <= common["neutral"] | lists["neutral"] | lists.get("sale", set()):
        return Rank.GROSS if gross else Rank.NEUTRAL
    return Rank.UNKNOWN if starts_with_name else Rank.UNKNOWN_PREFIX

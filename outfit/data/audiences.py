"""Who an item is for, from whichever of a row's words say so."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.lexicon import lexicon
from outfit.data.sheet import Column, Findings, Sheet, name_key
from outfit.data.words import spelt_plainly, word_lists, words_in

COLUMNS = ("gender", "age_group")
TAG_COLUMN_NAMES = ["tags", "tag", "product_tags", "keywords", "labels", "schlagworte", "étiquettes", "etiquetas"]
TAG_SEPARATORS = re.compile(r"[,;|\n]")
SECTION = re.compile(
    r"section|department|division|audience|collection|gender|abteilung|bereich|rayon|seccion|departamento",
    re.IGNORECASE,
)
NO_SECTION = re.compile(
    r"brand|vendor|marke|marque|marca|colou?r|farbe|couleur|url|link|image|description|supplier", re.IGNORECASE
)
# Any other column is a section too if it has few values, and this share of its rows say who they are for.
MOST_SECTIONS, LEAST_TELLING = 500, 0.3
LETTERS = {
    "f": "female",
    "w": "female",
    "m": "male",
    "u": "unisex",
    "all": "unisex",
    "both": "unisex",
    "neutral": "unisex",
}

Audience = tuple[str | None, str | None]  # A gender and an age group.


@dataclass(frozen=True)
class _Vocabulary:
    meanings: dict[str, Audience]
    pattern: str
    only_in_columns: set[str]
    tag_qualifiers: set[str]
    ambiguous_tags: set[str]


@cache
def _vocabulary() -> _Vocabulary:
    meanings, patterns, entries = {}, [], word_lists("audience_words.yaml")
    for entry in entries:
        for kind, ending in (("words", r"\b"), ("prefixes", "")):
            for word in filter(None, entry.get(kind, "").split(", ")):
                meanings[word] = entry.get("gender"), entry.get("age_group")
                patterns.append(word + ending)
    word_sets = {
        key: {word for entry in entries if key in entry for word in entry[key].split(", ")}
        for key in ("only_in_columns", "tag_qualifiers", "ambiguous_tags")
    }
    return _Vocabulary(meanings, rf"\b(?:{'|'.join(sorted(patterns, key=len, reverse=True))})", **word_sets)


@lru_cache(maxsize=4096)
def audience_in(text: str, is_prose: bool = False) -> Audience:
    """ "Men & Women" is unisex, "Baby girl" is for babies, and "Baby/Children" for children."""
    known = _vocabulary()
    found = re.findall(known.pattern, " ".join(words_in(text)))
    is_sure = not is_prose or any(word not in known.only_in_columns and any(known.meanings[word]) for word in found)
    meanings = [known.meanings[word] for word in found if is_sure]
    genders, ages = ({meaning[part] for meaning in meanings} - {None} for part in (0, 1))
    # An age that is named outweighs one that only comes with a gender.
    named = {age for gender, age in meanings if age and not gender}
    ranked = [
        *(age for age in ("adult", "kids", "baby") if age in named),
        *(age for age in ("adult", "kids") if age in ages),
    ]
    age = next(iter(ranked), None)
    return "unisex" if len(genders) > 1 else next(iter(genders), None), age


def read_tag_audience(tags: str) -> Audience:
    """Tags also name occasions and gift ideas, so one gives a child's age only if it is about the audience alone."""
    ages = set(map(_read_tag_age, TAG_SEPARATORS.split(tags)))
    age = next((age for age in ("adult", "baby", "kids") if age in ages), None)
    return audience_in(tags, is_prose=True)[0], age


@lru_cache(maxsize=1 << 16)
def _read_tag_age(tag: str) -> str | None:
    vocabulary, text = _vocabulary(), " ".join(words_in(tag))
    if (age := audience_in(tag, is_prose=True)[1]) in (None, "adult"):
        return age
    other_words = set(re.sub(vocabulary.pattern, " ", text).split()) - vocabulary.tag_qualifiers
    is_about_audience = not other_words or any(lexicon("en").name(word).slots for word in other_words)
    return age if is_about_audience and text not in vocabulary.ambiguous_tags else None


def read_gender(text: str) -> str | None:
    return LETTERS.get(name_key(text)) or audience_in(text)[0]


def read_age_group(text: str) -> str | None:
    return audience_in(text)[1]


def read_child(text: str) -> str | None:
    """The age group, if it is a child's."""
    return age if (age := read_age_group(text)) != "adult" else None


def with_stated_audiences(items: Sheet, categories: list[str], findings: Findings) -> Sheet:
    """Fill in `gender` and `age_group` from categories, sections, the title and tags, in that order."""
    known = {name: items.get(name) for name in COLUMNS}
    if not any(cells.null_count for cells in known.values()):
        return items
    readers: dict[str, Callable[[str], Audience]] = {"title": partial(audience_in, is_prose=True)}
    readers |= dict.fromkeys(items.find(TAG_COLUMN_NAMES), read_tag_audience)
    prose = [name for name in readers if name in items]
    others = [
        name for name in items.table.column_names if name not in (*COLUMNS, *categories, *prose, "item_id", "slot")
    ]
    said = [_audiences(items[name]) for name in categories]
    for name in others:
        if items[name].type == pa.string() and not NO_SECTION.search(name) and (section := _section(items[name], name)):
            said.append(section)
    said += [_audiences(items[name], readers[name]) for name in prose]
    filled = {name: pc.coalesce(known[name], *(each[part] for each in said)) for part, name in enumerate(COLUMNS)}
    # A "Women" or a "Baby/Children" above it does not overrule a finer word for the age.
    for age in ("kids", "baby"):
        is_named = np.logical_or.reduce(
            [
                np.zeros(len(items), bool),
                *(pc.equal(each[1], age).fill_null(False) for each in said[: len(said) - len(prose)]),
            ]
        )
        filled["age_group"] = pc.coalesce(known["age_group"], pc.if_else(is_named, age, filled["age_group"]))
    gained = {name: known[name].null_count - cells.null_count for name, cells in filled.items()}
    if any(gained.values()):
        findings.notes.append(
            f"Words in categories, sections, titles or tags gave the gender of {gained['gender']:,} items, and the age "
            f"group of {gained['age_group']:,}."
        )
    return items.with_columns({name: cells for name, cells in filled.items() if gained[name]})


def _section(cells: Column, name: str) -> tuple[pa.Array, pa.Array] | None:
    if not SECTION.search(name) and len(pc.unique(cells[: 4 * MOST_SECTIONS])) > MOST_SECTIONS:
        return None
    said = _audiences(cells)
    is_telling = pc.coalesce(*said).null_count <= (1 - LEAST_TELLING) * len(cells)
    return said if is_telling or SECTION.search(name) else None


def _audiences(cells: Column, read: Callable[[str], Audience] = audience_in) -> tuple[pa.Array, pa.Array]:
    values = pc.unique(cells)
    # Most of a million titles say nothing, and need not be read one by one.
    telling = values.filter(pc.match_substring_regex(spelt_plainly(values), _vocabulary().pattern))
    found, indices = [read(text) for text in telling.to_pylist()], pc.index_in(cells, telling)
    genders, ages = (pa.array([each[part] for each in found], pa.string()).take(indices) for part in (0, 1))
    return genders, ages

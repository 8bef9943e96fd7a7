"""Each item's slot and category. Where its words do not settle the slot, they leave hints for its photo."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.slots import SLOTS
from outfit.data.dataset import NO_HINT, SLOT_HINTS
from outfit.data.evidence import Verdict, Vote, own_slot, read_path, steps_of, weigh
from outfit.data.lexicon import SKIP, Lexicon, Named, lexicon, lexicon_for
from outfit.data.sheet import Column, Findings, Sheet, distinct, map_distinct, name_key, plain
from outfit.data.words import word_lists

MAX_LISTED = 10
SAMPLED_NAMES = 1_000
# Between the columns of a row. A cell lists several categories on lines of their own.
BETWEEN = "\x1f"


@cache
def _google_names() -> dict[str, str]:
    return {str(number): name for name, numbers in word_lists("google_categories.yaml").items() for number in numbers}


def slot_of_category(category: str) -> str | None:
    """If it names just one."""
    slots = list(read_path(category, lexicon("en")).weights)
    return slots[0] if len(slots) == 1 else None


def slot_of_title(title: str) -> str | None:
    words = lexicon("en")
    return next(iter(words.title(words.outlines(pa.array([title]))[0].as_py()).slots), None)


def assign_slots(
    items: Sheet, columns: Sequence[str], own: Mapping[str, str], findings: Findings, catalog: pa.Table | None = None
) -> Sheet:
    """Add `slot`, `category` and SLOT_HINTS, given the category columns, finest first. What is not worn gets "skip".

    In an update, an item keeps its slot in `catalog` unless the words settle on another.
    """
    own = {name_key(category): slot for category, slot in own.items()}
    named = [_by_name(items[name], own) if "google" in name.lower() else items[name] for name in columns]
    texts = [*named, items.get("title"), *([catalog["category"], catalog["title"]] if catalog else [])]
    words = lexicon_for(name for cells in texts for name in _sample(cells))
    paths = pc.binary_join_element_wise(*(column.fill_null("") for column in named or [items.get(None)]), "\n")
    keys, codes = distinct(
        pc.binary_join_element_wise(items.get("slot").fill_null(""), paths, words.outlines(items.get("title")), BETWEEN)
    )
    verdicts = _verdicts(keys, own, words)

    def column(values: list[str | None]) -> pa.Array:
        return pa.array(values, pa.string()).take(codes)

    slots = column([verdict.slot for verdict in verdicts])
    hints = column([None if each.hints is None else " ".join(each.hints) or NO_HINT for each in verdicts])
    is_judged = np.ones(len(items), bool)
    if catalog:
        before = catalog["slot"].take(pc.index_in(items["item_id"], catalog["item_id"].combine_chunks()))
        is_judged = np.array(pc.or_(before.is_null(), hints.is_null()))
        slots, hints = pc.if_else(is_judged, slots, before), pc.if_else(is_judged, hints, None)
    finest = pc.coalesce(column([verdict.category for verdict in verdicts]), items.get("slot"))
    inferred = is_judged & np.array([verdict.by_title for verdict in verdicts], bool)[codes]
    findings.add(
        "Slots inferred from the title", items, inferred, items.get("title"), slots.filter(inferred).to_pylist()
    )
    _report_open(items, hints, finest, findings)

    slots = slots.fill_null("other")
    category = pc.coalesce(map_distinct(finest, _last_step, pa.string()), slots)
    added = {"slot": slots, "category": category}
    return items.with_columns(added | ({SLOT_HINTS: hints} if hints.null_count < len(hints) else {}))


def _sample(cells: Column) -> list[str]:
    return cells.take(np.arange(0, len(cells), len(cells) // SAMPLED_NAMES + 1)).drop_null().to_pylist()


def _verdicts(keys: list[str], own: Mapping[str, str], words: Lexicon) -> list[Verdict]:
    by_name = {name_key(slot): slot for slot in SLOTS}

    @cache
    def read(given: str, cell: str) -> tuple[list[str], str | None, list[tuple[str, Vote]]]:
        paths = list(filter(None, map(str.strip, plain(cell).split("\n"))))
        stated = given and (by_name.get(name_key(given)) or own_slot([given], own) or slot_of_category(given))
        return paths, stated or own_slot(paths, own), [(path, read_path(path, words)) for path in paths]

    @cache
    def judge(given: str, cell: str, title: Named) -> Verdict:
        paths, stated, votes = read(given, cell)
        verdict = Verdict(stated) if stated else weigh(votes, title)
        return verdict._replace(category=verdict.category or next(iter(paths), None))

    parts = (key.replace(BETWEEN, "\0", 1).rpartition(BETWEEN) for key in keys)
    return [judge(*head.split("\0", 1), words.title(outline)) for head, _, outline in parts]


def _last_step(category: str) -> str:
    return steps_of(category)[-1] if ">" in category or category.count("/") > 1 else category


def _report_open(items: Sheet, hints: Column, categories: Column, findings: Findings) -> None:
    unknown = np.array(pc.equal(hints, NO_HINT).fill_null(False), bool)
    several = np.array(pc.match_substring(hints, " ").fill_null(False), bool)
    names = pc.coalesce(items.get("title"), categories, items["item_id"])
    details = pc.replace_substring(hints.filter(several), " ", " or ").to_pylist()
    findings.add("Items whose words allow several slots, for the photo to decide", items, several, names, details)
    findings.add('Items whose words name no slot, kept as "other" until the photo decides', items, unknown, names)
    if counts := Counter(categories.filter(unknown).drop_null().to_pylist()).most_common(MAX_LISTED):
        listed = ", ".join(f'"{name}" ({count:,})' for name, count in counts)
        findings.notes.append(
            f"These categories name no slot: {listed}. If all of one belongs in one slot, `slots:` in a project file "
            "can say so."
        )


def _by_name(google: Column, own: Mapping[str, str]) -> Column:
    """Google's categories, with names in place of the numbers that the user has not mapped."""

    def name(text: str) -> str:
        # A spreadsheet may have made it "2,271", "2271.0" or "2.271E+03". "2.27E+03" has lost a digit.
        number = name_key(re.sub(r"[.,]0{1,2}$", "", text))
        if (parts := re.fullmatch(r"(\d)[.,](\d+)[eE]\+?(\d\d?)", text)) and len(parts[2]) >= int(parts[3]):
            number = f"{float(text.replace(',', '.')):g}"
        return text if name_key(text) in own else _google_names().get(number, text)

    return map_distinct(google, name, pa.string())


def without_unworn(items: Sheet, findings: Findings) -> Sheet:
    unworn = pc.equal(items["slot"], SKIP).fill_null(False)
    findings.add(
        "Items left out, as not worn", items, unworn, items["item_id"], items["category"].filter(unworn).to_pylist()
    )
    return items.without(unworn)

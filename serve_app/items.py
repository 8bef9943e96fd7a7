"""Look items up by id or by words."""

import base64
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.pacing import give_way
from outfit.core.slots import SLOT_INDEX
from outfit.data.audiences import read_gender
from outfit.data.categories import slot_of_title
from outfit.model.catalog import GONE, Catalog
from outfit.stylist import Stylist
from serve_app.schemas import Item, Items, ItemSearch

LISTED_COLUMNS = ["item_id", "slot", "category", "title", "price", "in_stock"]
UNSEARCHED_COLUMNS = ("price", "in_stock", "gender")
GOLDEN_SECTION = 0.618


def find_items(stylist: Stylist, search: ItemSearch) -> Items:
    model, catalog = stylist.model, stylist.model.catalog
    rows = catalog.rows(search.id) if search.id else np.flatnonzero(catalog.is_published)
    if search.slot:
        in_slot = catalog.slots[rows] == SLOT_INDEX[search.slot]
        rows = rows[in_slot]
    if search.q.strip():
        rows = _matching(catalog, rows, search.q.strip())
    places = np.arange(search.offset, min(len(rows), search.offset + search.limit))
    listed = rows if search.id else rows[places if search.q.strip() else _shuffled(places, len(rows))]

    others = [name for name in catalog.public or [] if name not in LISTED_COLUMNS]
    rows_shown = catalog.items.select([*LISTED_COLUMNS, *others]).take(listed).to_pylist()
    items = [
        Item(
            **{name: cells[name] for name in LISTED_COLUMNS},
            currency=card.currency,
            columns={name: cells[name] for name in others},
            thumbnail=base64.b64encode(model.thumbnail(row) or b"").decode() or None,
        )
        for row, cells, card in zip(listed.tolist(), rows_shown, model.storefront.cards(listed), strict=True)
    ]
    return Items(items, total=len(rows), model_version=stylist.version)


def _shuffled(places: np.ndarray, count: int) -> np.ndarray:
    """Rows are sorted by slot. Steps that share no factor with their count visit each once, and mix the slots."""
    step = next(step for step in range(int(GOLDEN_SECTION * count), count + 2) if math.gcd(step, count) == 1)
    return places * step % max(count, 1)


def _matching(catalog: Catalog, rows: np.ndarray, query: str) -> np.ndarray:
    """The item of this id, then those that are what the words say, then those that only mention it."""
    exact = rows[np.isin(rows, catalog.find([query, query.upper(), query.lower()]))]
    columns = [name for name in catalog.public or [] if name not in UNSEARCHED_COLUMNS]
    merits = np.zeros(len(rows), int)
    for word in dict.fromkeys(query.lower().split()):
        give_way()
        items, stem = catalog.items.select([*columns, "gender"]).take(rows), _stem(word)
        if gender := len(word) > 2 and read_gender(word):  # "men" is a part of "women".
            found = np.array(pc.equal(items["gender"], gender).fill_null(False)) | _has(
                items["title"], rf"\b{re.escape(word)}\b"
            )
        else:
            found = np.logical_or.reduce([_has(items[name], re.escape(stem)) for name in columns])
        in_slot = catalog.slots[rows] == SLOT_INDEX.get(slot_of_title(word) or "", GONE)
        # A shop may have no category called "trousers", and still have them.
        found = found if found.any() else in_slot
        is_whole_word = np.logical_or.reduce(
            [_has(items[name], rf"\b{re.escape(stem)}(e?s|y|ies)?\b") for name in ("category", "title")]
        )
        rows, merits = rows[found], (merits + 2 * in_slot + is_whole_word)[found]
    rows = rows[np.argsort(-merits, kind="stable")]
    return np.concatenate([exact, rows[~np.isin(rows, exact)]])


def _stem(word: str) -> str:
    """ "dresses" finds "dress", and "accessories" finds "accessory". "shorts" must not find "short sleeves"."""
    if word in ("shorts", "glasses", "flats") or len(word) < 4:
        return word
    return re.sub(r"ies$|(?<=ss)es$|(?<=[cs]h)es$|(?<=[a-rt-z])s$", "", word.replace("jewelry", "jewellery"))


def _has(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(cells, pattern, ignore_case=True).fill_null(False), bool)

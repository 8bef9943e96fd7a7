"""A clash in plain English: what clashes with what, and why if that is fairly sure."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from outfit.core.results import Explanation
from outfit.explain.broken_rules import BrokenRule
from outfit.explain.diagnosis import Edit

MAX_TITLE = 45
ONE_OF_A_SLOT = {
    "one-piece": "one dress or jumpsuit",
    "bottom": "one skirt or pair of trousers",
    "shoes": "one pair of shoes",
}


def in_words(
    items: pa.Table, vectors: np.ndarray, weak: int, edit: Edit | None, broken: BrokenRule | None, score: float
) -> Explanation:
    ids, names = items["item_id"].to_pylist(), _names(items)
    partner = sum(broken.places) - weak if broken else edit.partner if edit else None
    other = "the rest of the outfit" if partner is None else names[partner]
    answer = Explanation(True, "", score, ids[weak], None if partner is None else ids[partner])
    if edit:
        (value,) = edit_values(edit, items[weak : weak + 1], vectors[weak : weak + 1])
        better = edit.attribute.values[edit.vector[edit.block].argmax()]
        source = "catalog" if edit.attribute.labels(items)[weak] else "model-labelled"
        answer = replace(
            answer,
            attribute=edit.attribute.name,
            value=value,
            value_source=source,
            better_value=better,
            prototype=edit.prototype,
        )
    elif broken and broken.clash:
        side = broken.places.index(weak)
        source = "catalog" if broken.in_words[side] else "model-labelled"
        answer = replace(
            answer,
            attribute=broken.clash.attribute,
            # A learnt rule may rest on a private column.
            value=None if broken.clash.learnt else broken.clash.traits[side],
            value_source=source,
            better_value=broken.clash.better,
        )

    pair = f"{names[weak][0].upper()}{names[weak][1:]} and {other}"
    if broken:
        reason = (
            broken.clash.reason if broken.clash else f"an outfit has only {ONE_OF_A_SLOT[items['slot'][weak].as_py()]}"
        )
        sentence = f"{pair} clash: {reason}."
    elif edit and edit.attribute.column == "category":
        sentence = f"{pair} do not go together. Another kind of item would suit better: try {answer.better_value}."
    elif edit:
        sentence = f"{pair} clash in {answer.attribute}. Try {answer.better_value} in place of {answer.value}."
    else:
        sentence = f"{pair} do not go together, though no one attribute is clearly to blame."
    return replace(answer, sentence=sentence)


def _names(items: pa.Table) -> list[str]:
    """Such as "the linen shirt". Items that would have one name are told apart by their ids."""
    rows = items.select(["item_id", "title", "category", "slot"]).to_pylist()
    titles = [row["title"] if len(row["title"] or "") <= MAX_TITLE else None for row in rows]
    names = [
        f"the {(title or row['category'] or row['slot']).lower()}" for title, row in zip(titles, rows, strict=True)
    ]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} {row['item_id']}" for name, row in zip(names, rows, strict=True)]


def edit_values(edit: Edit, items: pa.Table, vectors: np.ndarray) -> list[str]:
    predicted = vectors[:, edit.block].argmax(1)
    return [label or edit.attribute.values[n] for label, n in zip(edit.attribute.labels(items), predicted, strict=True)]

"""A name for each style that says who and what it is for, such as "Women's summer wear in white and beige".

Shoppers read these, so they are made only of categories, colours read from photos, and the styling rules' own words.
"""

import numpy as np
import pyarrow as pa

from outfit.core.slots import SLOT_INDEX
from outfit.core.styling import COLOUR_NAMES, photo_prompt
from outfit.data.sheet import distinct
from outfit.features.colour import colour_shares
from outfit.model.label_text import distinct_label
from outfit.model.model import Model
from outfit.networks.tensors import PAD

# A style is for one audience if this share of its items that have any are.
ONE_AUDIENCE = 0.8
AUDIENCES = {"female": "women's", "male": "men's", "kids": "children's", "baby": "babies'"}
# How many standard deviations above their slots a style's items must match an occasion, on average.
CLEAR_OCCASION = 0.2
NO_OCCASION = "everyday wear"
LEAST_LIFT = 1.2
LEAST_COLOUR_SHARE = 0.08


def name_styles(model: Model, train: np.ndarray, leaders: np.ndarray) -> list[str]:
    rows, numbers = np.unique(train[train != PAD], return_inverse=True)
    uses = np.zeros((model.recipe.styles, len(rows)))
    np.add.at(uses, (np.repeat(leaders, (train != PAD).sum(1)), numbers), 1)
    # The root keeps one best-seller from naming a style, and it is the clothes and shoes that make one.
    uses = np.sqrt(uses) * (model.catalog.slots[rows] <= SLOT_INDEX["shoes"])
    items = model.catalog.items.take(rows)
    palettes = _distinctive(
        uses, uses @ colour_shares(model.features.colours[rows]), list(COLOUR_NAMES), LEAST_COLOUR_SHARE
    )
    categories, codes = distinct(items["category"])
    amounts = np.stack([np.bincount(codes, weights, len(categories)) for weights in uses])
    kinds = _distinctive(uses, amounts, [(name or "").lower() for name in categories], 0)
    purposes = [
        " ".join(filter(None, pair))
        for pair in zip(_audiences(items, uses), _occasions(model, rows, uses), strict=True)
    ]
    labels = [
        f"{purpose} in {' and '.join(colours)}" if colours else purpose
        for purpose, colours in zip(purposes, palettes, strict=True)
    ]
    names: list[str] = []
    for number, (label, purpose, own) in enumerate(zip(labels, purposes, kinds, strict=True)):
        vague = labels.count(label) > 1 or NO_OCCASION in purpose
        label = f"{label} ({', '.join(own)})" if vague and own else label
        names.append(distinct_label(label.capitalize(), number, names))
    return names


def _audiences(items: pa.Table, uses: np.ndarray) -> list[str | None]:
    people = [
        age if age in AUDIENCES else gender
        for gender, age in zip(items["gender"].to_pylist(), items["age_group"].to_pylist(), strict=True)
    ]
    amounts = uses @ np.array([[person == audience for audience in AUDIENCES] for person in people], float)
    words = list(AUDIENCES.values())
    return [words[own.argmax()] if own.max() > ONE_AUDIENCE * own.sum() else None for own in amounts]


def _occasions(model: Model, rows: np.ndarray, uses: np.ndarray) -> list[str]:
    styling, slots = model.styling, model.catalog.slots[rows]
    if not len(styling.prompts):
        return [NO_OCCASION] * len(uses)
    prompts = [photo_prompt(occasion.phrase) for occasion in styling.rules.occasions.values()]
    matches = styling.matches(model.features.vectors[rows], prompts).numpy()
    for slot in np.unique(slots):
        own = matches[slots == slot]
        matches[slots == slot] = (own - own.mean(0)) / (own.std(0) + 1e-6)
    means = uses @ matches / uses.sum(1, keepdims=True).clip(1e-9)
    # Some photos simply match every phrase better.
    means -= means.mean(1, keepdims=True)
    return [list(styling.rules.occasions)[own.argmax()] if own.max() > CLEAR_OCCASION else NO_OCCASION for own in means]


def _distinctive(uses: np.ndarray, amounts: np.ndarray, names: list[str], least_share: float) -> list[list[str]]:
    """For each style, up to two names that are both common in it and rarer elsewhere."""
    shares = amounts / uses.sum(1, keepdims=True).clip(1e-9) + 1e-4
    lifts = shares / (amounts.sum(0) / max(uses.sum(), 1e-9) + 1e-4)
    plain = np.array(
        [0 < len(name) <= 20 and all(letter.isalpha() or letter in " -" for letter in name) for name in names]
    )
    strengths = np.where(plain & (lifts > LEAST_LIFT) & (shares >= least_share), shares * np.log(lifts), 0)
    return [list(dict.fromkeys(names[number] for number in np.argsort(-own)[:2] if own[number])) for own in strengths]

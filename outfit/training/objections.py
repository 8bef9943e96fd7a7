"""Rules that a merchandiser's rejections share, such as no sneakers with a dress. They join the styling rules.

A network needs thousands of looks to learn such a rule, and the shop's own outfits may pull the other way. So pairs of
properties are counted instead, and a pair becomes a rule if it is in too many rejected looks for chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.stats import hypergeom

from outfit.core.slots import SLOT_INDEX, SLOTS, WEARABLE_SLOTS
from outfit.core.styling import ANY, COLOUR_NAMES, Clash, Mark, StylingRules
from outfit.data.dataset import Dataset
from outfit.data.sheet import distinct
from outfit.features.arrays import Features
from outfit.model.catalog import slot_numbers
from outfit.model.photos import take_features
from outfit.model.styling import Styling
from outfit.training.lessons import APPROVED, REJECTED, SHOP, from_source

MOST_RULES = 16
MOST_LOOKS = 20_000  # Of each source, the newest.
MOST_PROPERTIES = 1_500
# A rule needs this many rejected looks, with this many items on one side and two on the other. Otherwise it is
# about those items.
LEAST_LOOKS, LEAST_ITEMS = 5, 3
# Of the decided looks that break it, this share must have been rejected.
LEAST_REJECTED_SHARE = 0.85
# The chance that looks which were rejected at random give any rule at all.
FALSE_ALARMS = 0.02
# With no approvals to compare with, each side must bring the other this often, and this many times as often as usual.
LEAST_SHARE, LEAST_LIFT = 0.5, 2.0
MOST_OF_SLOT = 0.5  # The share of a slot's items that one side of a rule may cover.
SEVERITY = 0.9
REASON = "the shop has rejected such pairs"


@dataclass(frozen=True)
class Property:
    slot: int
    trait: str
    mark: Mark | None = None  # None for a trait that the styling rules have already.


def with_objections(styling: Styling, dataset: Dataset, features: Features) -> Styling:
    """`features` are those of the dataset's items."""
    looks = [
        from_source(dataset, source).outfits.filter(pc.field("split") != "test")
        for source in (REJECTED, APPROVED, SHOP)
    ]
    if not styling.rules.clashes or len(looks[0]) < LEAST_LOOKS:
        return styling
    rejected, approved, own = (_wearing(each["item_ids"][-MOST_LOOKS:], dataset.items) for each in looks)
    rows = np.unique(np.concatenate([each.indices for each in (rejected, approved, own)]))
    properties, has = _properties(styling, dataset, rows, take_features(features, rows))
    rejected, approved, own = (each[:, rows] for each in (rejected, approved, own))
    counts = ((rejected @ has) > 0).sum(0)
    is_slot = np.array([each.trait == ANY for each in properties])
    kept = np.argsort(-np.where(is_slot, np.inf, counts), kind="stable")[
        : min(MOST_PROPERTIES, (is_slot | (counts >= LEAST_LOOKS)).sum())
    ]
    properties, has = [properties[number] for number in kept], has[:, kept]

    clashes: list[Clash] = []
    marks: dict[str, Mark] = {}
    for pair in islice(_objections(properties, has, rejected, approved, own), MOST_RULES):
        first, second = (properties[number] for number in pair)
        sides = [SLOTS[first.slot]], list(WEARABLE_SLOTS) if first == second else [SLOTS[second.slot]]
        traits = first.trait, ANY if first == second else second.trait
        clashes.append(
            Clash(traits=traits, slots=sides, severity=SEVERITY, attribute="pairing", reason=REASON, learnt=True)
        )
        marks |= {each.trait: each.mark for each in (first, second) if each.mark}
    rules = StylingRules.parse(
        styling.rules.model_dump() | {"clashes": [*styling.rules.clashes, *clashes], "marks": marks}
    )
    return replace(styling, rules=rules)


def _wearing(looks: pa.ChunkedArray, items: pa.Table) -> sparse.csr_array:
    """(looks, items)."""
    lists = looks.combine_chunks()
    rows = pc.index_in(lists.flatten(), items["item_id"].combine_chunks()).to_numpy()
    return _ones(pc.list_parent_indices(lists).to_numpy(), rows, (len(lists), len(items)))


def _ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape)


def _properties(
    styling: Styling, dataset: Dataset, rows: np.ndarray, features: Features
) -> tuple[list[Property], sparse.csr_array]:
    """What these items have in each slot, and (items, properties)."""
    items = dataset.items.take(rows)
    slots = slot_numbers(items)
    traits = styling.traits_of(features, slots, items)
    # Each is the traits that it can give, and each item's among them or else -1.
    readings: list[tuple[list[tuple[str, Mark | None]], np.ndarray]] = [
        ([(name, None)], np.where(traits[:, number] > 0.5, 0, -1)) for number, name in enumerate(styling.rules.traits)
    ]
    for column in dict.fromkeys(["category", "colour", *dataset.tag_columns]):
        values, codes = distinct(pc.utf8_lower(items[column]))
        names = [(f'{column} "{value}"', Mark(column=column, value=value or "")) for value in values]
        readings.append((list(names), np.where(items[column].is_valid(), codes, -1)))
    colours = [(f'colour "{name}" in the photo', Mark(value=name)) for name in COLOUR_NAMES]
    readings.append((list(colours), np.where(features.present, styling.colours(traits).argmax(1), -1)))

    properties, parts = [], []
    for named, numbers in readings:
        owners = np.flatnonzero(numbers >= 0)
        codes = numbers[owners].astype(np.int64) * len(SLOTS) + slots[owners]
        keys, places = np.unique(codes, return_inverse=True)
        properties += [Property(key % len(SLOTS), *named[key // len(SLOTS)]) for key in keys.tolist()]
        parts.append(_ones(owners, places, (len(items), len(keys))))
    return properties, sparse.hstack(parts, format="csr")


def _objections(
    properties: list[Property], has: sparse.csr_array, *wearing: sparse.csr_array
) -> Iterator[tuple[int, int]]:
    """The best pair, then the best among the looks that it does not explain. A property may pair with itself."""
    rejected, approved, own = (((each @ has) > 0).astype(np.int32) for each in wearing)
    against, despite, usual = ((each.T @ each).toarray() for each in (rejected, approved, own))
    slots, is_slot = np.array([each.slot for each in properties]), np.array([each.trait == ANY for each in properties])
    filling = np.zeros(len(SLOTS), int)
    filling[slots[is_slot]] = np.flatnonzero(is_slot)
    # "No plain shoes with a grey top" would leave that top nearly unworn. A dress, though, is a kind of garment.
    holders = has.sum(0)
    is_narrow = holders <= MOST_OF_SLOT * holders[filling[slots]]
    is_kind = is_narrow | (is_slot & (slots == SLOT_INDEX["one-piece"]))
    is_read = np.array([each.trait != ANY and not (each.mark and each.mark.column) for each in properties], int)
    possible = (np.triu(slots[:, None] != slots) & is_kind[:, None] & is_kind) | np.diag(is_narrow)
    possible &= against >= LEAST_LOOKS
    threshold, left = FALSE_ALARMS / max(1, possible.sum()), np.ones(rejected.shape[0], bool)
    possible &= against >= LEAST_REJECTED_SHARE * (against + despite)
    while len((pairs := (possible & (against >= LEAST_LOOKS)).nonzero())[0]):
        one, other = pairs
        by_approvals = _chance(against[pairs], left.sum(), despite[pairs], approved.shape[0])
        # Reviewing only dresses must not make a rule of all that dresses are worn with, so both ways are tested.
        by_habit = np.maximum(
            *(_given(against, usual + despite, a, b, filling[slots[b]]) for a, b in (pairs, pairs[::-1]))
        )
        chances = np.minimum(by_approvals, np.where(one == other, 1, by_habit))
        # Of the sure ones, the one that explains most; then one in the shop's own words; then the narrowest.
        best = np.lexsort((usual[pairs], is_read[one] + is_read[other], -against[pairs], chances > threshold))[0]
        if chances[best] > threshold:
            return
        pair = int(one[best]), int(other[best])
        possible[pair] = False
        explained = left & (rejected[:, list(pair)].toarray() > 0).all(1)
        worn = np.unique(wearing[0][explained].indices)
        items = has[worn][:, list(pair)].sum(0)
        if items.min() > 1 and items.max() >= LEAST_ITEMS:
            yield pair
        # Looks that are about a few items must not go on to blame a broader property.
        left &= ~explained
        against -= (rejected[explained].T @ rejected[explained]).toarray()


def _given(against: np.ndarray, usual: np.ndarray, one: np.ndarray, other: np.ndarray, slot: np.ndarray) -> np.ndarray:
    """Among looks with `one` and the other's `slot`: the chance of `other` being so common in the rejected ones."""
    hits, tries, usual_hits, usual_tries = against[one, other], against[one, slot], usual[one, other], usual[one, slot]
    is_large = hits >= tries * np.maximum(LEAST_SHARE, LEAST_LIFT * usual_hits / usual_tries.clip(1))
    return np.where(is_large, _chance(hits, tries, usual_hits, usual_tries), 1)


def _chance(hits: np.ndarray, tries: Any, other_hits: np.ndarray, other_tries: Any) -> np.ndarray:
    """Fisher's exact test, one-sided."""
    return hypergeom.sf(hits - 1, tries + other_tries, tries, hits + other_hits)

"""Figures for generated looks: validity, diversity, coverage and how well a style steers them."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.console import counted
from outfit.core.errors import OutfitError
from outfit.core.sections import EvaluationSettings
from outfit.core.slots import WEARABLE_SLOTS
from outfit.evaluation.intervals import Estimate, mean_share
from outfit.evaluation.scorers import answers
from outfit.requests import GenerateRequest
from outfit.search.plans import is_valid
from outfit.stylist import Stylist

LOOKS_PER_ITEM = 3


def wearable_ids(items: pa.Table) -> pa.ChunkedArray:
    """The items that a look can be built around, by id."""
    return items.filter(pc.field("slot").isin(WEARABLE_SLOTS))["item_id"].sort()


def overlap(query: Sequence[str], looks: Sequence[Sequence[str]]) -> float | None:
    """Over the pairs of one request's looks, the mean share of the smaller one's added items that both hold."""
    added = [extra for look in looks if (extra := set(look) - set(query))]
    shares = [len(one & other) / min(len(one), len(other)) for one, other in combinations(added, 2)]
    return fmean(shares) if shares else None


@dataclass(frozen=True)
class StyleFigures:
    index: int
    label: str
    share: float  # Of the real outfits, the part that this style leads.
    hit_rate: Estimate | None
    compatibility: float | None  # The mean of the looks steered to it.


@dataclass(frozen=True)
class GenerationFigures:
    shares: dict[str, Estimate]
    least_share_led: float
    compatibility_unsteered: float | None
    compatibility_steered: float | None
    items_added: int  # The sample's unsteered looks add this many items,
    distinct_items_added: int  # of which this many differ,
    coverage: float  # which is this share of the catalog.
    styles: list[StyleFigures]


def measure_generation(stylist: Stylist, settings: EvaluationSettings) -> GenerationFigures:
    """Ask for looks around random items: unsteered, then the best one in each pure style."""
    catalog = stylist.model.catalog.items
    queries = random_items(catalog, settings.look_requests, settings.seed)

    def ask(**options: Any) -> list[list[Any]]:
        requests = [GenerateRequest(items=[item], beta=settings.beta, **options) for item in queries]
        return [[] if isinstance(looks, OutfitError) else looks for looks in answers(stylist, requests)]

    summaries = stylist.styles()
    unsteered = ask(n=LOOKS_PER_ITEM)
    steered = [ask(n=1, style=summary.index) for summary in counted(summaries, "Styles")]
    # (styles, queries). A request that got no look is a miss.
    hits = np.array(
        [
            [bool(looks) and np.argmax(looks[0].style) == summary.index for looks in row]
            for summary, row in zip(summaries, steered, strict=True)
        ],
        float,
    )
    made = [(q, look) for row in (unsteered, *steered) for q, looks in zip(queries, row, strict=True) for look in looks]
    valid = np.array([is_valid(stylist.model, GenerateRequest(items=[item]), look) for item, look in made], float)
    id_lists = [([item], [look.item_ids for look in looks]) for item, looks in zip(queries, unsteered, strict=True)]
    overlaps = np.array([share for request in id_lists if (share := overlap(*request)) is not None])
    added = Counter(item for query, looks in id_lists for look in looks for item in look if item not in query)
    shares = {
        "answered": mean_share(np.array([bool(looks) for looks in unsteered], float)),
        "valid": mean_share(valid, np.array([item for item, _ in made])),
        "style_hit_rate": mean_share(hits.ravel(), np.tile(np.arange(len(queries)), len(hits))),
        "diversity": mean_share(1 - overlaps),
    }
    return GenerationFigures(
        shares={name: estimate for name, estimate in shares.items() if estimate},
        least_share_led=min(summary.share for summary in summaries),
        compatibility_unsteered=_mean_compatibility(unsteered),
        compatibility_steered=_mean_compatibility([looks for row in steered for looks in row]),
        items_added=added.total(),
        distinct_items_added=len(added),
        coverage=len(added) / len(catalog),
        styles=[
            StyleFigures(summary.index, summary.label, summary.share, mean_share(own), _mean_compatibility(row))
            for summary, own, row in zip(summaries, hits, steered, strict=True)
        ],
    )


def random_items(items: pa.Table, count: int, seed: int) -> list[str]:
    ids = wearable_ids(items)
    return [ids[place].as_py() for place in random.Random(seed).sample(range(len(ids)), min(count, len(ids)))]


def _mean_compatibility(answered: list[list[Any]]) -> float | None:
    best = [looks[0].compatibility for looks in answered if looks]
    return fmean(best) if best else None

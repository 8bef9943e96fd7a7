"""A new model beside the served one, over one catalog: which is better, and which styles and looks carry over."""

from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from outfit.core.slots import SLOT_INDEX
from outfit.data.dataset import Dataset
from outfit.model.label_text import distinct_label
from outfit.model.model import Model
from outfit.networks.tensors import Outfits, pad
from outfit.requests import GenerateRequest
from outfit.stylist import Stylist
from outfit.training.examples import MOST_VALIDATION_OUTFITS
from outfit.training.outfit_task import distinct_items
from outfit.training.trained_outfits import compute_trained_mask
from outfit.training.validation import validation_figures

# Two styles are the same if the outfits that both lead are this share of those that each leads, on average.
SAME_STYLE = 0.5
MATCHED_OUTFITS = 20_000
COMPARED_LOOKS = 100


@dataclass(frozen=True)
class Comparison:
    outfits: int
    served: float  # The validation objective, as is `new`.
    new: float


@torch.no_grad()
def compare(served: Model, new: Model, dataset: Dataset) -> Comparison | None:
    """On the validation outfits that the served model did not learn from. None if there are too few."""
    outfits = _judgeable(dataset.outfits_in("valid"), new)
    outfits = list(compress(outfits, ~compute_trained_mask(served, outfits)))
    if len(outfits) < 2:
        return None
    outfits = outfits[:: -(-len(outfits) // MOST_VALIDATION_OUTFITS)]
    rejected = _judgeable(dataset.outfits_in("rejected-valid"), new)[-MOST_VALIDATION_OUTFITS:]

    def objective(model: Model) -> float:
        rows, members = distinct_items(pad([model.catalog.rows(outfit) for outfit in (*outfits, *rejected)]))
        good, bad = members.split([len(outfits), len(rejected)])
        categories = torch.from_numpy(model.catalog.kinds)[rows]
        return validation_figures(model.network, Outfits(model.items[rows], good), categories, bad)["objective"]

    return Comparison(len(outfits), objective(served), objective(new))


def with_served_styles(new: Model, served: Model, dataset: Dataset) -> Model:
    """Each style takes the number and name of the served one that leads the same outfits, or else an unused number."""
    outfits = _judgeable([*dataset.outfits_in("train"), *dataset.outfits_in("drawn")][:MATCHED_OUTFITS], new)
    both = np.zeros((len(new.styles), len(served.styles)))
    if outfits:
        np.add.at(both, tuple(each.judge(each.network.style.mixtures, outfits).argmax(1) for each in (new, served)), 1)
    overlap = 2 * both / (both.sum(1, keepdims=True) + both.sum(0)).clip(1)
    pairs = zip(*linear_sum_assignment(overlap * (overlap >= SAME_STYLE), maximize=True), strict=True)
    matches = {own: served.styles[other] for own, other in pairs if overlap[own, other] >= SAME_STYLE}
    styles, numbered, taken = [], served.shop_state.next_style_number, {style.label for style in matches.values()}
    for place, style in enumerate(new.styles):
        if match := matches.get(place):
            styles.append(replace(style, index=match.index, label=match.label))
        else:
            styles.append(replace(style, index=numbered, label=distinct_label(style.label, numbered, taken)))
            taken.add(styles[-1].label)
            numbered += 1
    return replace(new, styles=styles, shop_state=replace(served.shop_state, next_style_number=numbered))


def share_of_looks_kept(served: Model, new: Model) -> float | None:
    """Of a sample of items, the share whose best look is the same, item for item."""
    wearable = np.flatnonzero(new.catalog.has_photo & (new.catalog.slots != SLOT_INDEX["other"]))
    rows = np.random.default_rng(0).permutation(wearable)[:COMPARED_LOOKS]
    requests = [GenerateRequest(items=[new.catalog.ids[row]], n=1) for row in rows]
    answers = zip(*(Stylist(model).answer(requests) for model in (served, new)), strict=True)
    kept = [
        isinstance(after, list) and before[0].item_ids == after[0].item_ids
        for before, after in answers
        if isinstance(before, list)
    ]
    return fmean(kept) if kept else None


def _judgeable(outfits: list[list[str]], model: Model) -> list[list[str]]:
    """Without the items that the model has no photo of, or no longer has."""
    known = set(compress(model.catalog.ids, model.catalog.has_photo))
    return [kept for outfit in outfits if len(kept := [item for item in outfit if item in known]) >= 2]

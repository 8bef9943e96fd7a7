"""Mending a look that has an item which cannot be bought, and changing nothing else in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch

from outfit.core.results import LookSource, StandIn
from outfit.core.slots import SLOT_INDEX
from outfit.model.catalog import GONE
from outfit.model.model import Model
from outfit.networks.tensors import Outfits
from outfit.requests import Filters
from outfit.search.query import catalog_query
from outfit.search.similar import most_alike
from outfit.search.suggest import blank_scores

TRIED = 12
# Beside likeness, what the logarithm of the look's compatibility is worth. A sure clash outweighs any likeness.
FIT_WEIGHT = 0.15
# An approved look or a shop's outfit is attributed to a person, so it is shown only within these limits.
MAX_REPLACED_ITEMS, MIN_RETAINED_ITEMS = 1, 2


@dataclass(frozen=True)
class Candidate:
    """A look on its way to a page."""

    source: LookSource
    item_ids: list[str]  # As the look was approved or made, as are `slots`.
    slots: Sequence[str]
    rows: np.ndarray  # As it is now.
    score: float
    replaced: list[StandIn] = field(default_factory=list)

    def mended(self, model: Model, page_row: int, filters: Filters) -> Self | None:
        """With a stand-in for each item that `filters` rule out. None if it cannot be shown."""
        catalog = model.catalog
        # An unpublished item is treated as removed, as in the server's public view.
        original = np.where((self.rows != GONE) & catalog.is_published[self.rows], self.rows, GONE)
        for_sale = catalog.meeting(model.conditions(filters, original[:0])).mask
        lacking = (original != page_row) & ((original == GONE) | ~for_sale[original])
        rows, replaced = original[~lacking], []
        if self.source != "generated" and (lacking.sum() > MAX_REPLACED_ITEMS or len(rows) < MIN_RETAINED_ITEMS):
            return None
        if model.curation.banned_pair_in(rows) or model.curation.is_rejected(self.item_ids, original):
            return None
        for place in np.flatnonzero(lacking).tolist():
            stand_in = _stand_in(model, original, place, SLOT_INDEX[self.slots[place]], rows, filters)
            if stand_in is not None:
                rows = np.append(rows, stand_in)
            elif self.slots[place] in {*model.recipe.rules.core_slots, *model.recipe.rules.required}:
                return None
            public_id = None if original[place] == GONE else self.item_ids[place]
            replaced.append(StandIn(public_id, None if stand_in is None else catalog.ids[stand_in]))
        if replaced and (len(rows) < 2 or model.curation.rejected.has(rows)):
            return None
        return replace(self, rows=rows, replaced=replaced) if replaced else self


def _stand_in(model: Model, look: np.ndarray, place: int, slot: int, worn: np.ndarray, filters: Filters) -> int | None:
    """It is judged beside the look as it was, so that it stays when another item sells out. `worn` is the look now."""
    catalog, old = model.catalog, look[place]
    judged = (look != GONE) & catalog.has_photo[look]
    rows = catalog.meeting(model.conditions(filters, look[look != GONE])).in_slot(slot)
    rows = rows[~np.isin(rows, np.concatenate([worn, model.curation.barred_beside(worn)]))]
    others = look[judged & (look != old)]
    if not len(rows) or not len(others):
        return None
    if judged[place] and catalog.slots[old] == slot:
        rows, likeness = most_alike(model, old, rows, TRIED)
    else:
        fits = blank_scores(model, catalog_query(model, others), rows, torch.zeros(len(rows), device=model.device), 0)
        rows = rows[fits.topk(min(TRIED, len(rows))).indices.cpu().numpy()]
        likeness = np.zeros(len(rows))
    members = torch.from_numpy(np.column_stack([np.tile(others, (len(rows), 1)), rows])).to(model.device)
    fit = model.compatibility(Outfits(model.items, members)).log().cpu().numpy()
    return int(rows[(likeness + FIT_WEIGHT * fit).argmax()])

"""Items that could stand in for one: of its kind and audience, and alike in shape and colour."""

import numpy as np
import pyarrow.compute as pc
import torch
import torch.nn.functional as F

from outfit.core.errors import NothingFitsError
from outfit.core.results import Suggestion
from outfit.core.slots import SLOTS
from outfit.data.columns import union
from outfit.model.model import Model
from outfit.requests import SimilarRequest

# Beside the cosine of two photos' features, which sees shape and fabric better than colour.
PHOTO_COLOUR_WEIGHT = 0.15
NAMED_COLOUR_WEIGHT = 0.04
# More than likeness makes up for: another category comes only once the item's own has run out.
OTHER_CATEGORY_COST = 1.0


def similar(model: Model, request: SimilarRequest) -> list[Suggestion]:
    catalog = model.catalog
    (row,) = rows = catalog.usable_rows([request.item])
    allowed, slot = catalog.meeting(model.conditions(request, rows)), catalog.slots[row]
    found, scores = most_alike(model, row, allowed.in_slot(slot), request.n)
    if not len(found):
        every = np.setdiff1d(np.arange(*catalog.slot_starts[slot : slot + 2]), rows)
        why = catalog.why_empty(allowed.conditions, every, f'other items in the slot "{SLOTS[slot]}"')
        raise NothingFitsError(f"Nothing fits: {why}.")
    return [
        Suggestion(catalog.ids[each], SLOTS[slot], score) for each, score in zip(found, scores.tolist(), strict=True)
    ]


def most_alike(model: Model, row: int, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The best of `rows`, which are sorted and in this item's slot, and their likeness."""
    catalog, photos = model.catalog, model.photos
    rows = rows[rows != row]
    of_category = rows[catalog.categories[rows] == catalog.categories[row]]
    target = F.normalize(model.network.compatibility.targets(model.items.vectors[row : row + 1]))[0]
    parts = [of_category] if len(of_category) >= count else [of_category, rows]
    key = F.pad(target, (0, model.recipe.styles))
    rows = union(model.index.probe(catalog.slots[row], key, part) for part in parts)

    picks = torch.from_numpy(rows)
    products = photos.vectors.index_select(0, picks).float().mv(photos.vectors[row].float())
    cosines = products / photos.lengths[picks] / photos.lengths[row]
    overlaps = photos.colours.index_select(0, picks).float().sqrt().mv(photos.colours[row].float().sqrt())
    colours = catalog.items["colour"]
    scores = (
        (cosines + PHOTO_COLOUR_WEIGHT * overlaps).numpy()
        + NAMED_COLOUR_WEIGHT * np.array(pc.equal(colours.take(rows), colours[row]).fill_null(False), bool)
        - OTHER_CATEGORY_COST * (catalog.categories[rows] != catalog.categories[row])
    )
    best = np.argsort(-scores, kind="stable")[:count]
    return rows[best], scores[best]

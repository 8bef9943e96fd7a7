"""From sets of items to looks, with their id, price, style and compatibility."""

import math

import numpy as np
import torch

from outfit.core.errors import OutfitError
from outfit.core.look_ids import look_id
from outfit.core.results import KnownLook, Look
from outfit.core.slots import SLOTS
from outfit.model.model import Model
from outfit.networks.tensors import Items, Outfits, pad
from outfit.search.look_sets import Found
from outfit.search.query import Query

# Half the summed differences between the requested and the achieved shares, past which a look says that it missed.
STYLE_MISS = 0.35
DESCRIBED_TOGETHER = 512


def describe(model: Model, found: list[tuple[Query, Found]]) -> list[Look]:
    """A look that no search has scored has NaN for its score, and is given its items' mean fit."""
    starts = range(0, len(found), DESCRIBED_TOGETHER)
    return [look for start in starts for look in _describe(model, found[start : start + DESCRIBED_TOGETHER])]


def known_look(model: Model, query: Query) -> KnownLook:
    if not query.ids:
        raise OutfitError("items: give at least one item or photo.")
    (look,), curation = describe(model, [(query, Found(frozenset(), math.nan))]), model.curation
    if curation.ban_in(query.catalog_rows):
        return KnownLook(**vars(look), decision="banned")
    if curation.rejected.has(query.shown_rows):
        return KnownLook(**vars(look), decision="rejected")
    return KnownLook(**vars(look), decision="approved" if curation.approved.has(query.shown_rows) else None)


def _describe(model: Model, found: list[tuple[Query, Found]]) -> list[Look]:
    added = [sorted(look.rows) for _, look in found]
    rows = torch.tensor([row for rows in added for row in rows], dtype=torch.long, device=model.device)
    items = Items.concat([*(query.items for query, _ in found), model.items[rows]])
    places = iter(range(len(items.slots)))
    kept = [[next(places) for _ in query.ids] for query, _ in found]
    outfits = Outfits(
        items, pad([own + [next(places) for _ in rows] for own, rows in zip(kept, added, strict=True)]).to(model.device)
    )
    scores = np.array([look.score for _, look in found])
    if np.isnan(scores).any():
        scores = np.where(np.isnan(scores), model.network.compatibility.likelihood(outfits).cpu().numpy(), scores)
    mixtures = model.network.style.mixtures(outfits).tolist()
    figures = zip(scores.tolist(), model.compatibility(outfits).tolist(), mixtures, strict=True)
    catalog, looks = model.catalog, []
    for (query, _), new, (score, compatibility, style) in zip(found, added, figures, strict=True):
        ids = [*query.ids, *(catalog.ids[row] for row in new)]
        worn = sorted(zip([*query.slots, *catalog.slots[new]], ids, strict=True))
        price = float(catalog.prices[[*query.owned_rows, *new]].sum())
        requested = None if query.style is None else [round(share, 6) for share in query.style.tolist()]
        looks.append(
            Look(
                item_ids=[item_id for _, item_id in worn],
                slots=[SLOTS[slot] for slot, _ in worn],
                score=round(score, 4),
                compatibility=compatibility,
                style=model.by_number(style),
                requested_style=requested and model.by_number(requested),
                price=None if math.isnan(price) else round(price, 4),
                note=_style_note(model, style, requested),
                look_id=look_id([*query.names, *ids[len(query.ids) :]]),
            )
        )
    return looks


def _style_note(model: Model, achieved: list[float], requested: list[float] | None) -> str | None:
    if requested is None or (miss := np.abs(np.subtract(achieved, requested)).sum() / 2) <= STYLE_MISS:
        return None
    leader = model.styles[int(np.argmax(achieved))]
    return (
        f"These items and constraints cannot carry the requested style: the look reaches {1 - miss:.0%} of it, "
        f'and is {max(achieved):.0%} style {leader.index}, "{leader.label}".'
    )

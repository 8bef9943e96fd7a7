"""The review queue: what product pages show, and nobody has seen."""

import numpy as np

from outfit.core.pacing import give_way
from outfit.core.results import Queue, QueuedLook
from outfit.core.slots import LAST_CLOTHES_SLOT, SLOT_INDEX
from outfit.curation.pages import product_pages
from outfit.model.catalog import GONE
from outfit.model.model import Model
from outfit.requests import Filters, PageRequest, QueueRequest

# The doubtful looks are the worst of this many pages, which take a few seconds to make.
PAGES_COMPARED = 512
PAGES_TOGETHER = 32


def review_queue(model: Model, request: QueueRequest) -> Queue:
    rows, by_doubt = _in_order(model, request), request.order == "doubtful"
    is_open = _may_show_unseen_looks(model)[rows]
    places = np.flatnonzero(is_open)
    places = places[places >= request.start]
    looks: dict[str, QueuedLook] = {}
    done = 0
    while done < len(places) and done < PAGES_COMPARED and (by_doubt or len(looks) < request.n):
        give_way()
        items = [model.catalog.ids[row] for row in rows[places[done : done + PAGES_TOGETHER]]]
        for item, page in zip(items, product_pages(model, [PageRequest(item=item) for item in items]), strict=True):
            if by_doubt or len(looks) < request.n:
                done += 1
                for look in page if isinstance(page, list) else ():
                    if look.source == "generated" or look.replaced:
                        looks.setdefault(look.look_id, QueuedLook(item, look))
    ordered = sorted(looks.values(), key=lambda each: each.look.compatibility * by_doubt)
    # A page's looks stay together, unless only the worst are wanted.
    chosen = ordered[: request.n] if by_doubt else ordered
    return Queue(chosen, int(places[done]) if done < len(places) else 0, int(is_open.sum()))


def _in_order(model: Model, request: QueueRequest) -> np.ndarray:
    """Outfit sees no traffic, so the most worn items stand for the most visited pages.

    Nearly all of the looks that score worst are around clothes that were seldom worn.
    """
    catalog = model.catalog
    rows = catalog.meeting(model.conditions(Filters(), np.zeros(0, np.int64))).rows
    slots = catalog.slots[rows]
    rows = rows[slots == SLOT_INDEX[request.slot] if request.slot else slots != SLOT_INDEX["other"]]
    worn = model.habits.counts[model.items.seen].cpu().numpy()[rows]
    # Ties are shuffled, always alike, or a reviewer would get every coat before any dress.
    shuffled = np.random.default_rng(0).permutation(len(catalog))[rows]
    is_extra = catalog.slots[rows] > LAST_CLOTHES_SLOT
    return rows[np.lexsort((shuffled, worn, is_extra) if request.order == "doubtful" else (shuffled, is_extra, -worn))]


def _may_show_unseen_looks(model: Model) -> np.ndarray:
    """For each item. A page that approved looks and the shop's own fill, with no stand-in, needs no review."""
    catalog = model.catalog
    for_sale = catalog.meeting(model.conditions(Filters(), np.zeros(0, np.int64))).mask
    intact, is_touched = np.zeros(len(catalog), int), np.zeros(len(catalog), bool)
    for looks in (model.curation.approved, model.own_looks):
        is_here = looks.rows != GONE
        is_whole = np.bincount(looks.owners, ~(is_here & for_sale[looks.rows]), len(looks)) == 0
        intact = np.maximum(intact, np.bincount(looks.rows[is_whole[looks.owners]], minlength=len(catalog)))
        is_touched[looks.rows[is_here & ~is_whole[looks.owners]]] = True
    for looks in (model.curation.rejected, model.curation.pairs):
        is_touched[looks.rows[looks.rows != GONE]] = True
    return is_touched | (intact < PageRequest.model_fields["n"].default)

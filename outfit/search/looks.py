"""From requests for looks to briefs for the beam search, and from what it finds to looks."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace

import numpy as np
import torch

from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.results import Look
from outfit.core.slots import SLOTS
from outfit.model.conditions import Condition
from outfit.model.model import Model
from outfit.requests import GenerateRequest, RecommendRequest, ReplaceRequest, Selection
from outfit.search.describe import describe
from outfit.search.lanes import Brief
from outfit.search.look_sets import search
from outfit.search.plans import plan_look, plan_replacement
from outfit.search.query import Query, catalog_query

ALL_REFUSED = "every look that is left has been rejected, or has a banned pair"
# Up to this many beams of the set network, waking other threads takes longer than the work that they would share.
LONE_THREAD_BEAMS = 32


def generate_brief(model: Model, query: Query, request: GenerateRequest, *also: Condition) -> Brief:
    if not query.ids and query.style is None and query.steering is None and request.candidates is None:
        raise OutfitError("items: give at least one item or photo, or a style or text to start from.")
    plans = plan_look(model, query, request, *also)
    beta = model.recipe.beta if request.beta is None else request.beta
    return Brief(query, plans, request.n, beta or 0.0, request.beam_width, request.popularity)


def replace_brief(model: Model, query: Query, request: ReplaceRequest) -> Brief:
    plan = plan_replacement(model, query, request)
    return Brief(query, [plan], request.n, model.recipe.beta or 0.0, GenerateRequest().beam_width)


def recommend_briefs(model: Model, query: Query, request: RecommendRequest) -> list[Brief]:
    """Looks around the wish list's items that are most in its style, or made of its items alone."""
    shared = {name: getattr(request, name) for name in Selection.model_fields}
    if not request.looks:
        return []

    def starting_from(rows: np.ndarray) -> Query:
        return replace(catalog_query(model, rows, query.style), steering=query.steering)

    if request.owned_only:
        owned = GenerateRequest.parse(
            shared | {"in_stock": bool(request.in_stock), "candidates": query.ids, "n": request.looks}
        )
        return [generate_brief(model, starting_from(query.rows[:0]), owned)]
    assert query.style is not None
    closeness = model.network.style.closeness(query.items.style_logits.unsqueeze(0), query.style.unsqueeze(0))[0]
    seeds = query.rows[closeness.argsort(descending=True, stable=True).cpu().numpy()]
    briefs: list[Brief] = []
    for row in sorted(seeds, key=lambda row: SLOTS[model.catalog.slots[row]] == "other")[: 4 * request.looks]:
        with suppress(NothingFitsError):
            briefs.append(generate_brief(model, starting_from(np.array([row])), GenerateRequest(**shared)))
        if len(briefs) == request.looks:
            break
    return [replace(brief, looks=math.ceil(request.looks / len(briefs))) for brief in briefs]


def find_looks(model: Model, briefs: list[Brief]) -> list[list[Look]]:
    if not briefs:
        return []
    with threads_for(model, briefs):
        found = search(model, briefs)
        flat = [(brief.query, look) for brief, looks in zip(briefs, found, strict=True) for look in looks]
        described = iter(describe(model, flat))
        return [[next(described) for _ in looks] for looks in found]


def threads_for(model: Model, briefs: list[Brief]) -> AbstractContextManager[None]:
    is_small = model.recipe.network == "set" and sum(brief.beam_width for brief in briefs) <= LONE_THREAD_BEAMS
    return _one_thread() if is_small else nullcontext()


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

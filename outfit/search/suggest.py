"""Ranking single items: for a blank in an outfit (eq. 17 to 19), and for a wish list."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.results import Suggestion
from outfit.core.slots import SLOT_INDEX, SLOTS, WEARABLE_SLOTS
from outfit.model.conditions import Condition
from outfit.model.index import EXACT_UP_TO
from outfit.model.model import Model
from outfit.networks.style import style_similarity
from outfit.requests import CompleteRequest, RecommendRequest, Selection
from outfit.search.query import Query
from outfit.search.shortlists import promising

# Beside the cosine of an item to a wish list's taste, what being in its style is worth.
STYLE_WORTH = 1.0


def complete(model: Model, query: Query, request: CompleteRequest, *also: Condition) -> list[Suggestion]:
    if not query.ids:
        raise OutfitError("items: give at least one item or photo to go with.")
    rows = (
        _open_rows(model, query, request, *also) if request.candidates is None else _given_rows(model, query, request)
    )
    picks = torch.from_numpy(rows).to(model.device)
    popularity = request.popularity * model.blend.popularity_of(model.habits, model.items.seen[picks])
    gamma = model.recipe.gamma if request.gamma is None else request.gamma
    return _best(
        model, rows, blank_scores(model, query, rows, popularity + _wishes(model, query, picks), gamma), request.n
    )


def blank_scores(model: Model, query: Query, rows: np.ndarray, prior: Tensor, gamma: float | None) -> Tensor:
    """Eq. 19, blended with the evidence that is no part of the network."""
    network, items, blend = model.network.compatibility, model.items, model.blend
    picks = torch.from_numpy(rows).to(model.device)
    targets = network.targets(items.vectors)[picks]
    scores = blend.fit * network.fill_blank(query.outfit, targets, items.slots[picks], prior / blend.fit)
    if model.styling.rules.clashes:
        scores = scores + _log_harmony(model, query, picks)
    if blend.echo:
        scores = scores + blend.echo * colour_echo(model, query, picks)
    if gamma:
        scores = scores + gamma * style_similarity(query.outfit, items.style_vectors[picks])
    return (
        scores + blend_terms(model, query, rows, blend.columns) @ scores.new_tensor(blend.terms)
        if blend.terms
        else scores
    )


def _log_harmony(model: Model, query: Query, picks: Tensor) -> Tensor:
    """(C,): the log probability that each candidate's worst clash with the query does not hold."""
    given, offered = (query.items.traits, query.items.slots), (model.items.traits[picks], model.items.slots[picks])
    worst = (
        model.styling.between(*given, *offered)
        .amax((0, 2))
        .maximum(model.styling.between(*offered, *given).amax((1, 2)))
    )
    return (1 - worst).log()


def colour_echo(model: Model, query: Query, picks: Tensor) -> Tensor:
    """(C,): how far each candidate repeats the colour of one of the query's items, which their sum would blur."""
    return (model.styling.colours(model.items.traits[picks]) @ model.styling.colours(query.items.traits).T).amax(1)


def blend_terms(model: Model, query: Query, rows: np.ndarray, columns: list[str]) -> Tensor:
    """(C, 2 + columns): having been worn with the query's items, being new, and sharing each column's value."""
    seen, tags = model.items.seen[rows], model.catalog.tag_numbers(tuple(columns))
    own = tags[query.catalog_rows]
    shared = torch.from_numpy(((tags[rows][:, None] == own) & (own >= 0)).any(1)).to(model.device)
    return torch.column_stack([model.habits.familiarity(seen, query.items.seen), seen == 0, shared])


def recommend_items(model: Model, query: Query, request: RecommendRequest) -> list[Suggestion]:
    """Items in the query's style and near its taste, with the slots taking turns so that the list is varied."""
    targets = model.network.compatibility.targets
    taste = F.normalize(F.normalize(targets(query.items.vectors), dim=1).mean(0), dim=0)
    key = F.pad(taste, (0, model.recipe.styles))
    by_slot = []
    for slot, rows in _allowed_rows(model, query, request, [SLOT_INDEX[slot] for slot in WEARABLE_SLOTS]).items():
        rows = model.index.probe(slot, key, rows)
        picks = torch.from_numpy(rows).to(model.device)
        scores = F.normalize(targets(model.items.vectors)[picks], dim=1) @ taste
        if query.style is not None:
            logits = model.items.style_logits[picks].unsqueeze(0)
            scores += STYLE_WORTH * model.network.style.closeness(logits, query.style.unsqueeze(0))[0]
        if query.steering is not None:
            scores += query.steering[rows].to(model.device) / 10
        by_slot.append(_best(model, rows, scores, request.n))

    def is_off_style(suggestion: Suggestion) -> bool:
        """A slot that has run out of the style gives up its turns."""
        leader = model.items.style_logits[model.catalog.rows([suggestion.item_id])].argmax()
        return query.style is not None and bool(query.style[leader] < query.style.max() / 2)

    turns = sorted(
        (pair for ranked in by_slot for pair in enumerate(ranked)),
        key=lambda pair: (is_off_style(pair[1]), pair[0], -pair[1].score),
    )
    return sorted((suggestion for _, suggestion in turns[: request.n]), key=lambda suggestion: -suggestion.score)


def _best(model: Model, rows: np.ndarray, scores: Tensor, count: int) -> list[Suggestion]:
    best, places = scores.topk(min(count, len(rows)))
    catalog = model.catalog
    ranked = zip(rows[places.cpu().numpy()].tolist(), best.tolist(), strict=True)
    return [Suggestion(catalog.ids[row], SLOTS[catalog.slots[row]], score) for row, score in ranked]


def _wishes(model: Model, query: Query, picks: Tensor) -> Tensor | float:
    """What the target style and the words add to each candidate's logit."""
    total: Tensor | float = 0.0 if query.steering is None else query.steering[picks.cpu()].to(model.device)
    if query.style is None:
        return total
    logits = (query.items.style_logits.sum(0) + model.items.style_logits[picks]) / (len(query.ids) + 1)
    closeness = model.network.style.closeness(logits.unsqueeze(0), query.style.unsqueeze(0))[0]
    return total + (model.recipe.beta or 0) * closeness


def _given_rows(model: Model, query: Query, request: CompleteRequest) -> np.ndarray:
    catalog = model.catalog
    rows = np.setdiff1d(catalog.usable_rows(request.candidates or []), query.owned_rows, assume_unique=True)
    if request.slot:
        rows = rows[catalog.slots[rows] == SLOT_INDEX[request.slot]]
    conditions = model.conditions(request, query.catalog_rows, defaults=False)
    kept = rows[catalog.meeting(conditions).mask[rows]]
    if not len(rows):
        in_slot = f' in the slot "{request.slot}"' if request.slot else ""
        raise NothingFitsError(f"Nothing fits: candidates has no item{in_slot} beside the query's own.")
    if not len(kept):
        raise NothingFitsError(f"Nothing fits: {catalog.why_empty(conditions, rows, 'candidates')}.")
    return np.sort(_unbarred(model, query, kept))


def _unbarred(model: Model, query: Query, rows: np.ndarray) -> np.ndarray:
    if model.decisions:
        rows = rows[~np.isin(rows, model.curation.barred_beside(query.catalog_rows))]
    if not len(rows):
        raise NothingFitsError("Nothing fits: every item that is left is banned or rejected with the given ones.")
    return rows


def _open_rows(model: Model, query: Query, request: CompleteRequest, *also: Condition) -> np.ndarray:
    """Candidates from the slot asked for, or from every slot that the outfit has room in."""
    worn = [SLOTS[slot] for slot in query.slots]
    slots = [request.slot] if request.slot else [slot for slot in SLOTS if model.recipe.rules.has_room(worn, slot)]
    if not slots:
        raise NothingFitsError("Nothing fits: the rules leave no slot open. Name one with slot.")
    allowed = _allowed_rows(model, query, request, [SLOT_INDEX[slot] for slot in slots], *also)
    return _unbarred(model, query, np.concatenate([_promising(model, query, *each) for each in allowed.items()]))


def _allowed_rows(
    model: Model, query: Query, selection: Selection, slots: list[int], *also: Condition
) -> dict[int, np.ndarray]:
    catalog = model.catalog
    allowed = catalog.meeting(model.conditions(selection, query.catalog_rows) + also)
    found = {slot: allowed.in_slot(slot) for slot in slots}
    for slot in set(query.slots) & set(slots):
        found[slot] = found[slot][~np.isin(found[slot], query.catalog_rows)]
    if not any(map(len, found.values())):
        what = f'items in the slot "{SLOTS[slots[0]]}"' if len(slots) == 1 else "items in the open slots"
        every = np.flatnonzero(np.isin(catalog.slots, slots))
        raise NothingFitsError(f"Nothing fits: {catalog.why_empty(allowed.conditions, every, what)}.")
    return {slot: rows for slot, rows in found.items() if len(rows)}


def _promising(model: Model, query: Query, slot: int, rows: np.ndarray) -> np.ndarray:
    if len(rows) <= EXACT_UP_TO:
        return rows
    wanted = model.network.compatibility.queries(query.outfit, torch.tensor([slot], device=model.device))[0]
    return promising(model, query, slot, F.pad(wanted, (0, model.recipe.styles)), rows)

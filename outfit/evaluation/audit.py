"""The audit of looks: what the model makes around a held-out outfit's garment, beside what was really worn with it."""

import random
from dataclasses import dataclass
from itertools import chain, compress
from statistics import fmean

import numpy as np

from outfit.core.errors import OutfitError
from outfit.core.limits import MAX_ITEMS
from outfit.core.results import Explanation, Look
from outfit.core.sections import EvaluationSettings
from outfit.core.slots import SLOTS, WEARABLE_SLOTS
from outfit.evaluation.copying import Copier
from outfit.evaluation.generation import LOOKS_PER_ITEM
from outfit.evaluation.look_figures import Figures, Looks, agreement, habits, share_by_query
from outfit.evaluation.pieces import Case, Piece, read_pieces
from outfit.evaluation.ranking import Table
from outfit.evaluation.scorers import answers, usable_ids
from outfit.model.model import Model
from outfit.requests import ExplainRequest, GenerateRequest
from outfit.stylist import Stylist

# The query is from the first of these groups that the outfit has.
QUERY_SLOTS = (("top", "one-piece", "bottom"), ("outerwear",))
WORST_SHOWN = 9
TYPICAL_SHOWN = 6


@dataclass(frozen=True)
class AuditedLook:
    query: str
    item_ids: list[str]
    compatibility: float
    clash: str | None  # What `explain` says, if it finds one.
    real: list[str]  # The held-out outfit that the query is from.


@dataclass(frozen=True)
class Audit:
    queries: int
    answered: int  # Queries that got a look from the model.
    whole_outfits: float  # Of the real outfits, the part that has every slot that a look must have.
    figures: Table  # By figure, then by source of looks. A source lacks a figure that none of its looks can show.
    typical: list[AuditedLook]  # The best look of some random queries.
    worst: list[AuditedLook]  # The lowest scoring looks, one for a query.


def audit_looks(
    stylist: Stylist, trained_on: list[list[str]], held_out: list[list[str]], settings: EvaluationSettings
) -> Audit | None:
    """None if no held-out outfit has a garment and something to wear with it."""
    model = stylist.model
    if not settings.look_requests or not (cases := _cases(_wearable(model, held_out), settings)):
        return None
    # Stock is off, since the items that were really worn may have sold out.
    requests = [
        GenerateRequest(items=[case.query.item_id], n=LOOKS_PER_ITEM, beta=settings.beta, in_stock=False)
        for case in cases
    ]
    # A dress alone can be a whole look, but then there is nothing to audit.
    made = [
        [] if isinstance(looks, OutfitError) else [look for look in looks if len(look.item_ids) > 1]
        for looks in answers(stylist, requests)
    ]
    pieces = read_pieces(model, (item for looks in made for look in looks for item in look.item_ids))
    copier = Copier(_wearable(model, trained_on), settings.seed)
    sources = {
        "model": [[[pieces[item] for item in look.item_ids] for look in looks] for looks in made],
        "copying": [copier.looks(case.query, LOOKS_PER_ITEM) for case in cases],
        "real": [[case.outfit] for case in cases],
    }
    table: Table = {}
    for source, looks in sources.items():
        # That the real outfits agree with themselves says nothing.
        figures = {} if source == "real" else agreement(cases, looks)
        figures |= habits(cases, looks, _optional_slots(model)) | _opinions(stylist, looks)
        for name, estimate in figures.items():
            table.setdefault(name, {}).update({source: estimate} if estimate else {})
    answered = [(case, looks) for case, looks in zip(cases, made, strict=True) if looks]
    lowest = [(case, min(looks, key=lambda look: look.compatibility)) for case, looks in answered]
    return Audit(
        queries=len(cases),
        answered=len(answered),
        whole_outfits=fmean(_is_whole(model, case) for case in cases),
        figures={name: estimates for name, estimates in table.items() if estimates},
        typical=_shown(stylist, [(case, looks[0]) for case, looks in answered[:TYPICAL_SHOWN]]),
        worst=_shown(stylist, sorted(lowest, key=lambda pair: pair[1].compatibility)[:WORST_SHOWN]),
    )


def _wearable(model: Model, outfits: list[list[str]]) -> list[list[Piece]]:
    """Each outfit's items that a look could hold, if there are at least two."""
    usable = usable_ids(model.catalog).intersection(chain.from_iterable(outfits))
    pieces = {item: piece for item, piece in read_pieces(model, usable).items() if piece.slot in WEARABLE_SLOTS}
    kept = ([pieces[item] for item in outfit if item in pieces] for outfit in outfits)
    return [outfit for outfit in kept if 2 <= len(outfit) <= MAX_ITEMS]


def _cases(outfits: list[list[Piece]], settings: EvaluationSettings) -> list[Case]:
    draws, cases = random.Random(settings.seed), []
    for outfit in draws.sample(outfits, len(outfits)):
        groups = ([piece for piece in outfit if piece.slot in slots] for slots in QUERY_SLOTS)
        if garments := next(filter(None, groups), None):
            cases.append(Case(draws.choice(garments), outfit))
    return cases[: settings.look_requests]


def _sold_slots(model: Model) -> set[str]:
    return set(compress(SLOTS, np.diff(model.catalog.slot_starts)))


def _optional_slots(model: Model) -> list[str]:
    rules = model.recipe.rules
    optional = _sold_slots(model) - rules.core_slots - set(rules.required)
    return [slot for slot in WEARABLE_SLOTS if slot in optional]


def _is_whole(model: Model, case: Case) -> bool:
    rules, worn = model.recipe.rules, {piece.slot for piece in case.outfit}
    required = _sold_slots(model).intersection(rules.required)
    return any(worn >= {*core, *required} for core in rules.cores)


def _opinions(stylist: Stylist, answered: list[Looks]) -> Figures:
    """What the model itself says of the looks."""
    by_query = [[[piece.item_id for piece in look] for look in looks if len(look) > 1] for looks in answered]
    # `explain` is slow, so it sees one look of each query, with the ranks taking turns.
    outfits = [looks[turn % len(looks)] for turn, looks in enumerate(by_query) if looks]
    return {
        "called_a_clash": share_by_query([said.clashes] for said in _explained(stylist, outfits) if said),
        "mean_score": share_by_query([score] for score in stylist.scores(outfits)) if outfits else None,
    }


def _explained(stylist: Stylist, outfits: list[list[str]]) -> list[Explanation | None]:
    """All None for a model that cannot explain."""
    said = answers(stylist, [ExplainRequest(items=outfit, n=1) for outfit in outfits])
    return [None if isinstance(answer, OutfitError) else answer for answer in said]


def _shown(stylist: Stylist, chosen: list[tuple[Case, Look]]) -> list[AuditedLook]:
    explanations = _explained(stylist, [look.item_ids for _, look in chosen])
    return [
        AuditedLook(
            query=case.query.item_id,
            item_ids=look.item_ids,
            compatibility=look.compatibility,
            clash=said.sentence if said and said.clashes else None,
            real=[piece.item_id for piece in case.outfit],
        )
        for (case, look), said in zip(chosen, explanations, strict=True)
    ]

"""From a request's rules and constraints to the ways that a look could be built."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.results import Look
from outfit.core.rules import SlotRules
from outfit.core.slots import SLOT_INDEX, SLOTS, Slot
from outfit.model.catalog import Allowed, Catalog
from outfit.model.conditions import Among, Condition, Excluded, Priced
from outfit.model.model import Model
from outfit.requests import GenerateRequest, ReplaceRequest
from outfit.search.query import Query

# Sums of prices are off by rounding, which must not decide whether a look is within budget.
ROUNDING = 1e-6


class _TooDearError(NothingFitsError):
    def __init__(self, budget: float, cheapest: float) -> None:
        super().__init__(f"the budget is {budget:,.2f}, and the cheapest look costs {cheapest:,.2f}")
        self.cheapest = cheapest


@dataclass(frozen=True)
class Step:
    slot: int
    required: bool
    rows: np.ndarray  # The allowed items, sorted.


@dataclass(frozen=True)
class Plan:
    """Slots to fill, required ones first. A plan exists only if some look meets it."""

    steps: list[Step]
    budget: float  # What is left for added items.


def rules_for(model: Model, request: GenerateRequest) -> SlotRules:
    """The rules that this request's looks obey. A shop that sells no shoes can still make looks."""
    rules, sold = request.rules or model.recipe.rules, np.diff(model.catalog.slot_starts)
    usual = [
        slot for slot in rules.required if slot not in request.forbid and (request.rules or sold[SLOT_INDEX[slot]])
    ]
    required = [*usual, *request.require]
    return rules if required == rules.required else rules.model_copy(update={"required": required})


def is_valid(model: Model, request: GenerateRequest, look: Look) -> bool:
    """The look keeps the request's items, repeats nothing, and obeys its rules."""
    slots: dict[str, Any] = dict(zip(look.item_ids, look.slots, strict=True))
    if len(slots) < len(look.item_ids) or not slots.keys() >= set(request.items):
        return False
    return rules_for(model, request).is_wearable(slots.values(), [slots[item] for item in set(request.items)])


def plan_look(model: Model, query: Query, request: GenerateRequest, *also: Condition) -> list[Plan]:
    """One plan for each core, gender and age group that the query leaves open."""
    catalog, rules = model.catalog, rules_for(model, request)
    worn: Counter[Slot] = Counter(SLOTS[slot] for slot in query.slots)
    _check_query(worn, request, rules)
    _check_bans(model, query)
    conditions = (*model.conditions(request, query.catalog_rows), *also)
    if request.candidates is not None:
        conditions += (Among(tuple(request.candidates)),)
    plans, refusals = [], []
    for core in _cores(worn, request, rules):
        required = [*core, *rules.required]
        steps = list(_steps(worn, required, {*request.forbid, *(rules.core_slots - set(core))}, rules))
        for audience in itertools.product(*catalog.open_audiences(request, query.catalog_rows)):
            try:
                plans.append(_plan(model, query, steps, conditions + audience, request.budget))
            except NothingFitsError as refusal:
                refusals.append(refusal)
    if not plans:
        # If some look fails only on its price, that is all there is to mend.
        if too_dear := [refusal for refusal in refusals if isinstance(refusal, _TooDearError)]:
            refusals = [min(too_dear, key=lambda refusal: refusal.cheapest)]
        raise NothingFitsError(f"Nothing fits: {'; and '.join(dict.fromkeys(map(str, refusals)))}.")
    return plans


def plan_replacement(model: Model, query: Query, request: ReplaceRequest) -> Plan:
    """`query` holds the items that stay."""
    catalog = model.catalog
    _check_bans(model, query)
    conditions = (*model.conditions(request, catalog.rows(request.items)), Excluded((request.item,)))
    (row,) = catalog.rows([request.item])
    slot = SLOTS[catalog.slots[row]]
    try:
        return _plan(model, query, [(slot, True)], conditions, request.budget)
    except NothingFitsError as reason:
        raise NothingFitsError(f"Nothing fits: {reason}.") from None


def _check_bans(model: Model, query: Query) -> None:
    if model.decisions and (ban := model.curation.ban_in(query.catalog_rows)):
        raise NothingFitsError(f"Nothing fits: {ban}.")


def _check_query(worn: Counter[Slot], request: GenerateRequest, rules: SlotRules) -> None:
    for slot in request.forbid:
        if slot in request.require:
            raise OutfitError(f'The slot "{slot}" is both required and forbidden.')
        if worn[slot]:
            raise NothingFitsError(f'Nothing fits: a query item is in the forbidden slot "{slot}".')
    for slot, count in worn.items():
        if not rules.accepts(slot, count):
            most = rules.capacity(slot)
            raise NothingFitsError(
                f'Nothing fits: the query has {count} in the slot "{slot}", and the rules allow {most}.'
            )


def _cores(worn: Counter[Slot], request: GenerateRequest, rules: SlotRules) -> list[list[Slot]]:
    needed = rules.core_slots & {*worn, *rules.required}
    cores = [core for core in rules.cores if needed <= set(core)]
    choices = " or ".join(" + ".join(core) for core in cores or rules.cores)
    if not cores:
        raise NothingFitsError(f"Nothing fits: the rules make a look of {choices}, not {' + '.join(sorted(needed))}.")
    if not (cores := [core for core in cores if not set(core) & set(request.forbid)]):
        raise NothingFitsError(f"Nothing fits: the look needs {choices}, which the forbidden slots rule out.")
    return cores


def _steps(
    worn: Counter[Slot], required: Sequence[Slot], closed: set[Slot], rules: SlotRules
) -> Iterator[tuple[Slot, bool]]:
    """The paper's two directions: forwards from the query's first slot to the end, then backwards to the start.

    The core comes before all else, since it decides which other slots a look should fill.
    """
    first = min((SLOT_INDEX[slot] for slot in worn), default=0)
    order = [*SLOTS[first:], *reversed(SLOTS[:first])]
    missing, core_slots = [slot for slot in order if slot in required and not worn[slot]], rules.core_slots
    for slot in sorted(missing, key=lambda slot: slot not in core_slots):
        if rules.most.get(slot) == 0:
            raise NothingFitsError(f'Nothing fits: the slot "{slot}" is required, and the rules allow nothing in it.')
        yield slot, True
    for slot in order:
        if slot not in closed:
            yield from [(slot, False)] * (rules.capacity(slot) - worn[slot] - (slot in missing))


def _plan(
    model: Model,
    query: Query,
    slots: list[tuple[Slot, bool]],
    conditions: tuple[Condition, ...],
    budget: float | None,
) -> Plan:
    catalog, barred = model.catalog, model.curation.partners(query.catalog_rows)[1]
    allowed = catalog.meeting(conditions if budget is None else (*conditions, Priced()))
    steps = [_step(catalog, query, allowed, SLOT_INDEX[slot], required) for slot, required in slots]
    steps = _without_barred(catalog, steps, barred) if len(barred) else steps
    steps = [step for step in steps if len(step.rows)]
    if budget is None:
        return Plan(steps, math.inf)
    spent = spent_on(catalog, query.owned_rows)
    cheapest = spent + sum(catalog.prices[step.rows].min() for step in steps if step.required)
    if cheapest > budget + ROUNDING:
        raise _TooDearError(budget, cheapest)
    return Plan(steps, budget - spent + ROUNDING)


def spent_on(catalog: Catalog, rows: np.ndarray) -> float:
    """What these items take of a budget."""
    if np.isnan(prices := catalog.prices[rows]).any():
        raise OutfitError(f'A budget needs prices, and "{catalog.ids[rows[np.isnan(prices)][0]]}" has none.')
    return float(prices.sum())


def _step(catalog: Catalog, query: Query, allowed: Allowed, slot: int, required: bool) -> Step:
    rows = allowed.in_slot(slot)
    if slot in query.slots:
        rows = rows[~np.isin(rows, query.catalog_rows)]
    if required and not len(rows):
        every = np.arange(*catalog.slot_starts[slot : slot + 2])
        raise NothingFitsError(catalog.why_empty(allowed.conditions, every, f'items in the slot "{SLOTS[slot]}"'))
    return Step(slot, required, rows)


def _without_barred(catalog: Catalog, steps: list[Step], barred: np.ndarray) -> list[Step]:
    is_free = np.ones(len(catalog), bool)
    is_free[barred] = False
    steps = [Step(step.slot, step.required, step.rows[is_free[step.rows]]) for step in steps]
    for step in steps:
        if step.required and not len(step.rows):
            raise NothingFitsError(
                f'every remaining item in the slot "{SLOTS[step.slot]}" is banned with the given ones'
            )
    return steps

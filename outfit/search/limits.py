"""The constraints that depend on what a beam already holds: its budget, banned pairs, and one item of a category."""

import math

import numpy as np
import torch
from torch import Tensor

from outfit.data.columns import spans
from outfit.model.model import Model
from outfit.networks.tensors import PAD
from outfit.search.lanes import Lane
from outfit.search.pools import Pools


class Limits:
    def __init__(self, model: Model, lanes: list[Lane], pools: Pools) -> None:
        self.pools, rows = pools, pools.rows
        self.prices = self.categories = None
        budgets = np.array([lane.plan.budget for lane in lanes])
        if np.isfinite(budgets).any():
            prices = np.where(rows == PAD, 0, np.nan_to_num(model.catalog.prices[rows]))
            self.prices = torch.from_numpy(prices).to(model.device)
            offered = pools.of_candidates(np.where(rows == PAD, np.inf, prices))
            needed = np.where(pools.required, offered.min(2), 0)
            # (T, R): the most that may be spent after each step, leaving enough for the required steps to come.
            self.most_spent = torch.from_numpy(budgets - (needed.sum(0) - needed.cumsum(0))).to(model.device)
        if any(_fills_a_slot_twice(lane) for lane in lanes):
            categories = np.where(rows == PAD, -1, model.catalog.categories[rows])
            self.categories = torch.from_numpy(categories).to(model.device)
            self.optional = torch.from_numpy(~pools.required).to(model.device)
        self.bans = _banned_pairs(model, pools) if len(model.curation.pairs) else None

    def enforce(self, costs: Tensor, members: Tensor, step: int) -> Tensor:
        """A step's `costs` (R, 1, M), made infinite for each beam that a candidate would take past a limit."""
        pools = self.pools
        if self.prices is not None:
            spent = self.prices[members[:, :, pools.queries.shape[1] :]].sum(2, keepdim=True)
            spent = spent + pools.of_candidates(self.prices)[step].unsqueeze(1)
            costs = torch.where(spent > self.most_spent[step, :, None, None], math.inf, costs)
        if self.bans is not None:
            numbers, conflicts = self.bans
            costs = torch.where(conflicts[step][numbers.take(members)].any(2), math.inf, costs)
        if self.categories is not None:
            # A second item in a slot is of another category: a necklace with earrings, not more earrings.
            offered = pools.of_candidates(self.categories)[step, :, None, :, None]
            twice = (self.categories[members].unsqueeze(2) == offered).any(3)
            costs = torch.where(twice & self.optional[step, :, None, None], math.inf, costs)
        return costs


def _banned_pairs(model: Model, pools: Pools) -> tuple[Tensor, Tensor] | None:
    """A number for each entry, 0 unless it is in a ban, and (T, numbers, M): the candidates that it is banned with."""
    steps, lanes, size = pools.shape
    entries = np.flatnonzero(pools.of_candidates(pools.rows) != PAD)
    rows, offsets = pools.rows[entries], entries // size % lanes * len(model.catalog)
    places, partners = model.curation.partners(rows)
    is_pooled = np.zeros(len(model.catalog), bool)
    is_pooled[rows] = True
    places, partners = places[is_pooled[partners]], partners[is_pooled[partners]]
    # Each lane has pools of its own, and an item may be in several of them.
    order = (keys := offsets + rows).argsort()
    first, last = (keys[order].searchsorted(offsets[places] + partners, side) for side in ("left", "right"))
    worn, offered = entries[places.repeat(last - first)], entries[order[spans(first, last - first)]]
    if not len(worn):
        return None
    numbers = np.zeros(len(pools.rows), np.int64)
    numbers[worn] = 1
    numbers *= numbers.cumsum()
    conflicts = np.zeros((steps, numbers.max() + 1, size), bool)
    conflicts[offered // (lanes * size), numbers[worn], offered % size] = True
    return torch.from_numpy(numbers).to(model.device), torch.from_numpy(conflicts).to(model.device)


def _fills_a_slot_twice(lane: Lane) -> bool:
    added = [step.slot for step in lane.plan.steps]
    return len(set(added) - set(lane.query.slots)) < len(added)

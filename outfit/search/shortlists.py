"""For each step of each plan, the few dozen items that the beam chooses among."""

import math
from collections import defaultdict

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.data.columns import union
from outfit.model.index import EXACT_UP_TO
from outfit.model.model import Model
from outfit.networks.tensors import PAD
from outfit.search.lanes import Lane
from outfit.search.query import Query


def make_shortlists(model: Model, lanes: list[Lane], keys: Tensor, size: int) -> np.ndarray:
    """(R, T, size) catalog rows. `keys` are (R, T, key width)."""
    shortlists = np.full((*keys.shape[:2], size), PAD)
    together, is_small = defaultdict(list), (np.diff(model.catalog.slot_starts) <= EXACT_UP_TO).tolist()
    for number, lane in enumerate(lanes):
        for place, step in enumerate(lane.plan.steps):
            if is_small[step.slot] and math.isinf(lane.plan.budget):
                together[step.slot].append((number, place))
            else:
                found = _shortlist(model, lane, place, keys[number, place], size)
                shortlists[number, place, : len(found)] = found
    # The usual case is one product for each slot, for all lanes.
    found_together = []
    for slot, places in together.items():
        first, last = model.catalog.slot_starts[slot : slot + 2].tolist()
        appeals = np.full((len(places), last - first), -np.inf, np.float32)
        for appeal, (number, place) in zip(appeals, places, strict=True):
            rows = lanes[number].plan.steps[place].rows
            appeal[rows - first] = lanes[number].appeal.of(rows)
        numbers, steps = map(list, zip(*places, strict=True))
        scores = model.key_scores(keys[numbers, steps], slice(first, last)) + torch.from_numpy(appeals).to(keys.device)
        best, picks = scores.topk(min(size, last - first), dim=1)
        picks = (picks + first).masked_fill(best.isinf(), PAD)
        found_together.append(F.pad(picks, (0, size - picks.shape[1]), value=PAD))
    if together:  # Read at once, since each reading waits for a GPU.
        shortlists[tuple(np.concatenate(list(together.values())).T)] = torch.cat(found_together).cpu().numpy()
    return shortlists


def _shortlist(model: Model, lane: Lane, place: int, key: Tensor, size: int) -> np.ndarray:
    step, prices = lane.plan.steps[place], model.catalog.prices

    def best(rows: np.ndarray, count: int) -> np.ndarray:
        rows = promising(model, lane.query, step.slot, key, rows)
        fits = model.key_scores(key.unsqueeze(0), torch.from_numpy(rows).to(key.device))[0].cpu()
        return rows[(fits + torch.from_numpy(lane.appeal.of(rows))).topk(min(count, len(rows))).indices.numpy()]

    if math.isinf(lane.plan.budget):
        return best(step.rows, size)
    # Half of the list keeps to a fair share of the spare money, so the lists always hold a look within budget.
    cheapest = [prices[other.rows].min() for other in lane.plan.steps if other.required]
    floor, spare = cheapest[place] if step.required else 0, lane.plan.budget - sum(cheapest)
    costs = prices[step.rows] - floor
    modest = best(step.rows[costs <= spare / (len(cheapest) + 1)], size // 2)
    return np.concatenate([modest, best(step.rows[(costs <= spare) & ~np.isin(step.rows, modest)], size - len(modest))])


def promising(model: Model, query: Query, slot: int, key: Tensor, rows: np.ndarray) -> np.ndarray:
    """Of a large slot's sorted `rows`: what the index finds, and what popularity, habit or the words could raise."""
    if len(rows) <= EXACT_UP_TO:
        return rows
    known = np.concatenate([model.best_sellers[slot], query.companions(model)[0]])
    parts = [model.index.probe(slot, key, rows), known[rows[rows.searchsorted(known).clip(max=len(rows) - 1)] == known]]
    if query.steering is not None:
        parts.append(rows[query.steering[rows].topk(EXACT_UP_TO // 2).indices.numpy()])
    return union(parts)

"""Several looks for each of many requests, chosen one after another so that together they offer a choice."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from outfit.core.limits import MAX_BEAM_WIDTH
from outfit.model.model import Model
from outfit.networks.tensors import PAD
from outfit.search.beam import BeamSearch
from outfit.search.lanes import Appeal, Brief, Lane
from outfit.search.objective import Beams
from outfit.search.pools import Pools, make_pools

POOL_SIZE = 48
# The best items of a large slot are much alike, so it takes this many times as many to offer a real choice. It takes
# as many to find the few looks that are in a given mixture of styles.
GREAT_EFFORT = 3
# Keeps one pass within a CPU's cache, whatever the number of requests. A GPU takes far more.
MOST_BEAMS = 256
# A later look uses an earlier look's item only if there is no other, and shuns its lookalikes.
REUSE_COST = 1000.0
LOOKALIKE_COST = 0.3
# It shuns the items of the rejected looks for its query too, or it would be one of those with other earrings.
REJECTED_COST = 2.0
# If decisions have ruled out every beam, the search is run again this many times as wide.
WIDENING = 4


@dataclass(frozen=True)
class Found:
    rows: frozenset[int]  # The added items.
    score: float


def search(model: Model, briefs: list[Brief]) -> list[list[Found]]:
    """Each brief's looks, best first. Only decisions can leave a brief with none."""
    found = _search_in_groups(model, briefs)
    if len(model.curation.rejected) or len(model.curation.pairs):
        short = [
            number
            for number, brief in enumerate(briefs)
            if len(found[number]) < brief.looks and brief.beam_width < MAX_BEAM_WIDTH
        ]
        wider = [replace(briefs[n], beam_width=min(WIDENING * briefs[n].beam_width, MAX_BEAM_WIDTH)) for n in short]
        for number, looks in zip(short, search(model, wider) if short else [], strict=True):
            found[number] = max(found[number], looks, key=len)
    return found


def _search_in_groups(model: Model, briefs: list[Brief]) -> list[list[Found]]:
    groups = defaultdict(list)
    for number, brief in enumerate(briefs):
        groups[brief.beam_width, GREAT_EFFORT if model.index.has_large_slot or brief.is_mixture else 1].append(number)
    found: dict[int, list[Found]] = {}
    for (width, effort), numbers in groups.items():
        # Briefs of a like size waste less on padding.
        numbers.sort(key=lambda number: (briefs[number].looks, len(briefs[number].query.rows)))
        together = max(1, MOST_BEAMS * (32 if model.device.type == "cuda" else 1) // width)
        for start in range(0, len(numbers), together):
            part = numbers[start : start + together]
            found |= zip(part, _search_together(model, [briefs[number] for number in part], width, effort), strict=True)
    return [sorted(found[number], key=lambda look: -look.score) for number in range(len(briefs))]


def _search_together(model: Model, briefs: list[Brief], width: int, effort: int) -> list[list[Found]]:
    appeals = [Appeal.for_brief(model, brief) for brief in briefs]
    lanes = [Lane(brief, plan, appeal) for brief, appeal in zip(briefs, appeals, strict=True) for plan in brief.plans]
    owners = [number for number, brief in enumerate(briefs) for _ in brief.plans]
    pools = make_pools(model, lanes, max(POOL_SIZE * effort, width))
    beam_search, earlier = BeamSearch(model, lanes, pools, width, effort), EarlierLooks(model, lanes, pools)
    found: list[list[Found]] = [[] for _ in briefs]

    def is_new(owner: int, look: Found) -> bool:
        if any(look.rows == other.rows for other in found[owner]):
            return False
        return not model.curation.rejected.has([*briefs[owner].query.shown_rows, *look.rows])

    rounds = max(brief.looks for brief in briefs)
    for done in range(rounds):
        beams = beam_search.run(earlier.handicaps, earlier.thresholds())
        chosen = np.full((len(briefs), pools.shape[0]), PAD)
        for owner, (_, look, entries) in _best_new_looks(pools, beams, owners, is_new).items():
            if done < briefs[owner].looks:
                found[owner].append(look)
                chosen[owner] = entries
        if done + 1 < rounds:
            earlier.add(torch.from_numpy(chosen[owners]).to(model.device))
    return found


def _best_new_looks(
    pools: Pools, beams: Beams, owners: list[int], is_new: Callable[[int, Found], bool]
) -> dict[int, tuple[float, Found, np.ndarray]]:
    """For each brief, over its lanes, the best look that it does not have yet: its rank, itself and its entries."""
    best: dict[int, tuple[float, Found, np.ndarray]] = {}
    added = beams.members[:, :, pools.queries.shape[1] :].cpu().numpy()
    for owner, *lane in zip(owners, added, *torch.stack([beams.score, beams.handicap]).tolist(), strict=True):
        for entries, score, handicap in zip(*lane, strict=True):
            look = Found(frozenset(pools.rows[entries].tolist()) - {PAD}, score)
            if handicap < math.inf and is_new(owner, look):
                if owner not in best or score - handicap > best[owner][0]:
                    best[owner] = score - handicap, look, entries
                break
    return best


class EarlierLooks:
    """What the looks that a lane's request already has mean for its next one."""

    def __init__(self, model: Model, lanes: list[Lane], pools: Pools) -> None:
        self.pools, self.styling, self.count = pools, model.styling, 0
        self.rows = torch.from_numpy(pools.rows).to(model.device)
        self.categories = torch.from_numpy(model.catalog.categories[pools.rows]).to(model.device)
        self.handicaps = torch.where(pools.of_candidates(self.rows) == PAD, math.inf, 0.0)  # (T, R, M)
        if len(model.curation.rejected):
            self.handicaps += REJECTED_COST * torch.from_numpy(_were_rejected(model, lanes, pools)).to(model.device)
        self.filled = torch.zeros_like(pools.slots)  # (T, R): how many of the looks fill each step's slot.

    def thresholds(self) -> Tensor:
        """A slot that a third of such outfits fill is in one of three looks: each look rounds the running total."""
        return ((self.filled + 0.5) / (self.count + 1)).logit()

    def add(self, entries: Tensor) -> None:
        """`entries` (R, T) are the added items of each lane's newest look."""
        pools, look = self.pools, self.pools.outfits(entries.unsqueeze(1))
        self.count += 1
        self.filled += (pools.slots.unsqueeze(2) == look.slots).any(2)
        reused = (pools.of_candidates(self.rows).unsqueeze(3) == self.rows[entries].unsqueeze(1)).any(3)
        # A lookalike is of the same category and colour.
        same_category = pools.of_candidates(self.categories).unsqueeze(3) == self.categories[entries].unsqueeze(1)
        colours = self.styling.colours(pools.items.traits)
        alike = (pools.of_candidates(colours) @ look.gather(colours).mT * same_category).amax(3)
        self.handicaps = self.handicaps + REUSE_COST * reused + LOOKALIKE_COST * alike


def _were_rejected(model: Model, lanes: list[Lane], pools: Pools) -> np.ndarray:
    """(T, R, M): whether each candidate is in a rejected look that has all of its lane's query."""
    rejected, offered = model.curation.rejected, pools.of_candidates(pools.rows)
    marks = np.zeros(offered.shape, bool)
    for number, lane in enumerate(lanes):
        if len(looks := rejected.holding(lane.query.shown_rows)):
            marks[:, number] = np.isin(offered[:, number], rejected.items_of(looks), kind="table")
    return marks

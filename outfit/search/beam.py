"""Beam search for one look in each of many lanes.

Each step offers every beam the candidates for one slot. A cheap estimate proposes the most promising additions, which
are scored exactly and compete with leaving an optional slot empty.
"""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.pacing import give_way
from outfit.model.model import Model
from outfit.networks.tensors import PAD, Outfits, is_asynchronous
from outfit.search.lanes import Lane
from outfit.search.limits import Limits
from outfit.search.objective import Beams, Objective, in_mean, spread
from outfit.search.pools import Pools, trait_costs

# The additions scored exactly at each step, in beam widths. Early items shape the whole look and are cheap to score.
BREADTHS = (4, 2, 1)
# A slot that the look should fill stays empty only if that gains this much, as when all that is on offer clashes.
SKIPPING_COST = 4.0


class BeamSearch:
    """R lanes of W beams, over T steps of M candidates."""

    def __init__(self, model: Model, lanes: list[Lane], pools: Pools, width: int, effort: int) -> None:
        self.network, self.styling = model.network.compatibility.for_search(pools.items.vectors), model.styling
        self.pools, self.width, self.effort = pools, width, effort
        self.objective, self.limits = Objective(model, self.network, lanes, pools), Limits(model, lanes, pools)
        self.required = torch.from_numpy(pools.required).to(model.device)
        self.entries = pools.of_candidates(torch.arange(len(pools.rows), device=model.device))
        self.targets = pools.of_candidates(self.network.targets(pools.items.vectors)).mT
        self.traits = pools.of_candidates(pools.items.traits).mT
        self.style_logits = pools.of_candidates(pools.items.style_logits).mT.unsqueeze(3)
        members = pools.queries.unsqueeze(1)
        nothing = pools.appeals.new_zeros(len(lanes), 1)
        # If the first step must add an item, the query's own score decides nothing.
        score = nothing if pools.required[0].all() else self.objective.of(members, nothing, nothing)
        self.start = Beams(members, nothing, nothing, score, nothing)
        self._first_prospects: tuple[Tensor, Tensor] | None = None

    def run(self, handicaps: Tensor, thresholds: Tensor) -> Beams:
        """The last beams, best first.

        `handicaps` (T, R, M) count against candidates. An optional step is taken if the log odds of its slot being
        filled pass its entry in `thresholds` (T, R).
        """
        beams, odds = self.start, None
        for step, required in enumerate(self.pools.required):
            give_way()
            if required.all():
                beams, odds = self._grown(beams, step, handicaps[step]).best(self.width), None
                continue
            odds = self._slot_odds(beams) if odds is None else odds
            adding, skipping = self._optional_costs(odds, step, thresholds[step])
            unchanged = replace(
                beams, members=F.pad(beams.members, (0, 1), value=PAD), handicap=beams.handicap + skipping
            )
            lanes = self._lanes_taking(adding)
            if lanes is not None and not len(lanes):
                beams = unchanged
            else:
                beams = self._grown(beams, step, handicaps[step] + adding, lanes).beside(unchanged).best(self.width)
                odds = None
        return beams

    def _lanes_taking(self, adding: Tensor) -> Tensor | None:
        """The lanes that may add an item. None stands for all, as on a GPU, where the host would wait to know."""
        if is_asynchronous(adding.device):
            return None
        lanes = adding[:, 0].isfinite().nonzero()[:, 0]
        return lanes if len(lanes) < len(adding) else None

    def _slot_odds(self, beams: Beams) -> Tensor:
        """(R, slots). Each lane's best beam speaks for the lane."""
        return self.network.slot_odds(self.pools.outfits(beams.members[:, :1])) + self.styling.slot_shifts

    def _optional_costs(self, odds: Tensor, step: int, thresholds: Tensor) -> tuple[Tensor, Tensor]:
        """(R, 1) twice: the cost of adding an item, and of adding none."""
        odds = odds.gather(1, self.pools.slots[step, :, None])
        required, thresholds = self.required[step, :, None], thresholds.unsqueeze(1)
        adding = torch.where((odds < thresholds) & ~required, math.inf, 0.0)
        return adding, torch.where(required, math.inf, SKIPPING_COST * (odds >= thresholds))

    def _grown(self, beams: Beams, step: int, handicaps: Tensor, lanes: Tensor | None = None) -> Beams:
        """The most promising additions to the beams. If `lanes` are given, all of the others' are ruled out."""
        pools = self.pools
        handicaps = self.limits.enforce(handicaps.unsqueeze(1), beams.members, step) + beams.handicap.unsqueeze(2)
        # Every look of a request starts from the same beams.
        prospects = (step == 0 and self._first_prospects) or self._prospects(beams, step, handicaps, lanes)
        if step == 0 and pools.required[0].all():
            self._first_prospects = prospects
        estimates, discords = prospects[0] - handicaps, prospects[1]
        tried = self.effort * self.width * BREADTHS[min(step, len(BREADTHS) - 1)]
        picks = estimates.flatten(1).topk(min(tried, estimates[0].numel()), dim=1, sorted=False).indices
        parents, candidates = beams.take(picks // estimates.shape[2]), picks % estimates.shape[2]

        members = torch.cat([parents.members, self.entries[step].gather(1, candidates).unsqueeze(2)], dim=2)
        appeal, discord = (
            parents.appeal + pools.appeals[step].gather(1, candidates),
            discords.flatten(1).gather(1, picks),
        )
        score = self.objective.of(members, appeal, discord, lanes)
        return Beams(members, appeal, discord, score, handicaps.flatten(1).gather(1, picks))

    def _prospects(self, beams: Beams, step: int, handicaps: Tensor, lanes: Tensor | None) -> tuple[Tensor, Tensor]:
        """(R, W, M) twice: about what each beam would score with each candidate, and the discord in that."""
        outfits = self.pools.outfits(beams.members)
        costs = trait_costs(self.styling, outfits, self.pools.slots[step])
        discords = beams.discord.unsqueeze(2).baddbmm(costs, self.traits[step])
        return self._estimates(beams, outfits, step, handicaps, lanes) - discords, discords

    def _estimates(self, beams: Beams, outfits: Outfits, step: int, handicaps: Tensor, lanes: Tensor | None) -> Tensor:
        shape = (*beams.score.shape, -1)
        asking, slots = outfits, self.pools.slots[step]
        if lanes is not None:
            asking, slots = self.pools.outfits(beams.members.index_select(0, lanes)), slots[lanes]
        queries, normalisers = self.network.proposals(asking, slots.repeat_interleave(shape[1]))
        logits = spread(queries, lanes, shape) @ self.targets[step]
        if normalisers is None:
            normalisers = logits.masked_fill(handicaps.isinf(), -1e9).amax(2)
        else:
            normalisers = spread(normalisers, lanes, shape)
        sizes = outfits.sizes.view(shape) + 1.0
        gains = self.pools.coherence.unsqueeze(2) * (logits - normalisers.view(shape)) + self.pools.appeals[
            step
        ].unsqueeze(1)
        estimates = (beams.score + beams.discord).unsqueeze(2) + in_mean(gains, sizes)
        if not self.objective.is_steered:
            return estimates
        sums = outfits.sum(self.pools.items.style_logits).view(shape).mT
        grown = ((sums.unsqueeze(3) + self.style_logits[step]) / sizes.unsqueeze(1)).flatten(2)
        styles = self.objective.style(torch.cat([sums / (sizes.mT - 1).clamp(min=1), grown], dim=2))
        return estimates + styles[:, shape[1] :].view_as(estimates) - styles[:, : shape[1], None]

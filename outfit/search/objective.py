"""What the search maximises: eq. 20, with the appeal of a look's items and the cost of its pairs."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from outfit.model.model import Model
from outfit.networks.compatibility import Compatibility
from outfit.search.lanes import Lane
from outfit.search.pools import Pools

# Beside beta: the cost of missing a requested mixture. Eq. 20 alone is nearly content with the larger style.
MIXTURE_WEIGHT = 0.5
# Once a style's share is near 0, only its logarithm still shows the way to it.
DIVERGENCE_WEIGHT = 0.25


@dataclass(frozen=True)
class Beams:
    """Looks in the making: W in each of R lanes. Every field but the first is (R, W)."""

    members: Tensor  # (R, W, L): entries of the pools, the query's first.
    appeal: Tensor  # The sum over the added items.
    discord: Tensor  # The sum over the pairs that have an added item.
    score: Tensor  # The objective.
    handicap: Tensor  # What steers the search and is no part of the score. Infinite if a constraint is broken.

    def best(self, count: int) -> Self:
        ranks = self.score - self.handicap
        return self.take(ranks.topk(min(count, ranks.shape[1]), dim=1).indices)

    def take(self, beams: Tensor) -> Self:
        members, *terms = vars(self).values()
        kept = members.gather(1, beams.unsqueeze(2).expand(-1, -1, members.shape[2]))
        return type(self)(kept, *(term.gather(1, beams) for term in terms))

    def beside(self, others: Self) -> Self:
        return type(self)(
            *(torch.cat(pair, dim=1) for pair in zip(vars(self).values(), vars(others).values(), strict=True))
        )


class Objective:
    def __init__(self, model: Model, network: Compatibility, lanes: list[Lane], pools: Pools) -> None:
        self.network, self.pools = network, pools
        self.is_steered = any(lane.query.style is not None for lane in lanes)
        if self.is_steered:
            self.closeness = model.network.style.closeness_to(pools.styles)
            self.betas = pools.styles.new_tensor([[lane.brief.beta] for lane in lanes])
            mixed = [[lane.brief.is_mixture] for lane in lanes]
            self.mixing = MIXTURE_WEIGHT * self.betas * self.betas.new_tensor(mixed) if any(map(any, mixed)) else None

    def of(self, members: Tensor, appeal: Tensor, discord: Tensor, lanes: Tensor | None = None) -> Tensor:
        """(R, W). If `lanes` are given, the others' figures mean nothing."""
        outfits = self.pools.outfits(members)
        fits = self.network.likelihood(outfits if lanes is None else self.pools.outfits(members.index_select(0, lanes)))
        fits, sizes = spread(fits, lanes, appeal.shape), outfits.sizes.view_as(appeal).clamp(min=1)
        score = self.pools.coherence * fits + in_mean(appeal, sizes) - discord
        if self.is_steered:
            score = score + self.style(outfits.mean(self.pools.items.style_logits).view(*appeal.shape, -1).mT)
        return score

    def style(self, logits: Tensor) -> Tensor:
        """(R, X), from the looks' mean style logits, laid out (R, K, X)."""
        closeness = self.betas * self.closeness(logits)
        if self.mixing is None:
            return closeness
        targets, log_shares = self.pools.styles.unsqueeze(2), logits.log_softmax(1)
        missed = (log_shares.exp() - targets).abs().sum(1) / 2
        divergence = (torch.xlogy(targets, targets) - targets * log_shares).sum(1)
        return closeness - self.mixing * (missed + DIVERGENCE_WEIGHT * divergence)


def spread(values: Tensor, lanes: Tensor | None, shape: tuple[int, ...]) -> Tensor:
    """A row for each beam of these lanes, or of all, as (R, W, ...). The other lanes get zeros."""
    values = values.unflatten(0, (-1, shape[1]))
    return values if lanes is None else values.new_zeros(shape[0], *values.shape[1:]).index_copy_(0, lanes, values)


def in_mean(logits: Tensor, sizes: Tensor) -> Tensor:
    """What an item's logit adds to a look's mean fit. It counts twice, as it adds as much to the others' fits."""
    return 2 * logits / sizes

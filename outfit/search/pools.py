"""The items that a batch's search can use, gathered into one small table."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from outfit.core.slots import LAST_CLOTHES_SLOT, SLOTS
from outfit.model.model import Model
from outfit.model.styling import Styling
from outfit.networks.tensors import PAD, Items, Outfits, pad
from outfit.search.lanes import Lane
from outfit.search.shortlists import make_shortlists

# How far a unit of beta tilts the shortlist towards the target style.
STYLE_PULL = 0.25
# The share of a look's fit that is each added item's fit with the query alone. With none, added items that suit each
# other very well outvote the garment that the shopper is looking at.
ANCHORING = 0.85
MIXTURE_PULL = 1.0
# In a look of four items, a unit of the objective is about this many logits of one item.
LOGITS_PER_COST = 2.0


@dataclass(frozen=True)
class PooledOutfits(Outfits):
    """Outfits over a table whose last entry is blank. PAD points at it, so padding needs no masking."""

    def __post_init__(self) -> None:
        rows = self.members.remainder(self.items.slots.shape[0])
        vars(self).update(_rows=rows, slots=self.items.slots.take(rows))

    def gather(self, per_item: Tensor) -> Tensor:
        return torch.embedding(per_item, self._rows)

    def sum(self, per_item: Tensor) -> Tensor:
        return self.gather(per_item).sum(1)


@dataclass(frozen=True)
class Pools:
    """The table's entries are T steps of M candidates for each of R lanes, then the query items, then the blank."""

    items: Items
    rows: np.ndarray  # Each entry's catalog row; PAD for a photo or an empty place.
    shape: tuple[int, ...]  # (T, R, M)
    queries: Tensor  # (R, Q) entries
    slots: Tensor  # (T, R)
    required: np.ndarray  # (T, R)
    styles: Tensor  # (R, K): the target mixtures; zeros for a lane that has none.
    appeals: Tensor  # (T, R, M), with the anchored share of fit.
    coherence: Tensor  # (R, 1): the rest of fit, which is the whole look's.

    def of_candidates[Array: (Tensor, np.ndarray)](self, per_entry: Array) -> Array:
        """(entries, ...) to (T, R, M, ...), without a copy."""
        return per_entry[: math.prod(self.shape)].reshape(*self.shape, *per_entry.shape[1:])

    def outfits(self, members: Tensor) -> PooledOutfits:
        """Of (R, W, L) entries."""
        return PooledOutfits(self.items, members.flatten(0, 1))


def make_pools(model: Model, lanes: list[Lane], size: int) -> Pools:
    device = model.device
    query_items = Items.concat([*(lane.query.items for lane in lanes), _blank(model.items)])
    ends = np.cumsum([len(lane.query.rows) for lane in lanes])
    queries = pad([range(end - len(lane.query.rows), end) for lane, end in zip(lanes, ends, strict=True)]).to(device)
    slots = pad([[step.slot for step in lane.plan.steps] for lane in lanes]).clamp(min=0).to(device)
    required = pad([[step.required for step in lane.plan.steps] for lane in lanes]).numpy() == 1
    nothing = torch.zeros(model.recipe.styles, device=device)
    styles = torch.stack([nothing if lane.query.style is None else lane.query.style for lane in lanes])

    starts = PooledOutfits(query_items, queries.repeat_interleave(slots.shape[1], 0))
    wanted, normalisers = model.network.compatibility.proposals(starts, slots.flatten())
    wanted = wanted.view(*slots.shape, -1)
    pulls = (
        _style_pulls(model, lanes, styles, PooledOutfits(query_items, queries)).unsqueeze(1).expand(*slots.shape, -1)
    )
    shunned = -LOGITS_PER_COST * trait_costs(model.styling, starts, slots.flatten()).view(
        *slots.shape, query_items.traits.shape[1]
    )
    shortlists = make_shortlists(model, lanes, torch.cat([wanted, pulls, shunned], dim=2), size).swapaxes(0, 1)

    rows = np.concatenate([shortlists.ravel(), *(lane.query.rows for lane in lanes), [PAD]])
    items = model.items[torch.from_numpy(rows.clip(0)).to(device)]
    for column, own in zip(vars(items).values(), vars(query_items).values(), strict=True):
        column[shortlists.size :] = own
    queries = torch.where(queries == PAD, queries, queries + shortlists.size)
    appeals = np.stack([lane.appeal.of(shortlists[:, number]) for number, lane in enumerate(lanes)], axis=1)
    anchoring = styles.new_tensor([[ANCHORING * _has_anchor(model, lane)] for lane in lanes])
    appeal = torch.from_numpy(appeals).to(device)
    if normalisers is not None:
        targets = model.network.compatibility.targets(items.vectors)[: shortlists.size].unflatten(0, shortlists.shape)
        logits = (targets @ wanted.transpose(0, 1).unsqueeze(3)).squeeze(3)
        appeal = appeal + anchoring * (logits - normalisers.view(slots.shape).T.unsqueeze(2))
    return Pools(items, rows, shortlists.shape, queries, slots.T, required.T, styles, appeal, 1 - anchoring)


def _has_anchor(model: Model, lane: Lane) -> bool:
    """A bag or a ring says too little of the clothes. A requested style would be tied to the query's own."""
    is_dressed = any(slot <= LAST_CLOTHES_SLOT for slot in lane.query.slots)
    return model.recipe.blend and model.recipe.network == "set" and is_dressed and lane.query.style is None


def trait_costs(styling: Styling, outfits: Outfits, slots: Tensor) -> Tensor:
    """(R, W, traits): the product with an item's traits is what it costs to join one of lane r's outfits in `slots[r]`.

    A lane's outfits have the same slot at each place, where they have an item.
    """
    lanes = len(slots), -1
    pairs = slots.unsqueeze(1).add(outfits.slots.unflatten(0, lanes).amin(1), alpha=len(styling.pair_costs))
    costs = styling.pair_costs.flatten(0, 1).index_select(0, pairs.flatten()).unflatten(0, lanes)
    return outfits.gather(outfits.items.traits).flatten(1).unflatten(0, lanes) @ costs.flatten(1, 2)


def _style_pulls(model: Model, lanes: list[Lane], targets: Tensor, queries: Outfits) -> Tensor:
    """(R, K): weights on items' style logits. A mixture also needs items of the styles that its query lacks."""
    strengths = targets.new_tensor([[STYLE_PULL * lane.brief.beta / model.style_spread] for lane in lanes])
    pulls = targets - targets.mean(1, keepdim=True)
    if any(mixed := [lane.brief.is_mixture for lane in lanes]):
        lacking = targets - model.network.style.mixtures(queries)
        pulls = pulls + MIXTURE_PULL * lacking * targets.new_tensor(mixed).unsqueeze(1)
    return pulls * strengths


def _blank(items: Items) -> Items:
    blank = Items(*(column.new_zeros(1, *column.shape[1:]) for column in vars(items).values()))
    blank.slots.fill_(len(SLOTS))
    return blank

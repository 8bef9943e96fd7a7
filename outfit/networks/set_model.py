"""The default recipe's model of an outfit: a set, in which any item can be predicted from all the others.

The others are pooled by a sum, so judging a look costs a few small products, and the search can afford it at each step.
"""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.slots import SLOT_INDEX, SLOTS
from outfit.networks.compatibility import Compatibility
from outfit.networks.prior import LENGTH as PRIOR_LENGTH
from outfit.networks.prior import WIDTH as PRIOR_WIDTH
from outfit.networks.prior import Prior
from outfit.networks.tensors import Inputs, Outfits, Readings
from outfit.networks.towers import ItemTowers

# Queries are often short, so training hides this share of each context.
CONTEXT_DROPOUT = 0.25
# A context's length grows with its items, though more slowly than their number.
POOLING_POWER = 0.75
CONTEXT_SCALE = 14.0
KIND_WEIGHT = 0.7
GARMENT_SCALE = 4.0
GATE_SCALE = 3.0  # Gates must travel further than other weights in the same number of steps.
GARMENTS = [SLOT_INDEX[slot] for slot in ("top", "one-piece", "bottom")]


class Head(nn.Module):
    """A search calls these on a few rows at a time, where GELU and nested modules cost more than the arithmetic."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)

    def forward(self, values: Tensor) -> Tensor:
        return self.frozen()(values)

    def frozen(self) -> Callable[[Tensor], Tensor]:
        first, last = ((layer.weight, layer.bias) for layer in (self.first, self.last))
        return lambda values: F.linear(F.silu(F.linear(values, *first), inplace=True), *last)


class SlotGates(nn.Module):
    """How each direction of an item's vector counts for an item in another slot. Below zero, the two must differ."""

    def __init__(self, width: int, fixed: int) -> None:
        """`fixed` more directions always count as they are."""
        super().__init__()
        self.fixed = fixed
        pairs = (len(SLOTS) + 1) ** 2
        self.overall, self.directions = nn.Parameter(torch.zeros(pairs, 1)), nn.Parameter(torch.zeros(pairs, width))

    def forward(self, worn: Tensor, asked: Tensor) -> Tensor:
        return self.frozen()(worn, asked)

    def frozen(self) -> Callable[[Tensor, Tensor], Tensor]:
        gates = F.pad(1 + GATE_SCALE * (self.overall + self.directions), (0, self.fixed), value=1)
        return lambda worn, asked: torch.embedding(gates, asked.add(worn, alpha=len(SLOTS) + 1))


def _rivalries(outfits: Outfits, slots: Tensor, offsets: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Blanks with these `slots` in groups, each with the items that compete for them and those items' offsets.

    A group for each slot is the least arithmetic. One for all has a fixed shape, and masks the other slots' items.
    """
    offered = outfits.items.slots
    if outfits.room:
        asked, rivals = (torch.arange(len(each), device=slots.device) for each in (slots, offered))
        yield asked, rivals, offsets.masked_fill(offered != slots.unsqueeze(1), -math.inf)
        return
    for slot in slots.unique():
        asked, rivals = ((each == slot).nonzero()[:, 0] for each in (slots, offered))
        yield asked, rivals, offsets[rivals]


class SetModel(Compatibility):
    log_slot_shares: Tensor
    is_garment: Tensor
    is_extra: Tensor
    one_hot: Tensor

    def __init__(self, towers: ItemTowers, width: int, slot_pairs: bool, prior: Prior | None = None) -> None:
        super().__init__()
        self.towers, self.prior, self.own_width = towers, prior, width
        self.gates = SlotGates(width, PRIOR_WIDTH * bool(prior)) if slot_pairs else None
        self.refine = Head(width + 2 * len(SLOTS), 64, width)
        width += PRIOR_WIDTH * bool(prior)
        # Predicts the softmax's denominator, so that logits of different contexts compare without a pass over a slot.
        self.normaliser = Head(width + 2 * len(SLOTS), 32, 1)
        self.missing_slot = Head(width + 2 * len(SLOTS), 128, len(SLOTS))
        self.worn_slots = Head(width, 32, len(SLOTS))
        self.register_buffer("log_slot_shares", torch.zeros(len(SLOTS)))
        # Both have a last row for padding.
        self.register_buffer("one_hot", torch.eye(len(SLOTS) + 1, len(SLOTS)), persistent=False)
        self.register_buffer("is_garment", self.one_hot[:, GARMENTS].sum(1, keepdim=True), persistent=False)
        self.register_buffer("is_extra", 1 - self.is_garment[:-1, 0], persistent=False)

    def prepare(self, inputs: Inputs) -> None:
        self.towers.prepare(inputs)

    def views(self, inputs: Inputs) -> Tensor:
        return self.towers.views(inputs)

    def embed(self, readings: Readings, rows: Tensor) -> Tensor:
        vectors = self.towers(readings, rows)
        return torch.cat([vectors, self.prior(readings, rows)], dim=1) if self.prior else vectors

    def for_search(self, vectors: Tensor) -> Self:
        """Its parts are plain functions, since a search spends more on finding a module's weights than on its sums."""
        plain = copy.copy(self)
        parts = {name: part.frozen() for name, part in self.named_children() if isinstance(part, Head | SlotGates)}
        vars(plain).update(parts | dict(self.named_buffers(recurse=False)))
        return plain

    def queries(self, outfits: Outfits, slots: Tensor) -> Tensor:
        return self.proposals(outfits, slots)[0]

    def proposals(self, outfits: Outfits, slots: Tensor) -> tuple[Tensor, Tensor]:
        pooled = self._gated(outfits.gather(outfits.items.vectors), outfits.slots, slots.unsqueeze(1))[:, 0]
        return self._ask(pooled, self._slots(outfits).sum(1), torch.embedding(self.one_hot, slots))

    # On a CPU, bfloat16 costs more than it saves in small products whose shapes change at each step.
    @torch.autocast("cpu", enabled=False)
    def losses(self, outfits: Outfits, offsets: Tensor, kinds: Tensor | None) -> dict[str, Tensor]:
        items, (blanks, answers) = outfits.items, outfits.blanks()
        slots, draws = items.slots[answers], torch.rand_like(blanks.mask, dtype=torch.float) * blanks.mask
        partial = blanks.keep((draws > CONTEXT_DROPOUT) | (draws == draws.amax(1, keepdim=True)))
        queries, normalisers = self.proposals(partial, slots)
        weights = (is_real := outfits.places()[1]) / is_real.sum()
        item_loss = kind_loss = normaliser_loss = torch.zeros((), device=slots.device)
        for asked, rivals, shifts in _rivalries(outfits, slots, offsets):
            logits = (queries[asked] @ items.vectors[rivals].T).float() + shifts
            log_mean = logits.detach().logsumexp(1) - shifts.logsumexp(-1)
            errors = F.huber_loss(normalisers[asked].float(), log_mean, reduction="none")
            normaliser_loss = normaliser_loss + (errors * weights[asked]).sum()
            if kinds is None:
                continue
            if self.prior:  # The towers learn as if they were alone.
                own = queries[asked, : self.own_width] / self.prior.shares[0]
                logits = (own @ items.vectors[rivals, : self.own_width].T).float() + shifts
            right = torch.searchsorted(rivals, answers[asked])
            item_loss = item_loss + (F.cross_entropy(logits, right, reduction="none") * weights[asked]).sum()
            # Against its whole slot an item wins by its category alone, which teaches little about taste.
            in_kind = logits.masked_fill(kinds[rivals] != kinds[answers[asked]].unsqueeze(1), -math.inf)
            kind_loss = kind_loss + (F.cross_entropy(in_kind, right, reduction="none") * weights[asked]).sum()
        shares = (weights.unsqueeze(1) * torch.embedding(self.one_hot, slots)).sum(0) + 0.5 / is_real.sum()
        self.log_slot_shares.lerp_(shares.log(), 0.1)
        # These heads read item vectors without shaping them.
        with torch.no_grad():
            whole, vectors = self._pool(blanks), outfits.gather(items.vectors)
        return {
            "item": item_loss,
            "kind": KIND_WEIGHT * kind_loss,
            "normaliser": normaliser_loss,
            "missing_slot": (F.nll_loss(self._log_missing(*whole), slots, reduction="none") * weights).sum(),
            "worn_slots": F.binary_cross_entropy_with_logits(
                self._extras(outfits, vectors), self._slots(outfits).amax(1), self.is_extra, reduction="sum"
            )
            / len(vectors),
        }

    def item_fits(self, outfits: Outfits) -> Tensor:
        vectors, slots = outfits.gather(outfits.items.vectors), self._slots(outfits)
        own = vectors * self.gates(outfits.slots, outfits.slots) if self.gates else vectors
        others = self._gated(vectors, outfits.slots, outfits.slots) - own
        queries, normalisers = self._ask(others, slots.sum(1, keepdim=True) - slots, slots)
        return (queries * vectors).sum(2) - normalisers * outfits.mask

    def likelihood(self, outfits: Outfits) -> Tensor:
        return self.item_fits(outfits).sum(1) / outfits.sizes.clamp(min=1)

    def slot_odds(self, outfits: Outfits) -> Tensor:
        return self._extras(outfits, outfits.gather(outfits.items.vectors)).masked_fill(self.is_extra == 0, math.nan)

    def fill_blank(self, outfit: Outfits, targets: Tensor, slots: Tensor, prior: Tensor) -> Tensor:
        pooled, counts = self._pool(outfit)
        every = self.one_hot[:-1]
        asked = torch.arange(len(SLOTS), device=slots.device).unsqueeze(0)
        (contexts,) = self._gated(outfit.gather(outfit.items.vectors), outfit.slots, asked)
        queries, normalisers = self._ask(contexts, counts.expand(len(every), -1), every)
        logits = targets @ queries.T - normalisers + self._log_missing(pooled, counts) - self.log_slot_shares
        return logits.gather(1, slots.unsqueeze(1))[:, 0] + prior

    def _slots(self, outfits: Outfits) -> Tensor:
        return torch.embedding(self.one_hot, outfits.slots)

    def _pool(self, outfits: Outfits) -> tuple[Tensor, Tensor]:
        """The sum of each outfit's vectors, and how many items it has in each slot."""
        return outfits.sum(outfits.items.vectors), self._slots(outfits).sum(1)

    def _ask(self, pooled: Tensor, counts: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The query for a blank in each of the one-hot `slots`, and its log normaliser."""
        context = pooled * counts.sum(-1, keepdim=True).clamp_(min=1).pow_(-POOLING_POWER).mul_(CONTEXT_SCALE)
        described = torch.cat([context, counts, slots], dim=-1)
        normalisers = self.normaliser(described.detach()).squeeze(-1)
        if not self.prior:
            return context + self.refine(described), normalisers
        own, (own_share, prior_share) = context[..., : self.own_width], self.prior.shares
        own = own + self.refine(torch.cat([own, counts, slots], dim=-1))
        ruled = pooled[..., self.own_width :] * counts.sum(-1, keepdim=True).clamp(min=1).rsqrt() * PRIOR_LENGTH**2
        return torch.cat([own_share * own, prior_share * ruled], dim=-1), normalisers

    def _gated(self, vectors: Tensor, worn: Tensor, asked: Tensor) -> Tensor:
        """(B, A, D): the sum of (B, L) items' vectors, as it counts for each of the (B, A) slots asked for."""
        if not self.gates:
            return vectors.sum(1, keepdim=True).expand(-1, asked.shape[1], -1)
        return (self.gates(worn.unsqueeze(1), asked.unsqueeze(2)) * vectors.unsqueeze(1)).sum(2)

    def _log_missing(self, pooled: Tensor, counts: Tensor) -> Tensor:
        return self.missing_slot(torch.cat([pooled, counts.clamp(max=1), counts > 1], dim=1)).float().log_softmax(1)

    def _extras(self, outfits: Outfits, vectors: Tensor) -> Tensor:
        """(B, slots): the log odds of each other slot, given the garments. A summer dress asks for no coat."""
        garments = (torch.embedding(self.is_garment, outfits.slots) * vectors).sum(1)
        return self.worn_slots(GARMENT_SCALE * F.normalize(garments, dim=1)).float()

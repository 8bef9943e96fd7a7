"""Drawing outfits by the styling rules: an item at random, and then for each slot one that agrees with those so far."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.rules import SlotRules
from outfit.core.slots import SLOTS
from outfit.features.arrays import Features
from outfit.model.audiences import audience_values
from outfit.model.catalog import slot_numbers
from outfit.model.styling import CLASH_COST, SLOT_PAIRS, Styling, slots_of
from outfit.networks.tensors import PAD
from outfit.training.prior.likeness import likeness_vectors

TOGETHER = 1024
CANDIDATES = 512


class Drawing:
    """`items` all have a photo, and a slot that looks fill."""

    def __init__(
        self, styling: Styling, rules: SlotRules, items: pa.Table, features: Features, texts: pa.Array
    ) -> None:
        self.rules, self.agreement = rules, styling.rules.agreement
        self.slots = torch.from_numpy(slot_numbers(items))
        self.vectors = likeness_vectors(styling, items, features, texts)
        self.traits = styling.traits_of(features, self.slots.numpy(), items)
        self.pair_odds = _pair_odds(styling)
        genders, ages = (np.array(audience_values(items, column).to_pylist()) for column in ("gender", "age_group"))
        self.genders = torch.from_numpy((genders == "female") * 1 - (genders == "male"))  # 0 suits anyone.
        self.ages = torch.from_numpy(np.unique(ages, return_inverse=True)[1])
        self.generator = torch.Generator().manual_seed(0)

    def outfits(self, count: int) -> Tensor:
        """(outfits, slots): each slot's row, or PAD. One that found no second item is left out."""
        members = torch.cat([self._some() for _ in range(0, count, TOGETHER)])[:count]
        return members[(members != PAD).sum(1) > 1]

    def _some(self) -> Tensor:
        first = torch.randint(len(self.slots), (TOGETHER,), generator=self.generator)
        members = torch.full((TOGETHER, len(SLOTS)), PAD).scatter_(1, self.slots[first, None], first[:, None])
        wanted = self._slots_to_fill(self.slots[first]) & (members == PAD)
        genders = self.genders[first]
        # Clothes come before what goes with them, and a coat is chosen for what is under it.
        for slot in (*range(1, len(SLOTS)), 0):
            rows, (lanes,) = (self.slots == slot).nonzero()[:, 0], wanted[:, slot].nonzero(as_tuple=True)
            if not len(rows) or not len(lanes):
                continue
            rows = rows[torch.randperm(len(rows), generator=self.generator)[:CANDIDATES]]
            suits = (genders[lanes, None] * self.genders[rows] >= 0) & (
                self.ages[first[lanes], None] == self.ages[rows]
            )
            odds = self._odds(members[lanes], slot, rows).masked_fill(~suits, -torch.inf)
            best, picks = (odds - torch.empty_like(odds).exponential_(generator=self.generator).log()).max(1)
            lanes, picks = lanes[best.isfinite()], rows[picks[best.isfinite()]]
            members[lanes, slot] = picks
            genders[lanes] = (genders[lanes] + self.genders[picks]).sign()
        return members

    def _odds(self, members: Tensor, slot: int, rows: Tensor) -> Tensor:
        vectors, traits = (F.pad(each, (0, 0, 0, 1))[members] for each in (self.vectors, self.traits))
        agreement = vectors.sum(1) * (members != PAD).sum(1, keepdim=True).rsqrt() @ self.vectors[rows].T
        return agreement + torch.einsum("bsi,sij->bj", traits, self.pair_odds[: len(SLOTS), slot]) @ self.traits[rows].T

    def _slots_to_fill(self, first_slots: Tensor) -> Tensor:
        """(outfits, slots): a core that has room for the first item, as often as the catalog has items for it."""
        cores = torch.tensor([[slot in core for slot in SLOTS] for core in self.rules.cores])
        stocked = (cores * self.slots.bincount(minlength=len(SLOTS))).sum(1) + 1e-6
        has_room = cores.T[first_slots] | ~cores.any(0)[first_slots, None]
        chosen = cores[(has_room * stocked).multinomial(1, generator=self.generator)[:, 0]]
        shares = [
            1 if slot in self.rules.required else self.agreement.extras.get(slot, 0) * bool(self.rules.capacity(slot))
            for slot in SLOTS
        ]
        return chosen | (torch.rand(chosen.shape, generator=self.generator) < torch.tensor(shares) * ~cores.any(0))


def _pair_odds(styling: Styling) -> Tensor:
    """(slots, slots, traits, traits): what clashes and loud colours add to two items' log odds."""
    rules = styling.rules
    severities = torch.zeros(*SLOT_PAIRS, len(rules.clashes), 2)
    for number, clash in enumerate(rules.clashes):
        severities[:, :, number] = clash.severity * slots_of(clash).unsqueeze(2)
    severities *= -rules.agreement.clash / CLASH_COST
    unguarded = rules.model_copy(
        update={"clashes": [clash.model_copy(update={"caution": 0}) for clash in rules.clashes]}
    )
    return -replace(styling, rules=unguarded, severities=severities, colour_caution=torch.ones(())).pair_costs

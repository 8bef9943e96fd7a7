"""What must differ in a look: the terms for pairs of items that are not a similarity.

An item's traits are a probability for each trait of the styling rules, then its share of each named colour. The score,
the search and `explain` all judge pairs by these.
"""

import re
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.slots import SLOT_INDEX, SLOTS
from outfit.core.styling import ANY, COLOUR_NAMES, Clash, StylingRules
from outfit.data.columns import column_of
from outfit.features.arrays import Features
from outfit.features.colour import colour_shares
from outfit.networks.tensors import Outfits
from outfit.networks.vocabulary import item_texts

TEXT_SCALE = 100  # About the logit scale that CLIP and SigLIP learn.
# A reading below the first counts as no, and above the second as yes.
DOUBT, CERTAINTY = 0.3, 0.8
# Above this strength, an outfit is said to clash.
SURE_CLASH = 0.5
# What a sure and severe clash costs the search. It is more than any fit makes up for.
CLASH_COST = 8.0
PATTERN_COLUMN = re.compile("pattern|print|graphical", re.IGNORECASE)
# Padding has a slot of its own.
SLOT_PAIRS = (len(SLOTS) + 1,) * 2


def slots_of(clash: Clash) -> Tensor:
    """(slots, slots): where a clash applies. With one trait on both sides, each pair of slots counts once."""
    first, second = (torch.tensor([*(slot in side for slot in SLOTS), False]) for side in clash.slots)
    applies = first.outer(second)
    return applies & ~(applies & applies.T).tril(-1) if clash.traits[0] == clash.traits[1] else applies


@dataclass(frozen=True)
class Styling:
    """With the defaults, as in a model of format 1, items have no traits and nothing clashes."""

    rules: StylingRules = field(default_factory=StylingRules)
    # (prompts, feature width), by `rules.prompts`. Empty if the encoder has no text side.
    prompts: Tensor = field(default_factory=lambda: torch.zeros(0, 0))
    # (slots, slots, clashes, 2): how far each clash holds in this shop, from its first slot to its second, between
    # items of different colours and of one. A shop that never mixes prints may still sell matching sets.
    severities: Tensor = field(default_factory=lambda: torch.zeros(*SLOT_PAIRS, 0, 2))
    # (slots, slots): what one colour on two items costs the search, which would otherwise overdo it.
    monotony: Tensor = field(default_factory=lambda: torch.zeros(SLOT_PAIRS))
    # (slots,): whether the shop's own outfits often list two items there, for the shopper to choose from.
    choices: Tensor = field(default_factory=lambda: torch.zeros(len(SLOTS) + 1, dtype=torch.bool))
    # (slots,): added to the log odds of filling each slot, so that looks fill it as often as the shop's outfits do.
    slot_shifts: Tensor = field(default_factory=lambda: torch.zeros(len(SLOTS)))
    # How far the rule against two loud colours holds, from 0 to 1. A shop's own outfits take over from it.
    colour_caution: Tensor = field(default_factory=lambda: torch.zeros(()))
    # (2, feature width + 1): from a photo to the log odds of being for men, and for children. A row of zeros is unused.
    audiences: Tensor = field(default_factory=lambda: torch.zeros(2, 0))

    def tensors(self) -> dict[str, Tensor]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "rules"}

    def traits_of(self, features: Features, slots: np.ndarray, items: pa.Table) -> Tensor:
        """(n, traits + colours). `items` are in the catalog's columns."""
        traits = torch.zeros(len(slots), len(self.rules.traits))
        if not self.rules.traits:
            return traits
        for reading in self.rules.readings if len(self.prompts) else ():
            implied = torch.tensor(
                [[float(name in own) for name in self.rules.traits] for own in reading.phrases.values()]
            )
            for slot in reading.slots:
                rows = np.flatnonzero((slots == SLOT_INDEX[slot]) & features.present)
                shares = (TEXT_SCALE * self.matches(features.vectors[rows], reading.prompts(slot))).softmax(1) @ implied
                places = torch.from_numpy(rows)
                traits[places] = traits[places].maximum(((shares - DOUBT) / (CERTAINTY - DOUBT)).clamp(0, 1))
        traits[:, [name == ANY for name in self.rules.traits]] = 1
        for name in (*self.rules.words, *self.rules.marks):
            traits[self.is_stated(name, items), self.rules.traits.index(name)] = 1
        # Squared, so that a garment's main colour counts for more than its trim.
        colours = F.normalize(torch.from_numpy(colour_shares(features.colours)).square(), dim=1)
        for name, mark in self.rules.marks.items():
            if not mark.column:
                traits[:, self.rules.traits.index(name)] = colours.argmax(1) == COLOUR_NAMES.index(mark.value)
        return torch.cat([traits, colours], dim=1)

    def is_stated(self, trait: str, items: pa.Table) -> np.ndarray:
        """Whether the shop's own words give each item this trait."""
        if mark := self.rules.marks.get(trait):
            return np.array(pc.equal(pc.utf8_lower(column_of(items, mark.column or "")), mark.value).fill_null(False))
        # A broad tag such as "Trousers & leggings" would mislead.
        names, words = (
            item_texts(items, ["title", "category", *filter(PATTERN_COLUMN.search, items.column_names)]),
            "|".join(map(re.escape, self.rules.words.get(trait, []))),
        )
        return np.array(pc.match_substring_regex(names, rf"\b({words})\b", ignore_case=True)) & bool(words)

    def matches(self, vectors: np.ndarray, prompts: list[str]) -> Tensor:
        """(n, prompts): cosines."""
        return F.normalize(torch.from_numpy(vectors).float(), dim=1) @ self.prompt_vectors(prompts).T

    def prompt_vectors(self, prompts: list[str]) -> Tensor:
        return self.prompts[[self._places[each] for each in prompts]].cpu()

    def clashes(self, outfits: Outfits) -> Tensor:
        """(B, L, L, clashes): how surely and how badly item i, with a clash's first trait, clashes with item j."""
        traits, slots = outfits.gather(outfits.items.traits), outfits.slots
        others = 1 - torch.eye(slots.shape[1], device=slots.device)
        return self.between(traits, slots, traits, slots) * others.unsqueeze(2)

    def between(self, traits: Tensor, slots: Tensor, other_traits: Tensor, other_slots: Tensor) -> Tensor:
        """Likewise for (..., I) items and (..., J) others: (..., I, J, clashes)."""
        mixed, matched = self.severities[slots.unsqueeze(-1), other_slots.unsqueeze(-2)].unbind(-1)
        agreement = self.colours(traits) @ self.colours(other_traits).mT
        both = self.sides(traits)[0].unsqueeze(-2) * self.sides(other_traits)[1].unsqueeze(-3)
        return both * mixed.lerp(matched, agreement.unsqueeze(-1))

    def sides(self, traits: Tensor) -> tuple[Tensor, Tensor]:
        """(..., clashes) twice: the probability of each clash's first trait, and of its second."""
        first, second = self._columns
        return traits[..., first], traits[..., second]

    def colours(self, traits: Tensor) -> Tensor:
        return traits[..., len(self.rules.traits) :]

    @cached_property
    def pair_costs(self) -> Tensor:
        """(slots, slots, width, width): two items cost the search the product of this with their traits."""
        count = len(self.rules.traits)
        width = count and count + len(COLOUR_NAMES)
        costs = self.monotony.new_zeros(*SLOT_PAIRS, width, width)
        for number, (clash, first, second) in enumerate(zip(self.rules.clashes, *self._columns, strict=True)):
            severities = self.severities[:, :, number].amax(2).clamp(min=clash.caution * clash.severity)
            costs[:, :, first, second] += CLASH_COST * severities * slots_of(clash).to(costs.device)
        costs = (costs + costs.permute(1, 0, 3, 2)).contiguous()
        costs.diagonal(dim1=2, dim2=3)[:, :, count:] = self.monotony.unsqueeze(2)
        if count:
            agreement, coloured = self.rules.agreement, slice(SLOT_INDEX["jewellery"])
            loud = costs.new_tensor([name not in agreement.neutral_colours for name in COLOUR_NAMES])
            both_loud = loud.outer(loud).fill_diagonal_(0)
            costs[coloured, coloured, count:, count:] -= self.colour_caution * agreement.two_loud_colours * both_loud
        return costs

    @cached_property
    def _columns(self) -> tuple[list[int], list[int]]:
        first, second = (
            [self.rules.traits.index(clash.traits[side]) for clash in self.rules.clashes] for side in (0, 1)
        )
        return first, second

    @cached_property
    def _places(self) -> dict[str, int]:
        return {prompt: place for place, prompt in enumerate(self.rules.prompts())}

"""What a shop's outfits say of the styling rules: how far each clash holds, and how much of one colour is too much."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from scipy.special import logit
from torch import Tensor

from outfit.core.console import counted
from outfit.core.slots import LAST_CLOTHES_SLOT, SLOT_INDEX
from outfit.core.styling import StylingRules
from outfit.data.dataset import Dataset
from outfit.features.encoder_names import encoder_key, split_name
from outfit.features.text_encoder import load_text_encoder
from outfit.model.model import Model
from outfit.model.styling import SLOT_PAIRS, SURE_CLASH, Styling, slots_of
from outfit.networks.tensors import PAD, Outfits, pad
from outfit.search.look_sets import search
from outfit.storage.files import filesystem, write_bytes
from outfit.storage.workspace import Workspace
from outfit.training.choose import briefs_around

# A rule's own severity weighs as much as this many meetings that chance would have brought about.
PRIOR_MEETINGS = 10.0
# Traits are read with errors, so two that never meet still seem to, up to this share of what chance would give.
MISREAD_SHARE = 0.4
MOST_SEVERE = 0.95
LEAST_CHOICE_SHARE = 0.02
COUNTED_OUTFITS = 20_000
ROUNDS, ROUND_QUERIES, ROUND_LOOKS = 6, 256, 3
MONOTONY_STEP, SLOT_STEP = 0.7, 0.5
# In log odds. A search's matching pairs come together in the same looks, so it needs fewer of them than real outfits.
MONOTONY_MARGIN = 0.3
RAREST_SHARE = 0.02
# The slots whose colours make a look's. Gold jewellery with a gold belt is no monotony.
COLOURED_SLOTS = SLOT_INDEX["jewellery"]


def workspace_styling(workspace: Workspace, encoder: str, dataset: Dataset) -> Styling:
    """The project's rules, before any outfit has weighed them."""
    rules = dataset.project.styling_rules
    return Styling(rules, rule_prompts(workspace, encoder, rules))


def rule_prompts(workspace: Workspace, encoder: str, rules: StylingRules) -> Tensor:
    """The rules' phrases as the encoder's text side reads them, each once in a workspace. Empty if it has none."""
    uri = f"{workspace.runs}/prompts/{encoder_key(split_name(encoder)[0])}.safetensors"
    known = safetensors.torch.load(filesystem(uri).cat_file(uri)) if filesystem(uri).exists(uri) else {}
    if new := [prompt for prompt in rules.prompts() if prompt not in known]:
        text = load_text_encoder(encoder)
        vectors = torch.from_numpy(text.encode(new)) if text else torch.zeros(len(new), 0)
        known |= {prompt: vector.clone() for prompt, vector in zip(new, vectors, strict=True)}
        write_bytes(uri, safetensors.torch.save(known))
    rows = [known[prompt] for prompt in rules.prompts()]
    return torch.stack(rows) if rows and rows[0].numel() else torch.zeros(0, 0)


def with_severities(model: Model, train: Tensor) -> Model:
    """For each clash and pair of slots: how much less often its traits meet in the outfits than by chance."""
    styling, pairs = model.styling, _Pairs.of(model, train[:COUNTED_OUTFITS])
    first, second = styling.sides(pairs.traits)[0], styling.sides(pairs.other_traits)[1]
    beliefs = torch.tensor([clash.severity for clash in styling.rules.clashes])
    is_learnt = torch.tensor([clash.learnt for clash in styling.rules.clashes])
    applies, severities = torch.stack([slots_of(clash) for clash in styling.rules.clashes], dim=2), []
    for weights in (1 - pairs.agreement, pairs.agreement):
        met, count = pairs.sum(first * second * weights), pairs.sum(weights).clamp(min=1e-6)
        by_chance = pairs.sum(first * weights) * pairs.sum(second * weights) / count
        avoided = ((by_chance - met) / (1 - MISREAD_SHARE)).minimum(by_chance)
        # A pair of slots with few outfits of its own follows the rule's other pairs.
        overall = _believed((avoided * applies).sum((0, 1)), (by_chance * applies).sum((0, 1)), beliefs)
        severities.append(torch.where(is_learnt, beliefs, _believed(avoided, by_chance, overall)) * applies)
    # Stylists may break a mild rule far less often than chance would, and still too often for it to be a fault.
    broken = ((first * second > SURE_CLASH) & applies[pairs.slots]).sum(0)
    is_taste = (beliefs <= SURE_CLASH) & (broken > LEAST_CHOICE_SHARE * len(train[:COUNTED_OUTFITS]) + 1)
    most = torch.where(is_taste, SURE_CLASH, 1.0).unsqueeze(1)
    return replace(model, styling=replace(styling, severities=torch.stack(severities, dim=3).minimum(most)))


def _believed(avoided: Tensor, by_chance: Tensor, prior: Tensor) -> Tensor:
    return ((avoided + PRIOR_MEETINGS * prior) / (by_chance + PRIOR_MEETINGS)).clamp(0, MOST_SEVERE)


def with_choices(model: Model, train: Tensor) -> Model:
    """The slots in which the shop's outfits often list alternatives. Two dresses are always two outfits."""
    counts = _slot_counts(model, train[:COUNTED_OUTFITS])
    choices = (counts > 1).sum(0) > LEAST_CHOICE_SHARE * (counts > 0).sum(0) + 1
    choices[SLOT_INDEX["one-piece"]] = False
    return replace(model, styling=replace(model.styling, choices=choices))


def with_restraint(model: Model, train: Tensor, valid: Tensor, drawn_share: float = 0) -> Model:
    """The search's own looks are the negatives: each round raises the cost of what they do more than real outfits.

    A search takes the likeliest item every time, so a mild liking for one colour becomes black from head to toe,
    and a slot that one outfit in ten fills stays empty.
    """
    real = _one_colour_odds(model, train[:COUNTED_OUTFITS]) - MONOTONY_MARGIN
    # Drawn outfits are alike by design, so they do not show how much of one colour people wear.
    real = real.lerp(real.clamp(max=logit(model.styling.rules.agreement.one_colour)), drawn_share)
    real_slots = _slot_odds(model, train[:COUNTED_OUTFITS], by_garments=True)
    garments = valid[(valid != PAD) & (model.items.slots[valid] <= LAST_CLOTHES_SLOT)].numpy()
    rows = np.random.default_rng(model.recipe.seed).permutation(garments)[:ROUND_QUERIES]
    briefs = briefs_around(model, rows, [None] * len(rows), ROUND_LOOKS)
    for _ in counted(range(ROUNDS if briefs else 0), "Rounds of trial looks"):
        looks = [
            [*brief.query.rows, *look.rows]
            for brief, found in zip(briefs, search(model, briefs), strict=True)
            for look in found
        ]
        excess = (_one_colour_odds(model, pad(looks)) - real).nan_to_num()
        monotony = (model.styling.monotony + MONOTONY_STEP * excess).clamp(min=0)
        lacking = (real_slots - _slot_odds(model, pad(looks), by_garments=False)).clamp(-1, 1)
        shifts = model.styling.slot_shifts + SLOT_STEP * lacking
        model = replace(model, styling=replace(model.styling, monotony=monotony, slot_shifts=shifts))
    return model


def _slot_odds(model: Model, members: Tensor, by_garments: bool) -> Tensor:
    """(slots,): the log odds of being filled. An outfit may count once for each garment that could be its query."""
    counts = _slot_counts(model, members)[:, :-1]
    weights = counts[:, : LAST_CLOTHES_SLOT + 1].sum(1).float() if by_garments else torch.ones(len(counts))
    return (weights @ (counts > 0).float() / weights.sum().clamp(min=1)).logit(RAREST_SHARE)


def _slot_counts(model: Model, members: Tensor) -> Tensor:
    return F.one_hot(Outfits(model.items, members).slots, SLOT_PAIRS[0]).sum(1)


def _one_colour_odds(model: Model, members: Tensor) -> Tensor:
    """(slots, slots): the log odds that two items are of one colour. NaN for slots that are seldom worn together."""
    pairs = _Pairs.of(model, members)
    same, different = pairs.sum(pairs.agreement)[..., 0], pairs.sum(1 - pairs.agreement)[..., 0]
    odds = ((same + 1) / (different + 1)).log().masked_fill(same + different < PRIOR_MEETINGS, math.nan)
    odds[COLOURED_SLOTS:] = odds[:, COLOURED_SLOTS:] = math.nan
    return odds


@dataclass(frozen=True)
class _Pairs:
    """Every two items of some outfits, both ways round."""

    slots: tuple[Tensor, Tensor]
    traits: Tensor
    other_traits: Tensor
    agreement: Tensor  # (pairs, 1): how far the two are of one colour.

    @classmethod
    def of(cls, model: Model, members: Tensor) -> Self:
        worn, apart = members != PAD, ~torch.eye(members.shape[1], dtype=torch.bool)
        owner, *places = (worn.unsqueeze(2) & worn.unsqueeze(1) & apart).nonzero(as_tuple=True)
        one, other = (members[owner, place] for place in places)
        traits, slots = model.items.traits, model.items.slots
        agreement = (model.styling.colours(traits[one]) * model.styling.colours(traits[other])).sum(1, keepdim=True)
        return cls((slots[one], slots[other]), traits[one], traits[other], agreement)

    def sum(self, values: Tensor) -> Tensor:
        """(pairs, X) to (slots, slots, X)."""
        return values.new_zeros(*SLOT_PAIRS, values.shape[1]).index_put_(self.slots, values, accumulate=True)

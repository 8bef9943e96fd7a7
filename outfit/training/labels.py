"""Each style's label and typical outfits."""

import torch
from torch import Tensor

from outfit.core.results import StyleSummary
from outfit.core.slots import SLOTS
from outfit.model.model import Model
from outfit.networks.tensors import PAD, Outfits
from outfit.training.naming import name_styles

TYPICAL_OUTFITS = 6
SAME_RANKING = 0.95
# Of the share that each style would lead if all were equal.
LEAST_EVEN_SHARE = 0.1


def summarise_styles(model: Model, train: Tensor) -> list[StyleSummary]:
    mixtures = torch.cat([model.network.style.mixtures(Outfits(model.items, part)) for part in train.split(8192)])
    leaders = mixtures.argmax(1)
    labels = name_styles(model, train.numpy(), leaders.numpy())
    return [
        StyleSummary(style, label, (leaders == style).float().mean().item(), _typical(model, train, mixtures[:, style]))
        for style, label in enumerate(labels)
    ]


def collapsed_styles(model: Model) -> list[list[int]]:
    """By place: each style that leads almost nothing or ranks the items as a larger one does, and that larger one."""
    logits = model.items.style_logits[:: max(1, len(model.catalog) // 10_000)]
    alike = (logits - logits.mean(1, keepdim=True)).T.corrcoef().nan_to_num(1).fill_diagonal_(-1)
    order = sorted(range(len(model.styles)), key=lambda place: -model.styles[place].share)
    kept, collapsed = order[:1], []
    for place in order[1:]:
        nearest = kept[int(alike[place, kept].argmax())]
        if alike[place, nearest] > SAME_RANKING or model.styles[place].share < LEAST_EVEN_SHARE / len(order):
            collapsed.append([place, nearest])
        else:
            kept.append(place)
    return collapsed


def _typical(model: Model, train: Tensor, shares: Tensor) -> list[list[str]]:
    """The purest outfits, preferring wearable ones that have little in common with each other."""
    ranked = [sorted(set(outfit) - {PAD}) for outfit in train[shares.argsort(descending=True)[:200]].tolist()]
    ranked.sort(key=lambda rows: not model.recipe.rules.is_wearable(SLOTS[slot] for slot in model.catalog.slots[rows]))
    chosen: list[list[int]] = []
    for rows in ranked:
        if len(chosen) < TYPICAL_OUTFITS and all(len({*rows} & {*other}) <= 1 for other in chosen):
            chosen.append(rows)
    return [[model.catalog.ids[row] for row in rows] for rows in chosen]

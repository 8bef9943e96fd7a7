"""A small chart for each figure of a training, with its meaning."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from outfit.reports.page import chart_uri
from outfit.training.history import History, kept_epoch
from outfit.training.validation import WRONG_ANSWERS

MEANINGS = {
    "valid/objective": "Accuracy, with a bonus for usable styles. It chooses the epoch that is kept.",
    "valid/fitb_category": "Picking a hidden item among four of its category.",
    "valid/fitb_slot": "Picking a hidden item among four of its slot.",
    "valid/style_balance": "1 when every style leads a fair share of the outfits.",
    "valid/style_sharpness": "1 when each outfit has one style, and 0 when each is an even mixture.",
    "valid/style_agreement": "How much more often than chance an outfit's two halves have the same style.",
    "loss/total": "The weighted sum of the other terms, which training lowers.",
    "loss/item": "Error in picking an outfit's hidden item.",
    "loss/kind": "The same, among items of its own category and audience.",
    "loss/normaliser": "Keeps the scores of different questions on one scale.",
    "loss/missing_slot": "Error in telling which slot an outfit lacks.",
    "loss/worn_slots": "Error in telling which slots an outfit fills.",
    "loss/style": "Error in rebuilding an outfit from its mixture of styles.",
    "loss/orthogonality": "How much the styles overlap.",
    "loss/agreement": "Falls as an outfit's two halves get the same style.",
    "loss/balance": "How unevenly the styles are used.",
    "loss/rejected": "How well rejected looks still seem to fit.",
    "valid/rejected_auc": "How often a real outfit fits better than a rejected look that was held out.",
    "loss/vse": "Error in matching an item's photo with its words.",
}
OTHER_MEANINGS = {"valid/": "A check on the validation outfits.", "loss/": "One term of the total."}


@dataclass(frozen=True)
class Curve:
    name: str
    meaning: str
    picture: str


def curves(history: History, group: str) -> list[Curve]:
    """`group` is "valid/" or "loss/"."""
    names = [name for name in history[-1] if name.startswith(group)] if history else []
    return [Curve(name, MEANINGS.get(name, OTHER_MEANINGS[group]), chart_uri(_chart(history, name))) for name in names]


def _chart(history: History, name: str) -> Figure:
    figure = Figure(figsize=(3, 1.8))
    axes = figure.add_axes((0.18, 0.24, 0.79, 0.72))
    colour = "#b4532a" if name.startswith("valid/") else "#33506b"
    axes.plot(range(1, len(history) + 1), [epoch.get(name, np.nan) for epoch in history], ".-", color=colour, ms=3)
    axes.axvline(kept_epoch(history), color="#999", linestyle=":")
    if name.startswith("valid/fitb"):
        chance = 1 / (WRONG_ANSWERS + 1)
        axes.axhline(chance, color="#22201d", linewidth=0.8)
        axes.text(0.98, chance, "chance", transform=axes.get_yaxis_transform(), ha="right", va="bottom", fontsize=8)
    axes.set_xlabel("epoch", fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    return figure

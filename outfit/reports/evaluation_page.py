"""The evaluation report: figures, training curves, and the paper's Figures 3, 4 and 5."""

import random
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from outfit.core.errors import OutfitError
from outfit.data.dataset import Dataset
from outfit.evaluation.evaluation import Evaluation
from outfit.evaluation.generation import random_items
from outfit.evaluation.scorers import usable_ids
from outfit.evaluation.wording import BASELINES, SOURCES, wording
from outfit.reports.curves import curves
from outfit.reports.page import MadeWith, render, tiles
from outfit.requests import GenerateRequest
from outfit.stylist import Stylist

QUERY_SLOTS = ("top", "bottom", "one-piece")
STYLE_PAIRS = 3
OUTFITS_SEARCHED = 3_000


def render_evaluation(
    evaluation: Evaluation, stylist: Stylist, dataset: Dataset, explain: Markup | None, made_with: MadeWith
) -> str:
    model, styles = stylist.model, stylist.styles()
    known = usable_ids(model.catalog)
    outfits = [outfit for outfit in dataset.outfits_in("train") if known.issuperset(outfit)]
    outfits = random.Random(0).sample(outfits, min(len(outfits), OUTFITS_SEARCHED))
    return render(
        "evaluation.html",
        made_with=made_with,
        evaluation=evaluation,
        model=model,
        styles=styles,
        labels={style.index: style.label for style in styles},
        wording=wording,
        baselines=BASELINES,
        sources=SOURCES,
        checks=curves(model.history, "valid/"),
        losses=curves(model.history, "loss/"),
        blends=_blends(stylist, outfits) if outfits else [],
        generated=_generated(stylist, evaluation) if evaluation.generation else [],
        explain=explain,
        tiles=partial(tiles, model),
    )


def _blends(stylist: Stylist, outfits: list[list[str]]) -> list[tuple[int, int, list[tuple[list[str], np.ndarray]]]]:
    """For the pairs of styles that mix most, the real outfits nearest to points on the way from one to the other."""
    mixtures = stylist.mixtures(outfits)
    together = np.triu(mixtures.T @ mixtures, 1)
    pure, numbers = np.eye(len(together)), [style.index for style in stylist.styles()]
    retired = np.setdiff1d(np.arange(len(together)), numbers)
    together[retired] = together[:, retired] = -1
    blends = []
    for _ in range(min(STYLE_PAIRS, len(numbers) // 2)):
        first, second = map(int, np.unravel_index(together.argmax(), together.shape))
        together[[first, second], :] = together[:, [first, second]] = -1
        targets = [share * pure[first] + (1 - share) * pure[second] for share in (0.75, 0.5, 0.25)]
        nearest = [int(np.abs(mixtures - target).sum(1).argmin()) for target in targets]
        blends.append((first, second, [(outfits[place], mixtures[place]) for place in nearest]))
    return blends


def _generated(stylist: Stylist, evaluation: Evaluation) -> list[tuple[str, list[Any]]]:
    """A random item of each main slot, with its best look in each style. A refusal shows as its message."""
    items, settings = stylist.model.catalog.items, evaluation.settings
    sample = random_items(items, 100, settings.seed)
    by_slot = dict(zip(items["slot"].take(stylist.model.catalog.rows(sample)).to_pylist(), sample, strict=True))
    generated, numbers = [], [style.index for style in stylist.styles()]
    for item in [by_slot[slot] for slot in QUERY_SLOTS if slot in by_slot]:
        answers = stylist.answer(
            [GenerateRequest.parse({"items": [item], "style": k, "n": 1, "beta": settings.beta}) for k in numbers]
        )
        generated.append((item, [str(looks) if isinstance(looks, OutfitError) else looks[0] for looks in answers]))
    return generated

"""The evaluation report's section on explanations: attributes, retrieval, prototypes and examples."""

import random
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import torch
from markupsafe import Markup

from outfit.core.limits import MAX_ITEMS
from outfit.core.slots import SLOTS
from outfit.data.dataset import Dataset, Split
from outfit.data.rivals import spoiled
from outfit.explain.attributes import Attributes, concept
from outfit.explain.explainer import Explainer
from outfit.explain.pairs import CANDIDATES, TOP_AND_BOTTOM, Kind, count_tables, ranking_figures, retrieval_questions
from outfit.explain.trained import TrainedPaicm
from outfit.networks.paicm import COMPATIBLE, INCOMPATIBLE
from outfit.reports.page import render, tiles
from outfit.storage.workspace import Workspace
from outfit.stylist import Stylist
from outfit.training.paicm.calibration import usable_slots
from outfit.training.paicm.task import score_questions
from outfit.training.paicm.worn_items import WornItems

PROTOTYPES_SHOWN = {COMPATIBLE: 12, INCOMPATIBLE: 6}
PAIRS_SEARCHED = 5_000
OUTFITS_SPOILED = 100
EXAMPLES_SHOWN = 6


def report_section(
    workspace: Workspace, dataset: Dataset, stylist: Stylist, split: Split
) -> tuple[dict[str, Any], Markup]:
    """For a model with "explainer" in its stored info."""
    explainer = Explainer(stylist.model)
    paicm, worn = explainer.paicm, WornItems(dataset)
    vectors = worn.describe(workspace, paicm.attributes, stylist.model.stored.info["explainer"]["encoder"])
    train = {kind: pairs for kind, pairs in worn.pairs("train").items() if kind in paicm.prototypes}
    codes = category_and_colour(paicm.attributes, vectors, worn.slots)
    retrieval = {}
    for kind, pairs in worn.pairs(split).items():
        if kind in train and len(questions := retrieval_questions(pairs)):
            retrieval[_name(kind)] = {
                "questions": len(questions),
                "paicm": ranking_figures(score_questions(paicm.network, torch.from_numpy(vectors), kind, questions)),
                "count_tables": ranking_figures(count_tables(train[kind], codes)(questions)),
            }
    known = set(usable_slots(explainer.catalog))
    blame, examples = _blame(stylist, worn, split, known)
    figures = {"attributes": _attribute_table(paicm.attributes), "retrieval": retrieval, "blame": blame}

    shown = TOP_AND_BOTTOM if TOP_AND_BOTTOM in train else max(train, key=lambda kind: len(train[kind]), default=None)
    prototypes = {}
    if shown:
        kind = shown
        pairs = np.random.default_rng(0).permutation(train[kind])[:PAIRS_SEARCHED]
        false = np.stack([pairs[:, 0], np.roll(pairs[:, 1], 1)], axis=1)
        for title, group, rows in ("Compatible", COMPATIBLE, pairs), ("Incompatible", INCOMPATIBLE, false):
            prototypes[f"{title} prototypes: {_name(kind)}"] = [
                (paicm.in_words(kind, index, group), [worn.ids[row] for row in nearest if worn.ids[row] in known])
                for index, nearest in _typical(paicm, kind, group, vectors, rows)
            ]
    values = {"prototypes": prototypes, "examples": examples, "tiles": partial(tiles, stylist.model)}
    chance_mrr = np.mean(1 / np.arange(1, CANDIDATES + 1))
    return figures, Markup(render("explain.html", **figures, **values, candidates=CANDIDATES, chance_mrr=chance_mrr))


def category_and_colour(attributes: Attributes, vectors: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """(2, items): each item's category and main colour, as codes within its slot."""
    codes = np.zeros((2, len(vectors)), np.int64)
    for slot, blocks in enumerate(attributes.by_slot):
        for attribute, block in blocks:
            if concept(attribute.name) in ("category", "colour"):
                codes[int(attribute.name != "category"), slots == slot] = vectors[slots == slot, block].argmax(1)
    return codes


def _name(kind: Kind) -> str:
    return " and ".join(SLOTS[slot] for slot in kind)


def _attribute_table(attributes: Attributes) -> dict[str, dict[str, dict[str, Any]]]:
    table: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for each in attributes:
        table[each.name][each.slot] = {"column": each.column, "predictor": each.predictor, "auc": each.auc}
    return dict(table)


def _typical(
    paicm: TrainedPaicm, kind: Kind, group: int, vectors: np.ndarray, pairs: np.ndarray
) -> list[tuple[int, np.ndarray]]:
    """The most used compatible prototypes, or the worst incompatible ones, each with its two nearest pairs."""
    prototypes = np.hstack(paicm.prototypes[kind][group])
    distances = torch.cdist(torch.from_numpy(prototypes), torch.from_numpy(vectors[pairs]).flatten(1)).numpy()
    used, counts = np.unique(distances.argmin(0), return_counts=True)
    first, second = map(paicm.tower, paicm.prototypes[kind][group][:, used], kind, strict=True)
    # The commonest random pairs are basics that go together anyway.
    order = np.argsort(-counts if group == COMPATIBLE else (first * second).sum(1))
    shown = used[order][: PROTOTYPES_SHOWN[group]].tolist()
    return [(index, pairs[np.argsort(distances[index])[:2]].ravel()) for index in shown]


def _blame(stylist: Stylist, worn: WornItems, split: Split, known: set[str]) -> tuple[dict[str, float], list[Any]]:
    """What `explain` says of real outfits, and of the same with one item swapped within its slot."""
    outfits = [
        each for each in worn.dataset.outfits_in(split) if known.issuperset(each) and 2 <= len(each) <= MAX_ITEMS
    ]
    slots = {item: SLOTS[slot] for item, slot in zip(worn.ids, worn.slots, strict=True) if item in known}
    marks, examples = [], []
    sample = random.Random(0).sample(outfits, min(len(outfits), OUTFITS_SPOILED))
    for real, fake, swapped in spoiled(sample, slots, np.random.default_rng(0)):
        before, after = stylist.explain(real), stylist.explain(fake)
        marks.append((not before.clashes, after.clashes, after.item_id == swapped, 1 / len(fake)))
        if after.clashes:
            examples.append((fake, after))
    if not marks:
        return {}, []
    names = "real_called_good", "spoiled_called_clashing", "swapped_item_blamed", "chance"
    figures = dict(zip(names, np.mean(marks, axis=0).tolist(), strict=True))
    return figures | {"outfits": len(marks)}, examples[:EXAMPLES_SHOWN]

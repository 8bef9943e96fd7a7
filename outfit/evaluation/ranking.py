"""Fill in the blank, recall and compatibility AUC, for the model and each baseline."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from outfit.core.limits import MAX_ITEMS
from outfit.core.sections import EvaluationSettings
from outfit.core.slots import SLOTS
from outfit.evaluation.intervals import Estimate, auc, mean_share
from outfit.evaluation.questions import BLANK_KINDS, NEW_ITEMS, Blank, Judgement, Questions
from outfit.evaluation.scorers import (
    Chance,
    CoOccurrence,
    Cosine,
    ModelScorer,
    Popularity,
    Scorer,
    memberships,
    usable_ids,
)
from outfit.model.catalog import Catalog
from outfit.stylist import Stylist

FITB_FIGURES = [kind + ending for kind in BLANK_KINDS for ending in ("", NEW_ITEMS)]


@dataclass(frozen=True)
class Miss:
    share: Estimate  # Of the questions, the part that the model gets wrong.
    chance: float  # The part that guessing gets wrong.


# By figure, then by scorer.
Table = dict[str, dict[str, Estimate]]
# By the hidden item's slot, then by figure.
Misses = dict[str, dict[str, Miss]]


@dataclass(frozen=True)
class Accuracy:
    figures: Table
    chance: dict[str, float]  # By figure.
    misses: Misses
    left_out: Counter[str]  # Questions that were left out or refused, by reason.


@dataclass(frozen=True)
class _Marks:
    """One scorer's credit for each question of one figure."""

    blanks: list[Blank]
    credits: np.ndarray

    def outfits(self) -> np.ndarray:
        numbers: dict[frozenset[str], int] = {}
        return np.array([numbers.setdefault(frozenset([*b.items, b.answer]), len(numbers)) for b in self.blanks])


def measure_compatibility(
    stylist: Stylist, trained_on: list[list[str]], questions: Questions, settings: EvaluationSettings
) -> Accuracy:
    model = stylist.model
    known = usable_ids(model.catalog)
    questions = _answerable(questions, known)
    trained = memberships(model.catalog, [[item for item in outfit if item in known] for outfit in trained_on])
    seen = trained.sum(axis=0) > 0
    ours = ModelScorer(stylist, settings.gamma)
    scorers: dict[str, Scorer] = {
        "model": ours,
        "popularity": Popularity(model, trained),
        "co-occurrence": CoOccurrence(model, trained),
        "cosine": Cosine(model),
        "chance": Chance(model),
    }
    marks = {name: _mark(each, questions, model.catalog, seen, settings.recall_at) for name, each in scorers.items()}
    table: Table = {}
    for name, scorer in scorers.items():
        estimates = {figure: mean_share(own.credits, own.outfits()) for figure, own in marks[name].items()}
        for figure, estimate in (estimates | {"compatibility_auc": _auc(scorer, questions.compatibility)}).items():
            if estimate:
                table.setdefault(figure, {})[name] = estimate
    chance = {figure: estimates.pop("chance").value for figure, estimates in table.items()}
    refusals = Counter(
        {f"refused by the model ({error}), and counted as wrong": n for error, n in ours.refusals.items()}
    )
    misses = _misses(model.catalog, marks["model"], marks["chance"])
    return Accuracy(table, chance, misses, questions.left_out + refusals)


def _answerable(questions: Questions, known: set[str]) -> Questions:
    kept = Questions(sources=questions.sources, left_out=questions.left_out.copy())
    for kind in (*FITB_FIGURES, "compatibility"):
        for question in getattr(questions, kind):
            if not known.issuperset(question.item_ids()):
                kept.left_out[f"{kind}: names an item that is not in the model's catalog, or has no usable photo"] += 1
            elif len(question.items) > MAX_ITEMS:
                kept.left_out[f"{kind}: has more than {MAX_ITEMS} items"] += 1
            else:
                getattr(kept, kind).append(question)
    return kept


def _mark(
    scorer: Scorer, questions: Questions, catalog: Catalog, seen: np.ndarray, cutoffs: list[int]
) -> dict[str, _Marks]:
    """`seen` marks the catalog rows that are in a training outfit."""
    marks = {
        name: _Marks(blanks, scorer.fill_in(blanks)) for name in FITB_FIGURES if (blanks := getattr(questions, name))
    }
    every = questions.fitb_random or questions.fitb_hard
    new = [blank for blank in every if not seen[catalog.rows([blank.answer])[0]]]
    for ending, blanks, barred in ("", every, np.zeros_like(seen)), (NEW_ITEMS, new, seen):
        if blanks and cutoffs:
            for cutoff, credits in zip(cutoffs, scorer.retrieve(blanks, cutoffs, barred).T, strict=True):
                marks[f"recall_at_{cutoff}{ending}"] = _Marks(blanks, credits)
    return marks


def _auc(scorer: Scorer, judgements: list[Judgement]) -> Estimate | None:
    if not judgements:
        return None
    scores = scorer.judge([judgement.items for judgement in judgements])
    real = np.array([judgement.label == 1 for judgement in judgements])
    return auc(scores[real], scores[~real])


def _misses(catalog: Catalog, ours: dict[str, _Marks], guesses: dict[str, _Marks]) -> Misses:
    misses: Misses = {slot: {} for slot in SLOTS}
    for figure, marks in ours.items():
        if figure.endswith(NEW_ITEMS):
            continue
        slots, outfits = catalog.slots[catalog.rows([blank.answer for blank in marks.blanks])], marks.outfits()
        for number, slot in enumerate(SLOTS):
            asked = slots == number
            if share := mean_share(1 - marks.credits[asked], outfits[asked]):
                misses[slot][figure] = Miss(share, 1 - float(guesses[figure].credits[asked].mean()))
    return {slot: by_figure for slot, by_figure in misses.items() if by_figure}

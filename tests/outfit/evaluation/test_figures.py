from collections import Counter
from itertools import permutations
from statistics import fmean

import numpy as np
import pytest

from outfit.core.results import Look
from outfit.core.sections import EvaluationSettings
from outfit.data.dataset import Dataset
from outfit.evaluation.generation import overlap
from outfit.evaluation.questions import Blank, load_questions
from outfit.evaluation.ranking import measure_compatibility
from outfit.requests import GenerateRequest
from outfit.search.plans import is_valid
from tests.planted import random_stylist

SETTINGS = EvaluationSettings(max_questions=60, recall_at=[5])


@pytest.fixture(scope="module")
def measured(workspace, stylist):
    dataset = Dataset.load(workspace.dataset)
    questions = load_questions(dataset, workspace.dataset, "test", SETTINGS)
    # Few outfits, so that there are new items and many ties.
    trained_on = dataset.outfits_in("train")[:60]
    return questions, trained_on, measure_compatibility(stylist, trained_on, questions, SETTINGS)


def top_credit(scores, answer, k):
    better = sum(score > scores[answer] + 1e-6 for score in scores.values())
    tied = sum(abs(score - scores[answer]) <= 1e-6 for score in scores.values())
    return min(max((k - better) / tied, 0), 1)


@pytest.mark.parametrize("baseline", ["popularity", "co-occurrence", "cosine"])
def test_a_baseline_matches_its_plain_reading(measured, stylist, baseline):
    questions, trained_on, accuracy = measured
    catalog, vectors = stylist.model.catalog, stylist.model.features.vectors.astype(float)
    units = dict(zip(catalog.ids, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))
    slots = dict(zip(catalog.ids, catalog.slots, strict=True))
    worn = Counter(item for outfit in trained_on for item in outfit)
    together = Counter(pair for outfit in trained_on for pair in permutations(outfit, 2))
    affinity = {
        "popularity": lambda given, item: worn[item],
        "co-occurrence": lambda given, item: together[given, item],
        "cosine": lambda given, item: units[given] @ units[item],
    }[baseline]

    def credit(blank, pool, k):
        scores = {item: sum(affinity(given, item) for given in blank.items) for item in pool if item not in blank.items}
        return top_credit(scores, blank.answer, k)

    def in_slot(blank):
        return {item for item in slots if slots[item] == slots[blank.answer]}

    judged = {0: [], 1: []}
    for question in questions.compatibility:
        judged[question.label].append(round(fmean(affinity(*pair) for pair in permutations(question.items, 2)), 9))
    hard, blanks = questions.fitb_hard, questions.fitb_random
    expected = {
        "fitb_hard": fmean(credit(blank, blank.candidates, 1) for blank in hard),
        "recall_at_5": fmean(credit(blank, in_slot(blank), 5) for blank in blanks),
        "recall_at_5_new_items": fmean(credit(b, in_slot(b) - set(worn), 5) for b in blanks if b.answer not in worn),
        "compatibility_auc": fmean((real > fake) + (real == fake) / 2 for real in judged[1] for fake in judged[0]),
    }
    assert {name: accuracy.figures[name][baseline].value for name in expected} == pytest.approx(expected)


def test_the_models_figure_is_what_a_caller_gets(measured, stylist):
    questions, _, accuracy = measured
    best = [stylist.complete(q.items, candidates=q.candidates, popularity=0)[0].item_id for q in questions.fitb_hard]
    hits = fmean(item == blank.answer for item, blank in zip(best, questions.fitb_hard, strict=True))
    assert accuracy.figures["fitb_hard"]["model"].value == pytest.approx(hits)


def test_the_models_recall_of_new_items_ranks_among_new_items(measured, stylist):
    questions, trained_on, accuracy = measured
    catalog, worn = stylist.model.catalog, {item for outfit in trained_on for item in outfit}
    slots = dict(zip(catalog.ids, catalog.slots, strict=True))
    hits = []
    for blank in (blank for blank in questions.fitb_random if blank.answer not in worn):
        new = [item for item in slots if slots[item] == slots[blank.answer] and item not in worn]
        hits.append(blank.answer in [each.item_id for each in stylist.complete(blank.items, candidates=new, n=5)])
    assert accuracy.figures["recall_at_5_new_items"]["model"].value == pytest.approx(fmean(hits))


def test_the_slots_misses_add_up_and_chance_is_given(measured):
    *_, accuracy = measured
    misses = [by_figure["fitb_hard"] for by_figure in accuracy.misses.values() if "fitb_hard" in by_figure]
    missed = fmean([miss.share.value for miss in misses], [miss.share.count for miss in misses])
    assert missed == pytest.approx(1 - accuracy.figures["fitb_hard"]["model"].value)
    assert {miss.chance for miss in misses} == {0.75}
    assert (accuracy.chance["fitb_hard"], accuracy.chance["compatibility_auc"]) == (0.25, 0.5)
    assert accuracy.chance["recall_at_5"] < accuracy.chance["recall_at_5_new_items"]


def test_a_question_that_cannot_be_asked_is_counted(measured, stylist):
    questions, trained_on, _ = measured
    unknown = Blank(items=["gone"], candidates=["a", "b"], answer="a")
    asked = type(questions)(fitb_hard=[*questions.fitb_hard[:3], unknown])
    accuracy = measure_compatibility(stylist, trained_on, asked, SETTINGS)
    assert accuracy.figures["fitb_hard"]["model"].count == 3
    assert accuracy.left_out == {
        "fitb_hard: names an item that is not in the model's catalog, or has no usable photo": 1
    }


def test_overlap_counts_added_items_only():
    assert overlap(["q"], [["q", "a", "b"], ["q", "a", "c", "d"], ["q", "e"]]) == pytest.approx(0.5 / 3)
    assert overlap(["q"], [["q", "a"]]) is None


def test_a_look_is_valid_by_the_rules_that_the_search_followed():
    whole, shoeless = random_stylist(0), random_stylist(0, slots=["top", "bottom"])
    anything = {"in_stock": False, "where": {"gender": None}}
    for stylist, fields in [
        (whole, {"items": ["top-0"]}),
        (whole, {"items": ["top-0"], "forbid": ["shoes"]}),
        (whole, {"items": ["top-0", "top-1"]}),
        (shoeless, {"items": ["top-0"]}),
    ]:
        request = GenerateRequest(**fields, **anything)
        (looks,) = stylist.answer([request])
        assert looks and all(is_valid(stylist.model, request, look) for look in looks)

    request = GenerateRequest(items=["top-0"])
    for items in (["top-1", "bottom-0", "shoes-0"], ["top-0", "shoes-0"], ["top-0", "bottom-0"], ["top-0", "top-0"]):
        look = Look(items, [item.partition("-")[0] for item in items], 0, 0, [])
        assert not is_valid(whole.model, request, look)

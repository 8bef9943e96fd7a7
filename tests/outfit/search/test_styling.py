"""Search, score and `explain` hold one opinion of what must differ."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch

from benchmarks.planted_looks import planted_figures
from outfit import Stylist
from outfit.core.slots import SLOT_INDEX
from outfit.data.dataset import Dataset
from outfit.model.styling import SURE_CLASH
from outfit.networks.habits import Habits
from outfit.networks.tensors import Outfits, pad
from outfit.requests import GenerateRequest
from outfit.training.taste import with_choices, with_severities
from outfit.wardrobe.planted import find_garments, garments
from tests.planted import random_stylist

CLOTHES = ["outerwear", "top", "bottom", "shoes"]


@pytest.fixture(scope="module")
def explaining(explaining_workspace):
    return Stylist.load(explaining_workspace.model("default"))


def with_trait(model, trait, item_ids, outfits):
    """A shop in which just these items have a trait, and whose stylists made these outfits."""
    traits = model.items.traits.clone()
    traits[model.catalog.rows(item_ids), model.styling.rules.traits.index(trait)] = 1
    model = replace(model, items=replace(model.items, traits=traits))
    return Stylist(with_severities(model, pad([model.catalog.rows(outfit) for outfit in outfits])))


def test_the_wardrobes_looks_keep_its_rules(explaining, workspace):
    figures = planted_figures(explaining, Dataset.load(workspace.dataset).outfits_in("test"))
    assert figures["looks with two patterns"] <= 0.01 and figures["looks called a clash"] <= 0.02
    assert figures["score's AUC"] >= 0.95


@pytest.mark.parametrize(("together", "is_clash"), [(0, True), (20, False)])
def test_a_mild_rule_that_the_stylists_often_break_is_no_sure_clash(together, is_clash):
    model = random_stylist(0, slots=CLOTHES).model
    outfits = [["top-0", "shoes-1"], ["top-1", "shoes-0"]] * 200 + [["top-0", "shoes-0"]] * together
    model = with_trait(with_trait(model, "warm", ["top-0"], outfits).model, "bare", ["shoes-0"], outfits).model
    worst = model.judge(lambda outfit: model.styling.clashes(outfit).flatten(1).amax(1), [["top-0", "shoes-0"]])
    assert (worst[0] > SURE_CLASH) == is_clash


@pytest.mark.parametrize("seed", range(4))
def test_no_hood_goes_over_a_hood(seed):
    hooded, request = ["top-0", "outerwear-0", "outerwear-1"], {"in_stock": False, "where": {"gender": None}}
    apart = [["outerwear-2", "top-0"], ["outerwear-0", "top-1"]] * 50
    stylist = with_trait(random_stylist(seed, slots=CLOTHES).model, "hooded", hooded, apart)
    assert "outerwear-2" in stylist.generate(["top-0"], require=["outerwear"], n=1, **request)[0].item_ids
    assert stylist.score(["top-0", "outerwear-0", "bottom-0", "shoes-0"]) < 0.5


def test_a_shop_that_mixes_prints_is_not_told_that_they_clash():
    prints, model = ["top-0", "bottom-0"], random_stylist(0, slots=CLOTHES).model

    def clash(outfits):
        own = with_trait(model, "patterned", prints, outfits * 100).model
        return own.styling.clashes(Outfits(own.items, pad([own.catalog.rows(prints)]))).max()

    assert clash([prints, ["top-1", "bottom-1"]]) < 0.1 < 0.8 < clash([["top-0", "bottom-1"], ["top-1", "bottom-0"]])


def test_two_dresses_do_not_go_together(explaining):
    dresses = [each.item_id for each in find_garments(slot="one-piece", pattern="solid", style="romantic")[:2]]
    answer = explaining.explain(dresses)
    assert answer.clashes and answer.score < 0.5 and "only one dress" in answer.sentence


def test_two_pairs_of_shoes_are_a_choice_only_in_a_shop_that_lists_them():
    model, outfit = random_stylist(0, slots=CLOTHES).model, ["top-0", "bottom-0", "shoes-0", "shoes-1"]
    listing = with_choices(model, pad([model.catalog.rows(outfit)] * 10))

    def doubled(own, items):
        return own.doubled(Outfits(own.items, pad([own.catalog.rows(items)]))).any()

    assert doubled(with_choices(model, pad([model.catalog.rows(outfit[:3])] * 10)), outfit)
    assert not doubled(listing, outfit) and doubled(listing, outfit[2:])


def test_looks_fill_the_optional_slots_about_as_often_as_the_outfits_do(stylist, workspace):
    real = Dataset.load(workspace.dataset).outfits_in("train")
    queries = [GenerateRequest(items=[item]) for item, each in garments().items() if each.slot in ("top", "one-piece")]
    looks = [look.item_ids for answer in stylist.answer(queries) for look in answer]
    for slot in ("outerwear", "bag"):
        shares = [fmean(any(garments()[item].slot == slot for item in one) for one in some) for some in (real, looks)]
        assert shares[1] == pytest.approx(shares[0], abs=0.12), slot


def test_a_mixture_has_its_second_style():
    stylist = random_stylist(1, per_slot=60, slots=CLOTHES)
    request = {"items": ["top-0"], "in_stock": False, "where": {"gender": None}, "beta": 30, "n": 1}
    (mixed,), (pure,) = (stylist.generate(**request, style=style) for style in ({0: 0.7, 1: 0.3}, 0))
    assert np.abs(np.array(mixed.style) - [0.7, 0.3, 0]).sum() / 2 < 0.15 and pure.style[0] > mixed.style[0]


def test_styles_have_distinct_names(stylist):
    labels = [style.label for style in stylist.styles()]
    assert len(set(labels)) == len(labels) and all(" wear" in label and ":" not in label for label in labels)


def test_a_companions_companion_counts_for_less_than_a_companion():
    habits = Habits.of(pad([[1, 2], [2, 3], [3, 4], [5, 6], [2, 7], [2, 8]]))
    amounts = dict(zip(*habits.companions(np.array([4])), strict=True))
    assert set(amounts) == {2, 3, 4} and amounts[3] > amounts[2] > 0


def test_an_items_fit_is_its_logit_given_the_others():
    model = random_stylist(2, slots=CLOTHES).model
    network, rows = model.network.compatibility, model.catalog.rows([f"{slot}-0" for slot in CLOTHES])
    torch.nn.init.normal_(network.gates.directions)
    query, normaliser = network.proposals(Outfits(model.items, pad([rows[:3]])), torch.tensor([SLOT_INDEX["shoes"]]))
    fit = network.item_fits(Outfits(model.items, pad([rows])))[0, 3]
    assert fit.item() == pytest.approx((query @ model.items.vectors[rows[3]] - normaliser).item(), abs=1e-3)

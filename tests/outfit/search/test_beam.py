"""The search against brute force, on small random catalogs."""

import itertools
import random

import numpy as np
import pytest
import torch

from outfit import NothingFitsError
from outfit.core.rules import SlotRules
from outfit.core.slots import WEARABLE_SLOTS
from outfit.networks.tensors import Outfits, pad
from outfit.requests import GenerateRequest
from tests.planted import random_stylist

SLOTS = ["outerwear", "top", "one-piece", "bottom", "shoes", "bag"]


def items_of(stylist):
    return {item["item_id"]: item for item in stylist.model.catalog.items.to_pylist()}


def every_look(items, query):
    choices = []
    for slot in SLOTS:
        given = [item for item in query if items[item]["slot"] == slot]
        choices.append(given or [None, *(item for item in items if items[item]["slot"] == slot)])
    return ([item for item in look if item] for look in itertools.product(*choices))


def meets(items, look, request):
    """The constraints, read again from the docs rather than from the search."""
    slots = [items[item]["slot"] for item in look]
    added = [items[item] for item in look if item not in request["items"]]
    forbid, colours = request.get("forbid", []), request.get("where", {}).get("colour")
    genders = {items[item]["gender"] for item in request["items"]} - {"unisex"}
    added_genders = {item["gender"] for item in added} - {"unisex"}
    any_gender = "gender" in request.get("where", {})
    return (
        set(request["items"]) <= set(look)
        and len(set(slots)) == len(slots)
        and {"top", "bottom", "one-piece"} & set(slots) in ({"top", "bottom"}, {"one-piece"})
        and ("shoes" in slots or "shoes" in forbid)
        and set(request.get("require", [])) <= set(slots)
        and not set(forbid) & set(slots)
        and all(item["in_stock"] or request.get("in_stock") is False for item in added)
        and all(item["item_id"] not in request.get("exclude", []) for item in added)
        and all(colours is None or item["colour"] in colours for item in added)
        and (any_gender or (added_genders <= genders if genders else len(added_genders) <= 1))
        and sum(items[item]["price"] for item in look) <= request.get("budget", np.inf) + 1e-9
    )


def random_request(chance, items):
    first, second = chance.sample(sorted(items), 2)
    two = chance.random() < 0.3 and items[first]["slot"] != items[second]["slot"]
    required, forbidden = chance.sample(SLOTS, 2)
    options = {
        "require": [required],
        "forbid": [forbidden],
        "exclude": chance.sample(sorted(items), 3),
        "budget": chance.randrange(40, 250) / 10,
        "where": {"colour": chance.sample(["red", "blue", "black"], 2)},
        "in_stock": False,
        "style": {chance.randrange(3): 1},
        "beam_width": chance.choice([1, 2]),
    }
    chosen = {name: value for name, value in options.items() if chance.random() < 0.4}
    return {"items": [first, second] if two else [first], **chosen}


@pytest.mark.parametrize("network", ["bilstm", "set"])
@pytest.mark.parametrize("query", ["outerwear-0", "top-1", "shoes-2", "bag-0"])
def test_a_wide_beam_finds_what_brute_force_finds(network, query):
    stylist = random_stylist(3, network, slots=SLOTS)
    model, items, target = stylist.model, items_of(stylist), torch.tensor([[1.0, 0.0, 0.0]])
    request = {"items": [query], "in_stock": False, "where": {"gender": None}}
    if network == "set":  # It decides the optional slots by their odds, where the BiLSTM goes by the objective.
        request["require"] = ["outerwear", "bag"]
    looks = [look for look in every_look(items, [query]) if meets(items, look, request)]
    outfits = Outfits(model.items, pad([model.catalog.rows(look) for look in looks]))
    closeness = model.network.style.closeness(outfits.mean(model.items.style_logits)[None], target)[0]
    scores = model.network.compatibility.likelihood(outfits) + 2.5 * closeness

    (found,) = stylist.generate(**request, style=0, beta=2.5, n=1, beam_width=256)

    assert found.item_ids == looks[scores.argmax()]
    assert found.score == pytest.approx(scores.max().item(), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_no_look_breaks_a_constraint_and_none_is_missed(seed):
    stylist, chance = random_stylist(seed, ["set", "bilstm"][seed % 2], slots=SLOTS), random.Random(seed)
    items = items_of(stylist)
    requests = [random_request(chance, items) for _ in range(40)]
    answers = stylist.answer([GenerateRequest.parse(request) for request in requests])
    for request, answer in zip(requests, answers, strict=True):
        if isinstance(answer, NothingFitsError):
            assert not any(meets(items, look, request) for look in every_look(items, request["items"])), request
        else:
            assert len({tuple(look.item_ids) for look in answer}) == len(answer) >= 1
            assert all(meets(items, look.item_ids, request) for look in answer), request
    assert 0 < sum(isinstance(answer, NothingFitsError) for answer in answers) < len(answers)


def test_the_tightest_budget_is_met_even_when_slots_outgrow_the_shortlist():
    stylist = random_stylist(0, per_slot=300, slots=["top", "bottom", "shoes"])
    items, request = items_of(stylist), {"items": ["top-0"], "in_stock": False, "where": {"gender": None}}
    floors = [min(item["price"] for item in items.values() if item["slot"] == slot) for slot in ("bottom", "shoes")]
    cheapest = items["top-0"]["price"] + sum(floors)
    assert stylist.generate(**request, budget=cheapest, beam_width=1)[0].price == pytest.approx(cheapest)
    with pytest.raises(NothingFitsError, match=f"budget is .* cheapest look costs {cheapest:.2f}"):
        stylist.generate(**request, budget=cheapest - 0.01)


def test_an_answer_does_not_depend_on_its_batch():
    stylist, chance = random_stylist(5, per_slot=12), random.Random(0)
    requests = [GenerateRequest.parse(random_request(chance, items_of(stylist))) for _ in range(30)]

    def shown(answer):
        return str(answer) if isinstance(answer, Exception) else [look.item_ids for look in answer]

    assert list(map(shown, stylist.answer(requests))) == [shown(stylist.answer([each])[0]) for each in requests]


def test_looks_share_no_added_item_while_there_are_others():
    looks = random_stylist(1, per_slot=20).generate(["top-0"], n=5, where={"gender": None})
    added = [item for look in looks for item in look.item_ids if item != "top-0"]
    assert len(looks) == 5
    assert len(added) == len(set(added))
    assert [look.score for look in looks] == sorted((look.score for look in looks), reverse=True)


def test_rules_are_the_callers_to_change():
    stylist = random_stylist(2, per_slot=6)
    rules = SlotRules(cores=[["one-piece", "outerwear"]], required=["bag"], most={"shoes": 0, "jewellery": 3})
    items = items_of(stylist)
    for look in stylist.generate(["bag-0"], rules=rules, forbid=["top", "bottom"], where={"gender": None}, n=6):
        assert rules.is_wearable(look.slots)
        assert "shoes" not in look.slots
        assert len({items[item]["category"] for item in look.item_ids}) == len(look.item_ids)


def test_a_shop_without_shoes_still_gets_looks():
    (look,) = random_stylist(0, slots=["top", "bottom"]).generate(["top-0"], n=1, where={"gender": None})
    assert look.slots == ["top", "bottom"]


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"where": {"shoes.colour": "green"}}, r"filter shoes.colour .\"green\". .* slot \"shoes\""),
        ({"exclude": ["bottom-0", "bottom-1", "bottom-2"]}, 'excluded .* slot "bottom"'),
        ({"forbid": ["bottom"]}, "forbidden"),
        ({"require": ["one-piece"]}, "not one-piece \\+ top"),
        ({"items": ["shoes-0", "shoes-1"]}, '2 in the slot "shoes"'),
    ],
)
def test_nothing_fits_names_the_constraint(request_, named):
    request = {"items": ["top-0"], "in_stock": False} | request_
    with pytest.raises(NothingFitsError, match=named):
        random_stylist(0).generate(**request | {"where": {"gender": None} | request.get("where", {})})


def test_a_tight_filter_loses_nothing_in_an_indexed_slot():
    stylist = random_stylist(0, per_slot=9000, slots=WEARABLE_SLOTS[2:5:2])
    assert len(stylist.model.index.centres) > 50
    options = {"slot": "shoes", "in_stock": False, "where": {"gender": None, "price": {"max": 0.2}}}
    cheap = [name for name, item in items_of(stylist).items() if item["slot"] == "shoes" and item["price"] <= 0.2]
    assert stylist.complete(["one-piece-0"], **options) == stylist.complete(["one-piece-0"], candidates=cheap)
    wide = {
        suggestion.item_id for suggestion in stylist.complete(["one-piece-0"], **options | {"where": {"gender": None}})
    }
    every = [f"shoes-{number}" for number in range(9000)]
    assert len(wide & {each.item_id for each in stylist.complete(["one-piece-0"], candidates=every)}) >= 9

"""Stand-ins for an item, and the filters that every verb shares."""

import re

import pytest

from outfit import NothingFitsError, OutfitError
from outfit.wardrobe.planted import find_garments, garments
from tests.planted import random_stylist


def test_similar_items_are_of_the_same_kind_and_nearest_in_colour(stylist):
    for item in find_garments(slot="top", pattern="solid")[::5]:
        found = [garments()[each.item_id] for each in stylist.similar(item.item_id, n=60)]
        kinds = [each.shape == item.shape for each in found]
        assert kinds == sorted(kinds, reverse=True) and {each.slot for each in found} == {"top"} and item not in found
        assert found[0].style == item.style or item.style == "neutral"


@pytest.mark.parametrize("seed", range(3))
def test_similar_items_are_in_stock_and_for_the_same_people(seed):
    stylist = random_stylist(seed, per_slot=12)
    items = {row["item_id"]: row for row in stylist.model.catalog.items.to_pylist()}
    asked = next(item for item, row in items.items() if row["gender"] == "female")
    suiting = {
        item
        for item, row in items.items()
        if row["slot"] == items[asked]["slot"] and row["in_stock"] and row["gender"] != "male"
    }
    assert {each.item_id for each in stylist.similar(asked, n=99)} == suiting - {asked}


def test_filters_take_not_and_the_shops_own_words():
    stylist = random_stylist(0, per_slot=12)
    items = {row["item_id"]: row for row in stylist.model.catalog.items.to_pylist()}

    def offered(column, **where):
        return {items[each.item_id][column] for each in stylist.complete(["top-0"], "shoes", n=99, where=where)}

    assert offered("colour", Color={"not": ["Red", "blue"]}) == {"black"}
    assert offered("gender", gender="Women") == offered("gender", sex=["damen"]) == {"female"}
    assert "unisex" not in offered("gender", gender={"not": "unisex"})
    with pytest.raises(NothingFitsError, match=r'age_group ."kids"'):
        offered("gender", gender="girls")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": -1}, "budget: must be 0 or more"),
        ({"budget": "cheap"}, "budget: must be a number"),
        ({"n": 99}, "n: must be 20 or less"),
        (
            {"style": {"1": -1}},
            """style: give a style's number or label, or shares of 0 or more such as {"2": 0.6, "5": 0.4}""",
        ),
        (
            {"where": {"price": {"below": 3}}},
            """where.price: give a value, a list, a range such as {"min": 20, "max": 80}, or {"not": VALUE}""",
        ),
        ({"exclude": ["a", None]}, "exclude, entry 2: must be text"),
    ],
)
def test_an_error_is_one_plain_sentence(stylist, options, message):
    with pytest.raises(OutfitError) as raised:
        stylist.generate(["sku1"], **options)
    assert str(raised.value) == message


def test_a_budget_that_is_too_low_names_the_one_price_that_would_do(stylist):
    shoes = find_garments(slot="shoes")[0].item_id
    with pytest.raises(NothingFitsError) as raised:
        stylist.generate([shoes], budget=1)
    (cheapest,) = re.findall(r"costs ([\d.]+\d)", str(raised.value))
    assert stylist.generate([shoes], budget=float(cheapest), n=1)[0].price == float(cheapest)

"""No selection includes an unpublished item, and the public view cannot tell one from an id that never existed."""

import json
from dataclasses import asdict, replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from outfit import OutfitError, Stylist
from outfit.core.errors import UnknownItemError
from outfit.data.publication import PUBLISHED, compute_published_mask
from outfit.model.catalog import Catalog
from outfit.model.public import public_view
from serve_app.description import PLACEHOLDER_IDS, _some_look
from serve_app.items import find_items
from serve_app.loading import load_checked
from serve_app.schemas import ItemSearch
from tests.planted import apply_changes


@pytest.fixture(scope="module")
def drafts(stylist):
    """Every second item, including the first row, which errors about cells would quote."""
    return set(stylist.model.catalog.ids[::2])


@pytest.fixture(scope="module")
def owner(explaining_workspace, drafts):
    model = Stylist.load(explaining_workspace.model("default")).model
    items = model.catalog.items
    items = items.append_column(PUBLISHED, pc.invert(pc.is_in(items["item_id"], pa.array(drafts))))
    return Stylist(replace(model, catalog=Catalog(items, model.catalog.has_photo)))


@pytest.fixture(scope="module")
def shopper(owner):
    return Stylist(public_view(owner.model))


def find_named_ids(results, item_ids):
    text = json.dumps([asdict(result) for result in results])
    return {item_id for item_id in item_ids if f'"{item_id}"' in text}


@pytest.mark.parametrize("view", ["owner", "shopper"])
def test_no_verb_offers_an_unpublished_item(request, view, drafts):
    stylist = request.getfixturevalue(view)
    results = [*stylist.styles(), stylist.queue(n=5, order="visible")]
    for anchor in stylist.model.catalog.ids[1::24]:
        (look,) = stylist.generate([anchor], n=1, in_stock=False)
        results += [look, *stylist.looks(anchor), stylist.recommend([anchor]), stylist.explain(look.item_ids)]
        results += stylist.complete([anchor], n=300, in_stock=False) + stylist.similar(anchor, n=300, in_stock=False)
        results += stylist.replace(look.item_ids, anchor)
    assert not find_named_ids(results, drafts)
    assert len(find_named_ids(results, set(stylist.model.catalog.ids) - drafts)) > 100


def test_public_view_treats_unpublished_id_as_unknown(shopper, owner, drafts):
    draft, published = shopper.model.catalog.ids[:2]
    assert owner.generate([draft], n=1)
    for ask in (
        lambda item_id: shopper.generate([item_id]),
        lambda item_id: shopper.complete([published], candidates=[item_id]),
        lambda item_id: shopper.complete([published], exclude=[item_id]),
        lambda item_id: find_items(shopper, ItemSearch(id=[item_id])),
    ):
        for item_id in (draft, f"{draft}x"):
            with pytest.raises(UnknownItemError) as error:
                ask(item_id)
            assert str(error.value).partition("Did you mean")[2].strip(' "?') not in drafts
    with pytest.raises(OutfitError, match=f'"{published}" is not one'):
        shopper.complete([published], where={"item_id": {"min": 1}})


def test_item_listing_and_search_skip_unpublished_items(shopper, drafts):
    listed = find_items(shopper, ItemSearch(limit=100))
    assert listed.total == len(shopper.model.catalog) - len(drafts)
    found = find_items(shopper, ItemSearch(q="sku", limit=100))
    assert found.total == listed.total and drafts.isdisjoint(item.item_id for item in listed.items + found.items)


def test_server_accepts_version_with_no_published_item(own):
    item_ids = own.model.catalog.ids
    apply_changes(own.model.stored.folder, pa.table({"item_id": item_ids, PUBLISHED: [False] * len(item_ids)}))
    served = load_checked(Stylist.load(own.model.stored.folder).model.stored)
    assert find_items(served, ItemSearch()).total == 0 and _some_look(served) == PLACEHOLDER_IDS


@pytest.mark.parametrize(
    ("prices", "expected"), [([0.0, 5.0, None], [False, True, True]), ([0.0, 0.0, None], [True, True, True])]
)
def test_zero_price_unpublishes_unless_catalog_has_no_real_prices(prices, expected):
    assert compute_published_mask(pa.table({"price": prices})).tolist() == expected

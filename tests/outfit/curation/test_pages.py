"""The looks of a product page, and the review queue."""

import pyarrow as pa
import pytest

from outfit import OutfitError, Stylist
from outfit.core.look_ids import look_id
from outfit.core.project import Project
from outfit.core.results import StandIn
from outfit.data.dataset import ITEM_SCHEMA, Dataset
from outfit.data.sizes import Size, pack_sizes
from outfit.model.size_names import SizeNames
from outfit.model.storefront import Storefront
from outfit.wardrobe.planted import find_garments, garments
from tests.planted import apply_changes

TOP = find_garments(style="tailored", slot="top")[0].item_id
SHOES = [each.item_id for each in find_garments(slot="shoes")]


def changed(stylist, remove=(), **columns):
    apply_changes(stylist.model.stored.folder, pa.table(columns or {"item_id": pa.array([], pa.string())}), remove)
    return Stylist.load(stylist.model.stored.folder)


def in_slot(look, slot):
    return look.item_ids[look.slots.index(slot)]


def test_approved_looks_come_first_then_the_shops_own_then_generated_ones(own, workspace):
    generated = own.looks(TOP, source=["generated"])
    assert [look.item_ids for look in generated] == [look.item_ids for look in own.generate([TOP])]
    own.curate(approve=generated[1].item_ids)
    page = own.looks(TOP, n=20)
    sources = [look.source for look in page]
    assert sources == sorted(sources, key=["approved", "shop", "generated"].index) and len(set(sources)) == 3
    assert page[0].look_id == generated[1].look_id and len({look.look_id for look in page}) == 20
    outfits = {frozenset(ids) for ids in Dataset.load(workspace.dataset).outfits["item_ids"].to_pylist() if TOP in ids}
    assert {look_id(ids) for ids in outfits} == {look.original_look_id for look in page if look.source == "shop"}
    assert own.looks(TOP, source=["approved"]) == page[:1]

    own.curate(reject=page[1].item_ids)
    assert page[1].look_id not in [look.look_id for look in own.looks(TOP, n=20)]


@pytest.mark.parametrize("source", ["approved", "shop", "generated"])
def test_a_sale_changes_one_item_and_a_restock_brings_it_back(own, source):
    own.curate(approve=own.generate([TOP], style=1, n=1)[0].item_ids)
    before = own.looks(TOP, source=[source])
    place = [bool(look.replaced) for look in before].index(False)
    first, second = in_slot(before[place], "shoes"), in_slot(before[place], "bottom")
    after = changed(own, item_id=[first], in_stock=[False]).looks(TOP, source=[source])
    assert [look.original_look_id for look in after] == [look.original_look_id for look in before]
    stand_in = in_slot(after[place], "shoes")
    assert set(after[place].item_ids) == set(before[place].item_ids) - {first} | {stand_in}
    assert StandIn(first, stand_in) in after[place].replaced and "stands in" in after[place].note
    assert garments()[stand_in].shape == garments()[first].shape

    later = changed(own, item_id=[second], in_stock=[False]).looks(TOP, source=[source])
    if source == "generated":
        assert set(after[place].item_ids) - set(later[place].item_ids) == {second}
    else:
        assert before[place].look_id not in [look.original_look_id for look in later]
    assert changed(own, item_id=[first, second], in_stock=[True, True]).looks(TOP, source=[source]) == before


@pytest.mark.parametrize("cause", ["banned", "removed", "slot sold out"])
def test_approved_look_survives_one_unavailable_item(own, cause):
    (look,) = own.generate([TOP], n=1, require=["bag"])
    bag, bags = in_slot(look, "bag"), [each.item_id for each in find_garments(slot="bag")]
    own.curate(approve=look.item_ids, ban=[[bag]] if cause == "banned" else [])
    if cause == "removed":
        own = changed(own, [bag])
    elif cause == "slot sold out":
        own = changed(own, item_id=bags, in_stock=[False] * len(bags))
    (shown,) = own.looks(TOP, source=["approved"])
    (substitution,) = shown.replaced
    assert substitution.item_id == (None if cause == "removed" else bag)
    assert substitution.by is None if cause == "slot sold out" else substitution.by in bags
    own.curate(reject=shown.item_ids)
    assert shown.look_id not in [each.look_id for each in own.looks(TOP, source=["approved"])]


def test_approved_source_requires_two_retained_items(own):
    own.curate(approve=[TOP, SHOES[0]])
    assert len(own.looks(TOP, source=["approved"])) == 1
    assert changed(own, item_id=SHOES[:1], in_stock=[False]).looks(TOP, source=["approved"]) == []


def test_catalog_turnover_leaves_no_rebuilt_look_attributed_to_a_person(own):
    item_ids = own.model.catalog.ids
    own.curate(approve=[look.item_ids for item_id in item_ids[::5] for look in own.looks(item_id, n=1)])
    own = changed(own, item_id=item_ids[::2], in_stock=[False] * len(item_ids[::2]))
    pages = [own.looks(item_id) for item_id in item_ids[1::6]]
    assert all(len(page) == 3 for page in pages)
    for source in ("approved", "shop"):
        assert max(len(look.replaced) for page in pages for look in page if look.source == source) == 1


def test_a_page_turns_to_dresses_when_every_bottom_is_sold_out(own):
    bottoms = [each.item_id for each in find_garments(slot="bottom")]
    page = changed(own, item_id=bottoms, in_stock=[False] * len(bottoms)).looks(SHOES[0], source=["generated"])
    assert len(page) == 3 and all("one-piece" in look.slots for look in page)


def test_sizes_are_kept_to_by_slot(own):
    with pytest.raises(OutfitError, match="names no sizes"):
        own.looks(TOP, size={"shoes": 38})
    stocked = SHOES[::3]
    sizes = [
        {f"{shoe}-38": Size(shoe in stocked, 9, name="EU 38"), f"{shoe}-39": Size(True, 9, name="39")} for shoe in SHOES
    ]
    own = changed(own, item_id=SHOES, **pack_sizes(sizes))
    page = own.looks(TOP, size={"shoes": 38, "bag": "M"})
    assert [look.original_look_id for look in page] == [look.original_look_id for look in own.looks(TOP)]
    assert {in_slot(look, "shoes") for look in (*page, *own.generate([TOP], size={"shoes": "38"}))} <= set(stocked)
    assert len(own.complete([TOP], "shoes", n=99, size={"shoes": ["38", "39"]})) == len(SHOES)
    own = changed(own, item_id=stocked[:1], **pack_sizes([{f"{stocked[0]}-38": Size(False)}]))
    assert {each.item_id for each in own.complete([TOP], "shoes", n=99, size={"shoes": 38})} == set(stocked[1:])


@pytest.mark.parametrize(
    ("cell", "wanted", "fits"),
    [("S, M", "medium", True), ("S/M", "M", True), ("XL", "L", False), ("38,5", "38", False), ("38,39", "39", True),
     ("32 / 34", "32", True), ("32 / 34", "34", False), ("One Size", "M", True), (None, "M", True)],
)  # fmt: skip
def test_sizes_as_shops_write_them(cell, wanted, fits):
    items = pa.table({"Size": [cell, "XS"], "in_stock": [True, True]})
    assert SizeNames(items).stocked_in([wanted])[0] == fits


@pytest.mark.parametrize(
    ("cells", "settings", "shown"),
    [
        (
            {"Product URL": "https://a.example/1", "currency": "EUR", "image": "https://cdn.example/1.jpg?v=2"},
            {},
            ("https://a.example/1", "EUR", "https://cdn.example/1.jpg?v=2"),
        ),
        ({"link": "javascript:alert(1)", "image": "/srv/photos/1.jpg"}, {}, (None, None, None)),
        ({"link": "//elsewhere.example", "image": "https://user:word@cdn.example/1.jpg"}, {}, (None, None, None)),
        (
            {"link": "/products/a", "image": "https://cdn.example/1.jpg?X-Amz-Signature=f"},
            {},
            ("/products/a", None, None),
        ),
        (
            {"image": "/srv/1.jpg", "image_url": "https://cdn.example/1.jpg", "currency": "$"},
            {"currency": "CAD"},
            (None, "CAD", "https://cdn.example/1.jpg"),
        ),
        (
            {},
            {"link": "https://a.example/{item_id}", "image": "https://cdn.example/{item_id}.jpg"},
            ("https://a.example/a%20b", None, "https://cdn.example/a%20b.jpg"),
        ),
    ],
)
def test_a_card_has_only_addresses_that_a_shopper_may_follow(cells, settings, shown):
    items = pa.Table.from_pylist([dict.fromkeys(ITEM_SCHEMA.names) | {"item_id": "a b", "slot": "top"} | cells])
    (card,) = Storefront(items, Project.parse({"items": "", "storefront": settings})).cards([0])
    assert (card.link, card.currency, card.image_url) == shown


def test_the_queue_holds_what_pages_show_unseen_until_it_is_decided(own):
    doubtful = own.queue(n=10).looks
    scores = [each.look.compatibility for each in doubtful]
    assert len(scores) == 10 and scores == sorted(scores)
    for each in doubtful:
        assert each.look.look_id in [look.look_id for look in own.looks(each.item_id)]
        assert each.look.source == "generated" or each.look.replaced

    seen, start = [], 0
    while start or not seen:
        part = own.queue("visible", n=5, start=start)
        seen, start = seen + part.looks, part.next_start
    assert min(each.look.compatibility for each in seen) == pytest.approx(scores[0], abs=1e-5)
    worn = own.model.habits.counts[own.model.items.seen][
        own.model.catalog.rows([each.item_id for each in seen])
    ].tolist()
    assert worn == sorted(worn, reverse=True)

    own.curate(approve=doubtful[0].look.item_ids, reject=doubtful[1].look.item_ids)
    assert {each.look.look_id for each in own.queue(n=200).looks}.isdisjoint(each.look.look_id for each in doubtful[:2])

import random
from itertools import combinations

import pyarrow as pa
import pytest

from outfit.core.errors import OutfitError
from outfit.data.dataset import OUTFIT_SCHEMA
from outfit.data.sheet import Findings
from outfit.data.splits import complete_splits, similar_pairs

LAYOUTS = {
    "long": "outfit_id,item_id\n1,7\n2,bag 1\n1,00123\n1,NA\n2,00123\n",
    "long, with a position": "id;Look;Position;SKU\n1;1;7;7\n2;1;7;00123\n3;1;7;NA\n4;2;7;bag 1\n5;2;7;00123\n",
    "long, merged cells": "Outfit,Product\n1,7\n,00123\n,NA\n2,bag 1\n,00123\n",
    "long, unknown headings": "conjunto,prenda\na,7\na,00123\na,NA\nb,bag 1\nb,00123\n",
    "list": 'outfit,items\n1,"7, 00123, NA"\n2,bag 1|00123\n',
    "list, spaces": "id,skus\n1,7 00123 NA\n2,bag 1;00123\n",
    "list, from Python": "outfit,items\n1,\"['7', '00123', 'NA']\"\n2,\"['bag 1', '00123']\"\n",
    "list, unquoted": "outfit,items\n1,7,00123,NA\n2,bag 1,00123\n",
    "wide": "Name,Item 1,Item 2,Item 3\nWork,7,00123,NA\nWork,bag 1,00123,\n",
    "wide, by slot": "Top,Trousers,Shoes,Bag\n00123,NA,7,\n00123,,,bag 1\n",
    "wide, one heading": "look,sku,sku,sku\n1,7,00123,NA\n2,bag 1,00123\n",
    "no header": "7,00123,NA\nbag 1,00123\n",
    "json lines": '{"outfit_id": 1, "items": [7, "00123", "NA"]}\n{"outfit_id": 2, "items": ["bag 1", "00123"]}',
    "json lists": '[[7, "00123", "NA"], ["bag 1", "00123"]]',
    "json objects": '{"items": [{"id": 7}, {"id": "00123"}, "NA"]}\n{"items": [{"sku": "bag 1"}, "00123"]}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_outfits_in_slot_order(ingest, layout):
    result = ingest(outfits=LAYOUTS[layout])
    assert result.dataset.outfits["item_ids"].to_pylist() == [["00123", "NA", "7"], ["00123", "bag 1"]]
    assert not result.findings.rows


def test_what_does_not_join_is_reported(ingest):
    result = ingest(outfits="outfit,items,split\n1,7 NA 7 0123,Train\n2,NA 7,val\n3,7,test\n4,7 00123,test\n")
    assert result.dataset.outfits["split"].to_pylist() == ["train", "valid", "test"]
    assert {problem: found[0][1:] for problem, found in result.findings.rows.items()} == {
        "Outfit items left out, with an unknown id": (2, "0123", 'is not in the catalog. Did you mean "00123"?'),
        "Outfit items left out, as already in that outfit": (2, "7", ""),
        "Duplicate outfits, kept": (3, "2", 'has the same items as "1"'),
        "Outfits left out, with fewer than 2 items": (4, "3", ""),
    }
    assert "Overlap of valid with train: 1 of 1 outfits" in result.findings.notes[0]


@pytest.mark.parametrize(
    ("outfits", "cause"),
    [
        ("outfit,item\n1,123\n1,123\n1,NA\n", "leading zeros"),
        ("outfit,item\n1,7.0\n1,00123.0\n", 'ending in ".0"'),
        ("outfit,item\n1,na\n1,BAG 1\n", "letter case"),
        ("outfit,item\n1,7.jpg\n1,NA.jpg\n", "photo file names"),
        ("outfit,item\n1,4.00638E+12\n1,4.00639E+12\n", "scientific notation"),
        ("item\n7\nNA\n", "which outfit"),
        ("outfit,item\n,7\n,NA\n", 'outfit column "outfit" is empty'),
        ("outfit,item,split\n1,7,train\n1,NA,test\n", "both train and test"),
        ("outfit,item,split\n1,7,holdout\n", 'line 2: the split "holdout"'),
    ],
)
def test_it_stops_and_names_the_cause(ingest, outfits, cause):
    with pytest.raises(OutfitError, match=cause):
        ingest(outfits=outfits)


def planted_outfits(seed):
    """Random outfits, each with a twin that has one item swapped."""
    chance, items = random.Random(seed), [f"item{number}" for number in range(400)]
    originals = [chance.sample(items, chance.randint(3, 7)) for _ in range(150)]
    return originals + [[*outfit[1:], "spare"] for outfit in originals]


def split(outfits):
    table = pa.Table.from_pylist([{"item_ids": outfit} for outfit in outfits], OUTFIT_SCHEMA)
    return complete_splits(table, Findings(), {})["split"].to_pylist()


@pytest.mark.parametrize("seed", range(3))
def test_near_duplicates_are_those_of_brute_force_and_stay_together(seed):
    outfits = planted_outfits(seed)
    near = {
        (a, b)
        for (a, left), (b, right) in combinations(enumerate(outfits), 2)
        if len({*left} & {*right}) >= max(2, len(left) / 2, len(right) / 2)
    }
    assert {tuple(sorted(pair)) for pair in zip(*similar_pairs(outfits)[:2], strict=True)} == near
    sides = split(outfits)
    assert all(sides[a] == sides[b] for a, b in near)
    assert (sides.count("valid"), sides.count("test")) == (30, 30)
    assert split(outfits[::-1]) == sides[::-1]


def test_outfits_that_all_share_two_basics_still_get_a_test_split():
    sides = split([["jeans", "trainers", f"top{number}", f"bag{number}"] for number in range(200)])
    assert (sides.count("valid"), sides.count("test")) == (20, 20)


@pytest.mark.parametrize(
    "header", ["outfit,item_id\n{},7\n{},NA\n{},00123\n", "look,sku,related\n{},7,NA\n{},7,00123\n"]
)
@pytest.mark.parametrize(
    "variant",
    ["Zoe's\xa0day-off", "Zoe\u2019s day\u2013off", "Zoe's  day-\u200boff", "\uff3aoe's day-off", "ZOE'S DAY-OFF"],
)
def test_typography_in_a_name_does_not_split_the_outfit(ingest, header, variant):
    outfits = ingest(outfits=header.format("Zoe's day-off", variant, "Zoe's day-off")).dataset.outfits
    assert outfits.select(["outfit_id", "item_ids"]).to_pylist() == [
        {"outfit_id": "Zoe's day-off", "item_ids": ["00123", "NA", "7"]}
    ]


def test_generated_ids_that_differ_in_case_stay_distinct(ingest):
    outfits = ingest(outfits="outfit,item_id\naB3x,7\naB3x,NA\nAb3x,7\nAb3x,00123\n").dataset.outfits
    assert outfits["outfit_id"].to_pylist() == ["aB3x", "Ab3x"]

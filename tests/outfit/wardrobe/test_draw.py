import csv
from collections import defaultdict

from outfit.core.rules import SlotRules
from outfit.wardrobe.draw import draw_wardrobe
from outfit.wardrobe.planted import NEUTRAL, broken_rule, find_garments, garments


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_outfits_are_wearable_and_follow_what_is_planted(wardrobe):
    outfits = defaultdict(list)
    for row in read(wardrobe / "outfits.csv"):
        outfits[row["outfit_id"]].append(garments()[row["item_id"]])
    for row in read(wardrobe / "planted_styles.csv"):
        items = outfits[row["outfit_id"]]
        assert SlotRules().is_wearable(item.slot for item in items)
        assert {item.style for item in items} <= {row["style"], NEUTRAL}
        assert sum(item.pattern != "solid" for item in items if item.slot in ("top", "bottom")) <= 1
    assert len(outfits) == 800


def test_a_broken_rule_is_named():
    def first(style, slot, pattern):
        return find_garments(style=style, slot=slot, pattern=pattern)[0].item_id

    top = first("sporty", "top", "stripes")
    assert broken_rule([top, first("sporty", "bottom", "stripes")]) == "pattern"
    assert broken_rule([top, first("romantic", "bottom", "solid")]) == "colour"
    assert broken_rule([top, first(NEUTRAL, "bottom", "solid")]) is None


def test_a_seed_gives_the_same_files_and_every_item_its_own_photo(wardrobe, tmp_path):
    draw_wardrobe(tmp_path)
    for name in ("items.csv", "outfits.csv", "images/sku1.jpg"):
        assert (tmp_path / name).read_bytes() == (wardrobe / name).read_bytes()
    assert len({photo.read_bytes() for photo in (tmp_path / "images").iterdir()}) == len(garments())

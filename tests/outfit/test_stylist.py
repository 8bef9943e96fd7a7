"""The public interface, on the drawn wardrobe, whose styles and rules are planted."""

import csv
import io
import random
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.metrics import adjusted_rand_score

from outfit import OutfitError, Stylist, UnknownItemError
from outfit.core.rules import SlotRules
from outfit.data.dataset import Dataset
from outfit.wardrobe.planted import NEUTRAL, find_garments, garments


@pytest.fixture(scope="module")
def outfits(workspace):
    return Dataset.load(workspace.dataset).outfits_in("test")


@pytest.fixture(scope="module")
def neutral():
    return find_garments(style=NEUTRAL, slot="top")[0].item_id


def planted_style(item_ids):
    return Counter(style for item in item_ids if (style := garments()[item].style) != NEUTRAL).most_common(1)[0][0]


def test_learnt_styles_are_the_planted_ones(stylist, workspace, wardrobe):
    with (wardrobe / "planted_styles.csv").open() as file:
        planted = {row["outfit_id"]: row["style"] for row in csv.DictReader(file)}
    table = Dataset.load(workspace.dataset).outfits.to_pydict()
    learnt = stylist.mixtures(table["item_ids"]).argmax(1)
    assert adjusted_rand_score([planted[outfit] for outfit in table["outfit_id"]], learnt) >= 0.8


def test_one_item_is_dressed_in_each_style(stylist, neutral):
    for style in stylist.styles():
        (look,) = stylist.generate([neutral], style=style.label, n=1)
        assert neutral in look.item_ids
        assert SlotRules().is_wearable(look.slots)
        assert np.argmax(look.style) == style.index
        assert planted_style(look.item_ids) == planted_style(style.outfits[0])
        assert look.note is None
        assert look.compatibility == pytest.approx(stylist.score(look.item_ids), abs=1e-5)


def test_a_style_that_the_items_cannot_carry_is_admitted(stylist):
    first, second, *_ = stylist.styles()
    (look,) = stylist.generate(first.outfits[0], style=second.index, n=1, forbid=[])
    assert look.requested_style[second.index] == 1
    assert "cannot carry" in look.note


def test_like_takes_an_outfits_style(stylist, neutral):
    example = stylist.styles()[2].outfits[0]
    (look,) = stylist.generate([neutral], like=example, n=1)
    assert look.requested_style == pytest.approx(stylist.mixtures([example])[0], abs=1e-5)
    assert np.argmax(look.style) == 2


def test_real_outfits_outscore_fakes_in_any_order(stylist, outfits):
    chance = random.Random(0)
    fakes = [[chance.choice(find_garments(slot=garments()[item].slot)).item_id for item in real] for real in outfits]
    assert (stylist.scores(outfits)[:, None] > stylist.scores(fakes)).mean() > 0.95
    assert stylist.score(outfits[0]) == stylist.score(outfits[0][::-1])


def test_complete_finds_the_missing_item_among_other_styles(stylist, outfits):
    hits = []
    for *rest, answer in outfits:
        others = [each for each in find_garments(slot=garments()[answer].slot) if each.style != NEUTRAL]
        wrong = [each.item_id for each in others if each.style != planted_style([*rest, answer])][:3]
        ranked = stylist.complete(rest, candidates=[*wrong, answer], n=4, popularity=0)
        assert len(ranked) == 4
        hits.append(ranked[0].item_id == answer)
    assert np.mean(hits) > 0.9


def test_complete_offers_only_open_slots_and_items_in_stock(stylist, neutral):
    sold_out = {item["item_id"] for item in stylist.model.catalog.items.to_pylist() if item["in_stock"] is False}
    offered = stylist.complete([neutral], n=1000)
    assert not {each.slot for each in offered} & {"top", "one-piece"}
    assert not {each.item_id for each in offered} & sold_out
    assert {each.item_id for each in stylist.complete([neutral], n=1000, in_stock=False)} & sold_out


def test_a_filter_takes_a_number_or_any_letter_case(stylist, neutral):
    shoes = next(item for item in stylist.model.catalog.items.to_pylist() if item["slot"] == "shoes")
    where = {"price": shoes["price"], "Colour": shoes["colour"].upper()}
    assert shoes["item_id"] in [each.item_id for each in stylist.complete([neutral], where=where, in_stock=False)]


def test_replace_changes_one_item(stylist, outfits):
    outfit = outfits[0]
    for look in stylist.replace(outfit, outfit[1], n=3):
        (new,) = set(look.item_ids) - set(outfit)
        assert set(outfit) - set(look.item_ids) == {outfit[1]}
        assert garments()[new].slot == garments()[outfit[1]].slot


def test_recommend_keeps_to_the_wish_lists_style(stylist):
    style = stylist.styles()[1]
    wishes = list({item: None for outfit in style.outfits for item in outfit})
    answer = stylist.recommend(wishes, n=8)
    assert np.argmax(answer.style) == 1
    assert not {each.item_id for each in answer.items} & set(wishes)
    # A slot whose items of that style are all on the list may offer a basic, which is worn with every style.
    own = planted_style(wishes)
    left = {each.slot for each in garments().values() if each.style == own and each.item_id not in wishes}
    for each in answer.items:
        assert garments()[each.item_id].style == (own if each.slot in left else NEUTRAL)
    assert len(answer.outfits) == 3
    owned = stylist.recommend(wishes, owned_only=True).outfits
    assert len(owned) == 3
    assert all(set(look.item_ids) <= set(wishes) and SlotRules().is_wearable(look.slots) for look in owned)


def as_jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def test_a_resaved_photo_asks_as_its_item_does(stylist, wardrobe, outfits):
    item = outfits[0][0]
    image = Image.open(wardrobe / "images" / f"{item}.jpg")
    photo = as_jpeg(image.resize((image.width * 3 // 2, image.height * 3 // 2)))
    by_photo, by_id = stylist.complete(photos=[photo]), stylist.complete([item])
    assert len({each.item_id for each in by_photo} & {each.item_id for each in by_id}) >= 8


def test_an_unknown_photo_gets_a_slot_and_a_look(stylist, wardrobe):
    shoes = next(each for each in find_garments(slot="shoes") if each.style != NEUTRAL)
    photo = as_jpeg(
        ImageOps.mirror(Image.open(wardrobe / "images" / f"{shoes.item_id}.jpg")).rotate(8, fillcolor="white")
    )
    (look,) = stylist.generate(photos=[photo], n=1)
    assert look.slots[look.item_ids.index("photo-1")] == "shoes"
    assert SlotRules().is_wearable(look.slots)
    (look,) = stylist.generate(photos=[{"data": photo, "slot": "bag"}], n=1)
    assert look.slots[look.item_ids.index("photo-1")] == "bag"


def test_a_colour_word_brings_that_colour(stylist, neutral):
    colour = Counter(each.colour for each in garments().values() if each.style != NEUTRAL).most_common(1)[0][0]

    def count(**options):
        looks = stylist.generate([neutral], **options)
        return sum(garments()[item].colour == colour for look in looks for item in look.item_ids)

    assert count(text=colour) >= count() + 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": {9: 1}}, 'no style "9"'),
        ({"style": {-1: 1}}, 'no style "-1"'),
        ({"style": {0: 0}}, "above 0"),
        ({"style": {0: -1}}, "style"),
        ({"style": {0: float("nan")}}, "style"),
        ({"n": 0}, "n: "),
        ({"budgit": 3}, "budgit: no such"),
        ({"where": {"colur": "red"}}, 'no column "colur". Did you mean "colour"'),
        ({"where": {"title": {"max": 3}}}, "as a number"),
        ({"require": ["hat"]}, "require"),
        ({"text": "qwertz"}, "no word"),
        ({"photos": [b"not a photo"]}, "photo 1"),
    ],
)
def test_a_bad_request_is_named(stylist, neutral, options, message):
    with pytest.raises(OutfitError, match=message):
        stylist.generate([neutral], **options)


def test_an_unknown_item_gets_its_nearest_match(stylist, neutral):
    with pytest.raises(UnknownItemError, match=f'"{neutral}x" is not in the catalog. Did you mean "{neutral}"'):
        stylist.score([neutral, f"{neutral}x"])


def test_a_copied_model_answers_alike_without_ray(stylist, model_folder, neutral, tmp_path):
    copy = shutil.copytree(model_folder, tmp_path / "copy")
    program = (
        "import sys; from outfit import Stylist;"
        "print(Stylist.load(sys.argv[1]).generate([sys.argv[2]])[0].item_ids); assert 'ray' not in sys.modules"
    )
    printed = subprocess.run([sys.executable, "-c", program, copy, neutral], capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(stylist.generate([neutral])[0].item_ids)


@pytest.mark.parametrize("name", ["vectors.safetensors", "items.parquet", "model.json"])
def test_a_truncated_model_is_refused(model_folder, tmp_path, name):
    copy = shutil.copytree(model_folder, tmp_path / "copy")
    for path in copy.glob(f"*/{name}"):
        path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(OutfitError, match="damaged"):
        Stylist.load(copy)

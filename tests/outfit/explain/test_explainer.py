import random
import shutil

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from benchmarks.explain_planted import planted_clashes, tops_and_bottoms
from outfit import Stylist
from outfit.core.errors import OutfitError, UnknownItemError
from outfit.data.dataset import OUTFIT_SCHEMA, Dataset
from outfit.explain.columns import ColumnExplainer
from outfit.reports.explain_section import report_section
from outfit.requests import ExplainRequest
from outfit.training.paicm.attach import attach_explainer
from outfit.training.paicm.worn_items import why_untrainable
from outfit.wardrobe.planted import broken_rule, find_garments, garments
from tests.photo_files import saved
from tests.planted import apply_changes, train_in_process


@pytest.fixture(scope="module")
def work(explaining_workspace):
    return explaining_workspace


@pytest.fixture(scope="module")
def explaining(work):
    return Stylist.load(work.model("default"))


@pytest.fixture(scope="module")
def outfits(work):
    return Dataset.load(work.dataset).outfits_in("test")


def intruded(slot):
    """A sporty look, and the romantic item of this slot in it."""
    slots = ["one-piece", "shoes", "bag"] if slot == "one-piece" else ["top", "bottom", "shoes", "bag"]
    styles = ["romantic" if each == slot else "sporty" for each in slots]
    look = [find_garments(slot=a, style=b, pattern="solid")[0].item_id for a, b in zip(slots, styles, strict=True)]
    return look, look[slots.index(slot)]


@pytest.mark.parametrize("attribute", ["colour", "pattern"])
def test_a_planted_clash_is_named(explaining, outfits, attribute):
    clashes = list(planted_clashes(outfits + tops_and_bottoms(outfits), attribute))
    assert np.mean([explaining.explain(outfit).attribute == attribute for outfit in clashes]) >= 0.9


def test_good_outfits_are_called_good(explaining, outfits):
    answers = [explaining.explain(outfit) for outfit in outfits]
    assert np.mean([answer.clashes for answer in answers]) < 0.2  # The limits rest on only 80 outfits.
    assert all(answer.clashes or (not answer.replacements and answer.attribute is None) for answer in answers)


@pytest.mark.parametrize("slot", ["top", "bottom", "one-piece", "shoes", "bag"])
def test_any_slot_is_blamed_and_mended(explaining, slot):
    look, intruder = intruded(slot)
    answer = explaining.explain(look, n=4)
    assert (answer.clashes, answer.item_id) == (True, intruder)
    assert answer.partner_id in set(look) - {intruder}
    assert answer.prototype.garments[slot][answer.attribute] == answer.better_value
    assert answer.value in answer.sentence and f"try {answer.better_value}" in answer.sentence.lower()
    assert 1 <= len(answer.replacements) <= 4
    scores = [offer.score for offer in answer.replacements]
    assert scores == sorted(scores, reverse=True)
    mended = [[offer.item_id if item == intruder else item for item in look] for offer in answer.replacements]
    assert broken_rule(mended[0]) is None
    for offer, outfit in zip(answer.replacements, mended, strict=True):
        assert garments()[offer.item_id].slot == slot
        assert offer.value != answer.value
        assert answer.score < offer.score == pytest.approx(explaining.score(outfit), rel=1e-3)
    assert explaining.explain(look[::-1], n=4) == answer


def test_any_mix_of_items_gets_an_answer(explaining):
    rng = random.Random(0)
    mixes = [rng.sample(list(garments()), size) for size in [2] * 30 + [3, 5, 32]]
    mixes.append([find_garments(slot="shoes", style=style)[0].item_id for style in ("sporty", "romantic")])
    for items in mixes:
        answer = explaining.explain(items)
        assert answer.item_id in items
        assert all(offer.score > answer.score and offer.item_id not in items for offer in answer.replacements)


def test_a_copied_model_explains_and_follows_the_stock(work, tmp_path):
    folder = str(shutil.copytree(work.model("default"), tmp_path / "model"))
    look, _ = intruded("shoes")
    shoes = [each.item_id for each in find_garments(slot="shoes")]
    apply_changes(folder, pa.table({"item_id": shoes, "in_stock": [False] * len(shoes)}))
    answer = Stylist.load(folder).explain(look)
    assert (answer.clashes, answer.replacements) == (True, [])
    assert "No replacement in stock" in answer.sentence


def test_bad_requests_are_named(explaining):
    with pytest.raises(UnknownItemError, match="nothing"):
        explaining.explain(["sku1", "nothing"])
    with pytest.raises(OutfitError, match="two different items"):
        explaining.explain(["sku1", "sku1"])


def test_attaching_again_changes_nothing(work):
    assert not attach_explainer(work, work.model("default"))


def test_the_report_shows_retrieval_and_prototypes(work, explaining):
    figures, html = report_section(work, Dataset.load(work.dataset), explaining, "test")
    assert figures["retrieval"]["top and bottom"]["paicm"]["mrr"] > 0.45  # Chance is 0.29.
    assert figures["blame"]["swapped_item_blamed"] > 2 * figures["blame"]["chance"]
    assert "Compatible prototypes: top and bottom" in html


def outfit_table(*outfits):
    rows = [{"outfit_id": str(n), "split": "train", "item_ids": ids} for n, ids in enumerate(outfits)]
    return pa.Table.from_pylist(rows, OUTFIT_SCHEMA)


def test_one_outfit_with_no_top_and_no_photos_is_enough(model_folder, changed):
    look, _ = intruded("one-piece")
    work = changed(outfits=outfit_table(look))
    shutil.rmtree(work.features)
    train_in_process(work, "paicm", encoder=None, epochs=1)
    assert attach_explainer(work, work.model("default"))
    stylist = Stylist.load(work.model("default"))
    assert stylist.explain(intruded("top")[0]).item_id == intruded("top")[1]
    assert report_section(work, Dataset.load(work.dataset), stylist, "test")[0]["retrieval"] == {}


def test_a_catalog_with_no_photos_is_explained_by_its_columns(changed, outfits):
    work = changed()
    shutil.rmtree(work.features)
    train_in_process(work, "paicm", encoder=None, hidden=64, prototypes=20, epochs=8)
    explainer = ColumnExplainer.load(work.model("paicm"))
    assert np.mean([explainer.explain(ExplainRequest(items=outfit)).clashes for outfit in outfits]) < 0.2
    look, intruder = intruded("shoes")
    answer = explainer.explain(ExplainRequest(items=look))
    assert (answer.item_id, answer.attribute, answer.value_source) == (intruder, "colour", "catalog")
    assert broken_rule([answer.replacements[0].item_id if item == intruder else item for item in look]) is None


@pytest.mark.parametrize("name", ["paicm.safetensors", "taboos.json", "attributes.json", "attributes.safetensors"])
def test_a_truncated_explainer_is_refused(work, tmp_path, outfits, name):
    copy = shutil.copytree(work.model("default"), tmp_path / "copy")
    for path in copy.glob(f"*/{name}"):
        path.write_bytes(path.read_bytes()[:1])
    with pytest.raises(OutfitError, match="damaged"):
        Stylist.load(copy).explain(outfits[0])


def test_outfits_of_one_slot_cannot_train_it(changed):
    work = changed(outfits=outfit_table([each.item_id for each in find_garments(slot="bag")[:3]]))
    assert why_untrainable(work, None) == "no training outfit has items of two different slots"
    with pytest.raises(OutfitError, match="two different slots"):
        train_in_process(work, "paicm", encoder=None)


def test_a_photo_is_judged_with_the_rest_and_offers_keep_to_the_budget(own, wardrobe):
    top, bottom = find_garments(slot="top", pattern="stripes")[0], find_garments(slot="bottom", pattern="floral")[0]
    # Too unlike the catalog's own photo to be taken for it.
    photo = {
        "data": saved(Image.open(wardrobe / "images" / f"{top.item_id}.jpg").rotate(12, fillcolor="white")),
        "slot": "top",
    }
    answer = own.explain([bottom.item_id], photos=[photo], n=20)
    assert (
        answer.clashes
        and "photo-1" in (answer.item_id, answer.partner_id)
        and "the top in the photo" in answer.sentence.lower()
    )
    assert answer.score == pytest.approx(own.score([bottom.item_id], photos=[photo]))

    outfit = [top.item_id, bottom.item_id]
    answer = own.explain(outfit, n=20)
    totals = [own.look([*set(outfit) - {answer.item_id}, each.item_id]).price for each in answer.replacements]
    within = own.explain(outfit, n=20, budget=min(totals))
    assert max(totals) > min(totals)
    assert {
        own.look([*set(outfit) - {within.item_id}, each.item_id]).price <= min(totals) for each in within.replacements
    } == {True}

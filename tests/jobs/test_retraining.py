"""The second day: feeds, new exports, retraining and going back."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from jobs.ask import styles
from jobs.evaluate import evaluate_model
from jobs.versions import rollback, versions
from outfit import OutfitError
from outfit.data.dataset import Dataset, stored_project
from outfit.features.sources import hash_photo
from outfit.pipeline.ingesting import ingest_project
from outfit.storage.locks import BusyError, folder_lock
from outfit.storage.versions import WEIGHTS, open_stored
from tests.photo_files import ENCODER, extract_locally, numbered_photo


def photo_of(shop, item):
    model = shop.stylist().model
    return model.photo_hashes[model.catalog.rows([item])[0]]


def weights_of(shop):
    return open_stored(shop.model, "model").origin(WEIGHTS)


def leading_styles(shop):
    outfits = Dataset.load(shop.work.dataset).outfits_in("test")
    stylist = shop.stylist()
    labels = {style.index: style.label for style in stylist.styles()}
    return [(number, labels[number]) for number in stylist.mixtures(outfits).argmax(1).tolist()]


@pytest.mark.parametrize("retrained", [False, True])
def test_the_newest_word_on_each_item_wins_and_nothing_else_is_touched(shop, retrained):
    images = shop.folder / "images"
    shop.edit_item("sku1", price=11)  # Then an update says otherwise.
    shop.edit_item("sku2", price=12)  # Then an update confirms the old price.
    shop.ingest()
    old_price = shop.items()["sku2"]["price"]
    shop.feed(f"id,price,stock\nsku1,21,\nsku2,{old_price},\nsku3,23,0\nsku4,24,\n", remove=["sku5"])
    (images / "new.jpg").write_bytes(numbered_photo(1))
    (images / "retaken.jpg").write_bytes(numbered_photo(2))
    shop.feed("id,image,category\nadded,new.jpg,Boots\nsku6,retaken.jpg,\n")
    expected, retaken = shop.items(), photo_of(shop, "sku6")

    shop.edit_item("sku3", price=33)
    shop.edit("items.csv", lambda rows: rows.append(rows[0] | {"id": "exported", "image": "images/new.jpg"}))
    if retrained:
        shop.drop_outfits(1)
        shop.edit("items.csv", lambda rows: rows.remove(next(row for row in rows if row["id"] == "sku7")))
        (images / "sku8.jpg").write_bytes(numbered_photo(3))
        del expected["sku7"]
    shop.ingest()
    assert shop.train() == retrained

    items = shop.items()
    assert items.pop("exported")["image"] == str(images / "new.jpg")
    assert items == expected | {"sku3": expected["sku3"] | {"price": 33}}
    assert (items["sku1"]["price"], items["sku2"]["price"], items["sku3"]["in_stock"]) == (21, old_price, False)
    assert photo_of(shop, "sku6") == retaken
    assert photo_of(shop, "sku8") == hash_photo((images / "sku8.jpg").read_bytes())
    assert shop.stylist().generate(["added"]) and shop.stylist().generate(["exported"])
    version = shop.stylist().version
    assert not shop.train() and shop.stylist().version == version


def test_a_photo_that_an_update_saw_last_outlives_older_features(shop):
    (shop.folder / "images" / "sku1.jpg").write_bytes(numbered_photo(1))
    shop.feed("id,image\nsku1,images/sku1.jpg\n")
    shop.train(force=True)
    assert photo_of(shop, "sku1") == hash_photo(numbered_photo(1))


def test_settings_that_training_does_not_read_train_nothing(shop):
    before = shop.stylist()
    with (shop.folder / "project.yaml").open("a") as file:
        file.write("evaluate: {seed: 3}\npublic: [pattern]\n")
    shop.ingest()
    assert not shop.train()
    assert stored_project(shop.stylist().model.stored).public == ["pattern"]
    assert not shop.train(settings={"rules": {"required": ["shoes", "bag"]}})
    assert "bag" in shop.stylist().generate(["sku1"])[0].slots
    assert shop.stylist().score(["sku1", "sku2"]) == pytest.approx(before.score(["sku1", "sku2"]))


def test_styles_keep_their_numbers_and_names_from_random_weights_too(shop, capsys):
    styles(shop.model, rename=["2=Office Days"])
    before = leading_styles(shop)
    shop.train(settings={"seed": 1}, accept_worse=True)
    assert np.mean([old == new for old, new in zip(before, leading_styles(shop), strict=True)]) > 0.95
    assert shop.stylist().generate(["sku1"], style="office days")[0].requested_style == [0, 0, 1, 0]
    assert "no match" not in capsys.readouterr().out


def test_a_style_with_no_match_is_reported_and_its_number_never_means_another(shop, capsys):
    shop.train(settings={"styles": 3}, accept_worse=True)
    (retired,) = {0, 1, 2, 3} - {style.index for style in shop.stylist().styles()}
    assert f"Style {retired}," in capsys.readouterr().out
    shop.train(accept_worse=True)
    stylist = shop.stylist()
    assert {style.index for style in stylist.styles()} == {0, 1, 2, 3, 4} - {retired}
    with pytest.raises(OutfitError, match="had no match"):
        stylist.generate(["sku1"], style={retired: 1})
    look = stylist.generate(style=4)[0]
    assert (np.argmax(look.style), look.requested_style[4], look.style[retired]) == (4, 1, 0)
    evaluate_model(shop.work, "default", overrides={"look_requests": 5, "max_questions": 20})


@pytest.mark.parametrize(
    ("names", "message"),
    [(["9=Nine"], "no style 9"), (["1=7"], "needs a letter"), (["0=A", "1=a"], "Two styles"), (["x"], "NUMBER=NAME")],
)
def test_a_bad_name_is_refused(shop, names, message):
    with pytest.raises(OutfitError, match=message):
        styles(shop.model, rename=names)


def test_a_retraining_goes_on_from_the_served_weights_and_keeps_most_looks(shop, capsys):
    ids = [item for item, row in shop.items().items() if row["slot"] == "top"]
    before = [shop.stylist().generate([item], n=1)[0].item_ids for item in ids[:40]]
    shop.drop_outfits(40)
    shop.ingest()
    assert shop.train()
    stylist = shop.stylist()
    assert (
        np.mean([stylist.generate([item], n=1)[0].item_ids == look for item, look in zip(ids, before, strict=False)])
        > 0.5
    )
    assert "keep their best look" in capsys.readouterr().out


def test_a_worse_model_does_not_go_live_but_the_new_catalog_does(shop, capsys):
    weights, poor = weights_of(shop), {"learning_rate": 1e-6, "epochs": 1}
    shop.edit_item("sku1", price=11)
    shop.ingest()
    assert shop.train(settings=poor)
    assert (weights_of(shop), shop.items()["sku1"]["price"]) == (weights, 11)
    assert "The served weights are better" in capsys.readouterr().out
    assert not shop.train(settings=poor) and weights_of(shop) == weights
    assert not shop.train(settings=poor, accept_worse=True) and weights_of(shop) != weights


def test_the_model_and_its_explainer_are_one_version(shop):
    shop.train("paicm")
    shop.drop_outfits(1)
    shop.ingest()
    before = shop.stylist().version
    shop.train("paicm", share=False)
    shop.train()
    stylist = shop.stylist()
    assert stylist.model.stored.parent == before
    assert stylist.model.info["explainer"]["version"] == open_stored(shop.work.model("paicm"), "paicm").version
    assert stylist.explain(["sku1", "sku2"]).sentence


def test_another_encoder_keeps_the_explainer_and_the_items_that_updates_added(shop, tmp_path):
    other = snapshot_download(ENCODER, local_files_only=True, ignore_patterns=["*.bin", "*.md", ".*"])
    shop.train("paicm")
    (shop.folder / "images" / "new.jpg").write_bytes(numbered_photo(1))
    shop.feed("id,image,category\nadded,new.jpg,Boots\n")
    (shop.folder / "images" / "new.jpg").unlink()
    extract_locally(shop.work, f"{other}+crop")
    shop.train(settings={"encoder": other, "epochs": 1}, accept_worse=True)
    assert shop.stylist().model.recipe.encoder != ENCODER
    assert shop.stylist().explain(["added", "sku1"]).sentence


def test_ingest_waits_for_no_training_and_refuses_a_cut_off_export(shop):
    version = Dataset.load(shop.work.dataset).version
    shop.edit("items.csv", lambda rows: rows.__delitem__(slice(200, None)))
    with folder_lock(shop.work.root), ThreadPoolExecutor(1) as other, pytest.raises(BusyError):
        other.submit(shop.ingest).result()
    with pytest.raises(OutfitError, match=r"200 items.*--force"):
        shop.ingest()
    assert Dataset.load(shop.work.dataset).version == version
    shop.ingest(force=True)
    assert len(Dataset.load(shop.work.dataset).items) == 200


def test_outfits_that_are_forgotten_or_cut_off_do_not_replace_those_that_a_model_learnt_from(shop):
    before, items = Dataset.load(shop.work.dataset), str(shop.folder / "items.csv")
    with pytest.raises(OutfitError, match=rf"0 outfits, and the last one had {len(before.outfits):,}.*--outfits"):
        ingest_project(None, shop.folder, shop.work, items=items)
    shop.drop_outfits(len(before.outfits) - 100)
    with pytest.raises(OutfitError, match=r"outfits.*--force"):
        shop.ingest()
    assert Dataset.load(shop.work.dataset).version == before.version
    ingest_project(None, shop.folder, shop.work, items=items, force=True)
    assert not len(Dataset.load(shop.work.dataset).outfits)
    assert len(ingest_project(shop.folder / "project.yaml", None, shop.work).outfits)


def test_last_seasons_outfits_may_leave_with_their_items(shop):
    shop.edit("items.csv", lambda rows: [row.update(id=f"next-{row['id']}") for row in rows])
    assert not len(ingest_project(None, shop.folder, shop.work, items=str(shop.folder / "items.csv")).outfits)


def test_rollback_undoes_one_change_after_another(shop, capsys):
    first, price = shop.stylist().version, shop.items()["sku1"]["price"]
    second = shop.feed("id,price\nsku1,21\n")
    third = shop.feed("id,price\nsku1,22\n", remove=["sku2"])
    rollback(shop.model)
    assert (shop.stylist().version, shop.items()["sku1"]["price"], "sku2" in shop.items()) == (second, 21, True)
    assert "Changes to the served catalog:\n  1 added: sku2\n  1 with a new price: sku1" in capsys.readouterr().out
    versions(shop.model, as_json=True)
    listed = json.loads(capsys.readouterr().out)["versions"]
    assert [(row["version"], row["live"]) for row in listed] == [(third, False), (second, True), (first, False)]
    assert listed[0]["change"] == "update: 1 removed, 1 with a new price"
    rollback(shop.model)
    assert shop.items()["sku1"]["price"] == price
    for version, message in [(None, "no earlier version"), ("../x", "no version"), (first, "already")]:
        with pytest.raises(OutfitError, match=message):
            rollback(shop.model, version)
    rollback(shop.model, third)
    assert shop.items()["sku1"]["price"] == 22


def test_going_back_to_earlier_weights_keeps_todays_catalog_and_the_next_run_leaves_it_so(shop):
    first, pair, settings = shop.stylist(), ["sku3", "sku4"], {"seed": 1}
    shop.train(settings=settings, accept_worse=True)
    (shop.folder / "images" / "new.jpg").write_bytes(numbered_photo(1))
    shop.feed("id,image,category,price\nadded,new.jpg,Boots,5\nsku1,,,21\n", remove=["sku2"])
    styles(shop.model, rename=["1=Weekend"])
    today = shop.items()
    rollback(shop.model, first.version)
    assert not shop.train(settings=settings)
    assert (shop.items(), shop.stylist().styles()[1].label) == (today, "Weekend")
    assert shop.stylist().score(pair) == pytest.approx(first.score(pair))
    shop.train(settings=settings, accept_worse=True)
    rollback(shop.model, first.version, whole=True)
    assert shop.stylist().model.catalog.items == first.model.catalog.items
    assert (weights_of(shop), shop.stylist().styles()[1].label) == (first.version, "Weekend")


@pytest.mark.parametrize("name", ["manifest.json", "items.parquet"])
def test_rollback_recovers_from_a_damaged_version(shop, name):
    first = shop.stylist().version
    second = shop.feed("id,price\nsku1,21\n")
    Path(shop.model, name if name == "manifest.json" else f"{second}/{name}").write_text("{")
    rollback(shop.model)
    assert shop.stylist().version == first

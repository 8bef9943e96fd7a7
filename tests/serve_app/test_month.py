"""A month in a shop, against two live replicas under load: no request fails, and no change is lost."""

import shutil
from pathlib import Path

import pytest

from jobs.ask import styles
from jobs.tune import tune
from jobs.versions import rollback
from outfit import OutfitError
from outfit.model.model import Model
from outfit.storage.versions import WEIGHTS, open_stored
from tests.photo_files import ENCODER, numbered_photo
from tests.serve_app.test_live import TEE, publish_model, steady_load
from tests.shop import Shop

PROJECT = f"""\
items: items.csv
outfits: outfits.csv
recipes:
  default: {{encoder: {ENCODER}, styles: 4, epochs: 20}}
  paicm: {{encoder: {ENCODER}, epochs: 1}}
"""


@pytest.fixture
def shop(server, wardrobe):
    shop, before = Shop(Path(server.folder).parents[2]), Model.load(server.folder)
    shutil.copytree(wardrobe, shop.folder, dirs_exist_ok=True)
    (shop.folder / "project.yaml").write_text(PROJECT)
    yield shop
    server.wait_for_version(publish_model(server, before))


def test_a_month_of_feeds_mistakes_and_training(server, shop):
    expected = {item: (row["price"], row["in_stock"]) for item, row in shop.items().items()}
    cheap, gone, sold, sent, exported = [item for item, (_, in_stock) in expected.items() if in_stock and item != TEE][
        :5
    ]

    def check():
        server.wait_for_version(shop.stylist().version)
        assert {item: (row["price"], row["in_stock"]) for item, row in shop.items().items()} == expected
        shown = server.get("/v1/items", id=[cheap, sold, sent, exported]).json()["items"]
        assert all((item["price"], item["in_stock"]) == expected[item["item_id"]] for item in shown)
        assert server.ask("explain", items=[TEE, cheap]).ok

    with steady_load(server) as outcomes:
        (shop.folder / "images" / "new.jpg").write_bytes(numbered_photo(1))
        shop.feed(f"id,price,stock\n{cheap},30,\n{sold},,0\n", remove=[gone])
        shop.feed("id,image,category,price,stock\nadded,new.jpg,Boots,70,3\n")
        assert server.change(items=[{"item_id": sent, "price": 40}]).ok
        styles(shop.model, rename=["1=Weekend"])
        del expected[gone]
        expected |= {cheap: (30, True), sold: (expected[sold][0], False), sent: (40, True), "added": (70, True)}
        check()

        cut_off = "\n".join(["id,stock", *(f"{item},1" for item in list(expected)[::2])])
        with pytest.raises(OutfitError, match="--force"):
            shop.feed(cut_off, full=True)
        server.wait_for_version(shop.feed(cut_off, full=True, force=True))
        rollback(shop.model)
        check()

        trained = shop.stylist().version
        shop.edit_item(exported, price=50)
        shop.drop_outfits(8)
        shop.ingest()
        shop.train("paicm", share=False)
        assert shop.train()
        expected[exported] = (50, True)
        check()

        weights = open_stored(shop.model, "model").origin(WEIGHTS)
        tune(shop.work.root, overrides=["epochs=1", "learning_rate=0.000001", "beta=1", "gamma=0"], trials=2)
        assert open_stored(shop.model, "model").origin(WEIGHTS) == weights != trained
        check()

        rollback(shop.model, trained)
        check()
        assert server.get("/v1/styles").json()["styles"][1]["label"] == "Weekend"
    assert len(outcomes) > 3 and not outcomes["failed"]

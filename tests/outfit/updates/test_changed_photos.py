import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from outfit.data.sheet import Findings, Sheet
from outfit.model.catalog import Catalog
from outfit.model.model import Model
from outfit.updates import changed_photos
from outfit.updates.changed_photos import encode_changed_photos
from tests.photo_files import numbered_photo, project_with
from tests.photo_server import Limit, photo_server

PROJECT = project_with(photos={"allow_private": True, "retries": 0, "connections_per_host": 1})


class Shop:
    """A model whose first items have their photos at URLs. Nothing is ever applied to it, as if each was refused."""

    def __init__(self, server, folder, count=3):
        self.server, model = server, Model.load(folder)
        items = model.catalog.items
        images = items["image"].to_pylist()
        self.ids = model.catalog.ids[:count]
        for row, item in enumerate(self.ids):
            server.shelf[item] = (Path(images[row]).read_bytes(), 0)
            images[row] = f"{server.url}/shelf/{item}"
        items = items.set_column(items.column_names.index("image"), "image", pa.array(images))
        self.model = replace(model, catalog=Catalog(items, model.catalog.has_photo))
        self.feed = Sheet("feed.csv", items.select(["item_id", "image"])[:count], np.arange(count))

    def update(self):
        self.server.downloads.clear()
        self.server.requests.clear()
        self.findings = Findings()
        rows, changed = encode_changed_photos(self.feed, self.model, PROJECT, self.findings)
        assert len(rows) == len(self.feed)
        return changed.item_ids


@pytest.fixture
def shop(model_folder, tmp_path):
    with photo_server() as server:
        yield Shop(server, shutil.copytree(model_folder, tmp_path / "model"))


def test_a_replaced_photo_is_new_for_as_long_as_the_model_lacks_it(shop):
    assert (shop.update(), len(shop.server.downloads)) == ([], 3)
    assert (shop.update(), shop.server.downloads) == ([], [])
    shop.server.shelf[shop.ids[1]] = (numbered_photo(1), 1)
    for _ in range(2):
        assert shop.update() == [shop.ids[1]]
        assert set(shop.server.downloads) == {shop.ids[1]}


def test_a_host_without_validators_is_asked_once_a_day(shop, monkeypatch):
    shop.server.validator = None
    shop.update()
    shop.server.shelf[shop.ids[0]] = (numbered_photo(1), 1)
    assert (shop.update(), shop.server.requests.total()) == ([], 0)
    monkeypatch.setattr(changed_photos, "DOWNLOAD_EVERY_SECONDS", 0)
    assert shop.update() == [shop.ids[0]]


def test_a_host_that_is_down_changes_nothing(shop):
    shop.server.shelf = dict.fromkeys(shop.ids, 503)
    assert shop.update() == []
    assert shop.findings.describe() == ["Photos at URLs that were not checked this time, and stay as they are: 3"]


def test_the_photos_that_had_no_turn_come_first_next_time(shop, monkeypatch):
    monkeypatch.setattr(changed_photos, "RECHECK_SECONDS", 1)
    shop.server.limit = Limit(after=3, seconds=200)
    shop.update()
    (unasked,) = set(shop.ids) - set(shop.server.downloads)
    shop.server.paused_until = 0
    shop.update()
    assert next(iter(shop.server.requests)) == f"/shelf/{unasked}"


def test_placeholder_is_rejected_and_a_photo_of_several_colours_is_not(model_folder, tmp_path):
    model, findings = Model.load(model_folder), Findings()
    for number in (1, 2):
        (tmp_path / f"{number}.jpg").write_bytes(numbered_photo(number))
    existing = model.catalog.items.filter(pc.field("slot") == "shoes")["item_id"][0].as_py()
    items = {
        "item_id": ["tee", "jeans", existing, "red", "blue", "green"],
        "slot": ["top", "bottom", None, "top", "top", "top"],
        "image": [f"{tmp_path}/1.jpg"] * 3 + [f"{tmp_path}/2.jpg"] * 3,
    }
    rows, changed = encode_changed_photos(Sheet("feed.csv", pa.table(items), np.arange(6)), model, PROJECT, findings)
    assert changed.item_ids == ["red", "blue", "green"] and len(changed.encoded.features.vectors) == 3
    assert rows["item_id"].to_pylist() == [existing, *changed.item_ids] and not rows["image"][0].is_valid
    assert [[finding.value for finding in found] for found in findings.rows.values()] == [["tee", "jeans"], [existing]]
    assert "is a placeholder" in findings.describe()[1]

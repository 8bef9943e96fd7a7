import io
import os
import shutil
import threading
import time
from datetime import datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from jobs.update import update_model
from outfit import Stylist
from outfit.core.errors import OutfitError
from outfit.data.dataset import stored_project
from outfit.features.photo_encoder import PhotoEncoder
from outfit.model.model import Model
from serve_app.changes import CatalogChanges, publish_changes
from tests.planted import apply_changes


@pytest.fixture
def folder(model_folder, tmp_path):
    return str(shutil.copytree(model_folder, tmp_path / "model"))


@pytest.fixture
def encoded(monkeypatch):
    """The photos that reach the real encoder."""
    photos, encode = [], PhotoEncoder.encode
    monkeypatch.setattr(PhotoEncoder, "encode", lambda self, batch: photos.extend(batch) or encode(self, batch))
    return photos


def update(folder, tmp_path, table, **options):
    (tmp_path / "changes.csv").write_text(table)
    update_model(folder, str(tmp_path / "changes.csv"), **options)
    return Model.load(folder)


def items_of(model):
    return {item["item_id"]: item for item in model.catalog.items.to_pylist()}


def red_photo():
    Image.new("RGB", (64, 64), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_stock_and_price_change_alone_and_encode_nothing(folder, tmp_path, encoded, capsys):
    before = items_of(Model.load(folder))
    first, second = list(before)[:2]
    table = f"SKU;Qty;Price\n{first};0;\n{second};5;1,50\n{first}x;1;\n"
    model = update(folder, tmp_path, table)
    after = items_of(model)
    assert [after[first][name] for name in ("in_stock", "price")] == [False, before[first]["price"]]
    assert [after[second][name] for name in ("in_stock", "price")] == [True, 1.5]
    assert all(after[item] == before[item] for item in list(before)[2:])
    assert f'Did you mean "{first}"?' in capsys.readouterr().out
    assert update(folder, tmp_path, table).stored.version == model.stored.version
    assert not encoded


def test_the_original_file_changes_nothing(folder, wardrobe, encoded):
    version = Model.load(folder).stored.version
    assert update_model(folder, f"{wardrobe}/items.csv", full=True) == version
    assert not encoded


def test_only_new_and_changed_photos_are_encoded(folder, tmp_path, encoded, capsys):
    before = Model.load(folder)
    shoe, same, redone, spoilt = [item for item in items_of(before).values() if item["slot"] == "shoes"][:4]
    shutil.copy(shoe["image"], tmp_path / "twin.png")
    shutil.copy(same["image"], tmp_path / "same.png")
    (tmp_path / "red.png").write_bytes(red_photo())
    (tmp_path / "bad.png").write_text("not a photo")
    model = update(
        folder,
        tmp_path,
        "id,image,category\ntwin,twin.png,Boots\nbroken,bad.png,Boots\ncandle,red.png,Candles\n"
        f"{same['item_id']},same.png,\n{redone['item_id']},red.png,Gizmos\n{spoilt['item_id']},bad.png,\n",
        remove=[shoe["item_id"]],
    )
    assert len(encoded) == 4
    assert set(items_of(model)) ^ set(items_of(before)) == {"twin", shoe["item_id"]}
    assert items_of(model)[spoilt["item_id"]] == spoilt
    assert items_of(model)[redone["item_id"]]["slot"] == "shoes"
    summary = capsys.readouterr().out
    assert all(line in summary for line in ("1 added: twin", f"1 removed: {shoe['item_id']}", "1 with a new photo"))

    def vector(model, item):
        return model.features.vectors[model.catalog.rows([item])[0]].astype(float)

    np.testing.assert_allclose(vector(model, "twin"), vector(before, shoe["item_id"]), atol=0.05)
    assert not np.allclose(vector(model, redone["item_id"]), vector(before, redone["item_id"]), atol=0.05)
    assert "twin" in Stylist(model).generate(["twin"], n=1)[0].item_ids


def test_a_url_is_fetched_once_and_a_private_one_only_if_allowed(folder, tmp_path):
    (tmp_path / "remote").mkdir()
    (tmp_path / "remote" / "new.png").write_bytes(red_photo())
    os.utime(tmp_path / "remote" / "new.png", (0, 1e9))  # A date of this very second would prove nothing.
    (tmp_path / "project.yaml").write_text("items: changes.csv\nphotos: {allow_private: [127.0.0.1]}")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code):
            requests.append(int(code))

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "remote")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        table = f"id,image_link,product_type\nnew,http://127.0.0.1:{server.server_port}/new.png,Coats\n"
        assert "new" not in items_of(update(folder, tmp_path, table))
        for _ in range(2):
            assert "new" in items_of(update(folder, tmp_path, table, project_file=str(tmp_path / "project.yaml")))
        server.shutdown()
    assert requests == [200, 304]


def test_a_full_file_marks_the_rest_as_sold_out(folder, tmp_path):
    first = Model.load(folder).catalog.ids[0]
    after = items_of(update(folder, tmp_path, f"id,stock\n{first},1\n", full=True, force=True))
    assert [item for item in after if after[item]["in_stock"]] == [first]


def test_a_whole_items_stock_and_price_outlast_a_change_to_one_size(folder, tmp_path):
    item = Model.load(folder).catalog.ids[0]
    sizes = {"skus": ["small|large"], "sku_stock": ["1|1"], "sku_prices": ["9.0|9.0"]}
    apply_changes(folder, pa.table({"item_id": [item], **sizes}))
    apply_changes(folder, pa.table({"item_id": [item], "in_stock": [False], "price": [20.0]}))
    after = items_of(update(folder, tmp_path, "id,stock,price\nsmall,0,30\n"))[item]
    assert (after["in_stock"], after["price"]) == (False, 20)


def test_a_mistake_changes_nothing(folder, tmp_path):
    model = Model.load(folder)
    first = model.catalog.ids[0]
    for table, options, message in [
        (f"id,stock\n{first}.0,1\n", {}, 'ending in ".0"'),
        (f"id,stok\n{first},1\n", {}, 'Did you mean "stock"'),
        (f"id,stock\n{first},0\n", {"remove": ["nothing"]}, '"nothing" is not in the catalog'),
    ]:
        with pytest.raises(OutfitError, match=message):
            update(folder, tmp_path, table, **options)
    assert Model.load(folder).stored.version == model.stored.version


def test_a_new_column_that_is_spelt_right_is_not_called_misspelt(folder, tmp_path, capsys):
    first = Model.load(folder).catalog.ids[0]
    model = update(folder, tmp_path, f"id,link\n{first},https://shop.example/1\n")
    assert items_of(model)[first]["link"] == "https://shop.example/1"
    assert 'gains the column "link".\n' in capsys.readouterr().out


def for_sale(model):
    return [item for item, row in items_of(model).items() if row["in_stock"]]


@pytest.mark.parametrize(
    ("header", "cell", "share", "full", "named"),
    [
        ("id,stock", 1, 0.7, True, "sell out or remove"),
        ("id,stock", 0, 0.6, False, "sell out or remove"),
        ("id,price", 9900, 0.3, False, "prices by more than"),
    ],
)
def test_a_change_that_looks_like_an_accident_needs_force(folder, tmp_path, header, cell, share, full, named, capsys):
    before = Model.load(folder)
    ids = for_sale(before)
    table = "\n".join([header, *(f"{item},{cell}" for item in ids[: int(share * len(ids))])])
    with pytest.raises(OutfitError, match=f"{named}.*--force"):
        update(folder, tmp_path, table, full=full)
    files = sorted(Path(folder).rglob("*"))
    assert update(folder, tmp_path, table, full=full, dry_run=True).stored == before.stored
    assert "needs --force" in capsys.readouterr().out and sorted(Path(folder).rglob("*")) == files
    assert items_of(update(folder, tmp_path, table, full=full, force=True)) != items_of(before)


def test_a_full_file_with_no_stock_column_restocks_what_it_lists(folder, tmp_path, capsys):
    ids = Model.load(folder).catalog.ids
    sizes = {"skus": ["small|large"], "sku_stock": ["0|0"], "sku_prices": ["9.0|9.0"]}
    apply_changes(folder, pa.table({"item_id": ids[:1], **sizes}))
    sold_out = len(ids) - len(for_sale(Model.load(folder)))
    model = update(
        folder, tmp_path, "\n".join(["id,price", *(f"{item},50" for item in ["small", *ids[1:]])]), full=True
    )
    assert for_sale(model) == ids
    assert items_of(model)[ids[0]]["skus"] == "small"
    assert f"{sold_out} back in stock" in capsys.readouterr().out


@pytest.mark.parametrize("sized", [False, True])
def test_a_sale_starts_and_ends_by_the_clock_in_a_loaded_model(folder, tmp_path, monkeypatch, sized):
    item = Model.load(folder).catalog.ids[0]
    if sized:
        apply_changes(folder, pa.table({"item_id": [item], "skus": ["s|m"], "sku_stock": ["1|1"], "sku_prices": ["|"]}))
    period = "2090-03-01T09:00+0200/2090-03-02T09:30-0800"
    stylist = Stylist(update(folder, tmp_path, f"id,price,sale_price,sale_price_effective_date\n{item},80,50,{period}"))
    for moment, price in [("01T06:59", 80), ("01T07:00", 50), ("02T17:29", 50), ("02T17:30", 80)]:
        monkeypatch.setattr(time, "time", datetime.fromisoformat(f"2090-03-{moment}Z").timestamp)
        assert items_of(stylist.model)[item]["price"] == items_of(Model.load(folder))[item]["price"] == price


def test_a_project_file_alone_changes_the_public_columns(folder, tmp_path):
    (tmp_path / "project.yaml").write_text("items: items.csv\npublic: [stock]")
    update_model(folder, project_file=str(tmp_path / "project.yaml"))
    assert stored_project(Model.load(folder).stored).public == ["stock"]


def test_http_and_the_command_both_refuse_to_remove_one_size(folder):
    item = Model.load(folder).catalog.ids[0]
    apply_changes(folder, pa.table({"item_id": [item], "skus": ["s|m"], "sku_stock": ["1|1"], "sku_prices": ["|"]}))
    for remove in (
        partial(update_model, folder),
        lambda remove: publish_changes(folder, CatalogChanges(remove=remove), None),
    ):
        with pytest.raises(OutfitError, match="one size of"):
            remove(remove=["s"])
    assert item in Model.load(folder).catalog


def test_draft_stays_unpublished_after_a_full_inventory_export(folder, tmp_path):
    before = items_of(Model.load(folder))
    draft = for_sale(Model.load(folder))[0]
    update(folder, tmp_path, f"Handle,Status\n{draft},draft\n")
    rows = [f"{item_id},Title,Default Title,{item_id},Depot,{5 * item['in_stock']}" for item_id, item in before.items()]
    header = "Handle,Option1 Name,Option1 Value,SKU,Location,Available (not editable)"
    model = update(folder, tmp_path, "\n".join([header, *rows]), full=True)
    assert for_sale(model) == [item_id for item_id, item in before.items() if item["in_stock"]]
    assert model.catalog.items["item_id"].filter(~model.catalog.is_published).to_pylist() == [draft]

import random
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from outfit import Stylist
from outfit.data.stamps import KEY, Stamps
from outfit.model.model import Model
from outfit.storage.versions import open_stored
from outfit.updates.rollback import roll_back
from tests.planted import apply_changes


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


def written_by(folder, version):
    return {path.name for path in Path(folder, version).iterdir()} - {"manifest.json"}


def test_a_small_update_writes_only_what_it_changes(folder):
    before = Model.load(folder).catalog.items
    version = apply_changes(folder, pa.table({"item_id": ["sku1", "sku2"], "price": [1.5, 2.5]}))
    assert written_by(folder, version) == {"changed_items.parquet", "recent_stamps.parquet"}
    catalog = Stylist.load(folder).model.catalog
    assert catalog.prices[catalog.rows(["sku1", "sku2"])].tolist() == [1.5, 2.5]
    roll_back(str(folder))
    assert Model.load(folder).catalog.items.equals(before)


def test_small_updates_add_up_to_what_whole_tables_would_hold(folder, tmp_path, monkeypatch):
    whole, draws = shutil.copytree(folder, tmp_path / "whole"), random.Random(0)
    ids, kinds = Model.load(folder).catalog.ids[:120], set()
    for step in range(14):
        some = draws.sample(ids, 12)
        column, values = draws.choice([("price", [3.0, 4.0, None]), ("in_stock", [True, False])])
        table = pa.table({"item_id": some, column: draws.choices(values, k=12)})
        remove = [ids.pop(ids.index(next(item for item in ids if item not in some)))] if step == 3 else []
        for target, share, stamps in ((folder, 40 / len(Model.load(folder).catalog), 60), (whole, 0, 0)):
            monkeypatch.setattr("outfit.model.item_files.MOST_CHANGED", share)
            monkeypatch.setattr("outfit.data.stamps.MOST_RECENT", stamps)
            monkeypatch.setattr("outfit.updates.apply.time.time_ns", lambda step=step: 2 * 10**18 + step)
            apply_changes(target, table, remove)
        found, expected = Model.load(folder), Model.load(whole)
        kinds.add("changed_items.parquet" in found.stored.files)
        assert found.catalog.items.equals(expected.catalog.items)
        assert (found.recently_sold.kept == expected.recently_sold.kept).all()
    assert kinds == {True, False}
    found, expected = (Stamps.read(open_stored(each, "model")).table.sort_by(KEY) for each in (folder, whole))
    assert found.to_pylist() == expected.to_pylist()

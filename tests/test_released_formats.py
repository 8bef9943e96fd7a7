"""What a release stored opens whole. The workspace is written here, by that release's own code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from outfit.data.dataset import Dataset
from outfit.features.extraction import Extraction
from outfit.model.public import public_columns_of
from outfit.storage.versions import WEIGHTS
from outfit.updates.rollback import roll_back
from tests.photo_files import ENCODER, READER
from tests.shop import PROJECT, Shop

FORMAT_1_COMMIT, FORMAT_2_COMMIT = "0e47ae2", "c1779d2"
ANSWERS = """
def answers(stylist):
    outfits = [[f"sku{number}", f"sku{number + 40}", f"sku{number + 90}"] for number in range(10, 30)]
    return {
        "scores": [stylist.score(outfit) for outfit in outfits],
        "suggestions": [[each.item_id for each in stylist.complete(outfit[:2], slot="bag", n=3)] for outfit in outfits],
        "blamed": [stylist.explain(outfit).item_id for outfit in outfits],
        "styles": [vars(style) for style in stylist.styles()],
        "items": stylist.model.catalog.items.to_pylist(),
    }
"""
FORMAT_1_PROGRAM = f"""
import json, sys
from pathlib import Path
from jobs.ingest import ingest_project
from jobs.update import update_model
from outfit import Stylist
from outfit.encoders.extraction import extract_locally
from outfit.explain.attach import attach_explainer
from outfit.workspace import Workspace
from tests.planted import train_in_process
{ANSWERS}
folder = Path(sys.argv[1])
work = Workspace(folder / "work")
ingest_project(folder / "project.yaml", None, work)
extract_locally(work, "{ENCODER}")
train_in_process(work, "default")
train_in_process(work, "paicm")
attach_explainer(work, work.model("default"))
(folder / "feed.csv").write_text("id,price\\nsku1,21\\n")
update_model(work.model("default"), str(folder / "feed.csv"), remove=["sku2"])
(folder / "answers.json").write_text(json.dumps(answers(Stylist.load(work.model("default")))))
"""
CURATED_ANSWERS = """
def curated_answers(stylist):
    fields = ("decision_id", "decision", "item_ids", "instead_of", "time")
    (card,) = stylist.model.storefront.cards(stylist.model.catalog.rows(["sku1"]))
    return {
        "decisions": [[getattr(decision, name) for name in fields] for decision in stylist.decisions()],
        "approved": [look.item_ids for look in stylist.looks("sku10", source=["approved"])],
        "card": [card.price, card.currency, card.link],
        "public": public_columns_of(stylist.model),
        "renamed_style": stylist.styles()[1].label,
    }
"""
FORMAT_2_PROGRAM = f"""
import json, sys
from pathlib import Path
from jobs.update import update_model
from outfit.model.public import public_columns_of
from outfit.updates.style_names import rename_styles
from tests.shop import PROJECT, Shop
{ANSWERS}{CURATED_ANSWERS}
shop = Shop(Path(sys.argv[1]))
(shop.folder / "project.yaml").write_text(PROJECT + "public: [pattern]")
shop.ingest()
shop.train("paicm", share=False)
shop.train()
shop.feed("id,price,stock\\nsku1,21,\\nsku3,,0\\n", remove=["sku2"])
shop.feed("id,price,sale_price,sale_price_effective_date\\nsku5,80,50,2020-01-01/2999-01-01\\n")
(shop.folder / "settings.yaml").write_text("items: x\\npublic: []\\nstorefront: {{currency: CHF, link: /p}}")
update_model(shop.model, project_file=str(shop.folder / "settings.yaml"))
rename_styles(shop.model, {{1: "Weekend"}})
stylist = shop.stylist()
first, second, third = (look.item_ids for look in stylist.generate(["sku10"]))
stylist.curate(approve=first, ban=[["sku6"], ["sku7", "sku60"], ["sku8"]])
stylist.curate(edit={{"items": second, "to": third}}, reject=["sku9", "sku70"], undo=["sku8"])
(shop.folder / "answers.json").write_text(json.dumps([answers(stylist), curated_answers(stylist)]))
"""


def write_released_workspace(commit, program, wardrobe, directory):
    """Run `program` with the code of `commit` on a copy of the wardrobe. Return that shop, and the saved answers."""
    code_directory, shop = directory / "code", Shop(directory / "shop")
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("the released commit is not in this copy of the repository")
    code_directory.mkdir()
    subprocess.run(["tar", "-x", "-C", code_directory], input=archive.stdout, check=True)
    shutil.copytree(wardrobe, shop.folder)
    (shop.folder / "project.yaml").write_text(PROJECT)
    environment = os.environ | {"PYTHONPATH": str(code_directory)}
    subprocess.run([sys.executable, "-c", program, shop.folder], cwd=code_directory, env=environment, check=True)
    return shop, json.loads((shop.folder / "answers.json").read_text())


def test_format_2_workspace_keeps_updates_decisions_and_settings(wardrobe, tmp_path):
    shop, (expected, expected_curated) = write_released_workspace(FORMAT_2_COMMIT, FORMAT_2_PROGRAM, wardrobe, tmp_path)
    assert json.loads(Path(shop.model, "manifest.json").read_text())["format"] == 2
    exec(ANSWERS + CURATED_ANSWERS, functions := {"public_columns_of": public_columns_of})
    expected |= {"scores": pytest.approx(expected["scores"], abs=1e-6)}
    released_version = shop.stylist().version
    assert (len(expected_curated["decisions"]), len(expected_curated["approved"])) == (5, 2)
    assert expected_curated["card"] == [21, "CHF", "/p"] and "pattern" not in expected_curated["public"]
    assert functions["answers"](shop.stylist()) == expected
    assert functions["curated_answers"](shop.stylist()) == expected_curated
    assert not len(Extraction(shop.work, READER).pending)

    shop.feed("id,price\nsku4,24\n")
    shop.edit_item("sku11", price=31)
    shop.ingest()
    assert shop.train(accept_worse=True)  # It has not learnt from the decisions yet.
    items = shop.items()
    assert [items[item_id]["price"] for item_id in ("sku4", "sku5", "sku11")] == [24, 50, 31]
    assert "sku2" not in items and items["sku3"]["in_stock"] is False
    assert functions["curated_answers"](shop.stylist()) == expected_curated

    roll_back(shop.model, released_version, whole=True)
    assert functions["answers"](shop.stylist()) == expected
    assert functions["curated_answers"](shop.stylist()) == expected_curated


def test_format_1_workspace_opens_updates_retrains_and_rolls_back(wardrobe, tmp_path):
    (shop, expected), functions = write_released_workspace(FORMAT_1_COMMIT, FORMAT_1_PROGRAM, wardrobe, tmp_path), {}
    assert json.loads(Path(shop.model, "manifest.json").read_text())["format"] == 1
    exec(ANSWERS, functions)
    first, weights = shop.stylist().version, shop.stylist().model.stored.origin(WEIGHTS)
    assert functions["answers"](shop.stylist()) == expected | {"scores": pytest.approx(expected["scores"], abs=1e-6)}
    assert len(Dataset.load(shop.work.dataset).outfits) == 800
    assert not len(Extraction(shop.work, ENCODER).pending)
    assert not shop.train(settings={"crop": False, "slot_pairs": False})
    assert shop.stylist().model.stored.origin(WEIGHTS) == weights and shop.stylist().looks("sku10")[0].source == "shop"

    shop.feed("id,price\nsku3,23\n")
    shop.edit_item("sku4", price=24)
    shop.drop_outfits(1)
    shop.ingest()  # Its photos are now read cropped, as the default recipe does.
    assert shop.train(accept_worse=True)
    items = shop.items()
    assert [items[item]["price"] for item in ("sku1", "sku3", "sku4")] == [21, 23, 24] and "sku2" not in items
    assert [style.label for style in shop.stylist().styles()] == [style["label"] for style in expected["styles"]]

    roll_back(shop.model, first, whole=True)
    assert functions["answers"](shop.stylist()) == expected | {"scores": pytest.approx(expected["scores"], abs=1e-6)}

"""What a retraining starts from, reads and puts live."""

import shutil

from jobs.evaluate import evaluate_model
from outfit import Stylist
from outfit.core.recipes import Recipe
from outfit.data.dataset import Dataset
from outfit.evaluation.leakage import REASON
from outfit.storage.versions import open_stored
from outfit.storage.workspace import Workspace
from outfit.training.lessons import REJECTED, count_lessons, load_lessons, real_lessons, snapshot_decisions
from outfit.training.paicm.attach import attach_explainer
from outfit.training.retraining import Retraining
from tests.photo_files import ENCODER
from tests.planted import train_in_process


def keep_outfit_counts(shop, **counts):
    """Replace the shop's outfits with this many in each split."""
    dataset = Dataset.load(shop.work.dataset)
    rows = [
        f"{split}{index},{item_id},{split}\n"
        for split, count in counts.items()
        for index, outfit in enumerate(dataset.outfits_in(split)[:count])
        for item_id in outfit
    ]
    (shop.folder / "outfits.csv").write_text("".join(["outfit_id,item_id,split\n", *rows]))
    shop.ingest(force=True)


def add_new_season(shop, outfit_count):
    """Add a copy of every item under a new id, and `outfit_count` outfits of those copies."""
    shop.edit("items.csv", lambda rows: rows.extend([row | {"id": f"new-{row['id']}"} for row in rows]))

    def copy_outfits(rows):
        copied_ids = set(list(dict.fromkeys(row["outfit_id"] for row in rows))[:outfit_count])
        copied = [row for row in rows if row["outfit_id"] in copied_ids]
        rows.extend(row | {name: f"new-{row[name]}" for name in ("outfit_id", "item_id")} for row in copied)

    shop.edit("outfits.csv", copy_outfits)
    shop.ingest()


def test_new_season_continues_from_served_weights(shop):
    add_new_season(shop, outfit_count=200)
    examples, schedule, _ = (plan := Retraining(shop.work, "default", {})).start(fresh=False)
    assert examples.start is not None
    assert 0.15 < schedule.learning_rate / plan.recipe.learning_rate < 0.25  # A fifth of the outfits are new.


def test_start_from_random_weights_is_reported_with_its_reason(shop, capsys):
    examples, *_ = Retraining(shop.work, "default", {"dropout": 0.1}).start(fresh=False)
    assert examples.start is None
    assert "from random weights, because these settings have changed: dropout" in capsys.readouterr().out


def test_each_training_run_keeps_its_own_snapshot_of_decisions(shop):
    def count_rejections(workspace):
        return count_lessons(real_lessons(workspace)).get(REJECTED, 0)

    shop.stylist().curate(reject=["sku1", "sku50"])
    study = snapshot_decisions(shop.work, "default", "tune")
    shop.stylist().curate(reject=["sku2", "sku50"])
    others = [snapshot_decisions(shop.work, name, "train") for name in ("paper", "default")]
    resumed = snapshot_decisions(shop.work, "default", "tune", keep_existing=True)
    assert list(map(count_rejections, [study, *others, resumed])) == [1, 0, 2, 1]


def test_synthetic_outfits_obey_slot_rules_of_recipe(shop):
    def sample_slots(**rules):
        dataset = load_lessons(shop.work, Recipe.parse({"encoder": ENCODER, "crop": True, "rules": rules}))
        slots = dict(zip(*(dataset.items[name].to_pylist() for name in ("item_id", "slot")), strict=True))
        return [{slots[item_id] for item_id in outfit} for outfit in dataset.outfits_in("drawn")]

    keep_outfit_counts(shop, train=5)
    assert {"bag" in slots for slots in sample_slots()} == {True, False}
    assert {"bag" in slots for slots in sample_slots(required=["shoes", "bag"])} == {True}
    assert {"bag" in slots for slots in sample_slots(most={"bag": 0})} == {False}


def test_evaluation_excludes_validation_outfits_that_training_absorbed(shop):
    keep_outfit_counts(shop, train=60, valid=10, test=10)
    shop.train(settings={"epochs": 1, "prior": False}, accept_worse=True)
    valid, test = (evaluate_model(shop.work, "default", split, {"look_requests": 0}) for split in ("valid", "test"))
    assert (valid.figures, valid.left_out[REASON]) == ({}, 10)
    assert test.figures and REASON not in test.left_out


def test_worse_explainer_goes_live_only_if_accepted(explaining_workspace, tmp_path, capsys):
    workspace = Workspace(shutil.copytree(explaining_workspace.root, tmp_path / "work"))
    directory = workspace.model("default")

    def get_explainer_version():
        return Stylist.load(directory).model.info["explainer"]["version"]

    served_version = get_explainer_version()
    train_in_process(workspace, "paicm", encoder=ENCODER, hidden=4, prototypes=2, epochs=1, learning_rate=1e-9)
    assert not attach_explainer(workspace, directory) and get_explainer_version() == served_version
    assert "The served explainer is better" in capsys.readouterr().out
    assert attach_explainer(workspace, directory, accept_worse=True)
    assert get_explainer_version() == open_stored(workspace.model("paicm"), "paicm").version

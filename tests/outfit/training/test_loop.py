import random
import shutil

import pytest
import torch

from outfit import OutfitError, Stylist
from outfit.core.recipes import Recipe, Schedule, named_recipe
from outfit.data.dataset import Dataset
from outfit.storage.workspace import Workspace
from outfit.training.examples import OutfitExamples
from outfit.training.loop import Loop
from outfit.training.outfit_task import OutfitTask
from outfit.wardrobe.planted import find_garments, garments
from tests.photo_files import ENCODER, extract_locally
from tests.planted import train_in_process


class Scripted:
    """A task whose validation figures are given in advance."""

    def __init__(self, objectives, loss=1.0):
        self.network, self.objectives, self.loss, self.weights = torch.nn.Linear(1, 1), iter(objectives), loss, []

    def __len__(self):
        return 4

    def losses(self, examples):
        return {"total": self.network.weight.sum() * self.loss}

    def validate(self):
        self.weights.append(self.network.weight.item())
        return {"objective": next(self.objectives)}


def test_training_stops_early_and_keeps_the_best_epoch():
    task = Scripted([0.1, 0.5, 0.4, 0.3, 0.9])
    assert [epoch.last for epoch in Loop(task, Schedule(patience=2)).epochs()] == [False, False, False, True]
    assert task.network.weight.item() == task.weights[1]


def test_a_lucky_early_epoch_is_not_kept():
    task = Scripted([0.9, 0.2, 0.3, 0.5, 0.4, 0.4, 1.0])
    assert len(list(Loop(task, Schedule(min_epochs=3, patience=2)).epochs())) == 6
    assert task.network.weight.item() == task.weights[3]


def test_divergence_is_an_error():
    with pytest.raises(OutfitError, match="diverged"):
        list(Loop(Scripted([0.1], loss=float("nan")), Schedule()).epochs())


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_resumed_run_repeats_an_unbroken_one(workspace, name):
    recipe = named_recipe(name, {}, {"epochs": 3, "width": 16, "encoder": ENCODER, "crop": True})
    data = OutfitExamples.load(workspace, recipe)

    def loop():
        torch.manual_seed(0)
        return Loop(OutfitTask(data, recipe, "cpu"), recipe)

    unbroken, broken, resumed = loop(), loop(), loop()
    list(unbroken.epochs())
    next(broken.epochs())
    resumed.restore(broken.state(), broken.history)
    list(resumed.epochs())
    assert resumed.history[-1] == pytest.approx(unbroken.history[-1], abs=1e-4)


def test_training_loads_only_items_of_its_outfits(workspace):
    dataset = Dataset.load(workspace.dataset)
    worn = {item for split in ("train", "valid") for outfit in dataset.outfits_in(split) for item in outfit}
    assert set(OutfitExamples.load(workspace, Recipe(encoder=ENCODER, crop=True)).item_ids.to_pylist()) == worn


def test_the_paper_recipe_learns_the_wardrobe(workspace, tmp_path):
    copy = Workspace(shutil.copytree(workspace.root, tmp_path / "work"))
    extract_locally(copy, ENCODER)
    train_in_process(copy, "paper", encoder=ENCODER, width=64, epochs=6, batch_size=64, learning_rate=3e-3, styles=4)
    stylist = Stylist.load(copy.model("paper"))
    real = Dataset.load(copy.dataset).outfits_in("test")
    chance = random.Random(0)
    fakes = [[chance.choice(find_garments(slot=garments()[item].slot)).item_id for item in each] for each in real]
    assert (stylist.scores(real)[:, None] > stylist.scores(fakes)).mean() > 0.9

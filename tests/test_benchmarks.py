"""Benchmarks run seldom, so a change to the product could break one unnoticed."""

import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import benchmarks
from benchmarks.training import eager_epoch, stock_network
from outfit.data.dataset import Dataset
from outfit.training.examples import OutfitExamples
from outfit.training.recipe_choice import resolve_recipe
from tests.photo_files import ENCODER


def test_every_benchmark_finds_what_it_imports():
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    assert "table" in names
    # In another process, since Ray Serve reads its settings when it is imported.
    imports = "; ".join(f"import benchmarks.{name}" for name in names)
    subprocess.run([sys.executable, "-c", imports], cwd=Path(__file__).parent.parent, check=True)


@pytest.mark.parametrize("name", ["paper", "default"])
def test_the_training_baseline_learns(workspace, name):
    changes = {"encoder": ENCODER, "crop": True, "width": 32, "batch_size": 256}
    recipe = resolve_recipe(name, Dataset.load(workspace.dataset).project, changes)
    data = OutfitExamples.load(workspace, recipe)
    torch.manual_seed(0)
    network = stock_network(data, recipe, "cpu")
    first, *_, last = (eager_epoch(network, data, recipe, "cpu") for _ in range(3))
    assert last < first

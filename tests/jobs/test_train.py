import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

from jobs.command import parse_overrides
from jobs.stages import RayStages
from jobs.train import train
from jobs.tune import tune
from outfit import Stylist
from outfit.data.dataset import Dataset
from outfit.storage.files import filesystem
from outfit.storage.versions import open_stored, publish
from outfit.storage.workspace import Workspace
from outfit.training.fit import Fit
from outfit.training.inputs import fit_key
from outfit.training.recipe_choice import resolve_recipe, workspace_project
from outfit.training.retraining import Retraining
from outfit.training.stage import load_examples, make_task
from tests.photo_files import ENCODER


@pytest.fixture
def work(workspace, tmp_path):
    shutil.copytree(workspace.dataset, tmp_path / "dataset")
    shutil.copytree(workspace.features, tmp_path / "features")
    return Workspace(tmp_path)


def key_of(work, name, overrides):
    return fit_key(work, resolve_recipe(name, workspace_project(work), overrides))


def finished_run(work, name, overrides):
    """What a driver leaves if it is killed between the last epoch and storing the model."""
    recipe = resolve_recipe(name, workspace_project(work), overrides)
    fit = Fit(f"{work.runs}/{name}/train/{key_of(work, name, overrides)}", recipe, make_task)
    list(fit.train(load_examples(work, recipe), torch.device("cpu")))
    return fit


def test_two_workers_on_s3_reach_one_workers_quality(ray_cluster, s3_bucket, work, capsys):
    settings = {"encoder": ENCODER, "epochs": 10, "batch_size": 64, "beta": 1, "gamma": 0}
    remote = Workspace(f"{s3_bucket}/work")
    filesystem(s3_bucket).put(work.root, remote.root, recursive=True)
    RayStages(remote, workers=2).train("default", settings)

    two, one = Stylist.load(remote.model("default")).model.history, finished_run(work, "default", settings).history()
    assert two[-1]["best_objective"] >= one[-1]["best_objective"] - 0.03
    # The wardrobe's styles are so plain that the objective is near its ceiling from the start. The loss is not.
    assert two[-1]["loss/total"] <= 1.05 * one[-1]["loss/total"] < 0.7 * one[0]["loss/total"]
    assert len(filesystem(s3_bucket).find(f"{remote.root}/tensorboard")) == len(two)
    assert not filesystem(s3_bucket).find(f"{remote.runs}/default/train")
    assert "on 2 workers" in capsys.readouterr().out
    RayStages(remote).train("default", settings)
    assert "skipped" in capsys.readouterr().out


def test_only_a_run_with_the_same_inputs_is_taken_up_and_the_explainer_is_attached(work):
    settings = {"encoder": ENCODER, "epochs": 2, "beta": 1, "gamma": 0}
    run = finished_run(work, "default", settings)
    history = run.history()
    assert key_of(work, "default", settings | {"lambda_s": 0.123}) not in run.folder
    RayStages(work).train("default", settings)
    assert open_stored(work.model("default"), "model").info["history"] == history

    finished_run(work, "paicm", {"encoder": ENCODER, "epochs": 1})
    RayStages(work).train("paicm", {"encoder": ENCODER, "epochs": 1})
    assert "explainer" in open_stored(work.model("default"), "model").info


def test_tuning_stores_the_best_model_and_train_keeps_it(ray_cluster, work, capsys):
    fixed = [f"encoder={ENCODER}", "epochs=3", "beta=1", "gamma=0"]
    tune(work.root, overrides=fixed, trials=5)
    stylist = Stylist.load(work.model("default"))
    settings = yaml.safe_load(Path(work.reports, "default-tuning.yaml").read_text())
    assert {"lambda_e", "lambda_s", "lambda_r", "styles", "epochs"} <= set(settings)
    assert settings == {name: getattr(stylist.model.recipe, name) for name in settings}
    assert (
        f"{stylist.model.history[-1]['best_objective']:.4f}, after epoch"
        in capsys.readouterr().out.split("the best")[1]
    )
    report = Path(work.reports, "default-tuning.html").read_text()
    opening = report.partition('class="lead">')[2].partition("</p>")[0]
    assert " won" in opening and f"{stylist.model.history[-1]['best_objective']:.4f}" in opening
    assert stylist.version in report and report.count("data:image/svg+xml") == 2

    tune(work.root, overrides=fixed, trials=5)
    train(work.root, overrides=fixed)
    assert "nothing that training reads has changed" in capsys.readouterr().out
    assert Stylist.load(work.model("default")).version == stylist.version

    dataset = Dataset.load(work.dataset)
    with publish(work.dataset, "dataset") as draft:
        replace(dataset, outfits=dataset.outfits[1:]).write(draft)
    recipe = Retraining(work, "default", parse_overrides([*fixed, "lambda_e=0.123"])).recipe
    assert {name: getattr(recipe, name) for name in settings} == settings | {"lambda_e": 0.123}

"""A study by `outfit tune` beside one by stock Ray Tune and Ray Train.

    python -m benchmarks.tuning WORK [--trials 20] [--recipe NAME] [--set KEY=VALUE ...]

WORK holds a dataset and its features, and is only read. The stock study is the one in Ray's guide: OptunaSearch, a new
TorchTrainer for each trial, and no pruning. It has the same training loop, data, space, first trial and number of
trials at once, and it reports only once, so it does not wait on `ray.train.report`.
"""

import shutil
import tempfile
import time
from typing import Annotated, Any

import ray
import torch
import typer
from ray import train, tune
from ray.train.torch import TorchTrainer, get_device
from ray.tune.search.optuna import OptunaSearch

from benchmarks.targets import record
from jobs.command import RecipeOption, SetOption, WorkArgument, parse_overrides, run_command
from jobs.session import ray_session
from jobs.training.allocation import trial_workers
from jobs.tune import Tuning
from jobs.tuning.trials import WATCHER_RESOURCES
from outfit.core.console import console
from outfit.storage.workspace import Workspace
from outfit.training.loop import Loop
from outfit.training.stage import load_examples, make_task


def stock_study(tuning: Tuning, trials: int, folder: str) -> float:
    data = ray.put(load_examples(tuning.workspace, tuning.recipe))
    workers, parallel = trial_workers(tuning.recipe.batch_size, trials, 1, None, "auto")

    def train_loop(point: dict[str, Any]) -> float:
        recipe = tuning.recipe_with(point)
        torch.set_num_threads(workers.threads)
        torch.manual_seed(recipe.seed)
        *_, last = Loop(make_task(ray.get(data), recipe, get_device()), recipe).epochs()
        return last.metrics["best_objective"]

    def trial(point: dict[str, Any]) -> dict[str, Any]:
        trainer = TorchTrainer(
            train_loop,  # type: ignore[arg-type]
            train_loop_config=point,
            scaling_config=train.ScalingConfig(
                use_gpu=bool(workers.gpus), resources_per_worker={"CPU": workers.cpus, "GPU": workers.gpus}
            ),
            run_config=train.RunConfig(name=tune.get_context().get_trial_id(), storage_path=folder),
        )
        return {"objective": trainer.fit().return_value}  # type: ignore[attr-defined]

    search = OptunaSearch(
        tuning.study.distributions, "objective", "max", [tuning.study.first_point], seed=tuning.recipe.seed
    )
    results = tune.Tuner(
        tune.with_resources(trial, tune.PlacementGroupFactory([WATCHER_RESOURCES])),
        tune_config=tune.TuneConfig(search_alg=search, num_samples=trials, max_concurrent_trials=parallel),
        run_config=tune.RunConfig(storage_path=folder, verbose=0),
    ).fit()
    assert not results.errors, results.errors
    return results.get_dataframe()["objective"].max()


def benchmark(
    work: WorkArgument,
    trials: Annotated[int, typer.Option(min=1)] = 20,
    recipe: RecipeOption = "default",
    overrides: SetOption = None,
) -> None:
    with tempfile.TemporaryDirectory() as scratch, ray_session(f"{scratch}/logs"):
        source, copy = Workspace(work), Workspace(f"{scratch}/work")
        shutil.copytree(source.dataset, copy.dataset)
        shutil.copytree(source.features, copy.features)
        tuning = Tuning(copy, recipe, parse_overrides(overrides))

        # Ours goes first, so any gain from a warm cluster is the baseline's.
        began = time.perf_counter()
        tuning.search(trials)
        ours, best = time.perf_counter() - began, tuning.study.optuna.best_value
        began = time.perf_counter()
        stock_best = stock_study(tuning, trials, f"{scratch}/stock")
        stock = time.perf_counter() - began

    console.print(f"\n{trials} trials of up to {tuning.recipe.epochs} epochs")
    console.print(f"stock Tune + Train  {stock:6.0f} s   best objective {stock_best:.4f}")
    console.print(f"outfit tune         {ours:6.0f} s   best objective {best:.4f}   {stock / ours:.1f}x sooner")
    record("Tuning", "times sooner than stock Tune and Train", stock / ours, 3)
    record("Tuning", "best objective, in % of the stock study's", 100 * best / stock_best, 99)


if __name__ == "__main__":
    run_command(benchmark)

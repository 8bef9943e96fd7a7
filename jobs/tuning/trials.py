"""A study's trials on Ray Tune.

Starting Ray Train takes longer than many trials do, so a one-worker trial trains inside Tune's actor, which then
takes the next trial with torch loaded and the data in memory. Larger trials go through Ray Train.
"""

import tempfile
from collections.abc import Callable, Generator
from typing import Any

import optuna
import ray
import torch
from optuna.trial import FrozenTrial, TrialState
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from cluster.environment import environment
from cluster.ray_internals import tune_without_aws_keys
from jobs.training.allocation import Workers
from jobs.training.workers import MAX_RESTARTS, train_on_workers
from jobs.tuning.study import Study
from outfit.core.errors import OutfitError
from outfit.training.fit import Fit
from outfit.training.history import History

TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the caller.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # The study records all that these would.
    "RAY_AIR_NEW_OUTPUT": "0",  # The new output prints a banner even when told to be silent.
}
# Tune refuses a trial that asks for nothing, and one that only watches Ray Train must leave it every CPU.
WATCHER_RESOURCES: dict[str, float] = {"memory": 1 << 20}


class Trial(tune.Trainable):
    """A step is an epoch. A restarted trial finds its own checkpoint, so Tune keeps none."""

    def setup(self, config: dict[str, Any]) -> None:
        self.fit: Fit = config["fit"]
        self.histories = self._train(config["data"], config["workers"])

    def step(self) -> dict[str, Any]:
        try:
            history = next(self.histories, None)
        except OutfitError as error:
            return {"done": True, "error": str(error)}
        objectives = [epoch["best_objective"] for epoch in history or self.fit.history()]
        return {"done": history is None, "objectives": objectives, "trained": self.fit.finished()}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.fit.remove("checkpoint.safetensors")
        self.setup(new_config)
        return True

    def cleanup(self) -> None:
        self.histories.close()

    def _train(self, data: ray.ObjectRef, workers: Workers) -> Generator[History]:
        if self.fit.finished():
            return
        if workers.count > 1:
            yield from train_on_workers(self.fit, data, workers)
        else:
            torch.set_num_threads(workers.threads)
            yield from self.fit.train(ray.get(data), torch.device("cuda" if workers.gpus else "cpu"))


class StudySearch(Searcher):
    """Tune's view of the study. Ray's OptunaSearch can neither take up an interrupted trial nor record pruning."""

    def __init__(
        self,
        study: Study,
        configure: Callable[[optuna.Trial], dict[str, Any]],
        on_finish: Callable[[FrozenTrial], None],
    ) -> None:
        super().__init__()
        self.study, self.configure, self.on_finish = study, configure, on_finish
        self.running: dict[str, optuna.Trial] = {}

    def suggest(self, trial_id: str) -> Any:
        if not (trial := self.study.start_trial()):
            return Searcher.FINISHED
        self.running[trial_id] = trial
        return self.configure(trial)

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        if error or not result:
            return  # A crash says nothing of the point, so the trial stays open.
        trial = self.running.pop(trial_id)
        if "error" in result:
            trial.set_user_attr("error", result["error"])
            self.on_finish(self.study.finish(trial, TrialState.FAIL))
            return
        if result["trained"]:
            self.study.should_prune(trial, result["objectives"])
            self.on_finish(self.study.finish(trial, TrialState.COMPLETE, result["objectives"][-1]))
        else:
            self.on_finish(self.study.finish(trial, TrialState.PRUNED))

    def take_up_crashed(self) -> int:
        """Have the trials that are still open suggested again. Returns their number."""
        crashed, self.running = self.running, {}
        self.study.interrupted[:0] = crashed.values()
        return len(crashed)

    def save(self, checkpoint_path: str) -> None:
        """The study saves itself."""


class StudyPruner(FIFOScheduler):
    def __init__(self, search: StudySearch) -> None:
        super().__init__()
        self.search = search

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        pruned = self.search.study.should_prune(self.search.running[trial.trial_id], result["objectives"])
        return self.STOP if pruned else self.CONTINUE


def run_trials(search: StudySearch, count: int, workers: Workers, parallel: int) -> None:
    _run_on_tune(search, count, workers, parallel)
    # Tune restarts a trial that is under way, but gives up at once on one that is handed a dead actor.
    if crashed := search.take_up_crashed():
        _run_on_tune(search, crashed, workers, parallel)


def _run_on_tune(search: StudySearch, count: int, workers: Workers, parallel: int) -> None:
    resources = WATCHER_RESOURCES if workers.count > 1 else {"CPU": workers.cpus, "GPU": workers.gpus}
    with (
        tempfile.TemporaryDirectory() as scratch,
        environment(TUNE_ENVIRONMENT),
        tune_without_aws_keys(),
    ):
        # Unlike Tuner, `run` does not pickle the searcher, which holds the terminal.
        tune.run(
            Trial,
            search_alg=search,
            scheduler=StudyPruner(search),
            num_samples=count,
            max_concurrent_trials=parallel,
            resources_per_trial=tune.PlacementGroupFactory([resources]),
            reuse_actors=True,
            max_failures=MAX_RESTARTS,
            raise_on_failed_trial=False,
            storage_path=scratch,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        )

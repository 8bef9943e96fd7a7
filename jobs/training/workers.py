"""A fit on Ray Train's data-parallel workers."""

import threading
import uuid
from collections.abc import Generator
from concurrent.futures import Future, wait

import pyarrow.fs
import ray
import torch
import torch.distributed as dist
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer, get_device

from jobs.training.allocation import Workers
from outfit.core.errors import OutfitError
from outfit.storage.files import filesystem
from outfit.training.fit import Fit
from outfit.training.history import History

POLL_SECONDS = 0.25
MAX_RESTARTS = 3
# Each attempt waits a minute, so this leaves an autoscaler ten to bring a node.
MAX_START_ATTEMPTS = 10


def train_on_workers(fit: Fit, data: ray.ObjectRef, workers: Workers) -> Generator[History]:
    """Yield the history each time that it changes. Closing the generator stops the workers after their epoch."""
    fit.remove("stop")
    outcome = _fit_in_background(torch_trainer(fit, data, workers))
    seen: History = []
    try:
        while True:
            ended = bool(wait([outcome], POLL_SECONDS).done)
            if (history := fit.history()) != seen:
                yield (seen := history)
            if ended:
                break
    except GeneratorExit:
        fit.ask_to_stop()
        wait([outcome])
        raise
    try:
        refusal = outcome.result().return_value
    except TrainingFailedError as error:
        cause = str(error).strip().splitlines()[-1]
        raise OutfitError(f"Ray Train gave up: {cause}\nThe same command resumes from the last checkpoint.") from error
    if refusal:
        raise OutfitError(refusal)


def torch_trainer(fit: Fit, data: ray.ObjectRef, workers: Workers) -> TorchTrainer:
    # Ray annotates this name with the class of its older API.
    failures = FailureConfig(max_failures=MAX_RESTARTS, controller_failure_limit=MAX_START_ATTEMPTS)  # type: ignore[call-arg]
    return TorchTrainer(
        _work,  # type: ignore[arg-type]  # Ray's annotation omits the value that it hands back.
        train_loop_config={"fit": fit, "data": data, "threads": workers.threads},
        scaling_config=ScalingConfig(
            num_workers=workers.count,
            use_gpu=bool(workers.gpus),
            resources_per_worker={"CPU": workers.cpus, "GPU": workers.gpus},
        ),
        run_config=RunConfig(
            name=f"ray-{uuid.uuid4().hex[:8]}",
            storage_path=fit.folder.rpartition("://")[2],
            storage_filesystem=pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(filesystem(fit.folder))),
            failure_config=failures,
        ),
    )


def _fit_in_background(trainer: TorchTrainer) -> Future:
    """On the main thread `fit` would take over Ctrl-C, and an executor's thread would delay the exit."""
    outcome: Future = Future()

    def run() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def _work(config: dict) -> str | None:
    """A user's mistake is returned rather than raised, since Ray Train would restart the workers for it."""
    fit, device = config["fit"], get_device()
    torch.set_num_threads(config["threads"])
    try:
        for _ in fit.train(ray.get(config["data"]), device):
            stop = torch.tensor(int(dist.get_rank() == 0 and fit.must_stop()), device=device)
            dist.broadcast(stop, src=0)
            if stop:
                break
    except OutfitError as error:
        return str(error)
    return None

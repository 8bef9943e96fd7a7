"""How many workers train a model or a study's trials, and what each of them gets."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import typer

from cluster.sizing import Capacity, capacity, live_nodes, most_capacity, node_capacities, require
from outfit.core.errors import OutfitError

Device = Literal["auto", "cpu", "cuda"]
DeviceOption = Annotated[Device, typer.Option(help="auto uses GPUs for work that gains from them.")]

# These networks are small: more threads do not make a step quicker, and thinner slices of a batch only add waiting.
MOST_THREADS = 8
LEAST_EXAMPLES_PER_WORKER = 64
TRIALS_PER_GPU = 4
# Below this, a GPU's step is all overhead, and sharing it out only adds an exchange of gradients.
LEAST_EXAMPLES_PER_GPU = 1024


@dataclass(frozen=True)
class Workers:
    count: int
    threads: int
    cpus: float  # Reserved for each, as is `gpus`.
    gpus: float = 0

    def __str__(self) -> str:
        each = f"{self.gpus:g} GPU" if self.gpus else f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"1 worker with {each}" if self.count == 1 else f"{self.count} workers with {each} each"


def plan_training(nodes: list[Capacity], gpus: int, batch_size: int, count: int | None) -> Workers:
    if gpus:
        return Workers(count or max(1, min(gpus, batch_size // LEAST_EXAMPLES_PER_GPU)), 1, 1, 1)
    most = max(1, batch_size // LEAST_EXAMPLES_PER_WORKER)
    count = count or max(1, min(most, sum(node.cpus // MOST_THREADS for node in nodes)))
    threads = _threads_each(nodes, count)
    return Workers(count, threads, threads)


def plan_trials(nodes: list[Capacity], gpus: int, trials: int, count: int, parallel: int | None) -> tuple[Workers, int]:
    """Each trial's workers, and how many trials run at once: at most half, so that the rest learn from them."""
    cpus = sum(node.cpus for node in nodes)
    if not gpus:
        parallel = parallel or max(1, min(cpus // count, trials // 2))
        threads = _threads_each(nodes, count * parallel)
        return Workers(count, threads, threads), parallel
    # NCCL refuses two workers of one run on the same GPU.
    sharing = TRIALS_PER_GPU if count == 1 else 1
    parallel = parallel or max(1, min(gpus * sharing // count, max(cpus, gpus) // count, trials // 2))
    return Workers(count, 1, 1, 1 / min(sharing, -(-parallel // gpus))), parallel


def cluster_gpus(device: Device, gains: bool = True) -> int:
    """`gains` says whether this work is quicker on a GPU."""
    require(f"Work on {device}", gpus=device == "cuda")
    return 0 if device == "cpu" or (device == "auto" and not gains) else most_capacity().gpus


def training_workers(batch_size: int, count: int | None, device: Device) -> Workers:
    """A fit is too short to be worth waiting for more than one new node, unless `count` asks for that."""
    nodes, gpus = node_capacities(), cluster_gpus(device)
    if not count:
        nodes, gpus = live_nodes() or nodes[:1], min(gpus, max(1, capacity().gpus))
    workers = plan_training(nodes, gpus, batch_size, count)
    return _fitted(workers, batch_size, 1)


def trial_workers(
    batch_size: int, trials: int, count: int, parallel: int | None, device: Device
) -> tuple[Workers, int]:
    workers, parallel = plan_trials(node_capacities(), cluster_gpus(device), trials, count, parallel)
    return _fitted(workers, batch_size, parallel), parallel


def _threads_each(nodes: list[Capacity], processes: int) -> int:
    fitting = (t for t in range(MOST_THREADS, 0, -1) if sum(node.cpus // t for node in nodes) >= processes)
    return next(fitting, 1)


def _fitted(workers: Workers, batch_size: int, runs: int) -> Workers:
    """Refuse what can never start. Reserve no more CPUs than are free, lest one held by a service block the run."""
    import ray

    if workers.count * 2 > batch_size:
        raise OutfitError(f"{workers.count} workers need a batch_size of at least {workers.count * 2}.")
    total = workers.count * runs
    require(f"Training on {total} worker{'s' * (total > 1)}", cpus=total, gpus=total * workers.gpus)
    free = int(ray.available_resources().get("CPU", 0)) + most_capacity().cpus - capacity().cpus
    return replace(workers, cpus=max(1, min(workers.cpus, free // total)))

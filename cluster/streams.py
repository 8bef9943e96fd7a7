"""Run a Ray Data stream, and give its CPUs and GPUs back as it ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cluster.ray_internals import data_actors, kill_actor


def map_in_pool(dataset: Any, worker: type, actors: int, **options: Any) -> Any:
    """Give each block, whole, to one of up to `actors` workers. `options` are those of `map_batches`."""
    import ray.data

    # The stream runs on as few as one actor, when a node is lost or another job holds the rest.
    pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors, max_tasks_in_flight_per_actor=2)
    # With GPUs, `map_batches` insists on a number of rows, and would gather that many photos however large they are.
    return dataset.map_batches_internal(worker, batch_size=None, compute=pool, **options)


@contextmanager
def streamed(dataset: Any) -> Iterator[Iterator[Any]]:
    """The dataset's blocks, as Arrow tables.

    Ray Data may leave its actors to the garbage collector, and the next stage would wait for their CPUs until it runs.
    """
    dataset.context.enable_progress_bars = False
    dataset.context.raise_original_map_exception = True
    others = data_actors()
    try:
        yield dataset.iter_batches(batch_size=None, batch_format="pyarrow")
    finally:
        for actor in data_actors() - others:
            kill_actor(actor)

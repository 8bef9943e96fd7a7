"""Streaming new photos through a pool of encoders with Ray Data."""

import time
from dataclasses import dataclass

import pyarrow as pa

from cluster.sizing import Capacity, node_capacities, require
from cluster.streams import map_in_pool, streamed
from jobs.training.allocation import Device, cluster_gpus
from outfit.core.console import console, counting_progress
from outfit.core.limits import ENCODERS_PER_GPU
from outfit.features.extraction import Extraction

# Compiling takes about half a minute, which fewer photos do not repay.
COMPILE_FROM_PHOTOS_PER_GPU = 400_000
# A GPU's actor starts CUDA, and then checks its first photos on the CPU. Fewer photos are done by then.
LEAST_PHOTOS_FOR_GPU = 128
# glibc would give each batch's memory back, and an encoder would lose up to a fifth of its time to page faults.
KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TOP_PAD_": str(2**27),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


@dataclass(frozen=True)
class Pool:
    device: str
    actors: int
    cpus: int  # For each actor, as is `gpus`.
    gpus: float
    chunk: int  # Photos in one task: the most that a fault costs an actor.
    compiled: bool = False


def size_pool(nodes: list[Capacity], gpus: int, photos: int) -> Pool:
    """Every GPU if `gpus` is not 0, and otherwise every CPU."""
    if gpus:
        cpus = min((node.cpus // node.gpus for node in nodes if node.gpus), default=ENCODERS_PER_GPU)
        sharing = min(max(cpus, 1), ENCODERS_PER_GPU)
        actors = min(gpus * sharing, -(-photos // 2048))
        compiled = photos >= COMPILE_FROM_PHOTOS_PER_GPU * gpus
        return Pool("cuda", actors, cpus // sharing, 1 / sharing, 1024, compiled)
    # Single threads are the most efficient, but each actor holds a copy of the encoder.
    threads = max(1, min((node.cpus for node in nodes), default=1) // 8)
    actors = max(1, min(sum(node.cpus // threads for node in nodes), -(-photos // 64)))
    return Pool("cpu", actors, threads, 0, min(max(photos // (32 * actors), 32), 1024))


def stream_photos(extraction: Extraction, device: Device) -> list[pa.Table]:
    import ray.data

    from jobs.readers import Reader, shared_pauses
    from outfit.features.extraction import PartWriter

    pending, settings = extraction.pending, extraction.settings
    require("Extraction", cpus=1)
    nodes = node_capacities()
    pool = size_pool(nodes, cluster_gpus(device, gains=len(pending) >= LEAST_PHOTOS_FOR_GPU), len(pending))
    known = f"{extraction.reused:,} photos are already encoded; " if extraction.reused else ""
    console.print(
        f"Extract: {known}{len(pending):,} new photos for {extraction.encoder_name}, on {pool.actors} x {pool.device}."
    )
    # Readers share out the connections that a host may get, so that the cap holds for the whole cluster.
    readers = -(-pool.actors // 2)
    if extraction.has_urls:
        readers = min(readers, settings.connections_per_host)
        settings = settings.model_copy(update={"connections_per_host": settings.connections_per_host // readers})
    pauses = shared_pauses() if extraction.has_urls and readers > 1 else None

    photos = ray.data.from_arrow([pending.slice(start, pool.chunk) for start in range(0, len(pending), pool.chunk)])
    # An encoder that waits a moment for photos is not worth stopping and loading again.
    photos.context.autoscaling_config.actor_pool_util_downscaling_threshold = 0.01
    files = photos.map_batches(
        Reader,
        fn_constructor_args=(settings, [ray.put(extraction.known_hashes())], pauses),
        batch_size=None,
        batch_format="pyarrow",
        # As tasks, reads would each start a process: Ray ends idle workers on a node whose CPUs are all taken.
        compute=ray.data.ActorPoolStrategy(size=readers),
        # Reading is mostly waiting. With a CPU set aside for it, a 2-core machine would encode on one core.
        num_cpus=0,
    )
    stream = map_in_pool(
        files,
        PartWriter,
        pool.actors,
        fn_constructor_args=(extraction.folder, extraction.encoder_name, pool.device, pool.compiled),
        batch_format="pyarrow",
        num_cpus=pool.cpus,
        num_gpus=pool.gpus,
        runtime_env={"env_vars": KEEP_MEMORY if pool.device == "cpu" else {}},
    )

    receipts = []
    started = time.perf_counter()
    with streamed(stream) as batches, counting_progress() as progress:
        task = progress.add_task("Encoding photos", total=len(pending))
        for receipt in batches:
            receipts.append(receipt)
            extraction.check_start(receipts)
            progress.advance(task, len(receipt))
    console.print(f"Extract: done in {time.perf_counter() - started:.0f} s.")
    return receipts

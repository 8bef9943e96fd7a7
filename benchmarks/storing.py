"""The driver's memory while it builds and stores a model of many items.

python -m benchmarks.storing WORK [--size 100000 --size 1000000]

The catalog is synthetic: WORK's own items, repeated under new ids. Each copy's features and thumbnail are stored.
"""

import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.generation import peak_gigabytes
from jobs.command import WorkArgument, run_command
from outfit.core.console import console
from outfit.data.dataset import Dataset
from outfit.features.extraction import Extraction
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.storage.versions import open_stored, publish
from outfit.storage.workspace import Workspace
from outfit.training.build import build_model


def repeat_items(source: Workspace, copy: Workspace, size: int) -> None:
    dataset = Dataset.load(source.dataset)
    ids = [*dataset.items["item_id"].to_pylist(), *(f"made-{number}" for number in range(len(dataset.items), size))]
    items = dataset.items.take(np.arange(size) % len(dataset.items)).set_column(0, "item_id", pa.array(ids))
    shutil.copytree(source.features, copy.features)
    with publish(copy.dataset, "dataset") as draft:
        replace(dataset, items=items).write(draft)
    Extraction(copy, Model.load(source.model("default")).encoder_name).publish([])


def store(source: Workspace, copy: Workspace) -> tuple[float, float, float]:
    """Seconds, the peak of memory, and the size of the photos' features and thumbnails, both in GB."""
    trained, began = Model.load(source.model("default")), time.perf_counter()
    built = build_model(copy, trained.recipe, trained.network.state_dict(), trained.vocabulary)
    ModelRepository(copy.model("default")).commit_model(built)
    photos = Path(open_stored(copy.model("default"), "model").uri("photos.safetensors"))
    return time.perf_counter() - began, peak_gigabytes(), photos.stat().st_size / 2**30


def main(work: WorkArgument, size: list[int] = [100_000, 1_000_000]) -> None:  # noqa: B006
    console.print("| Items | Seconds | Peak memory, GB | Features and thumbnails, GB |\n" + "|---" * 4 + "|")
    for count in size:
        # A fresh process for each, so that its peak memory is its own.
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as process:
            repeat_items(source := Workspace(work), copy := Workspace(scratch), count)
            seconds, memory, photos = process.submit(store, source, copy).result()
        console.print(f"| {count:,} | {seconds:.0f} | {memory:.1f} | {photos:.1f} |")


if __name__ == "__main__":
    run_command(main)

"""`make gpu-check`: extraction, training, tuning and batch generation on a GPU, each beside the same on the CPU.

It downloads nothing: the data is the synthetic wardrobe, and the encoder is SigLIP's architecture with seeded random
weights. With `--device cpu` both sides use the CPU, which checks only this script.
"""

import itertools
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import torch
import torch.nn.functional as F

from benchmarks.extraction import save_random_encoder
from benchmarks.serving import generate_requests
from jobs.command import run_command
from jobs.generate import generate_looks
from jobs.session import ray_session
from jobs.stages import RayStages
from jobs.training.allocation import Device
from jobs.tune import Tuning
from outfit import Stylist
from outfit.core.console import console
from outfit.core.errors import OutfitError
from outfit.core.recipes import CROP
from outfit.data.dataset import Dataset
from outfit.features.store import FeatureStore
from outfit.pipeline.ingesting import ingest_project
from outfit.storage.workspace import Workspace
from outfit.wardrobe.draw import draw_wardrobe

# Each device draws its own random numbers, so two trainings are only about as good as each other.
LEAST_SHARE = 0.95
TRIALS = 4


class Check:
    """Each stage takes a workspace and a device, and gives what is compared."""

    def __init__(self, folder: Path, requests: int, epochs: int) -> None:
        self.folder, self.requests = folder, requests
        self.settings = {"encoder": save_random_encoder("siglip", folder / "encoder"), "epochs": epochs}
        self.sides = [Workspace(folder / name) for name in ("reference", "checked")]
        ingest_project(draw_wardrobe(folder / "wardrobe"), None, self.sides[0])
        shutil.copytree(self.sides[0].root, self.sides[1].root)

    def extract(self, workspace: Workspace, device: Device) -> torch.Tensor:
        RayStages(workspace, device).extract(reader := f"{self.settings['encoder']}{CROP}")
        ids = Dataset.load(workspace.dataset).items["item_id"]
        return torch.tensor(FeatureStore(workspace, reader).load(ids).vectors).float()

    def train(self, workspace: Workspace, device: Device) -> float:
        RayStages(workspace, device).train("default", self.settings)
        return Stylist.load(workspace.model("default")).model.history[-1]["best_objective"]

    def tune(self, workspace: Workspace, device: Device) -> float:
        (tuning := Tuning(workspace, "default", self.settings)).search(TRIALS, device=device)
        return tuning.study.optuna.best_value

    def generate(self, workspace: Workspace, device: Device) -> set[tuple[str, ...]]:
        """Both devices use the CPU's model, so they should find the same looks."""
        model, file = self.sides[0].model("default"), self.folder / "requests.jsonl"
        lines = itertools.islice(itertools.cycle(generate_requests(Stylist.load(model), 128)), self.requests)
        file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        generate_looks(model, str(file), out := f"{workspace.root}/looks", {}, device=device)
        tables = (pq.read_table(part, columns=["item_ids"]) for part in Path(out).rglob("part-*.parquet"))
        return {tuple(look) for table in tables for look in table["item_ids"].to_pylist() if look}


def timed(work: Callable[[], object]) -> tuple[object, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def main(device: Device = "cuda", requests: int = 4096, epochs: int = 30) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise OutfitError("PyTorch sees no GPU on this machine.")
    rows, failed = [], []
    with tempfile.TemporaryDirectory() as folder, ray_session(f"{folder}/logs"):
        check = Check(Path(folder), requests, epochs)
        stages = [
            (check.extract, "least cosine", lambda cpu, gpu: F.cosine_similarity(cpu, gpu).min().item()),
            (check.train, "share of the CPU's objective", lambda cpu, gpu: gpu / cpu),
            (check.tune, "share of the CPU's best objective", lambda cpu, gpu: gpu / cpu),
            (check.generate, "share of the same looks", lambda cpu, gpu: len(cpu & gpu) / len(cpu)),
        ]
        for stage, figure, agreement in stages:
            (cpu, cpu_seconds), (gpu, seconds) = (
                timed(partial(stage, *side)) for side in zip(check.sides, ("cpu", device), strict=True)
            )
            share = agreement(cpu, gpu)
            failed += [] if share >= LEAST_SHARE else [stage.__name__]
            rows.append(
                f"| {stage.__name__} | {cpu_seconds:.0f} | {seconds:.0f} | {cpu_seconds / seconds:.1f}x "
                f"| {figure}: {share:.3f} |"
            )
    console.print("\n".join([f"\n| Stage | cpu, s | {device}, s | Ratio | Agreement |", "|---" * 5 + "|", *rows]))
    if failed:
        raise OutfitError(f"These differ from the CPU's by more than {1 - LEAST_SHARE:.0%}: {', '.join(failed)}.")


if __name__ == "__main__":
    run_command(main)

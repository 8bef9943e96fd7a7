"""`make bench [WORK=...]`: each stage beside its baseline, on a GPU if the machine has one, then a table of ratios.

WORK is a workspace that `outfit run` has made. Without it, the demo's synthetic wardrobe is used.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.load import require_wrk
from benchmarks.targets import COLLECTED_IN, summary
from jobs.command import run_command
from outfit.core.console import console
from outfit.storage.versions import open_stored
from outfit.storage.workspace import Workspace


def given(option: str, value: object) -> list[str]:
    return [option, str(value)] if value else []


def main(
    work: Annotated[str | None, typer.Argument(metavar="WORK")] = None,
    photos: Annotated[int | None, typer.Option(help="How many photos each way of extracting encodes.")] = None,
    trials: Annotated[int | None, typer.Option(help="How many trials each study runs.")] = None,
    catalogs: Annotated[str | None, typer.Option(help="Where to keep the large catalogs for next time.")] = None,
) -> None:
    require_wrk()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures.jsonl")

        def run(module: str, *arguments: str) -> None:
            command = [sys.executable, "-m", module, *arguments]
            subprocess.run(command, check=True, env=os.environ | {COLLECTED_IN: str(figures)})

        if not work:
            run("jobs.demo", "--out", work := f"{scratch}/work")
        run("jobs.extract", work, "--recipe", "paper")
        workspace = Workspace(work)
        model, images = workspace.model("default"), open_stored(workspace.dataset, "dataset").info["project"]["images"]
        has_jpegs = images and any(Path(images).rglob("*.jpg"))
        stages = {
            "extraction": [*given("--images", has_jpegs and images), *given("--photos", photos)],
            "training": [work, "--device", device],
            "tuning": [work, *given("--trials", trials)],
            "generation": [model, "--device", device, *given("--scratch", catalogs)],
            "serving": [model],
        }
        for stage, arguments in stages.items():
            console.print(f"\n## {stage.capitalize()}\n")
            run(f"benchmarks.{stage}", *arguments)
        console.print(f"\n## All stages\n\n{summary(figures, device)}")
        if device == "cpu":
            console.print("\nGPU: not measured, since this machine has none.")


if __name__ == "__main__":
    run_command(main)

"""The stages, with their heavy work on Ray."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from jobs.session import ray_session
from jobs.training.allocation import Device, training_workers
from outfit.core.console import console, counting_progress
from outfit.core.recipes import PAICM
from outfit.features.extraction import Extraction
from outfit.pipeline.stages import Stages
from outfit.training.fit import Fit
from outfit.training.stage import Examples


@dataclass
class RayStages(Stages):
    device: Device = "auto"
    workers: int | None = None

    def encode(self, extraction: Extraction) -> list[pa.Table]:
        from jobs.encoding import stream_photos

        with ray_session(self.workspace.logs):
            return stream_photos(extraction, self.device)

    def learn(self, name: str, fit: Fit, examples: Examples) -> None:
        import ray

        from jobs.training.curves import log_epochs
        from jobs.training.workers import train_on_workers

        curves = f"{self.workspace.root}/tensorboard/{name}/{fit.folder.rpartition('/')[2]}"
        with ray_session(self.workspace.logs), counting_progress() as progress:
            start = ", from the served weights" if getattr(examples, "start", None) else ""
            workers = training_workers(fit.recipe.batch_size, self.workers, self.device)
            console.print(f"Train: {'resuming ' if fit.history() else ''}{name} on {workers}{start}.")
            bar, logged = progress.add_task("Starting Ray Train", total=fit.recipe.epochs), 0
            for history in train_on_workers(fit, ray.put(examples), workers):
                log_epochs(curves, history, logged)
                logged, last = len(history), history[-1]
                objective = f", objective {last['valid/objective']:.3f}" if "valid/objective" in last else ""
                progress.update(bar, completed=logged, description=f"Loss {last['loss/total']:.3f}{objective}, epochs")
        console.print(f"Curves: tensorboard --logdir {curves}")

    def run(self, name: str, overrides: dict[str, Any]) -> None:
        """On one cluster throughout, and with the evaluation."""
        from jobs.evaluate import evaluate_model

        self.check(name, overrides)
        with ray_session(self.workspace.logs):
            super().run(name, overrides)
        if name != PAICM:
            evaluate_model(self.workspace, name)

"""The one training loop. It knows nothing of Ray: under torch.distributed it is data-parallel."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
import torch.distributed as dist
from torch import Tensor, nn

from outfit.core.errors import OutfitError
from outfit.core.recipes import Schedule
from outfit.training.replay import ReplayedStep, Step

MAX_GRADIENT_NORM = 5.0
WARM_UP = 0.05


class Task(Protocol):
    """A network with its examples, on one device."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def is_replayable(self) -> bool:
        """Whether, on a GPU, `losses` has fixed shapes and never makes the host wait."""

    def __len__(self) -> int:
        """The number of training examples."""

    def losses(self, examples: Tensor) -> dict[str, Tensor]:
        """Each loss term for the examples at these positions, and their weighted sum as "total"."""

    def validate(self) -> dict[str, float]:
        """Figures on validation data. "objective" is the one to maximise, comparable across settings.

        With no figures at all, the last epoch is kept.
        """


@dataclass(frozen=True)
class Epoch:
    number: int
    metrics: dict[str, float]  # "loss/<term>", "valid/<figure>" and "best_objective".
    last: bool


class Loop:
    """Trains a task epoch by epoch, and leaves the best epoch's weights in its network."""

    def __init__(self, task: Task, schedule: Schedule) -> None:
        self.task, self.schedule = task, schedule
        self.rank, self.workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        self.parameters = [parameter for parameter in task.network.parameters() if parameter.requires_grad]
        device = self.parameters[0].device
        replayed = device.type == "cuda" and self.workers == 1 and task.is_replayable
        # A graph would keep the number that it was recorded with, but reads a tensor anew.
        rate = torch.tensor(schedule.learning_rate, device=device) if replayed else schedule.learning_rate
        self.optimizer = torch.optim.AdamW(
            self.parameters, rate, weight_decay=schedule.weight_decay, fused=True, capturable=replayed
        )
        self.run_step: Step = ReplayedStep(self.step) if replayed else self.step
        self.history: list[dict[str, float]] = []
        self.best_weights = copy.deepcopy(task.network.state_dict())

    def epochs(self) -> Iterator[Epoch]:
        while not self._finished():
            metrics = {f"loss/{name}": value for name, value in self.train_epoch().items()}
            self.task.network.eval()
            with torch.no_grad():
                metrics |= {f"valid/{name}": value for name, value in self._agree(self.task.validate()).items()}
            choosing = self.schedule.keep == "best" and len(self.history) >= self.schedule.min_epochs
            best = self.history[-1].get("best_objective", 0) if choosing else -math.inf
            if (objective := metrics.get("valid/objective")) is None or objective >= best:
                self.best_weights = copy.deepcopy(self.task.network.state_dict())
            self.history.append(metrics if objective is None else metrics | {"best_objective": max(best, objective)})
            yield Epoch(len(self.history), self.history[-1], self._finished())
        self.task.network.load_state_dict(self.best_weights)
        self.task.network.eval()

    def state(self) -> dict[str, Tensor]:
        """With `history`, all that a checkpoint needs, flat for safetensors."""
        state = {f"now/{name}": value for name, value in self.task.network.state_dict().items()}
        state |= {f"best/{name}": value for name, value in self.best_weights.items()}
        for position, moments in self.optimizer.state_dict()["state"].items():
            state |= {f"optimizer/{position}/{name}": value for name, value in moments.items()}
        return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in state.items()}

    def restore(self, state: dict[str, Tensor], history: list[dict[str, float]]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}

        self.task.network.load_state_dict(under("now/"))
        self.best_weights, self.history = under("best/"), list(history)
        moments = {position: under(f"optimizer/{position}/") for position in range(len(self.parameters))}
        saved = {position: values for position, values in moments.items() if values}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": saved})

    def _finished(self) -> bool:
        bests = [
            metrics["best_objective"]
            for metrics in self.history[self.schedule.min_epochs - 1 :]
            if "best_objective" in metrics
        ]
        stalled = len(bests) > self.schedule.patience and bests[-1] == bests[-1 - self.schedule.patience]
        return (stalled and self.schedule.keep == "best") or len(self.history) >= self.schedule.epochs

    def train_epoch(self) -> dict[str, float]:
        epoch = len(self.history)
        # Seeding by epoch makes a resumed run repeat an unbroken one.
        torch.manual_seed(hash((self.schedule.seed, epoch)) % 2**32)
        order = torch.randperm(len(self.task)).to(self.parameters[0].device)
        batches = order.tensor_split(math.ceil(len(self.task) / self.schedule.batch_size))
        torch.manual_seed(hash((self.schedule.seed, epoch, self.rank)) % 2**32)
        self.task.network.train()
        sums: dict[str, Tensor] = {}
        for step, batch in enumerate(batches):
            self._set_learning_rate(epoch + (step + 0.5) / len(batches))
            losses = self.run_step(batch[self.rank % len(batch) :: self.workers])
            sums = {name: sums.get(name, 0) + loss for name, loss in losses.items()}
        means = self._agree({name: total.item() / len(batches) for name, total in sums.items()})
        if not math.isfinite(means["total"]):
            raise OutfitError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
        return means

    def step(self, examples: Tensor) -> dict[str, Tensor]:
        self.optimizer.zero_grad()
        losses = self.task.losses(examples)
        losses["total"].backward()
        self._average_gradients()
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM, foreach=True)
        self.optimizer.step()
        return {name: loss.detach() for name, loss in losses.items()}

    def _set_learning_rate(self, epochs_done: float) -> None:
        progress, group = epochs_done / self.schedule.epochs, self.optimizer.param_groups[0]
        rate = self.schedule.learning_rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate

    def _average_gradients(self) -> None:
        """One all-reduce, which unlike DDP's hooks allows a term to be absent from a worker's batch."""
        if self.workers == 1:
            return
        flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in self.parameters])
        dist.all_reduce(flat)
        shares = (flat / self.workers).split([parameter.numel() for parameter in self.parameters])
        for parameter, gradient in zip(self.parameters, shares, strict=True):
            parameter.grad = gradient.view_as(parameter)

    def _agree(self, figures: dict[str, float]) -> dict[str, float]:
        """The mean over workers, so that all of them stop at the same epoch."""
        if self.workers == 1 or not figures:
            return figures
        values = torch.tensor(list(figures.values()), device=self.parameters[0].device)
        dist.all_reduce(values)
        return dict(zip(figures, (values / self.workers).tolist(), strict=True))

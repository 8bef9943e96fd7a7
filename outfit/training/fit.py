"""One resumable training, with the folder through which its workers and its driver talk.

The folder is in the workspace, so it reaches every node and outlives any process. Nothing goes through
`ray.train.report`, which blocks for longer than a small epoch takes.
"""

import json
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from outfit.storage.files import filesystem, remove_tree, write_bytes
from outfit.training.history import History
from outfit.training.loop import Loop, Task

# The most that checkpoints may add to the training time.
CHECKPOINT_OVERHEAD = 0.05


@dataclass(frozen=True)
class Fit:
    """`folder` is named for the fit's inputs and settings, so what is found there is never stale."""

    folder: str
    recipe: Any
    make_task: Callable[[Any, Any, torch.device], Task]  # From the examples, the recipe and a device.

    def train(self, examples: Any, device: torch.device) -> Generator[History]:
        """Train in this process, from the last checkpoint, and yield the history after each epoch."""
        torch.manual_seed(self.recipe.seed)
        loop = Loop(self.make_task(examples, self.recipe, device), self.recipe)
        if checkpoint := self._read("checkpoint.safetensors"):
            state = safetensors.torch.load(checkpoint)
            loop.restore(state, self.history()[: int(state.pop("epochs"))])
        next_checkpoint = 0.0
        for epoch in loop.epochs():
            if loop.rank == 0:
                self._write("history.json", json.dumps(loop.history).encode())
                if epoch.last:
                    self._write_tensors("weights.safetensors", loop.best_weights)
                elif (began := time.monotonic()) >= next_checkpoint:
                    self._write_tensors("checkpoint.safetensors", loop.state() | {"epochs": torch.tensor(epoch.number)})
                    next_checkpoint = began + (time.monotonic() - began) / CHECKPOINT_OVERHEAD
            yield loop.history

    def history(self) -> History:
        return json.loads(self._read("history.json") or b"[]")

    def weights(self) -> dict[str, Tensor]:
        """The best epoch's weights, once the fit has finished."""
        return safetensors.torch.load(filesystem(self.folder).cat_file(f"{self.folder}/weights.safetensors"))

    def finished(self) -> bool:
        return filesystem(self.folder).exists(f"{self.folder}/weights.safetensors")

    def ask_to_stop(self) -> None:
        self._write("stop", b"stop")

    def must_stop(self) -> bool:
        return self._read("stop") is not None

    def remove(self, name: str = "") -> None:
        remove_tree(f"{self.folder}/{name}".rstrip("/"))

    def _read(self, name: str) -> bytes | None:
        try:
            return filesystem(self.folder).cat_file(f"{self.folder}/{name}")
        except FileNotFoundError:
            return None

    def _write(self, name: str, content: bytes) -> None:
        write_bytes(f"{self.folder}/{name}", content)

    def _write_tensors(self, name: str, tensors: dict[str, Tensor]) -> None:
        # Copies, because safetensors refuses tensors that share memory, as cuDNN's LSTM weights do.
        self._write(name, safetensors.torch.save({k: v.to("cpu", copy=True).contiguous() for k, v in tensors.items()}))

"""A regression that trains in milliseconds, for testing the machinery around the training loop."""

import os
import signal
import sys
import time
from pathlib import Path

import ray.cloudpickle
import torch

from outfit.core.errors import OutfitError
from outfit.core.recipes import Schedule
from outfit.training.fit import Fit

# Ray's workers need not be able to import the tests.
ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


class ToyRecipe(Schedule):
    epochs: int = 8
    learning_rate: float = 0.05
    handicap: float = 0.0  # Taken off the objective, so that the best value is 0.
    seconds: float = 0.0  # For each epoch.
    diary: str | None = None  # A folder. Each process notes there the epochs that it finishes.
    dies_after: int | None = None  # The first worker is killed after this many epochs, once.
    refuses: bool = False


class ToyTask:
    is_replayable = False

    def __init__(self, data, recipe, device):
        if recipe.refuses:
            raise OutfitError("The toy refuses.")
        self.inputs, self.recipe, self.epochs = torch.tensor(data), recipe, 0
        self.network = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(self.inputs.shape[1], 1))

    def __len__(self):
        return len(self.inputs)

    def losses(self, examples):
        inputs = self.inputs[examples]
        return {"total": (self.network(inputs)[:, 0] - inputs.sum(1)).square().mean()}

    def validate(self):
        time.sleep(self.recipe.seconds)
        self.epochs += 1
        if self.recipe.diary:
            diary = Path(self.recipe.diary)
            (diary / f"{os.getpid()}.epochs").write_text(str(self.epochs))
            if self.epochs == self.recipe.dies_after and not (diary / "died").exists():
                (diary / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return {"objective": -self.losses(torch.arange(len(self)))["total"].item() - self.recipe.handicap}


class FitThatDiesAfterwards(Fit):
    """The first actor to move on to another trial is killed as it does so."""

    def remove(self, name=""):
        if not (marker := Path(self.folder).with_name("died")).exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        super().remove(name)


DATA = torch.randn(512, 4, generator=torch.Generator().manual_seed(0)).tolist()

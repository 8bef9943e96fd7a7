from contextlib import nullcontext

import numpy as np
import pytest
import torch

from jobs.batch import job
from jobs.batch.pin import PINS_DIRECTORY
from jobs.batch.worker import LookMaker
from outfit.storage.files import remove_tree


@pytest.fixture
def in_process(monkeypatch, model_folder):
    """The actor's own code, without the seconds that starting it takes."""

    def stream(batch, shards, cap, device):
        LookMaker(batch, "cpu", torch.get_num_threads(), None)({"shard": np.array(shards)})

    monkeypatch.setattr(job, "_stream", stream)
    monkeypatch.setattr(job, "ray_session", lambda folder: nullcontext())
    yield
    remove_tree(f"{model_folder}/{PINS_DIRECTORY}")  # A failed job leaves its pin in the shared model.

from itertools import islice

import pytest
import ray
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from jobs.training.allocation import Workers
from jobs.training.curves import log_epochs
from jobs.training.workers import train_on_workers
from outfit.core.errors import OutfitError
from outfit.training.fit import Fit
from tests.jobs.toy import DATA, ToyRecipe, ToyTask

CPU = torch.device("cpu")


def toy_fit(folder, **settings):
    return Fit(str(folder), ToyRecipe(**settings), ToyTask)


@pytest.fixture
def unbroken(tmp_path):
    fit = toy_fit(tmp_path / "unbroken")
    list(fit.train(DATA, CPU))
    return fit


@pytest.mark.parametrize("epochs_before_the_break", [1, 3, 7])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, unbroken, epochs_before_the_break):
    fit = toy_fit(tmp_path / "broken")
    list(islice(fit.train(DATA, CPU), epochs_before_the_break))
    assert not fit.finished()
    assert len(list(fit.train(DATA, CPU))) < fit.recipe.epochs
    assert fit.history() == unbroken.history()
    torch.testing.assert_close(fit.weights(), unbroken.weights())


def test_a_killed_worker_resumes_from_its_checkpoint_on_s3(ray_cluster, s3_bucket, tmp_path, unbroken):
    fit = toy_fit(f"{s3_bucket}/fit", diary=str(tmp_path), dies_after=4)
    *_, history = train_on_workers(fit, ray.put(DATA), Workers(1, 1, 1))
    epochs = [int(path.read_text()) for path in tmp_path.glob("*.epochs")]
    assert len(epochs) == 2 and max(epochs) < fit.recipe.epochs
    assert history == unbroken.history()
    torch.testing.assert_close(fit.weights(), unbroken.weights())


def test_a_users_mistake_comes_back_as_itself(ray_cluster, tmp_path):
    with pytest.raises(OutfitError, match=r"^The toy refuses\.$"):
        list(train_on_workers(toy_fit(tmp_path, refuses=True), ray.put(DATA), Workers(1, 1, 1)))


def test_tensorboard_reads_each_epoch_once(tmp_path, unbroken):
    history, folder = unbroken.history(), str(tmp_path / "curves")
    log_epochs(folder, history[:5])
    log_epochs(folder, history, start=3)
    events = EventAccumulator(folder).Reload()
    for name in history[0]:
        assert [event.step for event in events.Scalars(name)] == list(range(1, 9))
        assert [event.value for event in events.Scalars(name)] == pytest.approx([epoch[name] for epoch in history])

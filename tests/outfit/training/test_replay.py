import pytest
import torch

from outfit.core.recipes import named_recipe
from outfit.training.loop import Loop
from outfit.training.stage import load_examples, make_task
from tests.photo_files import ENCODER
from tests.planted import with_every_lesson

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="A CUDA graph needs a GPU.")

SETTINGS = {"default": {"width": 32}, "paper": {"width": 32}, "paicm": {"hidden": 32, "prototypes": 10}}


@pytest.fixture(params=[*SETTINGS, "default with every lesson"])
def new_loop(request, workspace):
    name, _, lessons = request.param.partition(" ")
    settings = SETTINGS[name] | {"encoder": ENCODER, "crop": True, "epochs": 4, "batch_size": 50}
    recipe = named_recipe(name, {}, settings)
    examples = load_examples(workspace, recipe)
    if lessons:
        examples = with_every_lesson(examples)

    def make(replayed=True):
        torch.manual_seed(0)
        task = make_task(examples, recipe, "cuda")
        task.is_replayable &= replayed
        return Loop(task, recipe)

    return make


def losses(loop):
    return [epoch["loss/total"] for epoch in loop.history]


def test_replayed_steps_learn_what_plain_ones_do(new_loop):
    plain, replayed = new_loop(replayed=False), new_loop()
    list(plain.epochs())
    list(replayed.epochs())
    assert replayed.run_step.recordings
    assert losses(replayed) == pytest.approx(losses(plain), rel=0.01)
    assert losses(replayed)[-1] < losses(replayed)[0]


def test_a_resumed_run_repeats_an_unbroken_one(new_loop):
    unbroken, broken, resumed = new_loop(), new_loop(), new_loop()
    list(unbroken.epochs())
    next(broken.epochs())
    resumed.restore(broken.state(), broken.history)
    list(resumed.epochs())
    assert losses(resumed) == pytest.approx(losses(unbroken), rel=0.01)

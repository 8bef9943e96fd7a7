"""On a GPU, each value that the host reads makes it wait. The CPU stands in here, running a GPU's path."""

from collections import Counter

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from outfit.core.recipes import named_recipe
from outfit.networks.tensors import PAD, Outfits
from outfit.requests import GenerateRequest
from outfit.training.examples import OutfitExamples
from outfit.training.loop import Loop
from outfit.training.outfit_task import OutfitTask, distinct_items
from tests.photo_files import ENCODER
from tests.planted import with_every_lesson

DEPENDS_ON_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.shapes, self.waits = [], Counter()

    def __torch_dispatch__(self, operation, _, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        waits = DEPENDS_ON_VALUES.intersection(operation.tags)
        if operation.__name__.startswith(("index.", "index_put")):
            waits = any(index is not None and index.dtype == torch.bool for index in arguments[1])
        if waits:
            self.waits[operation.__name__] += 1
        self.shapes.append((operation, getattr(result, "shape", None)))
        return result


class Readings(TorchFunctionMode):
    count = 0

    def __torch_function__(self, function, _, arguments=(), keywords=None):
        self.count += function in (torch.Tensor.cpu, torch.Tensor.tolist)
        return function(*arguments, **keywords or {})


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr("outfit.networks.tensors.ASYNCHRONOUS_DEVICES", {"cpu"})


@pytest.fixture
def in_float32(monkeypatch):
    """Whatever this CPU can do: the tests call the network outside the task's autocast, and compare closely."""
    monkeypatch.setattr("outfit.training.outfit_task._has_bfloat16", lambda device: False)


def task_for(workspace, name, every_lesson=False):
    recipe = named_recipe(name, {}, {"encoder": ENCODER, "crop": True, "width": 32, "batch_size": 32})
    examples = OutfitExamples.load(workspace, recipe)
    return OutfitTask(with_every_lesson(examples) if every_lesson else examples, recipe, "cpu"), recipe


@pytest.mark.parametrize(("name", "every_lesson"), [("default", False), ("default", True), ("paper", False)])
def test_a_step_has_fixed_shapes_and_reads_nothing(workspace, as_on_a_gpu, monkeypatch, name, every_lesson):
    monkeypatch.setattr("outfit.training.outfit_task._has_bfloat16", lambda device: True)
    task, recipe = task_for(workspace, name, every_lesson)
    assert task.is_replayable
    loop, steps = Loop(task, recipe), []
    for batch in torch.arange(96).split(32):
        with Readings() as readings, Operations() as operations:
            loop.step(batch)
        assert (operations.waits, readings.count) == ({}, 0)
        steps.append(operations.shapes)
    assert steps[1] == steps[2]  # The first also makes the optimiser's state.


@pytest.mark.parametrize("name", ["default", "paper"])
def test_filling_a_batch_to_a_fixed_shape_changes_no_loss(workspace, in_float32, monkeypatch, name):
    monkeypatch.setattr("outfit.networks.set_model.CONTEXT_DROPOUT", -1)
    monkeypatch.setattr("outfit.networks.network.MOST_VSE_ITEMS", 1000)
    task, _ = task_for(workspace, name)
    network, losses = task.network.eval(), []
    for room in (None, 400):
        rows, members = distinct_items(task.train[:32], room)
        assert rows[members].where(members != PAD, PAD).equal(task.train[:32])
        offsets = torch.where(torch.arange(len(rows)) > members.max(), -torch.inf, rows % 3 / 2)
        outfits = Outfits(network.embed_rows(task.readings, rows), members, room)
        terms = network.losses(task.readings, rows, outfits, offsets, task.kinds[rows])
        losses.append({name: term.item() for name, term in terms.items()})
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


def test_a_search_waits_a_few_times_for_each_look_and_finds_the_same_ones(stylist, request):
    asked = [GenerateRequest(items=[f"sku{number}"], style=number % 2) for number in range(1, 9)]
    expected = stylist.answer(asked)
    request.getfixturevalue("as_on_a_gpu")
    assert [[look.item_ids for look in looks] for looks in stylist.answer(asked)] == [
        [look.item_ids for look in looks] for looks in expected
    ]
    with Readings() as readings, Operations() as operations:
        stylist.answer(asked[:1])
    assert readings.count + operations.waits.total() <= 15, (readings.count, operations.waits)


def test_the_papers_search_gets_the_same_figures_from_the_states_that_it_keeps(workspace, in_float32, monkeypatch):
    monkeypatch.setattr("outfit.networks.prefixes.MOST_KEPT", 100)
    task, _ = task_for(workspace, "paper")
    network = task.network.eval().requires_grad_(False)
    items = network.embed_rows(task.readings, torch.arange(len(task.counts)))
    network.compatibility.meet_catalog(items.vectors)
    plain, remembering = network.compatibility, network.compatibility.for_search(items.vectors)
    for first in (0, 0, 4, 40, 2):
        for length in (0, 1, 2, 4, 9):
            outfits = Outfits(items, task.train[first : first + 8])
            outfits = outfits.keep(torch.arange(outfits.members.shape[1]) < length)
            assert remembering.likelihood(outfits) == pytest.approx(plain.likelihood(outfits), abs=1e-4)
            slots = torch.arange(8)
            assert remembering.queries(outfits, slots) == pytest.approx(plain.queries(outfits, slots), abs=1e-4)

"""Models for tests, trained without Ray."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from outfit.core.look_ids import look_id
from outfit.core.recipes import Recipe
from outfit.core.slots import WEARABLE_SLOTS
from outfit.core.styling import built_in_rules
from outfit.data.dataset import ITEM_SCHEMA, OUTFIT_SCHEMA, Dataset
from outfit.features.arrays import Features
from outfit.features.colour import COLOUR_BINS
from outfit.model.decisions import LOG_SCHEMA, Decisions
from outfit.model.model import Model
from outfit.model.styling import Styling
from outfit.storage.locks import folder_lock
from outfit.stylist import Stylist
from outfit.training.build import finish_model
from outfit.training.examples import OutfitExamples
from outfit.training.loop import Loop
from outfit.training.outfit_task import OutfitTask
from outfit.training.recipe_choice import resolve_recipe, workspace_project
from outfit.training.stage import load_examples, make_task, store
from outfit.updates.apply import Update
from outfit.updates.changes import Changes


def train_in_process(workspace, name, **overrides):
    """From random weights, and live whether it is better or not."""
    recipe = resolve_recipe(name, workspace_project(workspace), overrides)
    examples = load_examples(workspace, recipe)
    torch.manual_seed(recipe.seed)
    loop = Loop(make_task(examples, recipe, "cpu"), recipe)
    history = [epoch.metrics for epoch in loop.epochs()]
    return store(workspace, name, recipe, examples, loop.best_weights, {"history": history}, accept_worse=True)


def apply_changes(folder, table, remove=()):
    with folder_lock(str(folder)):
        return Update.plan(Model.load(folder), Changes(table, remove)).publish()


def random_stylist(seed, network="set", per_slot=3, slots=None, styles=3):
    """An untrained model over a random catalog, for properties that must hold whatever the weights."""

    random = np.random.default_rng(seed)
    rows = [
        {
            "item_id": f"{slot}-{number}",
            "slot": slot,
            "category": f"{slot} {number % 2}",
            "price": float(random.integers(1, 100)) / 10,
            "in_stock": bool(random.random() < 0.85),
            "gender": random.choice(["female", "male", "unisex"], p=[0.5, 0.15, 0.35]),
            "colour": random.choice(["red", "blue", "black"]),
        }
        for slot in slots or WEARABLE_SLOTS
        for number in range(per_slot)
    ]
    ids = [row["item_id"] for row in rows]
    outfits = [
        {"outfit_id": str(number), "split": "train", "item_ids": list(random.choice(ids, 3, replace=False))}
        for number in range(8)
    ]
    dataset = Dataset(pa.Table.from_pylist(rows, ITEM_SCHEMA), pa.Table.from_pylist(outfits, OUTFIT_SCHEMA))
    arrays = (random.random((len(ids), width)).astype(np.float16) for width in (16, COLOUR_BINS, 24, 12))
    features = Features(np.ones(len(ids), bool), *arrays)
    recipe = Recipe(
        network=network, width=8, style_width=8, styles=styles, gamma=0, beta=3, blend=False, slot_pairs=True
    )
    torch.manual_seed(seed)
    examples = OutfitExamples.of(dataset, dataset.items, features)
    weights = OutfitTask(examples, recipe, "cpu").network.state_dict()
    nothing = pa.nulls(len(ids), pa.large_binary())
    return Stylist(
        finish_model(
            dataset,
            recipe,
            weights,
            examples.vocabulary,
            Styling(built_in_rules()),
            features,
            nothing,
            [None] * len(ids),
        )
    )


def deciding(stylist, **decisions):
    """With these decisions, unstored."""
    rows = [
        {"decision": decision, "look_id": look_id(items), "item_ids": list(items)}
        for decision, looks in decisions.items()
        for items in looks
    ]
    return Stylist(replace(stylist.model, decisions=Decisions(pa.Table.from_pylist(rows, LOG_SCHEMA))))


def with_every_lesson(examples):
    """As for a shop that has orders, styling rules and rejected looks beside its outfits."""
    likeness = torch.randn(len(examples.item_ids), 8, generator=torch.Generator().manual_seed(0))
    others = {"bought": examples.train[:90, :2], "drawn": examples.train[90:], "rejected": examples.train[:20]}
    return replace(examples, prior_share=0.5, likeness=likeness, **others)

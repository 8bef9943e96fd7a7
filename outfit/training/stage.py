"""From a workspace and a recipe to a task, and from trained weights to what is served."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from outfit.core.recipes import PAICM, AnyRecipe, PaicmRecipe
from outfit.model.model import Model
from outfit.storage.versions import Stored, find_stored
from outfit.storage.workspace import Workspace
from outfit.training.build import build_model
from outfit.training.examples import OutfitExamples
from outfit.training.inputs import inputs_key
from outfit.training.loop import Task
from outfit.training.outfit_task import OutfitTask
from outfit.training.paicm.task import PaicmExamples, PaicmTask
from outfit.training.paicm.worn_items import paicm_examples, store_paicm
from outfit.training.release import Release, release_weights

Examples = OutfitExamples | PaicmExamples


def load_examples(workspace: Workspace, recipe: AnyRecipe) -> Examples:
    """They serve every recipe of this kind with the same encoder."""
    if isinstance(recipe, PaicmRecipe):
        return paicm_examples(workspace, recipe.reader)
    return OutfitExamples.load(workspace, recipe)


def make_task(examples: Any, recipe: AnyRecipe, device: torch.device | str) -> Task:
    if isinstance(recipe, PaicmRecipe):
        return PaicmTask(examples, recipe, device)
    return OutfitTask(examples, recipe, device)


def served_version(workspace: Workspace, name: str) -> Stored | None:
    return find_stored(workspace.model(name), PAICM if name == PAICM else "model")


def store(
    workspace: Workspace,
    name: str,
    recipe: AnyRecipe,
    examples: Examples,
    weights: dict[str, Tensor],
    info: dict[str, Any],
    accept_worse: bool = False,
) -> Release:
    """Publish what was trained on `examples`. `info` has its history, and what tuning found."""
    info = info | {"inputs": inputs_key(workspace, recipe), "asked": recipe.model_dump(mode="json")}
    if isinstance(recipe, PaicmRecipe):
        return Release(store_paicm(workspace, recipe, weights, info))
    assert isinstance(examples, OutfitExamples)

    def built(weights: dict[str, Tensor], **changes: Any) -> Model:
        model = build_model(workspace, recipe, weights, examples.vocabulary)
        return replace(model, info=model.info | info | changes)

    # If going on from the served weights gains nothing, they stay, and take today's outfits as their habits.
    start, served = examples.start, served_version(workspace, name)
    fallback = partial(built, start, history=served.info.get("history", [])) if start and served else None
    return release_weights(workspace, name, built(weights), accept_worse, fallback)

"""Going on from the served weights, so that a retraining keeps most of the looks that a shop has seen."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from outfit.core.recipes import Recipe
from outfit.core.settings import fingerprint
from outfit.model.model import Model
from outfit.storage.workspace import Workspace
from outfit.training.examples import OutfitExamples
from outfit.training.lessons import APPROVED, REJECTED, SHOP, count_lessons, from_source, real_lessons
from outfit.training.trained_outfits import compute_leaked_mask, compute_trained_mask

# With more new outfits than this, the served weights know too little to be worth keeping.
MOST_NEW = 0.5
# If the served weights learnt from more of today's held-out outfits than this, their figures would flatter.
MOST_LEAKED = 0.05
# The learning rate is the recipe's times the share of the outfits that are new, and no less than this.
LEAST_RATE = 0.02


class WarmStartError(Exception):
    """The served weights cannot be continued from. The message is the reason, as a clause."""


def prepare_warm_start(workspace: Workspace, recipe: Recipe, served: Model) -> tuple[OutfitExamples, Recipe]:
    """Return examples that carry the served weights, and the schedule to continue with."""
    served_settings, settings = served.recipe.for_training(), recipe.for_training()
    if changed := [name for name, value in settings.items() if value != served_settings[name]]:
        raise WarmStartError(f"these settings have changed: {', '.join(changed)}")
    dataset = real_lessons(workspace)
    train_outfits, held_out = dataset.outfits_in("train"), [*dataset.outfits_in("valid"), *dataset.outfits_in("test")]
    new, approved = (
        int((~compute_trained_mask(served, from_source(dataset, source).outfits_in("train"))).sum())
        for source in (SHOP, APPROVED)
    )
    if new > MOST_NEW * len(train_outfits):
        raise WarmStartError(f"{new:,} of the {len(train_outfits):,} training outfits are new")
    if (leaked := compute_leaked_mask(served, held_out, train_outfits).sum()) > MOST_LEAKED * len(held_out):
        raise WarmStartError(f"the served weights were trained on {leaked:,} of the {len(held_out):,} held-out outfits")
    examples = OutfitExamples.load(workspace, recipe, served.vocabulary)
    # What was learnt from drawn outfits holds only for those rules.
    if served.info.get("drawn_by") != (fingerprint(dataset.project.styling_rules) if len(examples.drawn) else None):
        raise WarmStartError("the styling rules, or whether they are needed, have changed")
    objections = max(0, count_lessons(dataset).get(REJECTED, 0) - served.info.get("lessons", {}).get(REJECTED, 0))
    added = len(examples.vocabulary.words) - len(served.vocabulary.words)
    if added and not served.vocabulary.words:
        raise WarmStartError("the served weights read no item text, and the items now have some")
    weights = {name: tensor.clone() for name, tensor in served.network.state_dict().items()}
    for name, module in served.network.named_modules():
        if isinstance(module, nn.EmbeddingBag):  # A new word starts by meaning nothing.
            padding, words = module.weight.split([1, len(module.weight) - 1])
            weights[f"{name}.weight"] = torch.cat([padding, F.pad(words, (0, 0, added, 0))])
    epochs = max(1, recipe.epochs // 3)
    rate = np.clip((new + approved + objections) / max(1, examples.epoch_size), LEAST_RATE, MOST_NEW).item()
    schedule = {"learning_rate": recipe.learning_rate * rate, "epochs": epochs, "min_epochs": 1}
    return replace(examples, start=weights), recipe.model_copy(update=schedule)

"""What a training reads, as a short key. While it is unchanged there is nothing to learn."""

from typing import Any

from outfit.core.recipes import AnyRecipe, PaicmRecipe
from outfit.core.rules import SlotRules
from outfit.core.settings import fingerprint
from outfit.data.dataset import Dataset
from outfit.features.encoder_names import encoder_key
from outfit.features.store import FeatureStore
from outfit.storage.versions import open_stored
from outfit.storage.workspace import Workspace
from outfit.training.examples import learnt_items
from outfit.training.lessons import needs_prior, real_lessons


def inputs_key(workspace: Workspace, recipe: AnyRecipe) -> str:
    """Of the settings, the outfits, and the photos and words of their items. Price and stock are no part of it."""
    dataset = Dataset.load(workspace.dataset) if isinstance(recipe, PaicmRecipe) else real_lessons(workspace)
    items, columns = learnt_items(dataset).sort_by("item_id"), ["item_id", "slot", *dataset.text_columns]
    outfits = [sorted(dataset.outfits_in(split)) for split in ("train", "valid")]
    outfits += filter(None, (sorted(dataset.outfits_in(split)) for split in ("rejected", "rejected-valid", "bought")))
    photos = recipe.reader and [
        encoder_key(recipe.reader),
        FeatureStore(workspace, recipe.reader).photo_hashes(items["item_id"]),
    ]
    more: list[Any] = []
    if isinstance(recipe, PaicmRecipe):
        named = dataset.project.explain.columns or []
        columns += named.values() if isinstance(named, dict) else named
        # With no encoder, PAICM is stored with a catalog of its own.
        more = [dataset.project.explain, recipe.reader or dataset.version]
    # Drawn outfits follow from the rules and the whole catalog, but a few new items are no reason to train again.
    if (uses_prior := needs_prior(dataset, recipe)) or dataset.project.rules:
        more += [dataset.project.styling_rules, uses_prior, dataset.text_columns]
    if uses_prior and not isinstance(recipe, PaicmRecipe) and recipe.rules != SlotRules():
        more.append(recipe.rules)  # They shape the synthetic outfits.
    cells = {name: items[name].to_pylist() for name in columns if name in items.column_names}
    return fingerprint(recipe.for_training(), outfits, cells, photos, more)


def fit_key(workspace: Workspace, recipe: AnyRecipe) -> str:
    """Names a fit's folder. The shapes of PAICM's weights depend on the whole catalog, and so do drawn outfits."""
    reads_catalog = isinstance(recipe, PaicmRecipe) or needs_prior(real_lessons(workspace), recipe)
    catalog = reads_catalog and open_stored(workspace.dataset, "dataset").version
    return fingerprint(inputs_key(workspace, recipe), catalog)

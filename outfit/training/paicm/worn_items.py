"""What PAICM learns from, and how it is stored."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from torch import Tensor

from outfit.core.errors import OutfitError
from outfit.core.recipes import PAICM, PaicmRecipe
from outfit.data.dataset import Dataset, Split
from outfit.explain.attributes import Attributes
from outfit.explain.columns import ColumnExplainer
from outfit.explain.pairs import Pairs, pairs_in, retrieval_questions
from outfit.explain.trained import TrainedPaicm
from outfit.features.store import FeatureStore
from outfit.model.catalog import slot_numbers
from outfit.storage.versions import publish
from outfit.storage.workspace import Workspace
from outfit.training.lessons import explaining_lessons
from outfit.training.paicm.calibration import learn_verdict
from outfit.training.paicm.labelling import learn_attributes
from outfit.training.paicm.task import PaicmExamples


class WornItems:
    """The items that are in outfits, which are all that PAICM learns from and is measured on."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.items = dataset.items.filter(pc.field("item_id").isin(pc.list_flatten(dataset.outfits["item_ids"])))
        self.ids = self.items["item_id"].to_pylist()
        self.rows = {item_id: row for row, item_id in enumerate(self.ids)}
        self.slots = slot_numbers(self.items)

    def pairs(self, split: Split) -> Pairs:
        return pairs_in(([self.rows[item] for item in outfit] for outfit in self.dataset.outfits_in(split)), self.slots)

    def describe(self, workspace: Workspace, attributes: Attributes, encoder: str | None) -> np.ndarray:
        return attributes.describe(self.items, FeatureStore(workspace, encoder).load(self.ids) if encoder else None)


def why_untrainable(workspace: Workspace, encoder: str | None) -> str | None:
    """Why PAICM cannot be trained on this workspace's dataset, if it cannot."""
    if not WornItems(explaining_lessons(workspace, encoder)).pairs("train"):
        return "no training outfit has items of two different slots"
    return None


def paicm_examples(workspace: Workspace, encoder: str | None) -> PaicmExamples:
    worn = WornItems(explaining_lessons(workspace, encoder))
    if not (pairs := worn.pairs("train")):
        raise OutfitError(f"PAICM cannot be trained: {why_untrainable(workspace, encoder)}.")
    attributes = learn_attributes(workspace, worn.dataset, encoder)
    vectors = worn.describe(workspace, attributes, encoder)
    asked = {kind: retrieval_questions(each) for kind, each in worn.pairs("valid").items() if kind in pairs}
    return PaicmExamples(vectors, attributes.membership(), pairs, {kind: q for kind, q in asked.items() if len(q)})


def store_paicm(workspace: Workspace, recipe: PaicmRecipe, weights: dict[str, Tensor], info: dict[str, Any]) -> str:
    worn = WornItems(explaining_lessons(workspace, recipe.reader))
    attributes = learn_attributes(workspace, worn.dataset, recipe.reader)
    vectors = worn.describe(workspace, attributes, recipe.reader)
    paicm = TrainedPaicm.of(attributes, weights, vectors, worn.pairs("train"))
    with publish(workspace.model(PAICM), PAICM) as draft:
        paicm.write(draft)
        if recipe.reader is None:
            explainer = ColumnExplainer(paicm, worn.dataset.items)
            explainer.write(draft, learn_verdict(explainer.opinions, explainer.catalog, worn.dataset))
        draft.info.update(info, recipe=recipe.model_dump(mode="json"))
    return draft.version

"""The outfits and item inputs that training needs: nothing of items that are in no outfit."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from outfit.core.errors import OutfitError
from outfit.core.recipes import Recipe
from outfit.data.dataset import Dataset, Split
from outfit.features.arrays import Features
from outfit.features.store import FeatureStore
from outfit.model.catalog import kind_numbers, slot_numbers
from outfit.model.guessing import with_guessed_audiences
from outfit.networks.tensors import PAD, Inputs, stacked
from outfit.networks.vocabulary import Vocabulary, item_texts
from outfit.storage.workspace import Workspace
from outfit.training.audiences import with_audience_reader
from outfit.training.lessons import load_lessons
from outfit.training.prior.likeness import likeness_vectors
from outfit.training.prior.share import prior_share
from outfit.training.taste import workspace_styling

MOST_VALIDATION_OUTFITS = 2_000
BOUGHT_PER_EPOCH = 1_000
BOUGHT_WORTH = 0.25  # Of a pair from orders, beside an outfit.
# With this many outfits, what the towers have learnt counts for half.
HALF_TRUST = 200
# In the styles and the statistics of looks, the styling rules weigh as much as this many real outfits.
TYPICAL_DRAWN = 600


def learnt_items(dataset: Dataset) -> pa.Table:
    """The items of the training and validation outfits."""
    worn = pc.list_flatten(dataset.outfits.filter(pc.field("split") != "test")["item_ids"])
    return dataset.items.filter(pc.is_in(dataset.items["item_id"], worn.combine_chunks()))


@dataclass(frozen=True)
class OutfitExamples:
    item_ids: pa.Array
    inputs: Inputs
    categories: Tensor
    vocabulary: Vocabulary
    # Each is (outfits, L): rows of the items above, padded with PAD.
    train: Tensor
    bought: Tensor
    drawn: Tensor
    valid: Tensor  # Real ones if `can_choose`. Otherwise they only set the scales of scores and of steering.
    rejected: Tensor  # Looks that a merchandiser has rejected, and banned pairs.
    rejected_valid: Tensor
    can_choose: bool
    prior_share: float
    likeness: Tensor | None = None  # The styling rules' vector for each item, if there are drawn outfits.
    start: dict[str, Tensor] | None = None  # Weights to go on from, in place of random ones.

    @classmethod
    def load(cls, workspace: Workspace, recipe: Recipe, earlier: Vocabulary | None = None) -> Self:
        dataset = load_lessons(workspace, recipe)
        items = learnt_items(dataset)
        features = FeatureStore(workspace, recipe.reader).load(items["item_id"])
        if not dataset.outfits_in("drawn"):
            return cls.of(dataset, items, features, earlier)
        styling = with_audience_reader(workspace_styling(workspace, recipe.reader, dataset), items, features)
        items = with_guessed_audiences(items, styling, features)
        likeness = likeness_vectors(styling, items, features, item_texts(items, dataset.text_columns))
        return replace(cls.of(dataset, items, features, earlier), likeness=likeness)

    @classmethod
    def of(cls, dataset: Dataset, items: pa.Table, features: Features, earlier: Vocabulary | None = None) -> Self:
        """An `earlier` vocabulary keeps its words, after the new ones."""
        ids = items["item_id"].combine_chunks()

        def members(split: Split) -> Tensor:
            return _members(dataset, split, ids, features.present)

        train, bought, drawn, valid = members("train"), members("bought"), members("drawn"), members("valid")
        if len(train) + len(drawn) < 2:
            raise OutfitError(
                f"Training needs at least 2 outfits, each with 2 or more items that have a usable photo, and has "
                f"{len(train)}. Give some with --outfits. The default recipe can draw its own, from items of two slots."
            )
        can_choose = len(valid) >= 2
        valid = next(each for each in (valid, members("drawn-valid"), stacked(train, drawn)) if len(each) >= 2)
        texts, learnt = item_texts(items, dataset.text_columns), stacked(train, bought, drawn)
        vocabulary = Vocabulary.of(texts.take(learnt[learnt != PAD].unique().numpy()))
        vocabulary = earlier.widened(vocabulary) if earlier else vocabulary
        return cls(
            item_ids=ids,
            inputs=Inputs.of(features, slot_numbers(items), vocabulary.encode(texts)),
            categories=torch.from_numpy(kind_numbers(items)),
            vocabulary=vocabulary,
            train=train,
            bought=bought,
            drawn=drawn,
            valid=valid[:: -(-len(valid) // MOST_VALIDATION_OUTFITS)],
            rejected=members("rejected"),
            rejected_valid=members("rejected-valid"),
            can_choose=can_choose,
            prior_share=prior_share(dataset) if len(drawn) else 0,
        )

    @property
    def epoch_size(self) -> int:
        """Every outfit, and some of the bought pairs."""
        return len(self.train) + min(BOUGHT_PER_EPOCH, math.ceil(len(self.bought) / 2))

    @property
    def counts(self) -> Tensor:
        """The number of an epoch's outfits that each item can expect to be in."""
        worn, bought = (each[each != PAD].bincount(minlength=len(self.item_ids)) for each in (self.train, self.bought))
        return worn + bought * (self.epoch_size - len(self.train)) / max(1, len(self.bought))

    @property
    def opinion_shares(self) -> tuple[float, float]:
        """How much the towers count in an item's fit, and how much the styling rules do."""
        doubt = self.prior_share * HALF_TRUST / (HALF_TRUST + self._evidence)
        return 1 - doubt, self.prior_share * math.sqrt(doubt)

    @property
    def drawn_weight(self) -> float:
        """The share of drawn outfits in what the styles and the slots of a look are learnt from."""
        drawn = TYPICAL_DRAWN * self.prior_share**2
        return drawn / max(drawn + self._evidence, 1)

    def typical(self, weight: int = TYPICAL_DRAWN) -> Tensor:
        """For statistics: the real outfits, and up to `weight` drawn ones, which they soon outnumber."""
        return stacked(self.train, self.drawn[: math.ceil(weight * self.prior_share**2)])

    @property
    def _evidence(self) -> float:
        return len(self.train) + BOUGHT_WORTH * len(self.bought)


def _members(dataset: Dataset, split: Split, ids: pa.Array, has_photo: np.ndarray) -> Tensor:
    """An item with no photo, which extraction has reported, leaves its outfits; the rest of them is kept."""
    outfits = dataset.outfits.filter(pc.field("split") == split)["item_ids"].combine_chunks()
    rows = pc.index_in(outfits.flatten(), ids).to_numpy()
    owners, rows = pc.list_parent_indices(outfits).to_numpy()[has_photo[rows]], rows[has_photo[rows]]
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    members = np.full((len(outfits), places.max(initial=1) + 1), PAD)
    members[owners, places] = rows
    return torch.from_numpy(members[members[:, 1] != PAD])

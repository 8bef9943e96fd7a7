"""Exclude the held-out outfits that a model has been trained on, since they would inflate its metrics."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from outfit.data.dataset import Dataset, Split
from outfit.evaluation.questions import BLANK_KINDS, NEW_ITEMS, Questions
from outfit.model.model import Model
from outfit.training.trained_outfits import compute_leaked_mask, compute_trained_mask

REASON = "outfits that the model was trained on"


def find_leaked_outfits(model: Model, dataset: Dataset, split: Split) -> np.ndarray:
    """Return a mask over the outfits of `split`."""
    outfits = dataset.outfits_in(split)
    has_validated = any("valid/objective" in epoch for epoch in model.history)
    if split == "valid" and not has_validated:  # With too few validation outfits, training absorbs them.
        return compute_trained_mask(model, outfits)
    return compute_leaked_mask(model, outfits, dataset.outfits_in("train"))


def move_to_training_split(dataset: Dataset, split: Split, is_leaked: np.ndarray) -> Dataset:
    splits = dataset.outfits["split"]
    is_moved = np.array(pc.equal(splits, split), bool)
    is_moved[is_moved] = is_leaked
    return replace(dataset, outfits=dataset.outfits.set_column(1, "split", pc.if_else(is_moved, "train", splits)))


def drop_leaked_questions(questions: Questions, leaked_outfits: list[list[str]]) -> Questions:
    """Drop the questions whose right answer is one of `leaked_outfits`, and count those outfits as left out."""
    leaked = set(map(frozenset, leaked_outfits))
    kept = replace(questions, left_out=questions.left_out.copy())
    for name in (kind + suffix for kind in BLANK_KINDS for suffix in ("", NEW_ITEMS)):
        blanks = getattr(questions, name)
        setattr(kept, name, [blank for blank in blanks if frozenset([*blank.items, blank.answer]) not in leaked])
    kept.compatibility = [each for each in questions.compatibility if frozenset(each.items) not in leaked]
    kept.left_out[REASON] += len(leaked_outfits)
    return kept

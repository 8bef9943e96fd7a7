"""Infer from a model's co-occurrence statistics which outfits it was trained on."""

from itertools import combinations

import numpy as np
import torch

from outfit.model.catalog import GONE
from outfit.model.model import Model
from outfit.networks.tensors import pad

OUTFIT_BATCH_SIZE = 4096


def compute_trained_mask(model: Model, outfits: list[list[str]]) -> np.ndarray:
    """Return, for each outfit, whether `model` was trained on it or on all of its item pairs.

    Training skips items without a photo, so they are ignored. An item that the model lacks makes an outfit new.
    """
    if not outfits:
        return np.zeros(0, bool)
    catalog, train_item_ids = model.catalog, model.items.seen.tolist()
    has_photo = catalog.has_photo.tolist()
    item_indices = [
        [0 if row == GONE else train_item_ids[row] for row in rows if row == GONE or has_photo[row]]
        for rows in (catalog.find(outfit).tolist() for outfit in outfits)
    ]
    has_all_pairs = torch.cat([model.habits.holds(batch) for batch in pad(item_indices).split(OUTFIT_BATCH_SIZE)])
    return has_all_pairs.numpy() & np.array([len(indices) > 1 for indices in item_indices])


def compute_leaked_mask(model: Model, held_out: list[list[str]], train_outfits: list[list[str]]) -> np.ndarray:
    """Return, for each `held_out` outfit, whether `model` was trained on it.

    In a small catalog every pair occurs in some outfit, so an outfit counts only if `train_outfits` lack one of its.
    """
    train_pairs = {pair for outfit in train_outfits for pair in combinations(sorted(outfit), 2)}
    has_other_pair = [not train_pairs.issuperset(combinations(sorted(outfit), 2)) for outfit in held_out]
    return compute_trained_mask(model, held_out) & np.array(has_other_pair, bool)

"""Learning to tell from a photo who an item is for, in a catalog that is for more than one audience."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from outfit.core.slots import WEARABLE_SLOTS
from outfit.features.arrays import Features, head_inputs
from outfit.model.audiences import AUDIENCE_COLUMNS, GUESSES, USUAL
from outfit.model.styling import TEXT_SCALE, Styling
from outfit.training.heads import train_head

MOST_PHOTOS = 6_000
# With this many stated items of each side, the shop's own photos are a better guide than the encoder's phrases.
LEAST_STATED = 20
# The phrases misread about 3 photos in 1,000 by these log odds, so a side must have twice as many to be there at all.
PLAIN_ODDS, LEAST_SHARE, LEAST_ITEMS = 3.5, 0.007, 3


def with_audience_reader(styling: Styling, items: pa.Table, features: Features) -> Styling:
    worn = np.flatnonzero(features.present & np.isin(items["slot"].to_numpy(), WEARABLE_SLOTS))
    rows = np.random.default_rng(0).permutation(worn)[:MOST_PHOTOS]
    readers = [
        _reader(styling, column, items[column].take(rows).to_pylist(), features.vectors[rows])
        for column in AUDIENCE_COLUMNS
    ]
    return replace(styling, audiences=torch.from_numpy(np.stack(readers)).float())


def _reader(styling: Styling, column: str, stated: list[str | None], vectors: np.ndarray) -> np.ndarray:
    """Weights for the log odds of the column's second side, or zeros if there is nothing to tell apart."""
    sides, unused = GUESSES[column], np.zeros(vectors.shape[1] + 1)
    labels = ["kids" if value == "baby" else value if value in sides else None for value in stated]
    head = train_head(vectors, labels) if min(map(labels.count, sides)) >= LEAST_STATED else None
    if head:
        first, second = (head.weights[:, head.values.index(side)] for side in sides)
    elif len(styling.prompts) and styling.rules.audiences.keys() >= set(sides):
        first, second = (np.pad(TEXT_SCALE * _phrase_vector(styling, side), (0, 1)) for side in sides)
    else:
        return unused
    lacking = np.array([value is None for value in stated], bool)
    odds = head_inputs(vectors[lacking] if lacking.any() else vectors) @ (weights := second - first)
    plain = np.array([(odds < -PLAIN_ODDS).sum(), (odds > PLAIN_ODDS).sum()])
    seen = {
        side for side, count in zip(sides, plain, strict=True) if count >= max(LEAST_ITEMS, LEAST_SHARE * len(odds))
    }
    if not head and (seen <= {USUAL[column]} or not {*seen, *labels}.issuperset(sides)):
        return unused
    # Half of what the sides' shares say. With all of it, a small range of menswear would be taken for women's.
    weights[-1] += np.log((plain[1] + 1) / (plain[0] + 1)) / 2
    return weights


def _phrase_vector(styling: Styling, side: str) -> np.ndarray:
    prompts = [prompt for slot in WEARABLE_SLOTS for prompt in styling.rules.audience_prompts(side, slot)]
    return styling.prompt_vectors(prompts).mean(0).numpy()

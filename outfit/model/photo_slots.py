"""The slot of an item whose words leave it open, from its photo."""

import numpy as np
import pyarrow as pa
import torch

from outfit.core.slots import SLOTS
from outfit.core.styling import photo_prompt
from outfit.data.sheet import distinct
from outfit.model.styling import TEXT_SCALE, Styling

# In log odds, for the slot that the words favour most, and for their others. A photo of a model shows other garments
# too, so it has to be very sure to choose a slot that the words do not name.
FIRST_HINT, OTHER_HINT, NOT_WORN = 6.0, 4.0, 3.5


def reads_slots(styling: Styling) -> bool:
    return bool(len(styling.prompts) and styling.rules.slots)


def slots_in_photos(styling: Styling, vectors: np.ndarray, hints: pa.Array | pa.ChunkedArray) -> pa.Array:
    odds = torch.full((len(vectors), len(SLOTS)), -torch.inf)
    for slot, kinds in styling.rules.slots.items():
        odds[:, SLOTS.index(slot)] = (TEXT_SCALE * styling.matches(vectors, list(map(photo_prompt, kinds)))).logsumexp(
            1
        )
    texts, codes = distinct(hints)
    odds += torch.tensor([_leanings(text.split()) for text in texts])[torch.tensor(codes).long()]
    return pa.array(SLOTS).take(odds.argmax(1).numpy())


def _leanings(hints: list[str]) -> list[float]:
    """A "triangle top" may well be a bikini's."""
    named = {"other": NOT_WORN} | dict.fromkeys(hints, OTHER_HINT) | {hints[0]: FIRST_HINT} if hints[0] in SLOTS else {}
    return [named.get(slot, 0.0) for slot in SLOTS]

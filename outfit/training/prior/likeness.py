"""The styling rules' agreement as vectors: the product of two items' is their log odds of going together."""

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.slots import SLOTS
from outfit.core.styling import Axis, photo_prompt
from outfit.features.arrays import DETAIL_DEPTHS, Features
from outfit.model.catalog import group_numbers, kind_numbers, slot_numbers
from outfit.model.styling import Styling
from outfit.networks.prior import WIDTH
from outfit.networks.vocabulary import Vocabulary

# Half-way whitening, as in the towers.
WHITENING, FLOOR = 0.25, 0.3
MOST_DEVIATIONS = 2.5
MOST_WORDS = 2_000


def likeness_vectors(styling: Styling, items: pa.Table, features: Features, texts: pa.Array) -> Tensor:
    weights, slots = styling.rules.agreement, slot_numbers(items)
    groups, kinds = group_numbers(items), kind_numbers(items)

    def look(points: Tensor) -> Tensor:
        # What all boots share says something of the season. It is also most of what tells them from sandals.
        return _whitened((_centred(points, groups) + _centred(points, kinds)) / 2)

    depths = torch.from_numpy(features.details).float().chunk(len(DETAIL_DEPTHS), 1) if features.details.size else ()
    # An encoder that gives no details has only its appearance to go by.
    parts = [
        (
            weights.appearance + sum(weights.texture) * (not depths),
            look(F.normalize(torch.from_numpy(features.vectors).float())),
        )
    ]
    parts += [
        (weight, look(depth / (depth.std(0, correction=0) + 1e-3)))
        for weight, depth in zip(weights.texture, depths, strict=False)
    ]
    parts.append((weights.colour, _centred(torch.from_numpy(features.colours).float().sqrt(), groups)))
    parts.append((weights.words, F.normalize(_centred(_word_vectors(texts), groups))))
    for axis in weights.axes.values() if len(styling.prompts) else ():
        parts.append((axis.weight, _places_on(axis, styling, features, groups)))
    vectors = torch.cat([max(0, weight) ** 0.5 * part for weight, part in parts], dim=1)
    vectors *= torch.tensor([weights.slots.get(slot, 1.0) for slot in SLOTS])[slots, None]
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return vectors @ torch.svd_lowrank(vectors, min(2 * WIDTH, *vectors.shape))[2][:, :WIDTH]


def _centred(points: Tensor, groups: np.ndarray) -> Tensor:
    numbers = torch.from_numpy(np.unique(groups, return_inverse=True)[1])
    sums = points.new_zeros(int(numbers.max()) + 1, points.shape[1]).index_add_(0, numbers, points)
    return points - (sums / numbers.bincount().unsqueeze(1))[numbers]


def _whitened(points: Tensor) -> Tensor:
    variances, directions = torch.linalg.eigh(points.T @ points / len(points))
    return F.normalize(points @ directions * (variances.clamp(min=0) + FLOOR * variances.mean() + 1e-12) ** -WHITENING)


def _word_vectors(texts: pa.Array) -> Tensor:
    """Rarer words count for more."""
    vocabulary = Vocabulary(Vocabulary.of(texts).words[-MOST_WORDS:])
    has = torch.zeros(len(texts), len(vocabulary.words) + 1).scatter_(
        1, torch.from_numpy(vocabulary.encode(texts)).long(), 1
    )[:, 1:]
    return F.normalize(has * (1 - has.mean(0).clamp(min=1e-6).log()))


def _places_on(axis: Axis, styling: Styling, features: Features, groups: np.ndarray) -> Tensor:
    """(n, 1): in standard deviations within each slot."""
    one, other = (
        styling.matches(features.vectors, list(map(photo_prompt, end))).mean(1, keepdim=True) for end in axis.ends
    )
    places = _centred(one - other, groups)
    variances = places.square() - _centred(places.square(), groups)
    return (places / (variances.clamp(min=0).sqrt() + 1e-6)).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)

"""The default recipe's item vectors: the mean of several towers, each reading another depth of the encoder.

In training an item goes through one tower, drawn anew at each step. The towers must then agree on one space, and no
tower can memorise an item alone. Their mean is nearly as good as an ensemble, at one model's cost.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.recipes import Recipe
from outfit.core.slots import SLOTS
from outfit.features.arrays import BACKDROP_WIDTH, DETAIL_DEPTHS
from outfit.features.colour import COLOUR_BINS
from outfit.networks.tensors import Inputs, Readings

HIDDEN = 512
COLOUR_SCALE = 5.0
# Photos come as queries with no words, so training hides an item's words this often.
WORDLESS = 0.1
# Half-way whitening: full whitening (0.5) raises noise as well as detail.
WHITENING = 0.25
# A CPU compiles a bfloat16 kernel for each new shape, so the towers' shares are padded to few sizes.
ROUND_SHARE = 16


def _dropout(values: Tensor, share: float) -> Tensor:
    """From one random byte for each value, which on a CPU is several times as fast as `F.dropout`."""
    words = torch.empty(values.numel() // 8 + 1, dtype=torch.long, device=values.device).random_(-(2**63), None)
    draws, cut = words.view(torch.uint8)[: values.numel()].view_as(values), round(256 * share)
    return values * ((draws >= cut).to(values.dtype) * (256 / (256 - cut)))


class Whitening(nn.Module):
    mean: Tensor
    scale: Tensor
    matrix: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("matrix", torch.eye(width))

    def fit(self, points: Tensor) -> None:
        points = points.float()
        spread = points.std(0, correction=0)
        self.mean.copy_(points.mean(0))
        # The floor keeps what hardly varies in training, such as one plain backdrop, from being blown up later.
        self.scale.copy_(1 / (spread + spread.median() / 10 + 0.01))
        standard = (points - self.mean) * self.scale
        variances, directions = torch.linalg.eigh(standard.T @ standard / len(points))
        gains = (variances.clamp_(min=0) + 0.01) ** -WHITENING
        whitened_spread = (variances * gains.square()).mean().sqrt()
        self.matrix.copy_((directions * gains) @ directions.T / whitened_spread.clamp(min=0.5))

    def forward(self, points: Tensor) -> Tensor:
        return ((points - self.mean) * self.scale) @ self.matrix


class Tower(nn.Module):
    def __init__(self, photo_width: int, words: int, width: int) -> None:
        super().__init__()
        self.from_photo = nn.Linear(photo_width, HIDDEN)
        self.from_words = nn.EmbeddingBag(words + 1, HIDDEN, mode="sum", padding_idx=0)
        self.from_slot = nn.Embedding(len(SLOTS), HIDDEN)
        self.to_vector = nn.Linear(HIDDEN, width)
        nn.init.normal_(self.from_words.weight, std=0.05)
        nn.init.normal_(self.from_slot.weight, std=0.2)

    def forward(self, photo: Tensor, words: Tensor, slots: Tensor, dropout: float) -> Tensor:
        if self.training:
            photo, words = _dropout(photo, dropout), words * (torch.rand(len(words), 1, device=words.device) > WORDLESS)
        hidden = F.gelu(self.from_photo(photo) + self.from_words(words) + self.from_slot(slots))
        return F.normalize(self.to_vector(_dropout(hidden, dropout) if self.training else hidden).float(), dim=1)


class ItemTowers(nn.Module):
    def __init__(self, recipe: Recipe, feature_width: int, detail_width: int, words: int) -> None:
        super().__init__()
        self.dropout = recipe.dropout
        widths = [feature_width] + [detail_width // len(DETAIL_DEPTHS)] * (len(DETAIL_DEPTHS) if detail_width else 0)
        self.whitenings = nn.ModuleList(map(Whitening, widths[: recipe.towers]))
        # A whole photo's features hold its backdrop, and a tower that sees the backdrop can allow for that.
        self.backdrop = None if recipe.crop else Whitening(BACKDROP_WIDTH)
        self.view_width = max(widths) + COLOUR_BINS + (BACKDROP_WIDTH if self.backdrop else 0)
        self.towers = nn.ModuleList(Tower(self.view_width, words, recipe.width) for _ in range(recipe.towers))

    def prepare(self, inputs: Inputs) -> None:
        if self.backdrop:
            self.backdrop.fit(inputs.backdrops)
        for whitening, depth in zip(self.whitenings, _depths(inputs), strict=False):
            assert isinstance(whitening, Whitening)
            whitening.fit(depth)

    def views(self, inputs: Inputs) -> Tensor:
        """One for each depth, beside the photo's colours. Zeros fill a narrow depth's."""
        shared = [
            COLOUR_SCALE * inputs.colours.float().sqrt(),
            *([self.backdrop(inputs.backdrops)] if self.backdrop else []),
        ]
        pairs = zip(self.whitenings, _depths(inputs), strict=False)
        views = [torch.cat([*shared, whitening(depth)], dim=1) for whitening, depth in pairs]
        return torch.stack([F.pad(view, (0, self.view_width - view.shape[1])) for view in views], dim=1)

    def forward(self, readings: Readings, rows: Tensor) -> Tensor:
        if not self.training:
            vectors = [self._read(number, readings, rows) for number in range(len(self.towers))]
            return F.normalize(torch.stack(vectors).sum(0), dim=1)
        order = torch.randperm(len(rows), device=rows.device)
        shares = F.pad(rows[order], (0, -len(rows) % (ROUND_SHARE * len(self.towers)))).chunk(len(self.towers))
        vectors = [self._read(number, readings, share) for number, share in enumerate(shares)]
        return F.embedding(order.argsort(), torch.cat(vectors))

    def _read(self, tower: int, readings: Readings, rows: Tensor) -> Tensor:
        views = len(self.whitenings)
        photo = readings.views.flatten(0, 1).index_select(0, rows * views + tower % views)
        return self.towers[tower](photo, readings.words[rows], readings.slots[rows], self.dropout)


def _depths(inputs: Inputs) -> list[Tensor]:
    return [inputs.features, *(inputs.details.chunk(len(DETAIL_DEPTHS), dim=1) if inputs.details.shape[1] else ())]

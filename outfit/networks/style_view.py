"""What the default recipe lets its style module see of an item.

Left to raw features, styles follow the photo studio and the kinds of garment present. This view takes out what slot
and backdrop predict, and keeps the directions along which the items of one outfit agree.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.slots import SLOTS
from outfit.networks.kmeans import kmeans
from outfit.networks.tensors import PAD, Inputs

BACKDROPS = 12
COMPONENTS = 64
WIDTH = 16
COLOUR_WEIGHT = 0.5
RIDGE = 1.0


class StyleView(nn.Module):
    backdrops: Tensor
    backdrop_spread: Tensor
    expected: Tensor
    projection: Tensor

    def __init__(self, feature_width: int, colour_width: int, backdrop_width: int) -> None:
        super().__init__()
        self.register_buffer("backdrops", torch.zeros(BACKDROPS, backdrop_width))
        self.register_buffer("backdrop_spread", torch.ones(()))
        self.register_buffer("expected", torch.zeros((len(SLOTS) + 1) * (BACKDROPS + 1), WIDTH))
        self.register_buffer("projection", torch.zeros(feature_width + colour_width, WIDTH))

    def forward(self, features: Tensor, inputs: Inputs) -> Tensor:
        return _appearance(features, inputs) @ self.projection - self._setting(inputs) @ self.expected

    def fit(self, features: Tensor, inputs: Inputs, members: Tensor) -> None:
        backdrops = inputs.backdrops.float()
        self.backdrops.copy_(kmeans(backdrops, BACKDROPS))
        self.backdrop_spread.copy_(torch.cdist(backdrops, self.backdrops).amin(1).square().mean().clamp(min=1e-3))
        setting, appearance = self._setting(inputs), _appearance(features, inputs)
        ridge = RIDGE * torch.eye(setting.shape[1])
        expected = torch.linalg.solve(setting.T @ setting + ridge, setting.T @ appearance)
        rest = appearance - setting @ expected

        variances, directions = torch.linalg.eigh(rest.T @ rest / len(rest))
        whiten = (
            directions[:, -COMPONENTS:] * (variances[-COMPONENTS:] + variances[-COMPONENTS:].mean() / 4 + 1e-9).rsqrt()
        )
        strengths, shared = torch.linalg.eigh(_shared_covariance(rest @ whiten, members))
        projection = whiten @ (shared * strengths.clamp(min=1e-6).sqrt())[:, -WIDTH:]
        self.projection.copy_(projection / (rest @ projection).std().clamp(min=1e-6))
        self.expected.copy_(expected @ self.projection)

    def _setting(self, inputs: Inputs) -> Tensor:
        """Each slot and any slot, crossed with each kind of backdrop and any backdrop."""
        distances = torch.cdist(inputs.backdrops.float(), self.backdrops).square()
        backdrop = F.pad((-distances / self.backdrop_spread).softmax(1), (0, 1), value=1)
        slot = F.pad(F.one_hot(inputs.slots, len(SLOTS)), (0, 1), value=1)
        return (slot.unsqueeze(2) * backdrop.unsqueeze(1)).flatten(1)


def _appearance(features: Tensor, inputs: Inputs) -> Tensor:
    return torch.cat([features / features.shape[1] ** 0.5, COLOUR_WEIGHT * inputs.colours.float().sqrt()], dim=1)


def _shared_covariance(points: Tensor, members: Tensor) -> Tensor:
    """The covariance of two different items of one outfit. Best-sellers count for less, lest each become a style."""
    counts = members[members != PAD].bincount(minlength=len(points)).unsqueeze(1)
    weighted = points * counts.clamp(min=1) ** -0.5
    sums = F.embedding_bag(members + 1, F.pad(weighted, (0, 0, 1, 0)), mode="sum")
    return (sums.T @ sums - (weighted * counts).T @ weighted) / len(members)

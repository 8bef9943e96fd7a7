"""The styling rules as a part of the set model: a linear map to vectors whose products are the rules' log odds.

It stands beside the learnt towers, and the two opinions are added. Towers that learn from real outfits and from the
rules at once come out worse than either.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.slots import SLOTS
from outfit.networks.tensors import Readings

WIDTH = 96
# The rules' vectors are about this long. Divided by it, they are on the scale of the towers'.
LENGTH = 3.0
MOST_FITTED = 5_000
RIDGE = 0.02
WORD_SCALE = 6.0  # A word then counts about as much as a few directions of a photo.


class Prior(nn.Module):
    slot_scales: Tensor
    shares: Tensor  # The weights of the towers' opinion, and of this one.

    def __init__(self, photo_width: int, words: int) -> None:
        super().__init__()
        self.from_photo = nn.Linear(photo_width, WIDTH, bias=False)
        self.from_words = nn.EmbeddingBag(words + 1, WIDTH, mode="sum", padding_idx=0)
        self.from_slot = nn.Embedding(len(SLOTS), WIDTH)
        self.register_buffer("slot_scales", torch.ones(len(SLOTS), 1))
        self.register_buffer("shares", torch.ones(2))
        self.requires_grad_(False)

    def forward(self, readings: Readings, rows: Tensor) -> Tensor:
        slots, photos = readings.slots[rows], readings.views.flatten(1).index_select(0, rows)
        vectors = self.from_photo(photos) + self.from_words(readings.words[rows]) + self.from_slot(slots)
        return vectors * self.slot_scales[slots]

    def fit(self, readings: Readings, wanted: Tensor) -> None:
        """Ridge regression. As a map, the rules then hold for an upload or tomorrow's item as they do for these."""
        rows = torch.randperm(len(wanted), generator=torch.Generator().manual_seed(0))[:MOST_FITTED].to(wanted.device)
        slots, wanted = readings.slots[rows], F.pad(wanted[rows], (0, WIDTH))[:, :WIDTH] / LENGTH
        in_slot = F.one_hot(slots, len(SLOTS)).float()
        self.slot_scales.copy_((in_slot.T @ wanted.norm(dim=1, keepdim=True) + 1) / (in_slot.sum(0).unsqueeze(1) + 1))
        has_word = wanted.new_zeros(len(rows), self.from_words.num_embeddings).scatter_(
            1, readings.words[rows].long(), 1
        )
        has_word[:, 0] = 0
        parts = [readings.views[rows].flatten(1).float(), WORD_SCALE * has_word, WORD_SCALE * in_slot]
        inputs = torch.cat(parts, dim=1)
        products = inputs @ inputs.T
        products.diagonal().add_(RIDGE * products.diagonal().mean())
        weights = inputs.T @ torch.cholesky_solve(wanted / self.slot_scales[slots], torch.linalg.cholesky(products))
        photo, words, slot = weights.split([part.shape[1] for part in parts])
        self.from_photo.weight.copy_(photo.T)
        self.from_words.weight.copy_(WORD_SCALE * words)
        self.from_slot.weight.copy_(WORD_SCALE * slot)

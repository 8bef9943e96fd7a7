"""PAICM's towers and prototypes.

The paper has one kind of pair, a top with a bottom. Here each slot has a tower and each kind of pair has its own
prototypes, so that shoes and bags can be explained too. A pair is (2, width): the attribute vectors of its items.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Factorisation = Literal["nmf", "kmeans"]
COMPATIBLE, INCOMPATIBLE = 0, 1
CODE_STEPS = 12
FIT_STEPS = 12
TINY = 1e-6


class Paicm(nn.Module):
    kinds: Tensor  # (kinds, 2): the slots of each kind of pair.
    blocks: Tensor  # (slots, width, attributes): 1 where a position belongs to an attribute. Padding belongs to none.

    def __init__(self, kinds: Tensor, blocks: Tensor, hidden: int, prototypes: int) -> None:
        super().__init__()
        self.register_buffer("kinds", kinds)
        self.register_buffer("blocks", blocks)
        slots, width, _ = blocks.shape
        self.weight = nn.Parameter(0.2 * torch.randn(slots, width, hidden))
        self.bias = nn.Parameter(torch.full((slots, 1, hidden), -2.0))
        self.factors = nn.Parameter(torch.zeros(len(kinds), 2, 2, prototypes, width))

    def tower(self, vectors: Tensor, slots: Tensor | int) -> Tensor:
        """(..., n, width) to (..., n, hidden), where `slots` has the shape of the leading dimensions."""
        return torch.sigmoid(vectors @ self.weight[slots] + self.bias[slots])

    def prototypes(self) -> Tensor:
        """(kinds, compatible or not, 2, prototypes, width).

        A factor's scale is arbitrary, so each block is made to sum to 1. That also keeps a prototype a whole pair of
        garments, where free NMF would give one factor to each attribute value.
        """
        factors = self.factors.clamp(min=0) + TINY
        blocks = self.blocks[self.kinds][:, None]
        return factors * ((factors @ blocks).clamp(min=TINY).reciprocal() @ blocks.mT)

    @torch.no_grad()
    def factorise(self, pairs: Tensor, method: Factorisation) -> None:
        """Fit the factors to true and false pairs, (kinds, 2, 2, n, width), by alternating updates."""
        count = self.factors.shape[-2]
        self.factors.copy_(0.8 * pairs[..., :count, :] + 0.2 * pairs.mean(-2, keepdim=True))
        for _ in range(FIT_STEPS):
            prototypes = self.prototypes()
            codes = match(pairs, prototypes, method)[1].unsqueeze(2)
            self.factors.copy_(prototypes * (codes.mT @ pairs + TINY) / (codes.mT @ codes @ prototypes + TINY))
        self.factors.copy_(self.prototypes())


@torch.no_grad()
def match(pairs: Tensor, prototypes: Tensor, method: Factorisation) -> tuple[Tensor, Tensor]:
    """Each pair's nearest prototype, (..., n), and the non-negative codes that rebuild it, (..., n, prototypes).

    Solving for a batch's codes saves holding, and updating, the codes of every pair.
    """
    overlap = (pairs @ prototypes.mT).sum(-3)
    gram = (prototypes @ prototypes.mT).sum(-3)
    closeness = 2 * overlap - gram.diagonal(dim1=-2, dim2=-1).unsqueeze(-2)
    nearest = closeness.argmax(-1)
    if method == "kmeans":
        return nearest, F.one_hot(nearest, gram.shape[-1]).to(pairs.dtype)
    codes = closeness.softmax(-1)
    for _ in range(CODE_STEPS):
        codes *= overlap / (codes @ gram + TINY)
    return nearest, codes

"""The style autoencoder (eq. 9 to 14): an outfit's style as a mixture of K learnt ones."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.networks.kmeans import kmeans
from outfit.networks.losses import agreement_loss, balance_loss, orthogonality_loss, style_loss
from outfit.networks.tensors import Outfits

# The spread of logits that the first mixtures have: clear, yet soft enough to move.
STARTING_SPREAD = 2.0


class StyleAutoencoder(nn.Module):
    def __init__(self, input_width: int, width: int, styles: int) -> None:
        super().__init__()
        self.project = nn.Linear(input_width, width, bias=False)  # W_s
        self.mix = nn.Linear(width, styles)  # W_z and b_z
        self.basis = nn.Parameter(torch.randn(styles, width) / width**0.5)  # W_p

    @torch.no_grad()
    def start_from_clusters(self, outfit_inputs: Tensor) -> None:
        """Start each style at a cluster of real outfits, as He et al. (2017) do, so that none starts unused."""
        styles = F.normalize(self.project(outfit_inputs), dim=1)
        centres = F.normalize(kmeans(styles[:20_000], len(self.basis), tries=8), dim=1)
        self.basis.copy_(centres)
        self.mix.weight.copy_(
            centres * STARTING_SPREAD / (self.project(outfit_inputs) @ centres.T).std().clamp(min=1e-6)
        )
        self.mix.bias.zero_()

    def mixtures(self, outfits: Outfits) -> Tensor:
        """p of eq. 11: (B, K)."""
        return outfits.mean(outfits.items.style_logits).softmax(1)

    def closeness(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The second term of eq. 20, between outfits' `logits` (R, X, K) and each lane's target mixture (R, K)."""
        return self.closeness_to(targets)(logits.mT)

    def closeness_to(self, targets: Tensor) -> Callable[[Tensor], Tensor]:
        """`closeness` for many calls, on logits laid out (R, K, X), along which the arithmetic vectorises."""
        gram = (self.basis @ self.basis.T).expand(len(targets), -1, -1)
        towards = (F.normalize(targets @ self.basis, dim=1) @ self.basis.T).unsqueeze(1)

        def closeness(logits: Tensor) -> Tensor:
            mixtures = logits.softmax(1)
            return towards.bmm(mixtures).squeeze(1) * (gram.bmm(mixtures) * mixtures).sum(1).rsqrt()

        return closeness

    def losses(self, outfits: Outfits) -> dict[str, Tensor]:
        rebuilt = self.mixtures(outfits) @ self.basis
        return {
            "style": style_loss(rebuilt, outfits.mean(outfits.items.style_vectors), outfits.members),
            "orthogonality": orthogonality_loss(self.basis),
        }

    def halves(self, outfits: Outfits) -> tuple[Tensor, Tensor]:
        """The mixtures of every other item, and of the rest."""
        odd = outfits.mask.cumsum(1) % 2 == 1
        return self.mixtures(outfits.keep(odd)), self.mixtures(outfits.keep(~odd))

    def usability_losses(self, outfits: Outfits) -> dict[str, Tensor]:
        return {"agreement": agreement_loss(*self.halves(outfits)), "balance": balance_loss(self.mixtures(outfits))}


def style_similarity(outfit: Outfits, style_vectors: Tensor) -> Tensor:
    """Eq. 18, between one outfit and each of (C, width) candidates."""
    return F.cosine_similarity(outfit.mean(outfit.items.style_vectors), style_vectors)

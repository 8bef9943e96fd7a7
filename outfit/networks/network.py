"""The joint model: compatibility, visual-semantic embedding and style, over frozen features."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from outfit.core.recipes import Recipe
from outfit.features.arrays import BACKDROP_WIDTH
from outfit.features.colour import COLOUR_BINS
from outfit.networks.bilstm import BiLSTM
from outfit.networks.compatibility import Compatibility
from outfit.networks.losses import vse_loss
from outfit.networks.prior import Prior
from outfit.networks.set_model import SetModel
from outfit.networks.style import StyleAutoencoder
from outfit.networks.style_view import WIDTH as VIEW_WIDTH
from outfit.networks.style_view import StyleView
from outfit.networks.tensors import Inputs, Items, Outfits, Readings
from outfit.networks.towers import ItemTowers

# Eq. 8 is quadratic in the batch's items, and a sample of them teaches as much.
MOST_VSE_ITEMS = 256
# Words need more room than compatibility does.
LEAST_VSE_WIDTH = 256
BALANCE_WEIGHT = 0.3


class VisualSemantic(nn.Module):
    """Eq. 6 and 7."""

    def __init__(self, feature_width: int, words: int, width: int) -> None:
        super().__init__()
        self.image = nn.Linear(feature_width, width, bias=False)  # W_I
        self.text = nn.EmbeddingBag(words + 1, width, mode="mean", padding_idx=0)  # W_T
        nn.init.normal_(self.text.weight, std=0.05)

    def loss(self, readings: Readings, rows: Tensor, is_real: Tensor) -> Tensor:
        is_described = is_real & ((readings.words[rows] > 0).sum(1) >= 2)
        drawn = (torch.rand_like(rows, dtype=torch.float) + is_described).topk(min(MOST_VSE_ITEMS, len(rows))).indices
        words, images = readings.words[rows[drawn]], self.image(readings.features.index_select(0, rows[drawn]))
        return vse_loss(images, self.text(words), words, is_described[drawn])


class Network(nn.Module):
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, recipe: Recipe, feature_width: int, detail_width: int, words: int, prior: bool = False) -> None:
        super().__init__()
        self.recipe = recipe
        self.register_buffer("feature_mean", torch.zeros(feature_width))
        self.register_buffer("feature_scale", torch.ones(feature_width))
        self.compatibility: Compatibility
        if recipe.network == "bilstm":
            self.compatibility = BiLSTM(feature_width, recipe.width, recipe.dropout)
            self.view = None
        else:
            towers = ItemTowers(recipe, feature_width, detail_width, words)
            ruled = Prior(len(towers.whitenings) * towers.view_width, words) if prior else None
            self.compatibility = SetModel(towers, recipe.width, recipe.slot_pairs, ruled)
            self.view = StyleView(feature_width, COLOUR_BINS, BACKDROP_WIDTH)
        self.style = StyleAutoencoder(VIEW_WIDTH if self.view else feature_width, recipe.style_width, recipe.styles)
        self.vse = (
            VisualSemantic(feature_width, words, max(recipe.width, LEAST_VSE_WIDTH))
            if words and recipe.lambda_e
            else None
        )

    @classmethod
    def trained(
        cls, recipe: Recipe, feature_width: int, detail_width: int, words: int, weights: dict[str, Tensor]
    ) -> Self:
        network = cls(recipe, feature_width, detail_width, words, prior="compatibility.prior.shares" in weights)
        network.load_state_dict(weights)
        return network.eval().requires_grad_(False)

    @property
    def prior(self) -> Prior | None:
        return getattr(self.compatibility, "prior", None)

    @torch.no_grad()
    def prepare(self, inputs: Inputs, members: Tensor) -> None:
        """Fit what is not learnt by gradient, on training items and outfits."""
        spread = inputs.features.float().std(0, correction=0)
        self.feature_mean.copy_(inputs.features.float().mean(0))
        self.feature_scale.copy_(1 / (spread + spread.mean() / 10 + 1e-6))
        features = self.standardise(inputs.features)
        self.compatibility.prepare(inputs)
        if self.view:
            self.view.fit(features, inputs, members)
            nn.init.orthogonal_(self.style.project.weight)
        seen = self.view(features, inputs) if self.view else features
        self.style.start_from_clusters(F.embedding_bag(members + 1, F.pad(seen, (0, 0, 1, 0)), padding_idx=0))

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.feature_mean) * self.feature_scale

    def read(self, inputs: Inputs, dtype: torch.dtype = torch.float) -> Readings:
        features = self.standardise(inputs.features)
        style_view = self.view(features, inputs) if self.view else features.new_empty(len(features), 0)
        views = self.compatibility.views(inputs)
        return Readings(features.to(dtype), views.to(dtype), style_view, inputs.slots, inputs.words)

    def embed(self, inputs: Inputs) -> Items:
        return self.embed_rows(self.read(inputs), torch.arange(len(inputs.slots), device=inputs.slots.device))

    def losses(
        self, readings: Readings, rows: Tensor, outfits: Outfits, offsets: Tensor, kinds: Tensor | None
    ) -> dict[str, Tensor]:
        """Each term, and eq. 15 as "total", or eq. 16 with no words. `rows` are the batch's distinct items.

        A row that only fills a fixed shape has an offset of minus infinity.
        """
        losses = self.compatibility.losses(outfits, offsets, kinds)
        if self.recipe.lambda_s:
            losses |= self.style.losses(outfits)
            if self.view:
                losses |= self.style.usability_losses(outfits)
        if self.vse:
            losses["vse"] = self.vse.loss(readings, rows, offsets.isfinite())
        recipe = self.recipe
        weights = {"vse": recipe.lambda_e, "style": recipe.lambda_s, "orthogonality": recipe.lambda_r}
        weights |= {"agreement": recipe.lambda_s, "balance": recipe.lambda_s * BALANCE_WEIGHT}
        return losses | {"total": torch.stack([weights.get(name, 1) * loss for name, loss in losses.items()]).sum()}

    def embed_rows(self, readings: Readings, rows: Tensor) -> Items:
        style_vectors = self.style.project((readings.style_view if self.view else readings.features)[rows])
        return Items(
            vectors=self.compatibility.embed(readings, rows).float(),
            slots=readings.slots[rows],
            style_vectors=style_vectors.float(),
            style_logits=self.style.mix(style_vectors).float(),
            seen=torch.zeros_like(rows),
            traits=readings.style_view.new_zeros(len(rows), 0),
        )

"""What the training loop and the search need of a network that learns what goes together."""

import math
from abc import ABC, abstractmethod
from typing import Self

from torch import Tensor, nn

from outfit.core.slots import SLOTS
from outfit.networks.tensors import Inputs, Outfits, Readings


class Compatibility(nn.Module, ABC):
    """Logits measure fit alone: log P(item | context) - log P(item), up to a constant for each context."""

    def views(self, inputs: Inputs) -> Tensor:
        """What the network reads of each photo beside its standardised features."""
        return inputs.features.new_empty(len(inputs.slots), 0, 0)

    @abstractmethod
    def embed(self, readings: Readings, rows: Tensor) -> Tensor:
        """The vectors of the items in `rows`."""

    def targets(self, vectors: Tensor) -> Tensor:
        """The part of item vectors that queries are multiplied with."""
        return vectors

    @abstractmethod
    def queries(self, outfits: Outfits, slots: Tensor) -> Tensor:
        """(B, D): the product with an item's target is its logit for joining outfit b in `slots[b]`."""

    @abstractmethod
    def losses(self, outfits: Outfits, offsets: Tensor, kinds: Tensor | None) -> dict[str, Tensor]:
        """Terms with weight 1 in the joint loss. `outfits.items` are the batch's distinct items, of these `kinds`.

        With no `kinds` the outfits are made up, and teach nothing of fit.
        """

    @abstractmethod
    def item_fits(self, outfits: Outfits) -> Tensor:
        """(B, L): how well each item goes with the others; zero for padding."""

    @abstractmethod
    def likelihood(self, outfits: Outfits) -> Tensor:
        """(B,): the first term of eq. 20."""

    @abstractmethod
    def fill_blank(self, outfit: Outfits, targets: Tensor, slots: Tensor, prior: Tensor) -> Tensor:
        """(C,): scores of candidates for joining one outfit. `prior` is added to their logits."""

    def proposals(self, outfits: Outfits, slots: Tensor) -> tuple[Tensor, Tensor | None]:
        """`queries` and, if the network knows them, the (B,) constants that make contexts' logits comparable."""
        return self.queries(outfits, slots), None

    def slot_odds(self, outfits: Outfits) -> Tensor:
        """(B, slots): the log odds that these garments come with each slot filled. NaN where `likelihood` decides."""
        return outfits.items.vectors.new_full((len(outfits.members), len(SLOTS)), math.nan)

    def for_search(self, vectors: Tensor) -> Self:
        """For one search among items with these vectors. It may keep what it works out."""
        return self

    def prepare(self, inputs: Inputs) -> None:
        """Called once before training, with the training items."""

    def meet_catalog(self, vectors: Tensor) -> None:
        """Called once after training, with every item's vector."""

"""PAICM's losses, as a task for the training loop."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.core.recipes import PaicmRecipe
from outfit.explain.pairs import TOP_AND_BOTTOM, Kind, Pairs, ranking_figures
from outfit.networks.paicm import COMPATIBLE, INCOMPATIBLE, Paicm, match

FIT_PAIRS = 512
MIN_STEPS = 8  # An epoch over a few outfits would otherwise be one step.
# With many pairs, steps grow before they multiply: many small ones let weight decay blur the towers.
ENOUGH_STEPS, MAX_DRAWS = 16, 5


@dataclass(frozen=True)
class PaicmExamples:
    vectors: np.ndarray  # (items, width): attribute vectors.
    blocks: np.ndarray  # As in `Paicm`.
    pairs: Pairs
    questions: dict[Kind, np.ndarray]  # For validation, as `retrieval_questions` gives.

    @property
    def can_choose(self) -> bool:
        return bool(self.questions)


def bpr(better: Tensor, worse: Tensor) -> Tensor:
    return F.softplus(worse - better)


@torch.no_grad()
def score_questions(network: Paicm, vectors: Tensor, kind: Kind, questions: np.ndarray) -> np.ndarray:
    """The score of each question's first item with each of the others."""
    rows, positions = torch.as_tensor(questions[:, 1:], device=vectors.device).unique(return_inverse=True)
    asked = network.tower(vectors[questions[:, 0]], kind[0])
    return (network.tower(vectors[rows], kind[1])[positions] * asked[:, None]).sum(-1).cpu().numpy()


class PaicmTask:
    """An example is `draws` random true pairs of every kind, so that all kinds train in the same products."""

    is_replayable = True

    def __init__(self, examples: PaicmExamples, recipe: PaicmRecipe, device: torch.device | str = "cpu") -> None:
        self.recipe, self.questions = recipe, examples.questions
        self.vectors = torch.as_tensor(examples.vectors, device=device)
        self.pairs = torch.as_tensor(np.concatenate(list(examples.pairs.values())), device=device)
        self.counts = torch.tensor([len(pairs) for pairs in examples.pairs.values()], device=device)
        self.pairs_per_kind = len(self.pairs) // len(self.counts)
        self.draws = min(max(self.pairs_per_kind // (ENOUGH_STEPS * recipe.batch_size), 1), MAX_DRAWS)
        # Every worker must start from the same towers and prototypes.
        torch.manual_seed(recipe.seed)
        kinds, blocks = torch.tensor(list(examples.pairs)), torch.tensor(examples.blocks)
        self.network = Paicm(kinds, blocks, recipe.hidden, recipe.prototypes).to(device)
        drawn = self.vectors[self._draw(max(FIT_PAIRS, recipe.prototypes))]
        self.network.factorise(_true_and_false(drawn), recipe.factorisation)

    def __len__(self) -> int:
        return max(self.pairs_per_kind // self.draws, MIN_STEPS * self.recipe.batch_size)

    def losses(self, examples: Tensor) -> dict[str, Tensor]:
        network, recipe = self.network, self.recipe
        network.factors.data.clamp_(min=0)
        pairs = self.vectors[self._draw(self.draws * len(examples))]
        first, second = network.tower(pairs, network.kinds).unbind(1)
        # The draws are independent, so the other pairs' second items serve as sampled false ones, at no extra cost.
        scores = first @ second.mT
        true = scores.diagonal(0, 1, 2).unsqueeze(2)
        # Either item may be edited later, so either is swapped. Otherwise a top's scores have an arbitrary offset.
        terms = {"items": (bpr(true, scores) + bpr(true, scores.mT)).mean(2) / 2}
        if recipe.mu or recipe.nu:
            terms |= self._prototype_terms(_true_and_false(pairs))
        shares = self.counts / self.counts.sum()
        losses = {name: term.mean(1) @ shares for name, term in terms.items()}
        weights = {"items": 1, "prototypes": recipe.mu, "factorisation": recipe.nu}
        return losses | {"total": torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()}

    def validate(self) -> dict[str, float]:
        scores = {kind: score_questions(self.network, self.vectors, kind, q) for kind, q in self.questions.items()}
        # With no validation outfits, or where every item goes with every other, nothing can be asked.
        if not scores:
            return {}
        figures = ranking_figures(np.concatenate(list(scores.values())))
        if TOP_AND_BOTTOM in scores:
            figures["top_bottom_auc"] = ranking_figures(scores[TOP_AND_BOTTOM])["auc"]
        return figures | {"objective": figures["auc"]}

    def _draw(self, n: int) -> Tensor:
        """(kinds, 2, n): the rows of n true pairs of each kind."""
        draws = torch.randint(2**62, (len(self.counts), n), device=self.counts.device) % self.counts[:, None]
        return self.pairs[draws + (self.counts.cumsum(0) - self.counts)[:, None]].mT

    def _prototype_terms(self, pairs: Tensor) -> dict[str, Tensor]:
        """The compatible prototype nearest a true pair should outscore the incompatible one nearest its false pair."""
        prototypes = self.network.prototypes()
        nearest, codes = match(pairs, prototypes, self.recipe.factorisation)
        first, second = self.network.tower(prototypes, self.network.kinds[:, None]).unbind(2)
        scores = (first * second).sum(-1).gather(-1, nearest)
        errors = (pairs - codes.unsqueeze(2) @ prototypes).square().sum((1, 2, 4))
        return {"prototypes": bpr(scores[:, COMPATIBLE], scores[:, INCOMPATIBLE]), "factorisation": errors}


def _true_and_false(pairs: Tensor) -> Tensor:
    """(kinds, 2, n, width) to (kinds, true or false, 2, n, width)."""
    return torch.stack([pairs, torch.stack([pairs[:, 0], pairs[:, 1].roll(1, 1)], 1)], 1)

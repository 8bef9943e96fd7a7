"""The model and the baselines behind one interface. Ties always share the credit."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from outfit.core.console import counted
from outfit.core.errors import OutfitError
from outfit.core.limits import MAX_SUGGESTIONS
from outfit.core.slots import SLOTS
from outfit.evaluation.questions import Blank
from outfit.model.catalog import Catalog
from outfit.model.model import Model
from outfit.requests import CompleteRequest, Request
from outfit.stylist import Stylist

REQUESTS_AT_ONCE = 256
SCORES_AT_ONCE = 1 << 24
PAIRS_AT_ONCE = 1 << 12
# A held-out item is the right answer whatever its stock, gender or age group.
NO_FILTERS: dict[str, Any] = {"in_stock": False, "where": {"gender": None, "age_group": None}}


class Scorer(Protocol):
    def fill_in(self, blanks: list[Blank]) -> np.ndarray:
        """The credit, in 0..1, for choosing among each question's candidates."""

    def retrieve(self, blanks: list[Blank], cutoffs: list[int], barred: np.ndarray) -> np.ndarray:
        """(questions, cutoffs): the credit for having the answer in the top k of its slot's other items.

        `barred` marks the catalog rows that take no part.
        """

    def judge(self, outfits: list[list[str]]) -> np.ndarray:
        """A score for each outfit, higher for one that seems real."""


def answers(stylist: Stylist, requests: Sequence[Request]) -> Iterator[Any]:
    for start in counted(range(0, len(requests), REQUESTS_AT_ONCE), "Batches of requests"):
        yield from stylist.answer(list(requests[start : start + REQUESTS_AT_ONCE]))


class ModelScorer:
    """Asks through the public interface, so the figures are those that a caller gets. A refusal earns nothing."""

    def __init__(self, stylist: Stylist, gamma: float | None) -> None:
        self.stylist, self.gamma = stylist, gamma
        self.refusals: Counter[str] = Counter()

    def fill_in(self, blanks: list[Blank]) -> np.ndarray:
        asked = [
            {"candidates": b.candidates, "n": min(len(b.candidates), MAX_SUGGESTIONS), "popularity": 0} for b in blanks
        ]
        credits = []
        for blank, ranked in zip(blanks, self._complete(blanks, asked), strict=True):
            best = [suggestion.item_id for suggestion in ranked if suggestion.score == ranked[0].score]
            credits.append(1 / len(best) if blank.answer in best else 0.0)
        return np.array(credits)

    def retrieve(self, blanks: list[Blank], cutoffs: list[int], barred: np.ndarray) -> np.ndarray:
        catalog = self.stylist.model.catalog
        slots = catalog.slots[catalog.rows([blank.answer for blank in blanks])].tolist()
        excluded = {slot: list(compress(catalog.ids, barred & (catalog.slots == slot))) for slot in set(slots)}
        asked = [{"slot": SLOTS[slot], "n": max(cutoffs), "exclude": excluded[slot]} for slot in slots]
        ranks = [
            next((rank for rank, suggestion in enumerate(ranked) if suggestion.item_id == blank.answer), np.inf)
            for blank, ranked in zip(blanks, self._complete(blanks, asked), strict=True)
        ]
        return (np.array(ranks)[:, None] < cutoffs).astype(float)

    def judge(self, outfits: list[list[str]]) -> np.ndarray:
        return self.stylist.scores(outfits)

    def _complete(self, blanks: list[Blank], options: list[dict[str, Any]]) -> Iterator[list[Any]]:
        # Validating the options would copy a long list of exclusions into every request.
        requests = [
            CompleteRequest(items=blank.items, gamma=self.gamma, **NO_FILTERS).model_copy(update=own)
            for blank, own in zip(blanks, options, strict=True)
        ]
        for answer in answers(self.stylist, requests):
            if isinstance(answer, OutfitError):
                self.refusals[type(answer).__name__] += 1
            yield [] if isinstance(answer, OutfitError) else answer


class Baseline(ABC):
    """Scores an item by the sum of its affinities with the other items of an outfit."""

    def __init__(self, model: Model) -> None:
        self.catalog = model.catalog

    @abstractmethod
    def affinity(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Of each pair of rows."""

    @abstractmethod
    def against(self, pool: np.ndarray) -> Callable[[sparse.csr_array], np.ndarray]:
        """A function from (outfits, items) memberships to the (outfits, pool) sums of affinities."""

    def fill_in(self, blanks: list[Blank]) -> np.ndarray:
        trials = [(blank.items, candidate) for blank in blanks for candidate in blank.candidates]
        scores = self._fits([items for items, _ in trials], [candidate for _, candidate in trials])
        # As the model does, never offer an item that the outfit has.
        scores[[candidate in items for items, candidate in trials]] = -np.inf
        starts = np.cumsum([0, *(len(blank.candidates) for blank in blanks)])
        best = scores == np.repeat(np.maximum.reduceat(scores, starts[:-1]), np.diff(starts))
        right = starts[:-1] + [blank.candidates.index(blank.answer) for blank in blanks]
        return best[right] / np.add.reduceat(best, starts[:-1], dtype=int)

    def retrieve(self, blanks: list[Blank], cutoffs: list[int], barred: np.ndarray) -> np.ndarray:
        given = memberships(self.catalog, [blank.items for blank in blanks])
        right = self.catalog.rows([blank.answer for blank in blanks])
        slots, ranked = self.catalog.slots, self.catalog.has_photo & ~barred
        credits = np.zeros((len(blanks), len(cutoffs)))
        for slot in np.unique(slots[right]):
            pool, asked = np.flatnonzero((slots == slot) & ranked), np.flatnonzero(slots[right] == slot)
            score = self.against(pool)
            for some in np.array_split(asked, min(len(asked), 1 + len(asked) * len(pool) // SCORES_AT_ONCE)):
                scores = score(given[some])
                scores[given[some][:, pool].nonzero()] = -np.inf
                own = scores[np.arange(len(some)), np.searchsorted(pool, right[some]), None]
                better, tied = (scores > own).sum(1, keepdims=True), (scores == own).sum(1, keepdims=True)
                credits[some] = np.clip((cutoffs - better) / tied, 0, 1)
        return credits

    def judge(self, outfits: list[list[str]]) -> np.ndarray:
        """The mean affinity of an outfit's pairs."""
        rests = [outfit[:place] + outfit[place + 1 :] for outfit in outfits for place in range(len(outfit))]
        sizes = np.array([len(outfit) for outfit in outfits])
        sums = np.bincount(np.repeat(np.arange(len(outfits)), sizes), self._fits(rests, list(chain(*outfits))))
        return sums / np.maximum(sizes * (sizes - 1), 1)

    def _fits(self, outfits: list[list[str]], items: list[str]) -> np.ndarray:
        place, others = memberships(self.catalog, outfits).nonzero()
        rows = self.catalog.rows(items)[place]
        steps = range(0, len(place), PAIRS_AT_ONCE)
        affinities = [self.affinity(others[s : s + PAIRS_AT_ONCE], rows[s : s + PAIRS_AT_ONCE]) for s in steps]
        return np.bincount(place, np.concatenate([[], *affinities]), len(items))


class Chance(Baseline):
    """Every candidate ties, so its credit is what guessing earns on average."""

    def affinity(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.zeros(len(right))

    def against(self, pool: np.ndarray) -> Callable[[sparse.csr_array], np.ndarray]:
        return lambda given: np.zeros((given.shape[0], len(pool)), np.float32)


class Popularity(Baseline):
    """The number of training outfits that hold the item."""

    def __init__(self, model: Model, trained: sparse.csr_array) -> None:
        super().__init__(model)
        self.counts = trained.sum(axis=0)

    def affinity(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.counts[right]

    def against(self, pool: np.ndarray) -> Callable[[sparse.csr_array], np.ndarray]:
        return lambda given: np.tile(self.counts[pool], (given.shape[0], 1))


class CoOccurrence(Baseline):
    """The number of training outfits that hold both items."""

    def __init__(self, model: Model, trained: sparse.csr_array) -> None:
        super().__init__(model)
        self.counts = (trained.T @ trained).tocsr()

    def affinity(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.counts[left, right]

    def against(self, pool: np.ndarray) -> Callable[[sparse.csr_array], np.ndarray]:
        counts = self.counts[:, pool]
        return lambda given: (given @ counts).toarray()


class Cosine(Baseline):
    """The similarity of the encoder's features, with no training."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.units = np.array(model.features.vectors, np.float32)
        self.units /= np.sqrt(np.einsum("ij,ij->i", self.units, self.units)).clip(1e-12)[:, None]

    def affinity(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", self.units[left], self.units[right])

    def against(self, pool: np.ndarray) -> Callable[[sparse.csr_array], np.ndarray]:
        units = self.units[pool]
        return lambda given: (given @ self.units) @ units.T


def usable_ids(catalog: Catalog) -> set[str]:
    return set(compress(catalog.ids, catalog.has_photo))


def memberships(catalog: Catalog, outfits: list[list[str]]) -> sparse.csr_array:
    """(outfits, catalog rows): 1 where the outfit holds the item."""
    rows = catalog.rows(list(chain(*outfits)))
    starts = np.cumsum([0, *map(len, outfits)])
    return sparse.csr_array((np.ones(len(rows), np.float32), rows, starts), (len(outfits), len(catalog.items)))

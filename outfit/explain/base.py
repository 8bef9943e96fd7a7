"""Explain an outfit: its weakest item, the discordant attribute, and real items that mend it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from scipy.special import logit

from outfit.core.errors import OutfitError
from outfit.core.results import Explanation, Replacement
from outfit.explain.attributes import concept
from outfit.explain.broken_rules import BrokenRule
from outfit.explain.diagnosis import Edit, best_edit, edit_towards, taboo_edit
from outfit.explain.trained import TrainedPaicm
from outfit.explain.verdict import Verdict
from outfit.explain.wording import edit_values, in_words
from outfit.features.request_encoder import EncodedRequest
from outfit.model.catalog import Catalog, slot_numbers
from outfit.model.conditions import Condition, Matches
from outfit.networks.tensors import PAD
from outfit.requests import ExplainRequest, Filters, Range
from outfit.search.plans import ROUNDING, spent_on

# Replacements come from the items that the model's index finds best, so the work here does not grow with the catalog.
SHORTLIST = 256
SPARE_CANDIDATES = 24  # Rescored beyond those asked for, since some will not be better.
# Added to squared distances, in which a block counts 2 at most.
OTHER_VALUE_DISTANCE = 3.0
OTHER_CATEGORY_DISTANCE = 2.0
SCORE_WORTH = 2.0  # The distance that one unit of an outfit's log odds makes up for.


@dataclass(frozen=True)
class Worn:
    """An outfit to explain. Its catalog items come first, sorted, so that no answer depends on the order given."""

    table: pa.Table  # In the catalog's columns.
    rows: np.ndarray  # PAD for a photo.
    vectors: np.ndarray  # PAICM's attribute vectors.

    @cached_property
    def ids(self) -> list[str]:
        return self.table["item_id"].to_pylist()

    @cached_property
    def slots(self) -> np.ndarray:
        return slot_numbers(self.table)


class BaseExplainer[W: Worn](ABC):
    """PAICM names the attribute. A subclass says what judges outfits and finds items."""

    paicm: TrainedPaicm
    catalog: Catalog
    verdict: Verdict

    @abstractmethod
    def read(self, request: ExplainRequest, encoded: EncodedRequest) -> W: ...

    @abstractmethod
    def describe(self, rows: np.ndarray) -> np.ndarray:
        """These items' attribute vectors."""

    @abstractmethod
    def opinions_of(self, worn: W) -> np.ndarray:
        """As `Verdict` takes them."""

    @abstractmethod
    def score(self, worn: W) -> float: ...

    @abstractmethod
    def scores_with(self, worn: W, place: int, rows: np.ndarray) -> np.ndarray:
        """Of the outfit with each of `rows` at this place."""

    @abstractmethod
    def shortlist(self, worn: W, place: int, filters: Filters, *also: Condition) -> np.ndarray:
        """The allowed items for this place that go best with the others, best first."""

    def broken_rule(self, worn: W, score: float) -> BrokenRule | None:
        return None

    def offers_choice(self, worn: W) -> bool:
        return False

    def may_clash(self, score: float) -> bool:
        return True

    def without_trait(self, rows: np.ndarray, trait: str) -> np.ndarray:
        return rows

    def opinions(self, outfit: Sequence[str]) -> np.ndarray:
        """In the order given."""
        worn = self.read(ExplainRequest(items=list(outfit)), EncodedRequest())
        return self.opinions_of(worn)[worn.rows.searchsorted(self.catalog.rows(outfit))]

    @torch.inference_mode()
    def explain(self, request: ExplainRequest, encoded: EncodedRequest | None = None) -> Explanation:
        worn = self.read(request, encoded or EncodedRequest())
        if len(worn.rows) < 2:
            raise OutfitError("items: an outfit needs two different items or photos.")
        self.catalog.meeting(self.catalog.conditions(request, worn.rows[:0]))  # A wrong filter is always an error.
        vectors, slots = worn.vectors, worn.slots.tolist()
        opinions, score = self.opinions_of(worn), self.score(worn)
        fits = self.verdict.fits(opinions)
        # In a tie the bottom is blamed, not the top.
        suspects = sorted(range(len(slots)), key=lambda place: (fits[place], -slots[place], -place))
        if broken := self.broken_rule(worn, score):
            suspects = [place for place in suspects if place in broken.places]
        edits = ((place, taboo_edit(self.paicm, vectors, slots, place)) for place in suspects)
        weak, edit = next((found for found in edits if found[1]), (suspects[0], None))
        if broken:
            # A taboo may name the same fault more exactly: "floral", where the rule says "patterned".
            same = edit and broken.clash and concept(edit.attribute.name) == broken.clash.attribute
            edit = edit if same and edit and edit.partner in broken.places else None
        elif not (self.may_clash(score) and (edit or self.verdict.clashes(opinions))):
            sentence = "These items go well together." if score >= 0.5 else "Nothing here clearly clashes."
            if self.offers_choice(worn):
                sentence += " Items for the same place are read as a choice, as in the shop's own outfits."
            return Explanation(False, sentence, score, worn.ids[weak])

        if not edit and not broken:
            # Two items fit each other equally badly, so the one that is easier to mend takes the blame.
            tried = {
                place: best_edit(self.paicm, vectors, slots, place)
                for place in (suspects if len(slots) == 2 else [weak])
            }
            weak, edit = max(tried.items(), key=lambda found: found[1].gain if found[1] else 0)
        shortlist = self._affordable(worn, weak, request)
        if not edit and not broken and len(shortlist):
            edit = edit_towards(self.paicm, vectors[weak], slots[weak], self.describe(shortlist[:1])[0])
        answer = in_words(worn.table, vectors, weak, edit, broken, score)
        if broken:
            if not broken.clash:
                return answer  # Another dress would mend nothing.
            shortlist = self.without_trait(shortlist, broken.clash.traits[broken.places.index(weak)])
        if replacements := self._replacements(worn, weak, shortlist, edit, score, request.n):
            return replace(answer, replacements=replacements)
        within = " and within the budget" if request.budget is not None else ""
        return replace(answer, sentence=f"{answer.sentence} No replacement in stock{within} scores higher.")

    def _affordable(self, worn: W, weak: int, request: ExplainRequest) -> np.ndarray:
        limits = []
        if request.budget is not None:
            rest = np.delete(worn.rows, weak)
            left = request.budget - spent_on(self.catalog, rest[rest != PAD]) + ROUNDING
            limits.append(Matches("price", Range(max=left), None))
        rows = self.shortlist(worn, weak, request, *limits)
        return rows[rows != worn.rows[weak]]

    def _replacements(
        self, worn: W, weak: int, rows: np.ndarray, edit: Edit | None, score: float, n: int
    ) -> list[Replacement]:
        """Of `rows`, those that differ in the edited attribute, stay close otherwise, and raise the score."""
        vectors, item, categories = self.describe(rows), worn.vectors[weak], self.catalog.categories
        distances = np.square(vectors - (edit.vector if edit else item)).sum(1)
        if worn.rows[weak] != PAD and (not edit or edit.attribute.column != "category"):
            distances += OTHER_CATEGORY_DISTANCE * (categories[rows] != categories[worn.rows[weak]])
        if edit:
            shares = vectors[:, edit.block]
            distances += OTHER_VALUE_DISTANCE * (shares.argmax(1) != edit.vector[edit.block].argmax())
            distances[(shares.argmax(1) == item[edit.block].argmax()) | ~shares.any(1)] = np.inf
        near = np.argsort(distances, kind="stable")[: min(n + SPARE_CANDIDATES, np.isfinite(distances).sum())]
        if not len(near):
            return []
        ids, scores = [self.catalog.ids[row] for row in rows[near]], self.scores_with(worn, weak, rows[near])
        values = edit_values(edit, self.catalog.items.take(rows[near]), vectors[near]) if edit else None
        ranked = np.argsort(distances[near] - SCORE_WORTH * logit(scores), kind="stable")
        chosen = sorted([place for place in ranked if scores[place] > score][:n], key=lambda place: -scores[place])
        return [Replacement(ids[place], float(scores[place]), values[place] if values else None) for place in chosen]

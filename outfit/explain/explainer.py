"""Explanations from a model, which scores outfits and finds items."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch

from outfit.core.errors import ConflictError, NothingFitsError
from outfit.core.slots import SLOTS
from outfit.explain.base import SHORTLIST, BaseExplainer, Worn
from outfit.explain.broken_rules import BrokenRule, broken_rule
from outfit.explain.trained import TrainedPaicm
from outfit.explain.verdict import Verdict
from outfit.features.encoder_names import public_name
from outfit.features.request_encoder import EncodedRequest
from outfit.model.conditions import Condition
from outfit.model.model import Model
from outfit.model.photos import take_features
from outfit.networks.tensors import Items, Outfits, pad
from outfit.requests import CompleteRequest, ExplainRequest, Filters
from outfit.search.query import Query, read_items
from outfit.search.suggest import complete


@dataclass(frozen=True)
class Embedded(Worn):
    query: Query


class Explainer(BaseExplainer[Embedded]):
    """The model weighs in beside the towers on which item is weakest."""

    def __init__(self, model: Model, paicm: TrainedPaicm | None = None) -> None:
        """`paicm` is for a model that has none yet. Such an explainer has opinions, but no verdict."""
        stored = model.stored
        if not paicm:
            if "explainer" not in stored.info:
                raise ConflictError(
                    "This model cannot explain yet. Run `outfit train WORK --recipe paicm "
                    f"--set encoder={public_name(model.encoder_name)} "
                    f"--set crop={str(model.recipe.crop).lower()}` on its workspace."
                )
            paicm = TrainedPaicm.read(model.explainer_files)
            self.verdict = Verdict(**stored.info["explainer"]["verdict"])
        self.model, self.catalog = model, model.catalog
        self.paicm = paicm if model.catalog.public is None else paicm.naming_only(model.catalog.public)

    def describe(self, rows: np.ndarray) -> np.ndarray:
        # Derived when asked, so that catalog updates need no care.
        features = take_features(self.model.features, rows)
        return self.paicm.attributes.describe(self.catalog.items.take(rows), features)

    def read(self, request: ExplainRequest, encoded: EncodedRequest) -> Embedded:
        query = read_items(self.model, request.items, request.photos, encoded)
        table, vectors = self.catalog.items.take(query.owned_rows), self.describe(query.owned_rows)
        if encoded.photos:
            given = list(zip(query.ids, query.slots, strict=True))[len(table) :]
            cells = [
                {"item_id": name, "slot": SLOTS[slot], "title": f"{SLOTS[slot]} in the photo"} for name, slot in given
            ]
            photos = pa.Table.from_pylist(cells, table.schema)
            table = pa.concat_tables([table, photos])
            vectors = np.concatenate([vectors, self.paicm.attributes.describe(photos, encoded.photos)])
        return Embedded(table, query.rows, vectors, query)

    def opinions_of(self, worn: Embedded) -> np.ndarray:
        with torch.inference_mode():
            (fits,) = self.model.network.compatibility.item_fits(worn.query.outfit).cpu().numpy()
        return np.stack([fits, self.paicm.item_fits(worn.vectors, worn.slots)], axis=1)

    def score(self, worn: Embedded) -> float:
        return self.model.compatibility(worn.query.outfit).item()

    def scores_with(self, worn: Embedded, place: int, rows: np.ndarray) -> np.ndarray:
        rest, device = worn.query.without(place).items, self.model.device
        items, count = Items.concat([rest, self.model.items[torch.from_numpy(rows).to(device)]]), len(rest.slots)
        members = pad([[*range(count), count + number] for number in range(len(rows))])
        return self.model.compatibility(Outfits(items, members.to(device))).cpu().numpy()

    def broken_rule(self, worn: Embedded, score: float) -> BrokenRule | None:
        return broken_rule(self.model, worn.query.outfit, worn.table, score)

    def offers_choice(self, worn: Embedded) -> bool:
        return bool(self.model.styling.choices.any() and self.model.rivals(worn.query.outfit).any())

    def may_clash(self, score: float) -> bool:
        """The verdict follows the score, except in a model of format 1, whose score knows no styling rules."""
        return score < 0.5 or not self.model.styling.rules.clashes

    def without_trait(self, rows: np.ndarray, trait: str) -> np.ndarray:
        shares = self.model.trait(trait)
        return rows if shares is None else rows[shares[rows] < 0.5]

    def shortlist(self, worn: Embedded, place: int, filters: Filters, *also: Condition) -> np.ndarray:
        asked = {name: getattr(filters, name) for name in Filters.model_fields}
        request = CompleteRequest(slot=SLOTS[worn.slots[place]], n=SHORTLIST, popularity=0, **asked)
        try:
            found = complete(self.model, worn.query.without(place), request, *also)
        except NothingFitsError:
            found = []
        return self.catalog.rows([each.item_id for each in found])

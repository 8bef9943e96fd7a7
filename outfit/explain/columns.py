"""Explanations for a catalog with no photos, and so no Stylist: PAICM's own towers judge the outfits."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from outfit.core.errors import OutfitError
from outfit.core.recipes import PAICM
from outfit.explain.base import SHORTLIST, BaseExplainer, Worn
from outfit.explain.trained import TrainedPaicm
from outfit.explain.verdict import Verdict
from outfit.features.request_encoder import EncodedRequest
from outfit.model.catalog import Catalog, slot_numbers
from outfit.model.conditions import Condition
from outfit.requests import ExplainRequest, Filters
from outfit.storage.versions import Draft, open_stored


class ColumnExplainer(BaseExplainer[Worn]):
    def __init__(self, paicm: TrainedPaicm, items: pa.Table) -> None:
        by_slot = items.take(np.argsort(slot_numbers(items), kind="stable"))
        # No item needs a photo here.
        self.paicm, self.catalog = paicm, Catalog(by_slot, has_photo=np.ones(len(items), bool))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        stored = open_stored(folder, PAICM)
        if "verdict" not in stored.info:
            raise OutfitError(f"The PAICM in {stored.folder} reads photos. Ask a model of its workspace to explain.")
        with stored.open("items.parquet") as file:
            explainer = cls(TrainedPaicm.read(stored), pq.read_table(file))
        explainer.verdict = Verdict(**stored.info["verdict"])
        return explainer

    def write(self, draft: Draft, verdict: Verdict) -> None:
        with draft.open("items.parquet") as file:
            pq.write_table(self.catalog.items, file)
        draft.info["verdict"] = vars(verdict)

    def describe(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors[rows]

    def read(self, request: ExplainRequest, encoded: EncodedRequest) -> Worn:
        if request.photos:
            raise OutfitError("photos: this explainer was trained from the catalog's columns, and reads no photos.")
        rows = np.sort(self.catalog.usable_rows(request.items))
        return Worn(self.catalog.items.take(rows), rows, self._vectors[rows])

    def opinions_of(self, worn: Worn) -> np.ndarray:
        return self.paicm.item_fits(worn.vectors, worn.slots)[:, None]

    def score(self, worn: Worn) -> float:
        return float(expit(self.opinions_of(worn).mean()))

    def scores_with(self, worn: Worn, place: int, rows: np.ndarray) -> np.ndarray:
        outfits = (np.append(np.delete(worn.rows, place), row) for row in rows)
        return expit([self.paicm.item_fits(self._vectors[each], self.catalog.slots[each]).mean() for each in outfits])

    def shortlist(self, worn: Worn, place: int, filters: Filters, *also: Condition) -> np.ndarray:
        catalog, slot, rest = self.catalog, worn.slots[place], np.delete(worn.rows, place)
        rows = np.setdiff1d(catalog.meeting(catalog.conditions(filters, rest) + also).in_slot(slot), rest)
        rest = rest[np.isfinite(self.paicm.offsets[slot, catalog.slots[rest]])]
        wanted = self.paicm.towers(self._vectors[rest], catalog.slots[rest]).sum(0)
        return rows[np.argsort(-self.paicm.tower(self._vectors[rows], slot) @ wanted)[:SHORTLIST]]

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self.paicm.attributes.describe(self.catalog.items, None)

"""A trained model with its catalog, and the files that store it."""

import copy
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from safetensors.torch import load_file
from torch import Tensor

from outfit.core.project import Project
from outfit.core.recipes import Recipe
from outfit.core.results import StyleSummary
from outfit.core.rules import NEVER_LAYERED
from outfit.core.slots import SLOTS
from outfit.core.styling import StylingRules
from outfit.data.sizes import priced_now
from outfit.features.arrays import Features
from outfit.model.blend import Blend
from outfit.model.catalog import Catalog
from outfit.model.conditions import Condition, InStock, Masked
from outfit.model.curation import Curation
from outfit.model.decisions import Decisions
from outfit.model.device import device_faults_named
from outfit.model.index import Index
from outfit.model.item_files import read_items, write_items
from outfit.model.look_lists import LookList
from outfit.model.photos import Photos
from outfit.model.removed_items import RemovedItems
from outfit.model.shop_state import ShopState
from outfit.model.storefront import Storefront
from outfit.model.styling import SURE_CLASH, Styling
from outfit.model.tensor_files import write_tensors
from outfit.networks.habits import Habits
from outfit.networks.network import Network
from outfit.networks.tensors import Items, Outfits, pad
from outfit.networks.vocabulary import Vocabulary
from outfit.requests import Filters
from outfit.storage.optional_tables import read_optional_table
from outfit.storage.versions import DECISIONS, Draft, LoadedFiles, Stored, open_stored

NO_OUTFITS = pa.schema({"item_ids": pa.list_(pa.string()), "slots": pa.list_(pa.string())})
EXPLAINER_FILES = ("paicm.safetensors", "taboos.json", "attributes.json", "attributes.safetensors")
JUDGED_TOGETHER = 512
BEST_SELLERS = 512
# What a clash takes from an outfit's log odds, and the share of its score that a sure one then leaves.
CLASH_ODDS, BROKEN_SHARE = 2.5, 0.49


@dataclass(frozen=True)
class Model:
    """`catalog`, `items` and `photos` share their rows."""

    recipe: Recipe
    network: Network
    vocabulary: Vocabulary
    habits: Habits
    catalog: Catalog
    items: Items
    index: Index
    photos: Photos
    # Logistic weights on `evidence`, the last being the intercept.
    calibration: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0, 0.0])
    styling: Styling = field(default_factory=Styling)
    blend: Blend = field(default_factory=Blend)
    styles: list[StyleSummary] = field(default_factory=list)  # In the network's order, which need not be by number.
    decisions: Decisions = field(default_factory=Decisions)
    # The shop's own whole outfits, by `item_ids` and `slots`.
    outfits: pa.Table = field(default_factory=NO_OUTFITS.empty_table)
    # The ids of the items that have been sold out ever since the training. No look is built on them.
    long_sold_out: pa.ChunkedArray = field(default_factory=lambda: pa.chunked_array([], pa.string()))
    shop_state: ShopState = field(default_factory=lambda: ShopState(Project.parse({"items": ""})))
    # Read at load time, because a version's files are deleted while a long-lived process still answers from it.
    explainer_files: LoadedFiles = field(default_factory=lambda: LoadedFiles({}))
    # Kept in the manifest: the text columns, the version of the dataset, and the training history.
    info: dict[str, Any] = field(default_factory=dict)
    stored: Stored = field(default_factory=lambda: Stored("", "unsaved", {}, {}))
    prices_until: float = math.inf  # When a sale next starts or ends.

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        return cls.from_stored(open_stored(folder, "model"), device)

    @classmethod
    def from_stored(cls, stored: Stored, device: str = "cpu") -> Self:
        # Read first, since a busy reviewer soon replaces this file.
        decisions = Decisions.read(stored)
        stored.verify(apart_from=DECISIONS)
        with stored.damage_named(), device_faults_named(device):
            return replace(cls._read(stored, device), decisions=decisions).priced_now()

    @classmethod
    def _read(cls, stored: Stored, device: str) -> Self:
        def tensors(name: str, on: str = device) -> dict[str, Tensor]:
            # On a CPU this maps the file, so that the replicas on a node share one copy.
            return load_file(stored.local_path(f"{name}.safetensors"), device=on)

        with stored.open("model.json") as text:
            items, content = read_items(stored), json.load(text)
        recipe, vocabulary = Recipe.parse(stored.info["recipe"]), Vocabulary(content["vocabulary"])
        photos = Photos(**tensors("photos", "cpu"))
        widths = photos.vectors.shape[1], photos.details.shape[1], len(vocabulary.words)
        network = Network.trained(recipe, *widths, tensors("weights"))
        vectors = tensors("vectors")
        embedded = Items(**{"traits": vectors["vectors"][:, :0]} | vectors)  # Format 1 has none.
        if "styling" in content:
            styling = Styling(StylingRules.parse(content["styling"]), **tensors("styling"))
        else:
            styling = Styling(StylingRules(), **{name: each.to(device) for name, each in Styling().tensors().items()})
        if not len(items) == len(embedded.slots) == len(photos.present):
            raise ValueError("its files hold different numbers of items")
        shop_state = ShopState.read(stored)
        return cls(
            recipe=recipe,
            network=network.to(device),
            vocabulary=vocabulary,
            habits=Habits(**tensors("habits")),
            catalog=Catalog(items, photos.present.numpy()),
            items=embedded,
            index=Index(**tensors("index", "cpu")),
            photos=photos,
            calibration=content["calibration"],
            styling=styling,
            blend=Blend(**content["blend"]),
            styles=shop_state.apply_style_names([StyleSummary(**style) for style in content["styles"]]),
            outfits=read_optional_table(stored, "outfits.parquet", NO_OUTFITS.empty_table()),
            long_sold_out=read_optional_table(stored, "sold_out.parquet", items[:0])["item_id"],
            shop_state=shop_state,
            explainer_files=stored.load_files(EXPLAINER_FILES if "explainer" in stored.info else ()),
            info=stored.info,
            stored=stored,
        )

    def write_trained_model(self, draft: Draft) -> None:
        write_tensors(draft, "weights", self.network.state_dict())
        write_tensors(draft, "habits", self.habits.tensors())
        write_tensors(draft, "styling", self.styling.tensors())
        self.write_outfits(draft)
        self.explainer_files.write(draft)
        draft.info["recipe"] = self.recipe.model_dump(mode="json")
        content: dict[str, Any] = {
            "vocabulary": self.vocabulary.words,
            "calibration": self.calibration,
            "blend": vars(self.blend),
            "styles": [vars(style) for style in self.styles],
        }
        if self.styling.rules.traits:
            content["styling"] = self.styling.rules.model_dump(mode="json")
        with draft.open("model.json") as file:
            file.write(json.dumps(content).encode())

    def write_catalog(self, draft: Draft, has_new_rows: bool = True) -> None:
        """Unless `has_new_rows`, `draft` has inherited the items' vectors, index and photos."""
        write_items(draft, self.catalog.items)
        self.write_sold_out(draft)
        if has_new_rows:
            for name, part in {"vectors": self.items, "index": self.index, "photos": self.photos}.items():
                write_tensors(draft, name, vars(part))

    def write_sold_out(self, draft: Draft) -> None:
        with draft.open("sold_out.parquet") as file:
            pq.write_table(self.catalog.items.select(["item_id"]).filter(~self.recently_sold.kept), file)

    def write_outfits(self, draft: Draft) -> None:
        with draft.open("outfits.parquet") as file:
            pq.write_table(self.outfits, file)

    def with_settings(self, **settings: float) -> Self:
        return replace(self, recipe=self.recipe.model_copy(update=settings))

    def with_decisions_of(self, stored: Stored) -> Self:
        """As a version that differs from this one in its decisions alone. What has been worked out is kept."""
        model = copy.copy(self)
        vars(model).update(decisions=Decisions.read(stored), stored=stored)
        vars(model).pop("curation", None)
        return model

    @cached_property
    def curation(self) -> Curation:
        return Curation(self.decisions, self.catalog)

    @cached_property
    def own_looks(self) -> LookList:
        return LookList(self.outfits, self.catalog)

    @cached_property
    def removed_items(self) -> RemovedItems:
        """Read from storage on first use. Only writers need it, and they hold the lock."""
        return RemovedItems.read(self.stored)

    @cached_property
    def storefront(self) -> Storefront:
        return Storefront(self.catalog.items, self.shop_state.project)

    @cached_property
    def recently_sold(self) -> Masked:
        """The items that are in stock, or have been since the training."""
        gone = pc.is_in(self.catalog.items["item_id"], self.long_sold_out.combine_chunks()).to_numpy()
        return Masked(InStock().mask(self.catalog) | ~gone, str(InStock()))

    def conditions(self, filters: Filters, query_rows: np.ndarray, defaults: bool = True) -> tuple[Condition, ...]:
        return (*self.catalog.conditions(filters, query_rows, defaults), *self.curation.conditions)

    def include_unpublished_items(self) -> Self:
        """Return a model that may select unpublished items. Only for measuring accuracy on past outfits."""
        catalog = Catalog(self.catalog.items, self.catalog.has_photo)
        catalog.is_published = np.ones(len(catalog), bool)
        return replace(self, catalog=catalog, prices_until=math.inf)

    def priced_now(self) -> Self:
        items, until = priced_now(self.catalog.items)
        catalog = (
            self.catalog if items is self.catalog.items else Catalog(items, self.catalog.has_photo, self.catalog.public)
        )
        return replace(self, catalog=catalog, prices_until=until)

    def by_number(self, shares: Sequence[float]) -> list[float]:
        """The network's K shares as callers see them: each at its style's number, with 0 at a retired number."""
        numbered = [0.0] * (max(style.index for style in self.styles) + 1)
        for style, share in zip(self.styles, shares, strict=True):
            numbered[style.index] = share
        return numbered

    @property
    def device(self) -> torch.device:
        return self.items.vectors.device

    @property
    def encoder_name(self) -> str:
        return self.recipe.reader

    @property
    def history(self) -> list[dict[str, float]]:
        return self.info.get("history", [])

    @property
    def features(self) -> Features:
        return self.photos.features

    @cached_property
    def photo_hashes(self) -> list[str | None]:
        return self.photos.hash_texts()

    def thumbnail(self, row: int) -> bytes | None:
        return self.photos.thumbnail(row)

    @cached_property
    def last_steering(self) -> dict[str, Tensor]:
        """By its text. A batch often asks with the same words each time, and matching them reads every item."""
        return {}

    @cached_property
    def style_spread(self) -> float:
        logits = self.items.style_logits[:: max(1, len(self.catalog) // 10_000)]
        return max((logits - logits.mean(1, keepdim=True)).std().item(), 1e-6)

    @cached_property
    def popularity(self) -> np.ndarray:
        """For each item, what being often worn adds to its logit. The least worn have 0."""
        logits = self.blend.popularity_of(self.habits, self.items.seen).cpu().numpy()
        return logits - logits.min()

    @cached_property
    def best_sellers(self) -> list[np.ndarray]:
        """For each slot, the rows of its most worn items."""
        counts = self.habits.counts[self.items.seen].cpu().numpy()
        worn = (first + np.flatnonzero(counts[first:last]) for first, last in pairwise(self.catalog.slot_starts))
        return [rows[np.argsort(-counts[rows], kind="stable")[:BEST_SELLERS]] for rows in worn]

    def companions(self, query: Items) -> tuple[np.ndarray, np.ndarray]:
        """The sorted rows of the items that were worn with any of these or with their companions, and how much."""
        seen, strengths = self.habits.companions(query.seen.cpu().numpy())
        rows = self._rows_of_seen[seen]
        order = rows.argsort()[(rows < 0).sum() :]
        return rows[order], strengths[order]

    @cached_property
    def _rows_of_seen(self) -> np.ndarray:
        """-1 for an item that has left the catalog."""
        rows = np.full(len(self.habits.counts), -1)
        rows[self.items.seen.cpu().numpy()] = np.arange(len(self.catalog))
        return rows

    def trait(self, name: str) -> np.ndarray | None:
        """For each item, the probability of a trait of the styling rules. It is model-labelled."""
        names = self.styling.rules.traits
        return self.items.traits[:, names.index(name)].cpu().numpy() if name in names else None

    def key_scores(self, keys: Tensor, rows: Tensor | slice) -> Tensor:
        """(keys, rows). A key is a query of the network, a weight for each style's logit, and one for each trait."""
        parts = self.network.compatibility.targets(self.items.vectors), self.items.style_logits, self.items.traits
        targets, logits, traits = (
            part[rows] if isinstance(rows, slice) else part.index_select(0, rows) for part in parts
        )
        fit, style, trait = keys.split([part.shape[1] for part in parts], dim=1)
        return (fit @ targets.T).addmm_(style, logits.T).addmm_(trait, traits.T)

    def evidence(self, outfits: Outfits) -> Tensor:
        """(B, 6): the mean fit, the weakest item's fit and how well the items know each other, by the outfit's size."""
        fits, smallness = self.network.compatibility.item_fits(outfits).double(), 1 / outfits.sizes.double()
        mean, weakest = fits.sum(1) * smallness, fits.masked_fill(~outfits.mask, math.inf).amin(1)
        seen = outfits.items.seen[outfits.members] * outfits.mask
        familiar = self.habits.familiarity(seen, seen).sum(1) * smallness
        return torch.stack([mean, mean * smallness, smallness, weakest, weakest * smallness, familiar], dim=1)

    def compatibility(self, outfits: Outfits) -> Tensor:
        """(B,): the probability of being a real outfit rather than a fake. A sure clash keeps it under one half."""
        weights = torch.tensor(self.calibration, dtype=torch.double, device=self.device)
        # Format 1 weighs only the first three kinds of evidence.
        odds = self.evidence(outfits)[:, : len(weights) - 1] @ weights[:-1] + weights[-1]
        if not self.styling.rules.clashes:
            return odds.sigmoid()
        worst = self.styling.clashes(outfits).flatten(1).amax(1)
        is_broken = (worst > SURE_CLASH) | self.doubled(outfits).flatten(1).any(1)
        return (odds - CLASH_ODDS * worst).sigmoid() * torch.where(is_broken, BROKEN_SHARE, 1.0)

    def doubled(self, outfits: Outfits) -> Tensor:
        """(B, L, L): whether two items take one place that has room for only one, and are not offered as a choice."""
        rivals = self.rivals(outfits)
        has_rest = (outfits.sizes - rivals.any(1).sum(1) >= 3).view(-1, 1, 1)
        return rivals & ~(has_rest & self.styling.choices[outfits.slots].unsqueeze(2))

    def rivals(self, outfits: Outfits) -> Tensor:
        """(B, L, L): whether two items cannot be worn at once."""
        slots = outfits.slots
        single = slots.new_tensor(
            [*(slot in NEVER_LAYERED and self.recipe.rules.capacity(slot) < 2 for slot in SLOTS), 0]
        )
        return ((slots.unsqueeze(2) == slots.unsqueeze(1)) & single.bool()[slots].unsqueeze(2)).triu(1)

    @torch.inference_mode()
    def judge(self, measure: Callable[[Outfits], Tensor], outfits: Sequence[Sequence[str]]) -> np.ndarray:
        """`measure` of outfits that are given by their items' ids."""
        members = pad([np.sort(self.catalog.usable_rows(outfit)) for outfit in outfits]).to(self.device)
        return torch.cat([measure(Outfits(self.items, part)) for part in members.split(JUDGED_TOGETHER)]).cpu().numpy()

    def item_fits(self, item_ids: Sequence[str]) -> np.ndarray:
        """How well each item goes with the others, in the order given."""
        (fits,) = self.judge(self.network.compatibility.item_fits, [item_ids])
        rows = self.catalog.rows(item_ids)
        return fits[np.searchsorted(np.unique(rows), rows)]

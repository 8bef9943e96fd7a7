"""The only writer of model versions.

A version has three parts: the trained model, the catalog snapshot and the shop's state. A transaction inherits
every part that it does not replace, so no caller has to list what must survive.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pyarrow as pa

from outfit.data import stamps
from outfit.data.stamps import Stamps
from outfit.model import item_files, removed_items, shop_state
from outfit.model.decisions import Decisions
from outfit.model.removed_items import RemovedItems
from outfit.model.shop_state import ShopState
from outfit.storage.versions import DECISIONS, Draft, Stored, find_stored, publish, restore

if TYPE_CHECKING:  # It imports torch, which saving a decision does not need.
    from outfit.model.model import Model

KIND = "model"
ROW_FILES = frozenset({"vectors.safetensors", "index.safetensors", "photos.safetensors"})
# A file or manifest key that is in neither the catalog snapshot nor the shop's state belongs to the trained model.
CATALOG_FILES = ROW_FILES | {
    item_files.WHOLE,
    item_files.CHANGED,
    "sold_out.parquet",
    removed_items.FILE_NAME,
    stamps.FILE,
    stamps.RECENT,
}
CATALOG_KEYS = frozenset({"stamps_since"})
SHOP_STATE_FILES = frozenset({DECISIONS})
SHOP_STATE_KEYS = shop_state.MANIFEST_KEYS


class Writable(Protocol):
    def write(self, draft: Draft) -> None: ...


class Transaction:
    """A version that is being written. It starts as a copy of `base`."""

    def __init__(self, draft: Draft, base: Stored | None) -> None:
        self._draft, self._base = draft, base
        self._shop_state: ShopState | None = None

    @property
    def version(self) -> str:
        return self._draft.version

    def replace_trained_model(self, model: Model, has_same_catalog: bool) -> None:
        """Store new weights, with the catalog that they embed.

        The base's explainer fits other weights, and is dropped.
        `has_same_catalog` records that the items equal those of the base version, which a rollback can then restore.
        """
        self._replace_trained_part(model.info)
        model.write_trained_model(self._draft)
        replace(model, long_sold_out=model.catalog.items["item_id"]).write_catalog(self._draft)
        self._draft.info["catalog_of"] = [self._draft.parent if has_same_catalog else None, self.version]

    def revert_trained_model(self, earlier: Model, over_current_catalog: Model) -> None:
        """Take the trained model of the stored version `earlier`. `over_current_catalog` has it embed today's items."""
        self._replace_trained_part(earlier.stored.info)
        trained_files = earlier.stored.files.keys() - CATALOG_FILES - SHOP_STATE_FILES
        self._draft.inherit_files(earlier.stored, trained_files | ROW_FILES)
        self.replace_catalog(over_current_catalog, earlier)

    def revert_to(self, earlier: Stored) -> None:
        """Take the trained model and the catalog snapshot of the version `earlier`."""
        draft = self._draft
        draft.inherit_files(earlier, (earlier.files.keys() | draft.files.keys()) - SHOP_STATE_FILES)
        draft.info, draft.parent = {"stamps_since": earlier.time} | earlier.info, earlier.base_version

    def replace_explainer(self, paicm: Writable, info: dict[str, Any]) -> None:
        paicm.write(self._draft)
        self._draft.info["explainer"] = info

    def replace_shop_outfits(self, model: Model) -> None:
        model.write_outfits(self._draft)

    def replace_catalog(self, model: Model, previous: Model) -> None:
        """Store the catalog of `model`, which was built from `previous`, whose files are inherited."""
        model.write_catalog(self._draft, has_new_rows=model.items is not previous.items)

    def replace_cells(self, items: pa.Table, rows: np.ndarray, columns: list[str]) -> None:
        """Store `items`, which differ from the base version's only in these `rows` and `columns`."""
        assert self._base
        item_files.write_changed(self._draft, self._base, items, rows, columns)

    def replace_sold_out(self, model: Model) -> None:
        model.write_sold_out(self._draft)

    def replace_stamps(self, new_stamps: Stamps) -> None:
        new_stamps.write(self._draft)

    def add_stamps(self, new_stamps: Stamps) -> None:
        assert self._base
        new_stamps.write_over(self._base, self._draft)

    def replace_removed_items(self, removed: RemovedItems) -> None:
        removed.write(self._draft)

    def replace_decisions(self, decisions: Decisions) -> None:
        decisions.write(self._draft)

    def replace_shop_state(self, state: ShopState) -> None:
        self._shop_state = state

    def _replace_trained_part(self, info: dict[str, Any]) -> None:
        draft, other_keys = self._draft, CATALOG_KEYS | SHOP_STATE_KEYS
        for name in draft.files.keys() - CATALOG_FILES - SHOP_STATE_FILES:
            draft.drop(name)
        inherited = {key: value for key, value in draft.info.items() if key in other_keys}
        draft.info = {key: value for key, value in info.items() if key not in other_keys} | inherited

    def _write_shop_state(self) -> None:
        state = self._shop_state or (self._base and ShopState.read(self._base))
        assert state, "a directory's first version needs replace_shop_state"
        state.write(self._draft)


class ModelRepository:
    """Hold `folder_lock(directory)` from reading the base version until the transaction ends."""

    def __init__(self, directory: str) -> None:
        self.directory = directory

    @contextmanager
    def begin_transaction(self, base: Stored | None, note: str, amend: bool = False) -> Iterator[Transaction]:
        """Commit when the block ends without an error.

        `base` is the current version, or None in a new directory. If the current manifest is damaged, it is the
        newest intact version. With `amend` the version keeps its name, for a change that alters no answer.
        """
        with publish(self.directory, KIND, base, amend, replace_damaged=base is not None) as draft:
            draft.note = note
            if base:  # Format 1 implies this by its publication time, which a new version does not inherit.
                draft.info.setdefault("stamps_since", base.time)
            yield (transaction := Transaction(draft, base))
            transaction._write_shop_state()

    def commit_model(self, model: Model, note: str = "") -> str:
        """Store a model that was built in memory, with its own shop state. Return the new version's name."""
        with self.begin_transaction(find_stored(self.directory, KIND), note) as transaction:
            transaction.replace_trained_model(model, has_same_catalog=False)
            transaction.replace_shop_state(model.shop_state)
        return transaction.version

    def restore_version(self, earlier: Stored, current: Stored | None) -> None:
        """Serve `earlier` again under its own name. The caller has checked that its shop state is today's."""
        restore(earlier, current, KIND)

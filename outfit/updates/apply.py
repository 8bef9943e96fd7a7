"""Publishing an update to a stored model's catalog."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.core.slots import SLOTS
from outfit.data.columns import differs, with_cells
from outfit.data.currencies import catalog_currencies, is_foreign, main_currency
from outfit.data.difference import MOST_LOST, MOST_LOST_BY_SILENCE, Difference
from outfit.data.public import shown_settings
from outfit.data.sizes import OFFER_COLUMNS
from outfit.data.stamps import Stamps, changed_facts, stated_facts
from outfit.model.audiences import AUDIENCE_COLUMNS
from outfit.model.catalog import Catalog
from outfit.model.model import Model
from outfit.model.removed_items import RemovedItems
from outfit.model.repository import ModelRepository, Transaction
from outfit.updates.changes import Changes, changed_catalog, spelt_out, whole_items
from outfit.updates.rebuild import NewPhotos, with_catalog


@dataclass(frozen=True)
class Update:
    """Changes that have been checked against a model, and not yet published."""

    model: Model
    changes: Changes
    photos: NewPhotos | None
    words: pa.Table
    rows: np.ndarray  # Of the catalog: those that the changes name.
    before: pa.Table  # Those rows as they are.
    after: pa.Table  # What becomes of those rows, and then the new items.
    difference: Difference
    removed_items: RemovedItems  # After the update.

    @classmethod
    def plan(cls, model: Model, changes: Changes, photos: NewPhotos | None = None, restore: Sequence[str] = ()) -> Self:
        """An item that is new to the catalog needs a slot and a photo.

        The tombstones of the items that are added, and of those named in `restore`, are deleted.
        """
        current, with_photo = model.catalog.items, photos.item_ids if photos else []
        changes = replace(changes, remove=whole_items(model.catalog, changes.remove))
        named = pa.chunked_array([*changes.table["item_id"].chunks, changes.remove], pa.string()).combine_chunks()
        rows = np.arange(len(current)) if changes.full else np.flatnonzero(pc.is_in(current["item_id"], named))
        before = current if changes.full else current.take(rows)
        _check(model.catalog, before, changes.table, set(with_photo))
        words = spelt_out(before, changes)
        after = _changed(before, words, changes, with_photo)
        if len(before) == len(current) and not len(after):
            raise OutfitError("That would remove every item.")
        for_sale = int((np.array(current["in_stock"].fill_null(True)) & model.catalog.is_published).sum())
        difference = replace(Difference.between(before, after, with_photo), for_sale=for_sale)
        removed_items = model.removed_items.restore(restore)
        removed_items = removed_items.discard(difference.kinds.get("added", pa.array([], pa.string())))
        removed_items = removed_items.add(
            before.filter(pc.is_in(before["item_id"], pa.array(changes.remove, "string")))
        )
        return cls(model, changes, photos, words, rows, before, after, difference, removed_items)

    @property
    def doubt(self) -> str | None:
        return self.difference.doubt(MOST_LOST_BY_SILENCE if self.changes.full else MOST_LOST)

    def publish(self, project: Project | None = None) -> str:
        """Return the model's version, which is the same if nothing changes. Hold the model's lock since loading it.

        The shopper-facing sections that `project` sets are stored too.
        """
        model, stored, now = self.model, self.model.stored, time.time_ns()
        # A feed that only confirms a price is still a newer word on it than a file that was ingested before.
        stamps = Stamps().marked(stated_facts(self.words), now)
        if self.difference:
            touched = pa.concat_arrays([ids.combine_chunks() for ids in self.difference.kinds.values()])
            old, new = (each.filter(pc.is_in(each["item_id"], touched)) for each in (self.before, self.after))
            stamps = stamps.marked(changed_facts(old, new), now)
        shop_state = model.shop_state.apply_update(project, now) if project else model.shop_state
        has_new_settings = shown_settings(shop_state.project) != shown_settings(model.shop_state.project)
        has_new_tombstones = self.removed_items != model.removed_items
        is_new = bool(self.difference) or has_new_settings or has_new_tombstones
        note = f"update: {self.difference or ('restored items' if has_new_tombstones else 'public and storefront')}"
        with ModelRepository(stored.folder).begin_transaction(stored, note, amend=not is_new) as transaction:
            transaction.replace_shop_state(shop_state)
            if len(stamps.table):
                transaction.add_stamps(stamps)
            if has_new_tombstones:
                transaction.replace_removed_items(self.removed_items)
            if columns := self._plain_columns():
                self._replace_cells(columns, transaction)
            elif self.difference:
                transaction.replace_catalog(with_catalog(model, self._whole_table(), self.photos), model)
        return transaction.version if is_new else stored.version

    def _plain_columns(self) -> list[str]:
        """The columns that change, if nothing else does and the model reads none of them."""
        before, after = self.before, self.after
        if self.photos or before.schema != after.schema or not before["item_id"].equals(after["item_id"]):
            return []
        columns = [name for name in after.column_names if differs(before, after, name).any()]
        return [] if {"slot", *AUDIENCE_COLUMNS, *self.model.info["text_columns"]}.intersection(columns) else columns

    def _replace_cells(self, columns: list[str], transaction: Transaction) -> None:
        model = self.model
        items = with_cells(model.catalog.items, self.rows, {name: self.after[name] for name in columns})
        # What is stored may be of the time before a sale began or ended.
        offers = [name for name in OFFER_COLUMNS if name in items.column_names]
        transaction.replace_cells(items, self.rows, list(dict.fromkeys([*offers, *columns])))
        restocked = self.difference.kinds.get("back in stock")
        if restocked and pc.any(pc.is_in(model.long_sold_out, restocked)).as_py():
            transaction.replace_sold_out(replace(model, catalog=Catalog(items, model.catalog.has_photo)))

    def _whole_table(self) -> pa.Table:
        current = self.model.catalog.items
        if len(self.before) == len(current):
            return self.after
        return _changed(current, self.words, self.changes, self.photos.item_ids if self.photos else [])


def _changed(items: pa.Table, words: pa.Table, changes: Changes, with_photo: list[str]) -> pa.Table:
    table = changed_catalog(items, words, changes)
    if not with_photo or "image" in words.column_names:
        return table
    # These photos were sent as they are, so the items' old paths no longer lead to them.
    images = pc.if_else(pc.is_in(table["item_id"], pa.array(with_photo)), None, table["image"])
    return table.set_column(table.column_names.index("image"), "image", images)


def _check(catalog: Catalog, named: pa.Table, changes: pa.Table, with_photo: set[str]) -> None:
    ids = changes["item_id"]
    counts = pc.value_counts(ids)
    if len(twice := counts.field("values").filter(pc.greater(counts.field("counts"), 1))):
        raise OutfitError(f'Item "{twice[0]}" is changed more than once.')
    new = changes.filter(pc.invert(pc.is_in(ids, named["item_id"].combine_chunks())))
    for item in new.to_pylist():
        if item["item_id"] in catalog or not item.get("slot") or item["item_id"] not in with_photo:
            catalog.rows([item["item_id"]])
            raise OutfitError(f'"{item["item_id"]}" is the SKU of one size. Name the item that it belongs to.')
    main = "currency" in changes.column_names and main_currency(catalog_currencies(catalog.items))
    if main and (foreign := is_foreign(catalog_currencies(changes), main)).any():
        raise OutfitError(f'Item "{ids.filter(foreign)[0]}" must have its price in {main}, as the other items do.')
    slots = changes["slot"].drop_null().unique().to_pylist() if "slot" in changes.column_names else []
    if wrong := [slot for slot in slots if slot not in SLOTS]:
        raise OutfitError(f'"{wrong[0]}" is not a slot. Slots: {", ".join(SLOTS)}.')

"""Moving a dataset's items to the slots that their photos show."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.slots import SLOT_INDEX
from outfit.data.columns import column_of, differs, lined_up
from outfit.data.dataset import OUTFIT_SCHEMA, SLOT_HINTS, Dataset
from outfit.data.orders import go_together
from outfit.data.sheet import Column

# It has the slot for the items whose photos have been read.
PHOTO_SLOT = "slot_model_labelled"


def with_photo_slots(items: pa.Table, slots: Column) -> pa.Table:
    """`slots` is null for an item that stays as it is. One with no category of its own is filed under its slot."""
    moved = pc.coalesce(slots, items["slot"])
    category = pc.if_else(pc.equal(items["category"], items["slot"]), moved, items["category"])
    columns = dict(zip(items.column_names, items.columns, strict=True))
    return pa.table(
        columns | {"slot": moved, "category": category, PHOTO_SLOT: pc.coalesce(slots, column_of(items, PHOTO_SLOT))}
    )


def reslotted(dataset: Dataset, slots: Column) -> Dataset:
    """With its outfits in slot order again, and without the bought pairs that turn out not to be worn together."""
    items = with_photo_slots(dataset.items, slots)
    slot_of = dict(zip(items["item_id"].to_pylist(), items["slot"].to_pylist(), strict=True))
    outfits = [
        outfit | {"item_ids": sorted(outfit["item_ids"], key=lambda item: (SLOT_INDEX[slot_of[item]], item))}
        for outfit in dataset.outfits.to_pylist()
        if outfit["split"] != "bought" or go_together(*(slot_of[item] for item in outfit["item_ids"]))
    ]
    return replace(dataset, items=items, outfits=pa.Table.from_pylist(outfits, OUTFIT_SCHEMA))


def with_earlier_photo_slots(dataset: Dataset, earlier: pa.Table) -> Dataset:
    """What photos have decided holds while an item has the same photo and hints, so that a new feed undoes nothing."""
    if PHOTO_SLOT not in earlier.column_names or SLOT_HINTS not in dataset.items.column_names:
        return dataset
    before = lined_up(earlier, dataset.items["item_id"])
    changed = np.logical_or.reduce([differs(before, dataset.items, name) for name in ("image", SLOT_HINTS)])
    return reslotted(dataset, pc.if_else(changed, None, before[PHOTO_SLOT]))

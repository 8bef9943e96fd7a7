"""After extraction: photos decide the slots that words have left open."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.console import console
from outfit.core.errors import OutfitError
from outfit.data.columns import column_of, differs
from outfit.data.dataset import NO_HINT, SLOT_HINTS, Dataset
from outfit.data.reslotting import PHOTO_SLOT, reslotted
from outfit.data.sheet import report_csv
from outfit.data.storing import store_again
from outfit.features.store import FeatureStore
from outfit.storage.files import write_bytes
from outfit.storage.workspace import Workspace

READ_TOGETHER = 50_000
REPORTED = ["item_id", "title", "category", SLOT_HINTS, "slot"]


def settle_slots(workspace: Workspace, encoder_name: str) -> None:
    dataset = Dataset.load(workspace.dataset)
    items, hints = dataset.items, column_of(dataset.items, SLOT_HINTS)
    if not len(rows := np.flatnonzero(hints.is_valid())):
        return
    from outfit.model.photo_slots import reads_slots, slots_in_photos
    from outfit.training.taste import workspace_styling

    if not reads_slots(styling := workspace_styling(workspace, encoder_name, dataset)):
        _refuse_many_unknown(items, encoder_name)
        return
    store, slots = FeatureStore(workspace, encoder_name), np.full(len(items), None, object)
    for some in np.array_split(rows, len(rows) // READ_TOGETHER + 1):
        features = store.load(items["item_id"].take(some))
        found = slots_in_photos(styling, features.vectors, hints.take(some))
        slots[some[features.present]] = found.filter(features.present).to_pylist()
    settled = reslotted(dataset, pa.array(slots, pa.string()))
    if differs(items, settled.items, PHOTO_SLOT).any():
        store_again(workspace, settled)
        _report(workspace, settled.items.filter(pc.field(PHOTO_SLOT).is_valid()))


def _refuse_many_unknown(items: pa.Table, encoder_name: str) -> None:
    unknown = pc.and_(pc.equal(items[SLOT_HINTS], NO_HINT), column_of(items, PHOTO_SLOT).is_null())
    if (count := unknown.combine_chunks().true_count) > len(items) / 2:
        raise OutfitError(
            f"{count:,} of {len(items):,} items have no slot, and {encoder_name} cannot read one from a photo. "
            "Give them a category, or map theirs under `slots:` in a project file."
        )


def _report(workspace: Workspace, decided: pa.Table) -> None:
    rows = ([cell or "" for cell in row.values()] for row in decided.select(REPORTED).to_pylist())
    write_bytes(report := f"{workspace.reports}/slots.csv", report_csv(REPORTED, rows))
    counts = ", ".join(f"{slot} {count:,}" for slot, count in Counter(decided["slot"].to_pylist()).most_common())
    console.print(
        f"The slots of {len(decided):,} items are model-labelled from their photos and words: {counts} ({report})"
    )

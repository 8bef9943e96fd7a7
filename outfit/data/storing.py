"""Storing what ingest has read, with a record of what it changed in the catalog."""

import time
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.dataset import Dataset
from outfit.data.difference import FEW, MOST_LOST, MOST_LOST_BY_SILENCE, Difference
from outfit.data.ingest import Ingested
from outfit.data.setting_changes import read_change_times, record_changes, write_change_times
from outfit.data.sheet import Findings
from outfit.data.sizes import priced_now
from outfit.data.stamps import Stamps, changed_facts
from outfit.storage.files import filesystem
from outfit.storage.versions import DamagedError, Stored, find_stored, open_stored, publish
from outfit.storage.workspace import Workspace


def stored_items(workspace: Workspace) -> pa.Table | None:
    return Dataset.load(workspace.dataset).items if _whole_version(workspace) else None


def store_again(workspace: Workspace, dataset: Dataset) -> None:
    """With the stored dataset's questions."""
    store_dataset(
        workspace,
        Ingested(replace(dataset, version=""), Findings(), _questions(open_stored(workspace.dataset, "dataset"))),
        force=True,
    )


def store_dataset(workspace: Workspace, ingested: Ingested, force: bool = False) -> tuple[str, bool]:
    """The dataset's version, and whether it is new. The same content keeps its version, so later stages skip."""
    dataset, stamps, setting_times = ingested.dataset, Stamps(time.time_ns()), {}
    if stored := _whole_version(workspace):
        before = Dataset.load(workspace.dataset)
        before = replace(before, items=priced_now(before.items)[0], version="")
        if before == dataset and _questions(stored) == ingested.questions:
            return stored.version, False
        if not force and filesystem(workspace.root).exists(workspace.model("")):
            _refuse_an_accident(before.items, dataset.items)
            _refuse_lost_outfits(before, dataset)
        stamps = Stamps.read(stored).marked(changed_facts(before.items, dataset.items), time.time_ns())
        setting_times = record_changes(read_change_times(stored), before.project, dataset.project, time.time_ns())
    with publish(workspace.dataset, "dataset") as draft:
        dataset.write(draft)
        stamps.write(draft)
        write_change_times(draft, setting_times)
        for name, content in ingested.questions.items():
            with draft.open(name) as file:
                file.write(content)
    return draft.version, True


def _whole_version(workspace: Workspace) -> Stored | None:
    """A damaged dataset is replaced, since the user's files hold all of it."""
    if stored := find_stored(workspace.dataset, "dataset"):
        with suppress(DamagedError):
            stored.verify()
            return stored
    return None


def _refuse_an_accident(before: pa.Table, after: pa.Table) -> None:
    """The next training would put this catalog live. A new season replaces items; a cut-off file only loses them."""
    difference, missing = Difference.between(before, after), len(before) - len(after)
    doubt = replace(difference, lost=difference.lost - difference.counts().get("added", 0)).doubt(MOST_LOST)
    if missing >= FEW and missing > MOST_LOST_BY_SILENCE * len(before):
        doubt = f"It has {len(after):,} items, and the last one had {len(before):,}."
    if doubt:
        raise OutfitError(f"The catalog was not stored. {doubt} If the file is whole and this is meant, add --force.")


def _refuse_lost_outfits(before: Dataset, after: Dataset) -> None:
    """The next training would forget the shop's taste, with no outfits left to show that it is worse."""
    had, has = (each.outfits.filter(pc.field("split") != "bought")["item_ids"] for each in (before, after))
    # Last season's outfits leave with their items.
    is_gone = pc.invert(pc.is_in(pc.list_flatten(had), after.items["item_id"]))
    wearable = len(had) - len(pc.list_parent_indices(had).filter(is_gone).unique())
    if (missing := wearable - len(has)) >= FEW and missing > MOST_LOST * wearable:
        raise OutfitError(
            f"The dataset was not stored. It has {len(has):,} outfits, and the last one had {wearable:,} of these "
            "items. Give them all with --outfits or, if this is meant, add --force."
        )


def _questions(stored: Stored) -> dict[str, bytes]:
    questions = {}
    for name in stored.files:
        if name.endswith(".jsonl"):
            with stored.open(name) as file:
                questions[name] = file.read()
    return questions

"""The first stage: from a user's files to a stored dataset, with a summary of what was read."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from outfit.core.console import console, working
from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.core.slots import SLOTS
from outfit.data.dataset import Dataset
from outfit.data.ingest import read_project
from outfit.data.project_file import load_project, starting_from
from outfit.data.reslotting import with_earlier_photo_slots
from outfit.data.storing import store_dataset, stored_items
from outfit.storage.files import absolute, write_bytes
from outfit.storage.locks import folder_lock
from outfit.storage.workspace import Workspace

MISSED = {"gender": "gender", "age_group": "age group", "colour": "colour", "price": "price"}


def ingest_project(
    project_file: str | Path | None,
    data_folder: str | Path | None,
    workspace: Workspace,
    *,
    items: str | None = None,
    outfits: str | None = None,
    orders: str | None = None,
    images: str | None = None,
    rules: str | None = None,
    force: bool = False,
) -> Dataset:
    """Read the project, print its summary, and store it unless it is unchanged. The keywords replace its paths."""
    if project_file is None and items is None:
        raise OutfitError("Give a project file, or a table of items with --items.")
    values = load_project(project_file, data_folder).to_dict() if project_file else {}
    for name, path in (("items", items), ("outfits", outfits), ("orders", orders)):
        if path:
            values[name] = {**(values.get(name) or {}), "path": path}
    values |= {name: path for name, path in (("images", images), ("rules", rules)) if path}
    earlier = stored_items(workspace)
    with working("Reading the catalog"):
        ingested = read_project(starting_from(Project.parse(values), absolute(data_folder or ".")), earlier)
    if earlier is not None:
        ingested = replace(ingested, dataset=with_earlier_photo_slots(ingested.dataset, earlier))
    # A training reads the dataset again when it stores its model, and must find the one that it learnt from.
    with folder_lock(workspace.root, wait=0):
        write_bytes(report := f"{workspace.reports}/ingest.csv", ingested.findings.to_csv())
        console.print("\n".join([*summarise(ingested.dataset), *ingested.findings.describe()]))
        if ingested.findings.rows:
            console.print(f"Every such row is in {report}")
        with working("Storing the dataset"):
            version, is_new = store_dataset(workspace, ingested, force)
    where = workspace.dataset
    console.print(
        f"Stored the dataset in {where}" if is_new else f"Ingest skipped: {where} already holds this dataset."
    )
    return replace(ingested.dataset, version=version)


def summarise(dataset: Dataset) -> list[str]:
    items, outfits = dataset.items, dataset.outfits.filter(pc.field("split") != "bought")
    slots, splits = Counter(items["slot"].to_pylist()), Counter(outfits["split"].to_pylist())
    sizes = Counter(map(len, outfits["item_ids"].to_pylist()))
    known = {name: len(items) - items[name].null_count for name in ("image", "title", "price", "in_stock")}
    lines = [
        f"Items    {len(items):,}: " + ", ".join(f"{slot} {slots[slot]:,}" for slot in SLOTS if slots[slot]),
        f"         {known['image']:,} have a photo, {known['title']:,} a title and {known['price']:,} a price; "
        + (f"{items['in_stock'].to_pylist().count(False):,} sold out" if known["in_stock"] else "stock is unknown"),
        "         " + ", ".join(f"{items[name].null_count:,} have no {words}" for name, words in MISSED.items()),
        f"Tags     {', '.join(dataset.tag_columns) or 'none'}",
    ]
    if not len(outfits):
        return [*lines, "Outfits  none, so the model will learn from the styling rules"]
    return [
        *lines,
        f"Outfits  {len(outfits):,}: "
        + ", ".join(f"{split} {splits[split]:,}" for split in ("train", "valid", "test")),
        "Sizes    " + ", ".join(f"{size} items: {count:,}" for size, count in sorted(sizes.items())),
    ]

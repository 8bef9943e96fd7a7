"""One catalog from a model's and a dataset's, in which the newest word on each fact wins."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_names, column_of, differs, lined_up, side_by_side
from outfit.data.publication import ENABLED, PUBLISHED, unpublish_disabled_items
from outfit.data.sizes import OFFER_COLUMNS, Sizes, are_all_disabled, sizes_of, with_sizes
from outfit.data.stamps import LISTED, Stamps, Times, size_keys
from outfit.features.store import FeatureStore
from outfit.model.model import Model


def newest_catalog(served: pa.Table, heard: Stamps, ingested: pa.Table, changed: Stamps) -> pa.Table:
    """`heard` says when updates stated the model's facts, and `changed` when ingest changed the dataset's."""
    ids, ours, theirs = side_by_side(served, ingested)
    in_ours, in_theirs = (np.array(side["item_id"].is_valid()) for side in (ours, theirs))
    our_times, their_times = heard.of(ids), changed.of(ids)
    columns = {"item_id": ids}
    for name in column_names(ingested, served)[1:]:
        kind = (ingested if name in ingested.column_names else served).schema.field(name).type
        keeps_ours = name in OFFER_COLUMNS or (name == PUBLISHED and name not in ingested.column_names)
        newer = np.zeros_like(in_ours) if keeps_ours else _newer(their_times, our_times, name, in_theirs)
        columns[name] = pc.if_else(
            in_theirs & (newer | ~in_ours), column_of(theirs, name, kind), column_of(ours, name, kind)
        )
    offers = [differs(ours, theirs, name) for name in OFFER_COLUMNS if name in columns]
    rows = np.flatnonzero(in_ours & in_theirs & np.logical_or.reduce(offers))
    republished = _newer(their_times, our_times, PUBLISHED, in_theirs) & np.array(
        column_of(theirs, PUBLISHED, pa.bool_()).fill_null(False)
    )
    sizes = _newest_sizes(ours.take(rows), heard, theirs.take(rows), changed, republished[rows])
    table = unpublish_disabled_items(with_sizes(pa.table(columns), rows, sizes))
    return table.filter(np.where(_newer(their_times, our_times, LISTED, in_theirs), in_theirs, in_ours))


def ingested_photos(served: Model, table: pa.Table, ingested: pa.Table, store: FeatureStore) -> list[str]:
    """The items of the merged `table` for which the workspace has a newer photo than the model."""
    heard = Stamps.read(served.stored).of(table["item_id"])["image"]
    theirs = lined_up(ingested.select(["item_id", "image"]), table["item_id"])
    ours = lined_up(served.catalog.items.select(["item_id", "image"]), table["item_id"])
    # At an unchanged path, whichever looked at the file last has seen the newer photo.
    newer = differs(ours, table, "image") | (store.time > heard)
    offered = np.array(theirs["item_id"].is_valid()) & (
        (newer & ~differs(theirs, table, "image")) | np.array(ours["item_id"].is_null())
    )
    ids = table["item_id"].filter(offered).to_pylist()
    own = dict(zip(served.catalog.ids, zip(served.photo_hashes, served.catalog.has_photo, strict=True), strict=True))
    moved = set(table["item_id"].filter(differs(ours, table, "image")).to_pylist())

    def replaces(item: str, photo: str | None) -> bool:
        old, present = own[item]
        # Format 1 kept no hash of a photo that came over HTTP, and left the item's path as it was.
        return photo not in (None, old) and (bool(old) or not present or item in moved)

    return [
        item
        for item, photo in zip(ids, store.photo_hashes(ids), strict=True)
        if item not in own or replaces(item, photo)
    ]


def _newer(theirs: Times, ours: Times, fact: str, in_theirs: np.ndarray) -> np.ndarray:
    """A dataset has no word on what it has never held."""
    return (theirs[fact] > ours[fact]) & (in_theirs | theirs.is_recorded(fact))


def _newest_sizes(
    ours: pa.Table, heard: Stamps, theirs: pa.Table, changed: Stamps, republished: np.ndarray
) -> list[Sizes]:
    """Where `republished`, the dataset has the newest statement that the item is published."""
    pairs = list(zip(sizes_of(ours), sizes_of(theirs), strict=True))
    places = [(number, sku) for number, (own, other) in enumerate(pairs) for sku in own | other]
    numbers, skus = (
        pa.array([number for number, _ in places], pa.int64()),
        pa.array([sku for _, sku in places], pa.string()),
    )
    keys = size_keys(ours["item_id"].take(numbers), skus)
    our_times, their_times = heard.of(keys), changed.of(keys)
    in_theirs = np.array([sku in pairs[number][1] for number, sku in places], bool)
    newer = (
        _newer(their_times, our_times, fact, in_theirs).tolist() for fact in (LISTED, "in_stock", "price", ENABLED)
    )
    merged: list[Sizes] = [{} for _ in pairs]
    for (number, sku), listing, stock, price, status in zip(places, *newer, strict=True):
        own, other = pairs[number]
        if sku in (other if listing else own):
            old, new = own.get(sku) or other[sku], other.get(sku) or own[sku]
            in_stock = (new if stock else old).in_stock
            enabled = (new if status or (republished[number] and are_all_disabled(own)) else old).enabled
            merged[number][sku] = (new if price else old)._replace(
                in_stock=in_stock, name=new.name or old.name, enabled=enabled
            )
    return [sizes or own for sizes, (own, _) in zip(merged, pairs, strict=True)]

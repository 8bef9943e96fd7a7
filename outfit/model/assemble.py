"""Embedding a catalog's items, and laying them out in the index's order."""

from dataclasses import replace
from typing import TypedDict

import pyarrow as pa
import torch
from torch import Tensor

from outfit.core.console import counted
from outfit.features.arrays import Features
from outfit.features.spill import release_pages, taken_bytes
from outfit.model.catalog import Catalog, slot_numbers
from outfit.model.index import Index
from outfit.model.photos import Photos, slice_features, take_features
from outfit.model.styling import Styling
from outfit.networks.network import Network
from outfit.networks.tensors import Inputs, Items
from outfit.networks.vocabulary import Vocabulary, item_texts

EMBEDDED_TOGETHER = 4096


class Rows(TypedDict):
    catalog: Catalog
    items: Items
    index: Index
    photos: Photos


@torch.no_grad()
def embed_items(
    network: Network,
    vocabulary: Vocabulary,
    styling: Styling,
    columns: list[str],
    table: pa.Table,
    features: Features,
    seen: Tensor,
) -> Items:
    slots, parts = slot_numbers(table), []
    for start in counted(range(0, max(1, len(table)), EMBEDDED_TOGETHER), "Embedding batches of items"):
        rows = slice(start, start + EMBEDDED_TOGETHER)
        some = slice_features(features, rows)
        items = network.embed(Inputs.of(some, slots[rows], vocabulary.encode(item_texts(table[rows], columns))))
        parts.append(replace(items, seen=seen[rows], traits=styling.traits_of(some, slots[rows], table[rows])))
        release_pages()
    return Items.concat(parts)


def lay_out(
    network: Network, table: pa.Table, items: Items, features: Features, thumbnails: pa.Array, hashes: list[str | None]
) -> Rows:
    index, order = Index.build(network.compatibility.targets(items.vectors), items.style_logits, items.slots)
    rows = order.numpy()
    photos = Photos.of(
        take_features(features, rows), taken_bytes(thumbnails, rows), [hashes[row] for row in rows.tolist()]
    )
    return Rows(
        catalog=Catalog(table.take(rows), photos.present.numpy()), items=items[order], index=index, photos=photos
    )

"""The same weights over another catalog. Only items whose photo, slot or words differ are embedded again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from outfit.core.errors import OutfitError
from outfit.data.columns import differs, lined_up
from outfit.features.arrays import Features
from outfit.features.fetch import Download, Fetcher
from outfit.features.photo_encoder import Encoded, PhotoEncoder
from outfit.features.sources import hash_photo, read_photos
from outfit.features.spill import in_parts, joined_bytes, taken_bytes
from outfit.model.assemble import embed_items, lay_out
from outfit.model.catalog import Catalog
from outfit.model.guessing import with_guessed_audiences
from outfit.model.model import Model
from outfit.model.photos import join_features, take_features
from outfit.networks.tensors import Items

REENCODED_TOGETHER = 64


@dataclass(frozen=True)
class NewPhotos:
    """Photos that take the place of a model's own, or belong to items that it lacks."""

    item_ids: list[str]
    features: Features
    thumbnails: pa.Array
    hashes: list[str | None]

    @classmethod
    def of(cls, item_ids: list[str], encoded: Encoded, hashes: Sequence[str | None]) -> Self:
        return cls(item_ids, encoded.features, pa.array(encoded.thumbnails, pa.large_binary()), list(hashes))


def with_catalog(model: Model, table: pa.Table, photos: NewPhotos | None = None) -> Model:
    """`table` is the whole catalog, in any order. Each item that is new to the model must be among `photos`."""
    current = model.catalog.items
    rows = pc.index_in(table["item_id"], current["item_id"].combine_chunks()).fill_null(-1).to_numpy().astype(np.int64)
    places = pc.index_in(table["item_id"], pa.array(photos.item_ids if photos else [], pa.string()))
    photo_rows = np.where(places.is_valid(), len(current) + places.fill_null(0).to_numpy(), rows)
    assert (photo_rows >= 0).all()
    inputs = [name for name in ("slot", *model.info["text_columns"]) if name in table.column_names]
    before = lined_up(
        current.select(["item_id", *(name for name in inputs if name in current.column_names)]), table["item_id"]
    )
    stale = np.flatnonzero(
        np.logical_or.reduce([photo_rows != rows, *(differs(before, table, name) for name in inputs)])
    )
    if not len(stale) and len(table) == len(current):
        table = with_guessed_audiences(table, model.styling, model.features, rows)
        return replace(model, catalog=Catalog(lined_up(table, current["item_id"]), model.catalog.has_photo))

    features, thumbnails, hashes = model.features, model.photos.thumbnails, model.photo_hashes
    if photos:
        features = join_features([features, photos.features])
        thumbnails = joined_bytes(
            each[part] for each in (thumbnails, photos.thumbnails) for part in in_parts(len(each))
        )
        hashes = hashes + photos.hashes
    table = with_guessed_audiences(table, model.styling, features, photo_rows)
    seen = model.items.seen[rows[stale]] * torch.from_numpy(rows[stale] >= 0)
    fresh = embed_items(
        model.network,
        model.vocabulary,
        model.styling,
        model.info["text_columns"],
        table.take(stale),
        take_features(features, photo_rows[stale]),
        seen,
    )
    rows[stale] = len(current) + np.arange(len(stale))
    items = Items.concat([model.items, fresh])[torch.from_numpy(rows)]
    hashes = [hashes[row] for row in photo_rows.tolist()]
    laid_out = lay_out(
        model.network, table, items, take_features(features, photo_rows), taken_bytes(thumbnails, photo_rows), hashes
    )
    return replace(model, **laid_out)


def with_catalog_of(model: Model, other: Model) -> Model:
    """This model's weights, over the other one's items and photos."""
    return with_catalog(model, other.catalog.items, photos_of(other, other_photos(model, other), model))


def other_photos(model: Model, other: Model) -> list[str]:
    """The other model's items of which this one has another photo, or none."""
    own = dict(zip(model.catalog.ids, model.photo_hashes, strict=True))
    theirs = zip(other.catalog.ids, other.photo_hashes, other.catalog.has_photo, strict=True)
    # Format 1 kept no hash of a photo that came over HTTP.
    return [item for item, photo, present in theirs if own.get(item, "") != photo or (present and not photo)]


def photos_of(source: Model, item_ids: list[str], reader: Model) -> NewPhotos | None:
    """Some of a model's photos, as another model reads them."""
    if not item_ids:
        return None
    rows = source.catalog.rows(item_ids)
    hashes, thumbnails = [source.photo_hashes[row] for row in rows], source.photos.thumbnails.take(rows)
    if source.encoder_name == reader.encoder_name:
        return NewPhotos(item_ids, take_features(source.features, rows), thumbnails, hashes)
    encoder, fetcher = PhotoEncoder(reader.encoder_name), Fetcher(source.shop_state.project.photos)
    images, parts = source.catalog.items["image"].take(rows).to_pylist(), []
    for start in range(0, len(rows), REENCODED_TOGETHER):
        some = range(start, min(start + REENCODED_TOGETHER, len(rows)))
        files = [_original(images[n], hashes[n], fetcher) or thumbnails[n].as_py() for n in some]
        parts.append(encoder.encode(files).features)
    return NewPhotos(item_ids, join_features(parts), thumbnails, hashes)


def _original(image: str | None, photo_hash: str | None, fetcher: Fetcher) -> bytes | None:
    """The file that a model's photo came from, if it is still there. Otherwise the thumbnail has to do."""
    with suppress(OutfitError, OSError):
        for answer in read_photos([image], fetcher) if image else ():
            if isinstance(answer, Download) and answer.data and hash_photo(answer.data) == photo_hash:
                return answer.data
    return None

"""Encoding the photos of an update that a model does not have yet."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.project import Project
from outfit.data.dataset import SLOT_HINTS
from outfit.data.reslotting import with_photo_slots
from outfit.data.sheet import Findings, Sheet
from outfit.features.arrays import Features
from outfit.features.extraction import read_pending
from outfit.features.fetch import Fetcher
from outfit.features.photo_encoder import Encoded, PhotoEncoder
from outfit.features.placeholders import PLACEHOLDER_ERROR, find_placeholder_hashes
from outfit.features.sources import is_url
from outfit.features.url_checks import UrlChecks
from outfit.model.model import Model
from outfit.model.photo_slots import reads_slots, slots_in_photos
from outfit.model.photos import join_features, take_features

# Both keep an hourly feed cheap. The URLs that one update has no time for come first in the next.
RECHECK_SECONDS = 30
DOWNLOAD_EVERY_SECONDS = 24 * 3600


@dataclass
class ChangedPhotos:
    item_ids: list[str] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)
    encoded: Encoded | None = None

    def take(self, indices: np.ndarray) -> ChangedPhotos:
        if not self.encoded or not len(indices):
            return ChangedPhotos()
        thumbnails = [self.encoded.thumbnails[index] for index in indices]
        encoded = Encoded(take_features(self.encoded.features, indices), thumbnails, [None] * len(indices))
        return ChangedPhotos(
            [self.item_ids[index] for index in indices], [self.hashes[index] for index in indices], encoded
        )


def encode_changed_photos(
    rows: Sheet, model: Model, project: Project, findings: Findings
) -> tuple[Sheet, ChangedPhotos]:
    """Photos are compared by content. With a bad photo a new item is left out, and an old one kept."""
    if "image" not in rows:
        return rows, ChangedPhotos()
    ids, catalog = rows["item_id"].to_pylist(), model.catalog
    old_hashes = dict(zip(catalog.ids, model.photo_hashes, strict=True))
    old_images = dict(zip(catalog.ids, catalog.items["image"].to_pylist(), strict=True))
    images = {item: image for item, image in zip(ids, rows["image"].to_pylist(), strict=True) if image}
    at_same_url = {
        item: (image, old_hash)
        for item, image in images.items()
        if is_url(image) and image == old_images.get(item) and (old_hash := old_hashes[item])
    }
    fetcher, checks = Fetcher(project.photos), UrlChecks(model.stored.folder)
    urls = (url for url, _ in at_same_url.values())
    if unanswered := checks.refresh(urls, fetcher, RECHECK_SECONDS, DOWNLOAD_EVERY_SECONDS):
        findings.notes.append(f"Photos at URLs that were not checked this time, and stay as they are: {unanswered:,}")
    pending = [
        {"image": image, "source": item}
        for item, image in images.items()
        if item not in at_same_url or checks.is_replaced(*at_same_url[item])
    ]

    changed, encoder = ChangedPhotos(), None
    errors: dict[str, str] = {}
    parts: list[Features] = []
    thumbnails: list[bytes | None] = []
    for batch in read_pending(pa.Table.from_pylist(pending), fetcher, known_hashes=np.array([], "S1")):
        read = batch.to_pylist()
        for photo in read:
            if photo["photo_hash"] and is_url(image := images[photo["source"]]):
                checks.remember(image, photo["photo_hash"], photo["validator"])
        errors |= {photo["source"]: photo["error"] for photo in read if photo["error"]}
        new = [photo for photo in read if photo["photo_hash"] not in (None, old_hashes.get(photo["source"]))]
        if new:
            encoder = encoder or PhotoEncoder(model.encoder_name)
            encoded = encoder.encode([photo["data"] for photo in new])
            parts.append(take_features(encoded.features, np.flatnonzero(encoded.features.present)))
            for photo, thumbnail, error in zip(new, encoded.thumbnails, encoded.errors, strict=True):
                if error:
                    errors[photo["source"]] = error
                else:
                    changed.item_ids.append(photo["source"])
                    changed.hashes.append(photo["photo_hash"])
                    thumbnails.append(thumbnail)
    if any(map(is_url, images.values())):
        checks.save({*old_images.values(), *images.values()})
    if changed.item_ids:
        changed.encoded = Encoded(join_features(parts), thumbnails, [None] * len(thumbnails))
        is_placeholder = _find_placeholders(rows, model, changed, findings)
        errors |= dict.fromkeys(compress(changed.item_ids, is_placeholder), PLACEHOLDER_ERROR)
        changed = changed.take(np.flatnonzero(~is_placeholder))

    failed = np.array([item in errors for item in ids], bool)
    is_new = np.array([item not in old_hashes for item in ids], bool)
    for problem, mask in (("New items left out", failed & is_new), ("Items that keep their photo", failed & ~is_new)):
        details = [f"has a photo that {errors[ids[row]]}" for row in np.flatnonzero(mask)]
        findings.add(f"{problem}, as the new photo is unusable", rows, mask, rows["item_id"], details)
    rows = rows.with_columns({"image": pc.if_else(failed, None, rows["image"])}).without(failed & is_new)
    return _with_open_slots_decided(rows, model, changed, findings), changed


def _find_placeholders(rows: Sheet, model: Model, changed: ChangedPhotos, findings: Findings) -> np.ndarray:
    """Return a mask over `changed`. The catalog's other items count too, since feeds add items one at a time."""
    catalog, ids, hashes = model.catalog.items, pa.array(changed.item_ids), pa.array(changed.hashes)
    names = ("image", "slot", "category")
    new_indices, old_indices = pc.index_in(ids, rows["item_id"]), pc.index_in(ids, catalog["item_id"])
    new = pa.table(
        {name: pc.coalesce(rows.get(name).take(new_indices), catalog[name].take(old_indices)) for name in names}
        | {"photo_hash": hashes}
    )
    # An item whose placeholder was rejected earlier has no hash, but it still has the path.
    stored_hashes = pa.array(model.photo_hashes, pa.string())
    old_hashes = pc.coalesce(stored_hashes, hashes.take(pc.index_in(catalog["image"], new["image"])))
    is_sharing = pc.and_(pc.is_in(old_hashes, hashes), pc.invert(pc.is_in(catalog["item_id"], ids)))
    old = catalog.select(names).append_column("photo_hash", old_hashes).filter(is_sharing)
    placeholders = find_placeholder_hashes(pa.concat_tables([new, old]))
    if len(affected := catalog["item_id"].filter(pc.is_in(stored_hashes, placeholders))):
        findings.notes.append(
            f'{len(affected):,} items of the catalog, such as "{affected[0]}", already have that placeholder photo. '
            "They keep it until they get another photo."
        )
    return np.array(pc.is_in(hashes, placeholders), bool)


def _with_open_slots_decided(rows: Sheet, model: Model, changed: ChangedPhotos, findings: Findings) -> Sheet:
    if SLOT_HINTS not in rows or not changed.encoded or not reads_slots(model.styling):
        return rows
    places = pc.index_in(rows["item_id"], pa.array(changed.item_ids))
    is_open = np.array(pc.and_(rows[SLOT_HINTS].is_valid(), places.is_valid()))
    if not is_open.any():
        return rows
    vectors = changed.encoded.features.vectors[places.filter(is_open).to_numpy()]
    found = slots_in_photos(model.styling, vectors, rows[SLOT_HINTS].filter(is_open))
    findings.add("Slots model-labelled from the photo", rows, is_open, rows["item_id"], found.to_pylist())
    slots = pc.replace_with_mask(pa.nulls(len(rows), pa.string()), is_open, found)
    return replace(rows, table=with_photo_slots(rows.table, slots))

"""Changes to a served catalog. A caller sends values and photos, never a path or a URL."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, Self

import pyarrow as pa
from pydantic import ConfigDict, Field, model_validator

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.settings import Settings
from outfit.core.slots import Slot
from outfit.data.dataset import ITEM_SCHEMA
from outfit.data.publication import PUBLISHED
from outfit.data.sizes import SIZE_COLUMNS
from outfit.features.photo_encoder import Encoded
from outfit.features.sources import hash_photo
from outfit.model.model import Model
from outfit.requests import Text
from outfit.storage.locks import folder_lock
from outfit.updates.apply import Update
from outfit.updates.changes import Changes
from outfit.updates.rebuild import NewPhotos
from serve_app.settings import LOCK_TIMEOUT_SECONDS

MAX_CHANGES = 100_000
MAX_PHOTOS = 64


class ItemChange(Settings):
    """A field that is left out keeps its value. A new item needs a slot and a photo."""

    model_config = ConfigDict(val_json_bytes="base64")

    item_id: str = Field(min_length=1, max_length=1_000, description="The item to change or add")
    price: float | None = Field(None, ge=0, le=1e15, description="Its price, in all of its sizes")
    in_stock: bool | None = Field(None, description="Whether it can be bought, in all of its sizes")
    published: bool | None = Field(None, description="False hides it from shoppers, whatever its stock")
    title: Text | None = Field(None, description="Its name")
    slot: Slot | None = Field(None, description="Its place in a look")
    category: Text | None = Field(None, description='Its kind, such as "Ankle boots"')
    colour: Text | None = Field(None, description="Its colour, in the shop's words")
    gender: Literal["female", "male", "unisex"] | None = Field(None, description="Who it is for")
    age_group: Literal["adult", "kids", "baby"] | None = Field(None, description="What age it is for")
    columns: dict[Text, Text] = Field({}, max_length=64, description="Values for the catalog's own columns")
    photo: bytes | None = Field(None, description="The image file, in base64", repr=False)


class CatalogChanges(Settings):
    items: list[ItemChange] = Field([], max_length=MAX_CHANGES, description="Items to change or add")
    remove: list[Text] = Field([], max_length=MAX_CHANGES, description="The ids of items to remove")
    force: bool = Field(False, description="Apply a change that is refused as too large")
    dry_run: bool = Field(False, description="Check the changes, and apply none")

    @model_validator(mode="after")
    def _check(self) -> Self:
        counts = Counter([*(item.item_id for item in self.items), *set(self.remove)])
        if not counts:
            raise ValueError("give items to change, or ids to remove")
        if repeated := [item_id for item_id, count in counts.items() if count > 1]:
            raise ValueError(f'item "{repeated[0]}" is named twice')
        if len(self.photos) > MAX_PHOTOS:
            raise ValueError(f"a request takes at most {MAX_PHOTOS} photos")
        return self

    @property
    def photos(self) -> dict[str, bytes]:
        return {item.item_id: item.photo for item in self.items if item.photo is not None}

    def as_table(self, catalog_columns: list[str]) -> pa.Table:
        """A row for each item, with null for no change."""
        own = [name for name in catalog_columns if name not in (*ITEM_SCHEMA.names, *SIZE_COLUMNS, PUBLISHED)]
        named = {name for item in self.items for name in item.columns}
        if unknown := sorted(named - set(own)):
            raise OutfitError(
                f'columns: "{unknown[0]}" is not one of the catalog\'s own.{did_you_mean(unknown[0], own)}'
            )
        rows = [{**vars(item), PUBLISHED: item.published, **item.columns} for item in self.items]
        given = [
            field
            for field in (*ITEM_SCHEMA, pa.field(PUBLISHED, pa.bool_()))
            if field.name == "item_id" or any(row.get(field.name) is not None for row in rows)
        ]
        return pa.Table.from_pylist(rows, pa.schema([*given, *((name, pa.string()) for name in sorted(named))]))


def publish_changes(folder: str, changes: CatalogChanges, encode: Callable[[str, list[bytes]], Encoded]) -> str:
    """`encode` takes an encoder's name and photos. Returns the model's version."""
    # Held throughout, so that the photos are encoded for the model that gets them.
    with folder_lock(folder, wait=LOCK_TIMEOUT_SECONDS):
        model, files, photos = Model.load(folder), changes.photos, None
        table = changes.as_table(model.catalog.items.column_names)
        if files:
            encoded = encode(model.encoder_name, list(files.values()))
            for item_id, error in zip(files, encoded.errors, strict=True):
                if error:
                    raise OutfitError(f'The photo of item "{item_id}" {error}.')
            photos = NewPhotos.of(list(files), encoded, list(map(hash_photo, files.values())))
        update = Update.plan(model, Changes(table, changes.remove), photos)
        if update.doubt and not changes.force:
            raise OutfitError(f'Nothing was changed. {update.doubt} If this is meant, send "force": true.')
        return model.stored.version if changes.dry_run else update.publish()

"""The dataset that every reader yields and every later stage reads."""

from dataclasses import dataclass, field
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.project import Project
from outfit.storage.versions import Draft, Stored, open_stored

# Ingest makes the first four: "bought" are pairs from orders. Training adds the others, from rules and decisions.
Split = Literal["train", "valid", "test", "bought", "drawn", "drawn-valid", "rejected", "rejected-valid", "overruled"]

# The user's other columns follow these, as text, under their own names.
ITEM_SCHEMA = pa.schema(
    {
        "item_id": pa.string(),
        "slot": pa.string(),
        "category": pa.string(),  # The user's finest category, such as "Ankle Boots".
        "image": pa.string(),  # An absolute path or a URI.
        "title": pa.string(),
        "price": pa.float64(),
        "in_stock": pa.bool_(),  # Null where stock is not known.
        "gender": pa.string(),  # "female", "male" or "unisex".
        "age_group": pa.string(),  # "adult", "kids" or "baby".
        "colour": pa.string(),
    }
)
# Where an item's words do not settle its slot, this column has the slots that they favour, and its photo decides.
SLOT_HINTS, NO_HINT = "slot_hints", "none"
# An outfit's items are distinct, and in slot order.
OUTFIT_SCHEMA = pa.schema({"outfit_id": pa.string(), "split": pa.string(), "item_ids": pa.list_(pa.string())})


def stored_project(stored: Stored) -> Project:
    """The project that a dataset or a model was made from."""
    return Project.from_stored(stored.info["project"])


@dataclass(frozen=True)
class Dataset:
    items: pa.Table
    outfits: pa.Table
    # Columns of `items` that describe the product, and so are model inputs. Never ids, file names or links.
    tag_columns: list[str] = field(default_factory=list)
    # Kept here, so that later stages need only the workspace.
    project: Project = field(default_factory=lambda: Project.parse({"items": ""}))
    version: str = ""

    @classmethod
    def load(cls, folder: str) -> Self:
        stored = open_stored(folder, "dataset")
        with stored.open("items.parquet") as items, stored.open("outfits.parquet") as outfits:
            tables = pq.read_table(items), pq.read_table(outfits)
        return cls(*tables, stored.info["tag_columns"], stored_project(stored), stored.version)

    def write(self, draft: Draft) -> None:
        with draft.open("items.parquet") as items, draft.open("outfits.parquet") as outfits:
            pq.write_table(self.items, items)
            pq.write_table(self.outfits, outfits)
        draft.info.update(tag_columns=self.tag_columns, project=self.project.to_dict())

    @property
    def text_columns(self) -> list[str]:
        """Those whose words a model reads."""
        return list(dict.fromkeys(["title", "category", "colour", *self.tag_columns]))

    def outfits_in(self, split: Split) -> list[list[str]]:
        return self.outfits.filter(pc.field("split") == split)["item_ids"].to_pylist()

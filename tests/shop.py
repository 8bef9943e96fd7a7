"""A shop that lives with the product: it edits its files, sends feeds, and runs the commands."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from jobs.update import update_model
from outfit import Stylist
from outfit.pipeline.ingesting import ingest_project
from outfit.pipeline.stages import Stages
from outfit.storage.workspace import Workspace
from tests.photo_files import ENCODER, READER, extract_locally

PROJECT = f"""\
items: items.csv
outfits: outfits.csv
recipes:
  default: {{encoder: {ENCODER}, styles: 4, epochs: 9, min_epochs: 1, batch_size: 128, beta: 4, gamma: 0, blend: false}}
  paicm: {{encoder: {ENCODER}, epochs: 1, hidden: 16, prototypes: 4}}
"""


@dataclass(frozen=True)
class Shop:
    folder: Path

    @classmethod
    def open(cls, wardrobe, encoded, folder):
        shop = cls(Path(shutil.copytree(wardrobe, folder)))
        shutil.copytree(encoded.features, shop.work.features)
        (folder / "project.yaml").write_text(PROJECT)
        shop.ingest()
        shop.train()
        return shop

    @property
    def work(self):
        return Workspace(self.folder / "work")

    @property
    def model(self):
        return self.work.model("default")

    def stylist(self):
        return Stylist.load(self.model)

    def items(self):
        return {row["item_id"]: row for row in self.stylist().model.catalog.items.to_pylist()}

    def edit(self, name, change):
        """`change` takes a table's rows, and changes them in place."""
        with (self.folder / name).open(newline="") as file:
            rows = list(csv.DictReader(file))
        change(rows)
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def edit_item(self, item, **cells):
        self.edit("items.csv", lambda rows: next(row for row in rows if row["id"] == item).update(cells))

    def drop_outfits(self, count):
        gone = {f"look{number}" for number in range(1, count + 1)}
        self.edit(
            "outfits.csv",
            lambda rows: rows.__setitem__(slice(None), [row for row in rows if row["outfit_id"] not in gone]),
        )

    def feed(self, table, **options):
        (self.folder / "feed.csv").write_text(table)
        return update_model(self.model, str(self.folder / "feed.csv"), **options)

    def ingest(self, **options):
        ingest_project(self.folder / "project.yaml", None, self.work, **options)
        extract_locally(self.work, READER)

    def train(self, name="default", settings=None, **options):
        """Without Ray Train, which takes longer to start than these fits do. Returns whether anything was trained."""
        stages = Stages(self.work, "cpu")
        with mock.patch.object(stages, "learn", wraps=stages.learn) as training:
            stages.train(name, settings or {}, **options)
        return training.called

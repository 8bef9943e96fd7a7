"""The share of a catalog's wearable items that get their slot from title and photo alone.

python -m benchmarks.slots WORK

WORK has a catalog whose categories settle its slots, and its features. Those slots are the right answers.
"""

import argparse
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.recipes import Recipe, named_recipe
from outfit.data.categories import assign_slots
from outfit.data.columns import column_of
from outfit.data.dataset import NO_HINT, SLOT_HINTS, Dataset
from outfit.data.sheet import Findings, Sheet
from outfit.features.store import FeatureStore
from outfit.model.photo_slots import slots_in_photos
from outfit.storage.workspace import Workspace
from outfit.training.taste import workspace_styling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work")
    workspace = Workspace(parser.parse_args().work)
    dataset, recipe = Dataset.load(workspace.dataset), named_recipe("default", {}, {})
    assert isinstance(recipe, Recipe)
    items = dataset.items.filter(column_of(dataset.items, SLOT_HINTS).is_null())
    by_words = assign_slots(Sheet("", items.select(["item_id", "title"]), np.arange(len(items))), [], {}, Findings())
    vectors = FeatureStore(workspace, recipe.reader).load(items["item_id"]).vectors
    styling = workspace_styling(workspace, recipe.reader, dataset)
    found = slots_in_photos(styling, vectors, by_words[SLOT_HINTS].fill_null(NO_HINT))
    right = np.array(pc.and_(pc.equal(found, items["slot"]), by_words[SLOT_HINTS].is_valid()))
    is_worn = np.array(pc.not_equal(items["slot"], pa.scalar("other")))
    print(
        json.dumps(
            {"wearable": int(is_worn.sum()), "right": right[is_worn].mean(), "others right": right[~is_worn].mean()}
        )
    )


if __name__ == "__main__":
    main()

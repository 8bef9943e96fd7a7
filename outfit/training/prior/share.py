"""How much a model needs the prior, and the drawn outfits that a workspace keeps for it."""

import heapq

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.rules import SlotRules
from outfit.core.settings import fingerprint
from outfit.core.slots import SLOTS
from outfit.data.dataset import OUTFIT_SCHEMA, Dataset
from outfit.features.store import FeatureStore
from outfit.model.guessing import with_guessed_audiences
from outfit.networks.tensors import PAD
from outfit.networks.vocabulary import item_texts
from outfit.storage.checksums import of_bytes
from outfit.storage.files import filesystem, remove_tree, write_bytes
from outfit.storage.workspace import Workspace
from outfit.training.audiences import with_audience_reader
from outfit.training.prior.drawing import Drawing
from outfit.training.taste import workspace_styling

# The prior fades out as real outfits reach either of these: a count, or a mean number of outfits for each item.
ENOUGH_OUTFITS, ENOUGH_USES = 4_000, 2.0
MOST_ITEMS = 12_000
MOST_DRAWN, DRAWN_PER_ITEM = 12_000, 4
HELD_OUT_EVERY = 25
SKETCH_SIZE = 64


def prior_share(dataset: Dataset) -> float:
    """1 with no training outfits, and 0 once there are enough."""
    train = dataset.outfits.filter(pc.field("split") == "train")["item_ids"]
    uses = len(pc.list_flatten(train)) / max(1, len(_wearable(dataset)))
    return max(0.0, 1 - max(len(train) / ENOUGH_OUTFITS, uses / ENOUGH_USES))


def catalog_sketch(dataset: Dataset) -> list[str]:
    """A fixed sample of the items, whose overlap with a later one tells how much of the catalog is new."""
    return heapq.nsmallest(
        SKETCH_SIZE, (of_bytes(item.encode())[:8] for item in _wearable(dataset)["item_id"].to_pylist())
    )


def drawn_outfits(workspace: Workspace, dataset: Dataset, reader: str, slot_rules: SlotRules) -> pa.Table:
    """In the splits "drawn" and "drawn-valid". The same dataset, features and rules always give the same ones."""
    store, cache_directory = FeatureStore(workspace, reader), f"{workspace.runs}/drawn"
    directory = f"{cache_directory}/{fingerprint(dataset.version, store.version, dataset.project.styling_rules)}"
    uri = f"{directory}/{fingerprint(slot_rules)}.parquet"
    if not filesystem(uri).exists(uri):
        file = pa.BufferOutputStream()
        pq.write_table(_draw(workspace, dataset, reader, slot_rules), file)
        if not filesystem(uri).exists(directory):
            remove_tree(cache_directory)
        write_bytes(uri, file.getvalue().to_pybytes())
    return pq.read_table(pa.BufferReader(filesystem(uri).cat_file(uri))).cast(OUTFIT_SCHEMA)


def _draw(workspace: Workspace, dataset: Dataset, reader: str, slot_rules: SlotRules) -> pa.Table:
    items, store = _wearable(dataset), FeatureStore(workspace, reader)
    items = items.filter(pc.field("slot").isin([slot for slot in SLOTS if slot_rules.capacity(slot)]))
    items = items.filter(pa.array(store.photo_hashes(items["item_id"]), pa.string()).is_valid())
    if not len(items):
        return OUTFIT_SCHEMA.empty_table()
    items = items.take(np.sort(np.random.default_rng(0).permutation(len(items))[:MOST_ITEMS]))
    features = store.load(items["item_id"])
    styling = with_audience_reader(workspace_styling(workspace, reader, dataset), items, features)
    items = with_guessed_audiences(items, styling, features)
    drawing = Drawing(styling, slot_rules, items, features, item_texts(items, dataset.text_columns))
    members = drawing.outfits(min(MOST_DRAWN, DRAWN_PER_ITEM * len(items))).numpy()
    starts = np.concatenate([[0], (members != PAD).sum(1).cumsum()])
    outfits = pa.ListArray.from_arrays(starts, items["item_id"].combine_chunks().take(members[members != PAD]))
    numbers = np.arange(len(members))
    splits = np.where(numbers % HELD_OUT_EVERY == HELD_OUT_EVERY - 1, "drawn-valid", "drawn")
    return pa.table([numbers.astype(str), splits, outfits], schema=OUTFIT_SCHEMA)


def _wearable(dataset: Dataset) -> pa.Table:
    return dataset.items.filter(pc.field("slot") != "other")

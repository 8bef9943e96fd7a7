"""A large synthetic catalog for timing, made from a real model's.

Each new item's features lie between those of a real item and one of its nearest neighbours, with noise, and go through
the real network. The vectors are therefore clustered as a real catalog's are. Prices and stock are random.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F

from outfit.model.assemble import embed_items, lay_out
from outfit.model.model import Model
from outfit.model.photos import slice_features, take_features
from outfit.model.repository import ModelRepository
from outfit.networks.tensors import Items
from outfit.storage.versions import find_stored

NEIGHBOURS = 16
NOISE = 0.25
MADE_TOGETHER = 8192


def enlarged(model_directory: str, size: int, output_directory: str) -> str:
    """A model directory with `size` items, which is made once."""
    model = Model.load(model_directory)
    directory = f"{output_directory}/{model.stored.version}-{size}"
    if not find_stored(directory, "model"):
        ModelRepository(directory).commit_model(_enlarge(model, size))
    return directory


def _enlarge(model: Model, size: int) -> Model:
    random, real = np.random.default_rng(0), len(model.catalog)
    unit = F.normalize(model.photos.vectors.float(), dim=1)
    neighbours = torch.cat([(part @ unit.T).topk(NEIGHBOURS).indices for part in unit.split(1024)]).numpy()
    sources = np.concatenate([np.arange(real), random.integers(real, size=size - real)])
    table = model.catalog.items.take(sources)
    made = {
        "item_id": pa.array([*model.catalog.ids, *(f"made-{number}" for number in range(real, size))]),
        "price": pa.array(random.lognormal(3.5, 0.7, size).round(2)),
        "in_stock": pa.array(random.random(size) < 0.9),
    }
    table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | made)
    features, parts = take_features(model.features, sources), [model.items]
    spreads = {name: getattr(model.photos, name).float().std(0) for name in ("vectors", "details")}
    torch.manual_seed(0)
    for start in range(real, size, MADE_TOGETHER):
        rows = slice(start, start + MADE_TOGETHER)
        count = len(sources[rows])
        others, shares = neighbours[sources[rows], random.integers(NEIGHBOURS, size=count)], torch.rand(count, 1) / 2
        for name, spread in spreads.items():
            own = torch.from_numpy(getattr(features, name)[rows])
            mixed = own.float().lerp(getattr(model.photos, name)[others].float(), shares)
            own.copy_(mixed + NOISE * spread * torch.randn_like(mixed))
        some = slice_features(features, rows)
        columns, new = model.info["text_columns"], torch.zeros(count, dtype=torch.long)
        parts.append(embed_items(model.network, model.vocabulary, model.styling, columns, table[rows], some, new))
    nothing = pa.nulls(size, pa.large_binary())
    return replace(model, **lay_out(model.network, table, Items.concat(parts), features, nothing, [None] * size))

"""Updates and ingests in any order, against a plain record of who spoke last."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

from outfit.data.dataset import ITEM_SCHEMA
from outfit.data.difference import Difference
from outfit.data.sizes import Size, pack_sizes, sizes_of, with_sizes
from outfit.data.stamps import Stamps, changed_facts, stated_facts
from outfit.updates.changes import Changes, changed_catalog, spelt_out
from outfit.updates.merge import newest_catalog

ITEMS = {"a": ["a"], "b": ["b"], "c": ["c-s", "c-m"], "d": ["d", "d-m"]}


def as_table(facts):
    """`facts` has titles by item, and (stock, price) by item and SKU."""
    ids = [item for item in ITEMS if item in facts]
    table = pa.Table.from_pylist([{"item_id": item, "title": facts[item]} for item in ids], ITEM_SCHEMA)
    sizes = [
        {sku: Size(facts[item, sku, "in_stock"], facts[item, sku, "price"]) for sku in ITEMS[item]} for item in ids
    ]
    return with_sizes(table, np.arange(len(ids)), sizes)


def facts_in(table):
    facts = dict(zip(table["item_id"].to_pylist(), table["title"].to_pylist(), strict=True))
    for item, sizes in zip(table["item_id"].to_pylist(), sizes_of(table), strict=True):
        facts |= {
            (item, sku, name): getattr(size, name) for sku, size in sizes.items() for name in ("in_stock", "price")
        }
    return facts


def as_update(key, value):
    if isinstance(key, str):
        return pa.table({"item_id": [key], "title": [value]})
    item, sku, name = key
    if len(ITEMS[item]) == 1:
        return pa.table({"item_id": [item], name: [value]})
    return pa.table({"item_id": [item], **pack_sizes([{sku: Size(**{name: value})}])})


@pytest.mark.parametrize("seed", range(25))
def test_the_newest_word_on_each_fact_wins(seed):
    chance, clock = random.Random(seed), itertools.count(1)
    in_file = dict.fromkeys(ITEMS, "x")
    for item, skus in ITEMS.items():
        for sku in skus:
            in_file |= {(item, sku, "in_stock"): True, (item, sku, "price"): 1.0}
    expected, served, changed, heard = dict(in_file), as_table(in_file), Stamps(next(clock)), Stamps(next(clock))
    for _ in range(40):
        key = chance.choice(list(in_file))
        value = chance.choice(
            ["x", "y"] if isinstance(key, str) else [True, False] if key[2] == "in_stock" else [1.0, 2.0]
        )
        step = chance.choice(["update", "update", "ingest", "ingest", "train"])
        if step == "update":
            changes = Changes(as_update(key, value))
            words = spelt_out(served, changes)
            served, heard = changed_catalog(served, words, changes), heard.marked(stated_facts(words), next(clock))
            expected[key] = value
        elif step == "ingest" and in_file[key] != value:
            changed = changed.marked(changed_facts(as_table(in_file), as_table(in_file | {key: value})), next(clock))
            in_file[key] = expected[key] = value
        elif step == "train":
            served, heard = newest_catalog(served, heard, as_table(in_file), changed), Stamps(next(clock))
            assert facts_in(served) == expected
            assert not Difference.between(served, as_table(expected))

"""All that a model learns from: the shop's outfits, orders and decisions, and outfits drawn by the styling rules."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, compress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.recipes import AnyRecipe, PaicmRecipe, Recipe
from outfit.core.rules import SlotRules
from outfit.data.columns import column_of
from outfit.data.dataset import Dataset
from outfit.model.decisions import Decisions
from outfit.storage.files import filesystem, write_bytes
from outfit.storage.versions import DECISIONS, find_stored
from outfit.storage.workspace import Workspace
from outfit.training.prior.share import drawn_outfits, prior_share

# After the first few, one decided look in this many is held out, so that new weights are judged by decisions too.
LEARNT_FIRST, HELD_OUT_EVERY = 20, 5
# Fewer validation outfits would choose by luck, so they are learnt from instead.
LEAST_VALID = 20
# PAICM, which learns from pairs, has enough with this many outfits. Drawn ones make up a smaller number to the second.
ENOUGH_TO_EXPLAIN, DRAWN_TO_EXPLAIN = 300, 3_000
SHOP, ORDERS, APPROVED, REJECTED, DRAWN = "shop", "orders", "approved", "rejected", "drawn"


def snapshot_decisions(workspace: Workspace, name: str, run_name: str, keep_existing: bool = False) -> Workspace:
    """Return `workspace` with a copy of the current decisions of the model `name`, for training to read.

    Each recipe and run has its own copy. Later decisions apply to serving at once, and to the next training.
    """
    uri = f"{workspace.runs}/{name}/{run_name}-{DECISIONS}"
    if not (keep_existing and filesystem(uri).exists(uri)):
        stored, content = find_stored(workspace.model(name), "model"), pa.BufferOutputStream()
        pq.write_table((Decisions.read(stored) if stored else Decisions()).log, content)
        write_bytes(uri, content.getvalue().to_pybytes())
    return Workspace(workspace.root, decisions=uri)


def load_lessons(workspace: Workspace, recipe: Recipe) -> Dataset:
    """`real_lessons`, with drawn outfits if they are too few. The paper's network has no styling rules."""
    dataset = real_lessons(workspace)
    if not needs_prior(dataset, recipe):
        return dataset
    drawn = drawn_outfits(workspace, dataset, recipe.reader, recipe.rules)
    drawn = drawn.append_column("source", pa.repeat(DRAWN, len(drawn)))
    return replace(dataset, outfits=pa.concat_tables([dataset.outfits, drawn]))


def needs_prior(dataset: Dataset, recipe: AnyRecipe) -> bool:
    if isinstance(recipe, PaicmRecipe):
        return bool(recipe.reader) and prior_share(dataset) > 0 and len(dataset.outfits_in("train")) < ENOUGH_TO_EXPLAIN
    return recipe.prior and recipe.network == "set" and prior_share(dataset) > 0


def explaining_lessons(workspace: Workspace, reader: str | None) -> Dataset:
    """For PAICM: the dataset, with drawn outfits among its training ones if those are too few."""
    dataset = Dataset.load(workspace.dataset)
    if not (reader and needs_prior(dataset, PaicmRecipe.parse({}))):
        return dataset
    # One PAICM explains for every recipe, so it takes the default recipe's slot rules.
    slot_rules = SlotRules.parse(dataset.project.recipes.get("default", {}).get("rules", {}))
    drawn = drawn_outfits(workspace, dataset, reader, slot_rules)
    drawn = drawn.filter(pc.field("split") == "drawn")[:DRAWN_TO_EXPLAIN]
    drawn = drawn.set_column(1, "split", pa.repeat("train", len(drawn)))
    return replace(dataset, outfits=pa.concat_tables([dataset.outfits, drawn]))


def real_lessons(workspace: Workspace) -> Dataset:
    """The dataset with the decisions. Its outfits now also have a `source`."""
    files, decisions = filesystem(workspace.root), Decisions()
    if workspace.decisions:
        decisions = Decisions(pq.read_table(pa.BufferReader(files.cat_file(workspace.decisions))))
    dataset = with_decisions(Dataset.load(workspace.dataset), decisions)
    splits = dataset.outfits["split"]
    if len(dataset.outfits_in("valid")) < LEAST_VALID:
        splits = pc.replace_substring_regex(pc.replace_substring(splits, "-valid", ""), "^valid$", "train")
    return replace(dataset, outfits=dataset.outfits.set_column(1, "split", splits))


def with_decisions(dataset: Dataset, decisions: Decisions) -> Dataset:
    outfits = dataset.outfits.append_column("source", _sources(dataset.outfits))
    if not decisions:
        return replace(dataset, outfits=outfits)
    known, own = set(dataset.items["item_id"].to_pylist()), list(map(frozenset, outfits["item_ids"].to_pylist()))
    approved, rejected, bans = (decisions.looks(said).to_pylist() for said in ("approve", "reject", "ban"))
    pairs = {frozenset(ban["item_ids"]) for ban in bans}
    refused = {frozenset(look["item_ids"]) for look in rejected}

    def is_overruled(items: frozenset[str]) -> bool:
        return items in refused or not pairs.isdisjoint(map(frozenset, combinations(items, 2)))

    overruled = pc.and_(pa.array(map(is_overruled, own), pa.bool_()), pc.not_equal(outfits["split"], "test"))
    outfits = outfits.set_column(1, "split", pc.if_else(overruled, "overruled", outfits["split"]))
    given = set(compress(own, pc.equal(outfits["source"], SHOP).to_pylist()))
    # An approved look is still good without an item that has gone. A rejected one may have been rejected for it.
    liked = [
        look | {"item_ids": [item for item in look["item_ids"] if item in known]}
        for look in approved
        if (items := frozenset(look["item_ids"])) not in given and not is_overruled(items)
    ]
    disliked = [look for look in (*rejected, *bans) if known.issuperset(look["item_ids"])]
    added = [*_rows(liked, APPROVED, ("train", "valid")), *_rows(disliked, REJECTED, ("rejected", "rejected-valid"))]
    return replace(dataset, outfits=pa.concat_tables([outfits, pa.Table.from_pylist(added, outfits.schema)]))


def _rows(looks: list[dict[str, Any]], source: str, splits: tuple[str, str]) -> list[dict[str, Any]]:
    looks = sorted((look for look in looks if len(look["item_ids"]) > 1), key=lambda look: look["position"])
    return [
        {
            "outfit_id": look["look_id"],
            "split": splits[number >= LEARNT_FIRST and int(look["look_id"][1:], 16) % HELD_OUT_EVERY == 0],
            "item_ids": look["item_ids"],
            "source": source,
        }
        for number, look in enumerate(looks)
    ]


def from_source(dataset: Dataset, source: str) -> Dataset:
    outfits = dataset.outfits
    return replace(dataset, outfits=outfits.filter(pc.equal(_sources(outfits), source)))


def _sources(outfits: pa.Table) -> pa.ChunkedArray:
    return pc.coalesce(column_of(outfits, "source"), pc.if_else(pc.equal(outfits["split"], "bought"), ORDERS, SHOP))


def count_lessons(dataset: Dataset) -> dict[str, int]:
    """By source, the outfits that are learnt from or chosen on."""
    used = dataset.outfits.filter(~pc.field("split").isin(["test", "overruled"]))
    return dict(Counter(_sources(used).to_pylist()))

"""Train, valid and test, with near-duplicate outfits on the same side."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import chain, combinations

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from outfit.data.sheet import Findings

HELD_OUT_SHARE = 0.1
# Near-duplicates share this much of the larger outfit. The later values are for when those chain into one group.
SHARED = (1 / 2, 2 / 3, 1.0)
# Of the outfits that hold one pair of items, each is compared with this many others, which keeps the time linear.
NEIGHBOURS = 32


def similar_pairs(outfits: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of outfits with 2 or more items in common and at least half of the larger: left, right and that share."""
    numbers: dict[str, int] = {}
    coded = [sorted(numbers.setdefault(item, len(numbers)) for item in outfit) for outfit in outfits]
    sizes = np.array([len(outfit) for outfit in coded])
    members = np.fromiter(chain.from_iterable(coded), np.int64)
    holds = sparse.csr_array((np.ones(len(members), np.int8), members, np.r_[0, sizes.cumsum()]))

    # In sorted order, outfits that are alike are neighbours.
    order = sorted(range(len(coded)), key=coded.__getitem__)
    keys = np.fromiter((a * len(numbers) + b for row in order for a, b in combinations(coded[row], 2)), np.int64)
    owners = np.repeat(order, (sizes * (sizes - 1) // 2)[order])
    by_key = np.argsort(keys, kind="stable")
    keys, owners = keys[by_key], owners[by_key]

    found = []
    for gap in range(1, NEIGHBOURS + 1):
        same = np.flatnonzero(keys[:-gap] == keys[gap:])
        left, right = owners[same], owners[same + gap]
        shares = holds[left].multiply(holds[right]).sum(axis=1) / np.maximum(sizes[left], sizes[right])
        near = shares >= SHARED[0]
        found.append((left[near], right[near], shares[near]))
    left, right, shares = map(np.concatenate, zip(*found, strict=True))
    return left, right, shares


def complete_splits(outfits: pa.Table, findings: Findings, products: Mapping[str, str]) -> pa.Table:
    """Keep the given splits, take a missing one out of train, and report overlap. Items of one product count as one."""
    item_ids = [list({products.get(item, item) for item in ids}) for ids in outfits["item_ids"].to_pylist()]
    splits = np.array(outfits["split"].fill_null("train").to_pylist(), object)
    if 0 < outfits["split"].null_count < len(outfits):
        findings.notes.append(f"{outfits['split'].null_count:,} outfit(s) name no split, and count as train.")
    left, right, shares = similar_pairs(item_ids)

    missing = [split for split in ("valid", "test") if split not in splits]
    if missing and (free := splits == "train").any():
        for shared in SHARED:
            near = shares >= shared
            graph = sparse.coo_array((np.ones(near.sum(), bool), (left[near], right[near])), shape=(len(splits),) * 2)
            chosen = _hold_out(connected_components(graph, directed=False)[1], item_ids, free, missing)
            if all(np.sum(chosen == split) >= HELD_OUT_SHARE * free.sum() / 2 for split in missing):
                break
        splits[free] = chosen[free]
        findings.notes.append(
            f"No {' or '.join(missing)} split was given, so ingest made one. Outfits that share {shared:.0%} of their "
            "items are on the same side."
        )

    trained = {item for ids, split in zip(item_ids, splits, strict=True) if split == "train" for item in ids}
    near_train = np.zeros(len(splits), bool)
    left, right = left[shares >= SHARED[1]], right[shares >= SHARED[1]]
    for own, other in (left, right), (right, left):
        is_trained = splits[other] == "train"
        near_train[own[is_trained]] = True
    for split in ("valid", "test"):
        rows = np.flatnonzero(splits == split)
        if items := {item for row in rows for item in item_ids[row]}:
            findings.notes.append(
                f"Overlap of {split} with train: {near_train[rows].sum():,} of {len(rows):,} outfits are "
                f"near-duplicates, and {len(items & trained) / len(items):.0%} of its items occur there."
            )
    return outfits.set_column(1, "split", pa.array(splits, pa.string()))


def _hold_out(groups: np.ndarray, outfits: list[list[str]], free: np.ndarray, wanted: list[str]) -> np.ndarray:
    """Fill each wanted split with whole groups, in an order that depends on their items and not on the file's order."""
    keys: dict[int, bytes] = {}
    for group, ids in zip(groups[free].tolist(), (outfits[row] for row in np.flatnonzero(free)), strict=True):
        key = hashlib.sha256("\n".join(sorted(ids)).encode()).digest()
        keys[group] = min(key, keys.get(group, key))
    sizes = np.bincount(groups[free], minlength=groups.max() + 1)
    room = dict.fromkeys(wanted, max(1, round(HELD_OUT_SHARE * free.sum())) if free.sum() > len(wanted) else 0)
    sides = np.full(len(sizes), "train", object)
    # Hashed again, since the least of many keys is small and would put large groups first.
    for group in sorted(keys, key=lambda group: hashlib.sha256(keys[group]).digest()):
        split = max(room, key=room.__getitem__)
        if sizes[group] <= room[split]:
            sides[group] = split
            room[split] -= sizes[group]
    return sides[groups]

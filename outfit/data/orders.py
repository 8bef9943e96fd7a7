"""From an order export to the pairs of items that are bought together more than by chance. Nothing else is kept."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import pdtrc

from outfit.core.project import OrderSource
from outfit.core.rules import SlotRules
from outfit.core.slots import SLOT_INDEX, SLOTS, Slot
from outfit.data.columns import column_of
from outfit.data.dataset import OUTFIT_SCHEMA, SLOT_HINTS
from outfit.data.order_lines import read_order_lines
from outfit.data.sheet import Findings, distinct, map_distinct

# A larger order is a reseller's, or a whole family's.
MOST_ITEMS = 20
LEAST_ORDERS = 2
MOST_CHANCE = 0.01
MOST_PAIRS = 50_000


def read_bought_pairs(source: OrderSource, known: Mapping[str, str], items: pa.Table, findings: Findings) -> pa.Table:
    """As outfits of two items, in the split "bought". `known` holds every name of an item."""
    lines = read_order_lines(source, known, findings)
    ids = items["item_id"].combine_chunks()
    rows = pc.index_in(map_distinct(lines["item"], known.get, pa.string()), ids)
    names, orders = distinct(lines["order"])
    kept = np.array(rows.is_valid())
    bought = (
        sparse.coo_array(
            (np.ones(kept.sum(), bool), (orders[kept], rows.drop_null().to_numpy())), (len(names), len(ids))
        )
        .tocsr()
        .astype(np.int32)
    )
    sizes = bought.sum(1)
    bought, sizes = bought[sizes <= MOST_ITEMS], sizes[sizes <= MOST_ITEMS]

    together = sparse.triu(bought.T @ bought, 1).tocoo()
    one, other, counts = (part[together.data >= LEAST_ORDERS] for part in (*together.coords, together.data))
    sold = bought.sum(0)
    # If the items of all orders were shuffled, the two would meet this often.
    expected = sold[one] / max(1, sold.sum()) ** 2 * sold[other] * (sizes * (sizes - 1)).sum()
    chances = pdtrc(counts - 1, expected)
    slots = np.array([SLOT_INDEX[slot] for slot in items["slot"].to_pylist()])
    chosen = np.flatnonzero((chances < MOST_CHANCE) & _could_be_worn(items, slots, one, other))
    chosen = chosen[np.argsort(chances[chosen], kind="stable")[:MOST_PAIRS]]
    findings.notes.append(
        f"{lines.name}: {len(chosen):,} pairs that could be worn together are bought together more than by chance, "
        f"in {len(names):,} orders. {len(names) - len(sizes):,} orders of over {MOST_ITEMS} items were not used."
    )
    pairs = sorted(
        [item for _, item in sorted((slots[row], ids[row].as_py()) for row in pair)]
        for pair in zip(one[chosen], other[chosen], strict=True)
    )
    return pa.table([[f"pair-{n}" for n in range(len(pairs))], ["bought"] * len(pairs), pairs], schema=OUTFIT_SCHEMA)


@cache
def go_together(slot: Slot, other: Slot) -> bool:
    return SlotRules().has_room([slot], other) and "other" not in (slot, other)


def _could_be_worn(items: pa.Table, slots: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A pair whose slots are still open is looked at again once photos have decided them."""
    is_open = np.array(column_of(items, SLOT_HINTS).is_valid())
    fits = np.array([[go_together(a, b) for b in SLOTS] for a in SLOTS])[slots[one], slots[other]]
    fits |= is_open[one] | is_open[other]
    for column, usual in (("gender", "unisex"), ("age_group", "adult")):
        values = np.array(items[column].fill_null(usual).to_pylist())
        fits &= (values[one] == values[other]) | (values[one] == "unisex") | (values[other] == "unisex")
    return fits

"""How one state of a catalog differs from another, by kind of change, and whether that is too much to trust."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_names, differs, side_by_side
from outfit.data.publication import PUBLISHED, compute_published_mask
from outfit.data.sizes import OFFER_COLUMNS

# Of the items for sale, the share that one change may take away. A file that is cut off does so by silence.
MOST_LOST_BY_SILENCE = 0.2
MOST_LOST = 0.5
# A price that moves by more than this factor may be in cents, or in another currency.
PRICE_JUMP = 5
# A change to fewer items than this is never refused.
FEW = 10
EXAMPLES = 3


@dataclass(frozen=True)
class Difference:
    kinds: dict[str, pa.ChunkedArray]  # The ids of the items with each kind of change.
    for_sale: int  # Before the change.
    lost: int  # Of those, the ones that are sold out, unpublished or gone after it.
    jumped: int  # And the ones whose price jumps.

    @classmethod
    def between(cls, before: pa.Table, after: pa.Table, new_photos: Sequence[str] = ()) -> Self:
        ids, old, new = side_by_side(before, after)
        was, is_now = (np.array(side["item_id"].is_valid()) for side in (old, new))
        sold, sells = (np.array(side["in_stock"].fill_null(True)) for side in (old, new))
        # One mask for both sides: either may be a few rows, which alone cannot show that the catalog has prices.
        sides = [
            side.select([name for name in ("price", PUBLISHED) if name in side.column_names]) for side in (old, new)
        ]
        was_published, is_published = np.split(
            compute_published_mask(pa.concat_tables(sides, promote_options="default")), 2
        )
        was_for_sale = was & sold & was_published
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = new["price"].to_numpy() / old["price"].to_numpy()
        to_items = {
            "sold out": sold & ~sells,
            "back in stock": sells & ~sold,
            "with a new price": differs(old, new, "price"),
        }
        offers = np.logical_or.reduce(
            [differs(old, new, name) for name in OFFER_COLUMNS if name in column_names(old, new)]
        )
        to_items["with other changes to stock or sizes"] = offers & ~np.logical_or.reduce(list(to_items.values()))
        to_items |= {"unpublished": was_published & ~is_published, "published": is_published & ~was_published}
        to_items["with a new photo"] = np.array(pc.is_in(ids, pa.array(new_photos, pa.string())))
        for name in column_names(old, new):
            if name not in ("item_id", PUBLISHED, *OFFER_COLUMNS):
                to_items[f'with another "{name}"'] = differs(old, new, name)
        masks = {"added": ~was, "removed": ~is_now} | {kind: mask & was & is_now for kind, mask in to_items.items()}
        return cls(
            {kind: ids.filter(mask) for kind, mask in masks.items() if mask.any()},
            for_sale=int(was_for_sale.sum()),
            lost=int((was_for_sale & ~(is_now & sells & is_published)).sum()),
            jumped=int((was_for_sale & ((ratio > PRICE_JUMP) | (ratio < 1 / PRICE_JUMP))).sum()),
        )

    def __bool__(self) -> bool:
        return bool(self.kinds)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in self.counts().items()) or "no change"

    def counts(self) -> dict[str, int]:
        return {kind: len(ids) for kind, ids in self.kinds.items()}

    def lines(self) -> list[str]:
        return [
            f"  {len(ids):,} {kind}: {', '.join(ids[:EXAMPLES].to_pylist())}{', ...' * (len(ids) > EXAMPLES)}"
            for kind, ids in self.kinds.items()
        ]

    def doubt(self, most_lost: float) -> str | None:
        """Why this looks like an accident, if it does."""
        if self.lost >= FEW and self.lost > most_lost * self.for_sale:
            action = "unpublish, sell out or remove" if "unpublished" in self.kinds else "sell out or remove"
            return f"It would {action} {self.lost:,} of the {self.for_sale:,} items that are for sale."
        if self.jumped >= FEW and self.jumped > MOST_LOST_BY_SILENCE * self.for_sale:
            return f"It would move {self.jumped:,} of {self.for_sale:,} prices by more than a factor of {PRICE_JUMP}."
        return None

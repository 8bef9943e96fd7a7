"""What the decisions mean for one catalog: which items, pairs and looks may be offered."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from outfit.core.look_ids import look_id
from outfit.model.catalog import GONE, Catalog
from outfit.model.conditions import Condition, Masked
from outfit.model.decisions import Decisions
from outfit.model.look_lists import LookList


class Curation:
    def __init__(self, decisions: Decisions, catalog: Catalog) -> None:
        self.decisions, self.catalog = decisions, catalog
        bans = decisions.looks("ban")
        is_pair = pc.equal(pc.list_value_length(bans["item_ids"]), 2)
        self.rejected = LookList(decisions.looks("reject"), catalog)
        self.pairs = LookList(bans.filter(is_pair), catalog)
        banned = LookList(bans.filter(pc.invert(is_pair)), catalog).rows
        self.is_banned = np.zeros(len(catalog), bool)
        self.is_banned[banned[banned != GONE]] = True
        self.conditions: tuple[Condition, ...] = (Masked(~self.is_banned, "banning items"),) if len(banned) else ()

    @cached_property
    def approved(self) -> LookList:
        return LookList(self.decisions.looks("approve"), self.catalog)

    def prepare(self) -> None:
        """Index now what would otherwise be indexed while a caller waits."""
        for looks in (self.approved, self.rejected, self.pairs):
            looks.holding([0])

    def partners(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each ban of one of `rows` with another item: its place among `rows`, and the other item."""
        if not len(self.pairs):
            return rows[:0], rows[:0]
        places, numbers = self.pairs.meetings(rows)
        others = self.pairs.rows[2 * numbers] + self.pairs.rows[2 * numbers + 1] - rows[places]
        return places[others != GONE], others[others != GONE]

    def barred_beside(self, rows: np.ndarray) -> np.ndarray:
        """The items that are banned with one of these, or would make a rejected look of them."""
        looks = self.rejected.holding(rows)
        completing = self.rejected.items_of(looks[self.rejected.sizes[looks] == len(rows) + 1])
        return np.concatenate([self.partners(rows)[1], completing[~np.isin(completing, rows)]])

    def ban_in(self, rows: np.ndarray) -> str | None:
        """In words, a ban that these items break."""
        ids = self.catalog.ids
        for row in rows[self.is_banned[rows]]:
            return f'"{ids[row]}" is banned from looks'
        return self.banned_pair_in(rows)

    def banned_pair_in(self, rows: np.ndarray) -> str | None:
        if len(rows) > 1 and len(self.pairs):
            places, others = self.partners(rows)
            for ban in np.flatnonzero((others[:, None] == rows).any(1)):
                first, second = rows[places[ban]], others[ban]
                return f'"{self.catalog.ids[first]}" and "{self.catalog.ids[second]}" are a banned pair'
        return None

    def is_rejected(self, item_ids: Sequence[str], rows: np.ndarray) -> bool:
        """Return whether the look `item_ids` is rejected. `rows` are its catalog rows, which may include GONE."""
        if (rows != GONE).all():
            return self.rejected.has(rows)
        candidates = self.rejected.holding(rows[rows != GONE])
        return look_id(item_ids) in self.rejected.table["look_id"].take(candidates).to_pylist()

    def allows(self, item_ids: Sequence[str]) -> bool:
        rows = self.catalog.rows(item_ids)
        return not (self.ban_in(rows) or self.rejected.has(rows))

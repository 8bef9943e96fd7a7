"""Merchandisers' decisions, as a model stores them: a log in which the latest decision on a look or a ban holds.

No row is ever deleted. Undoing a decision sets its `undone_time`, so an old export or a retry cannot add it again.
"""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from outfit.core.results import Decision
from outfit.storage.optional_tables import read_optional_table
from outfit.storage.versions import DECISIONS, Draft, Stored

Ruling = Literal["approve", "reject", "ban"]
LogRow = dict[str, Any]

LOG_SCHEMA = pa.schema(
    {
        "decision_id": pa.string(),
        "decision": pa.string(),
        "look_id": pa.string(),
        "item_ids": pa.list_(pa.string()),
        # Kept, so that an item that leaves the catalog can still be replaced.
        "slots": pa.list_(pa.string()),
        "instead_of": pa.list_(pa.string()),
        "instead_of_id": pa.string(),
        "time": pa.string(),
        # The remaining columns are new in format 3.
        "undone_time": pa.string(),
        # For a row of an export that was changed before its import: the `decision_id` in that row.
        "revises_id": pa.string(),
        # Fingerprints of the requests that added the row and last undid or restored it. Null with no `request_id`.
        "request_key": pa.string(),
        "undo_request_key": pa.string(),
    }
)
DECISION_FIELDS = [each.name for each in fields(Decision)]


@dataclass(frozen=True, eq=False)
class Decisions:
    """`history` has every decision in LOG_SCHEMA, oldest first. A `position` is a row index in it."""

    history: pa.Table = field(default_factory=LOG_SCHEMA.empty_table)

    def __post_init__(self) -> None:
        """Migrate a log of format 2 by adding the missing columns."""
        migrated = pa.concat_tables([LOG_SCHEMA.empty_table(), self.history], promote_options="default")
        object.__setattr__(self, "history", migrated)

    @classmethod
    def read(cls, stored: Stored) -> Self:
        return cls(read_optional_table(stored, DECISIONS, LOG_SCHEMA.empty_table()))

    def write(self, draft: Draft) -> None:
        with draft.open(DECISIONS) as file:
            repetitive = ["decision", "item_ids", "slots", "instead_of", "time", "undone_time", "request_key"]
            pq.write_table(self.history, file, use_dictionary=repetitive)

    def __len__(self) -> int:
        """Count undone decisions too: a log that has only those must still be stored."""
        return len(self.history)

    @cached_property
    def is_undone(self) -> np.ndarray:
        return np.array(self.history["undone_time"].is_valid(), bool)

    @property
    def log(self) -> pa.Table:
        """The rows of `history` that are not undone."""
        return self.history.filter(~self.is_undone)

    @cached_property
    def active_verdicts(self) -> pa.Table:
        """Every verdict that no later one contradicts, oldest first. Several may agree on one `subject`.

        A row gives one verdict. An edit gives two: it approves `item_ids` and rejects `instead_of`.
        """
        log = self.history.append_column("position", pa.array(np.arange(len(self.history))))
        log = log.filter(~self.is_undone) if self.is_undone.any() else log
        edits = log.filter(pc.equal(log["decision"], "edit"))
        verdicts = log.select(["position", "look_id", "item_ids", "slots"]).append_column(
            "verdict", pc.replace_substring(log["decision"], "edit", "approve")
        )
        if len(edits):
            originals = edits.select(["position", "instead_of_id", "instead_of"])
            originals = originals.rename_columns(["position", "look_id", "item_ids"])
            originals = originals.append_column("verdict", pa.repeat("reject", len(edits)))
            verdicts = pa.concat_tables([verdicts, originals], promote_options="default").sort_by("position")
        # Two items can be both a rejected look and a banned pair.
        subjects = verdicts["look_id"].combine_chunks().dictionary_encode().indices.to_numpy() * 2
        subjects = subjects + np.array(pc.equal(verdicts["verdict"], "ban"), bool)
        is_rejection = np.array(pc.equal(verdicts["verdict"], "reject"), bool).astype(int)
        indices, last_indices = np.arange(len(verdicts)), np.full((2 * len(verdicts), 2), -1)
        np.maximum.at(last_indices, (subjects, is_rejection), indices)
        is_active = indices > last_indices[subjects, 1 - is_rejection]
        return verdicts.append_column("subject", pa.array(subjects)).filter(is_active)

    @cached_property
    def verdicts(self) -> pa.Table:
        """The latest verdict on each look and ban, oldest first."""
        subjects = self.active_verdicts["subject"].to_numpy()
        last_indices = np.full(subjects.max(initial=-1) + 1, -1)
        np.maximum.at(last_indices, subjects, np.arange(len(subjects)))
        return self.active_verdicts.take(np.sort(last_indices[last_indices >= 0]))

    def looks(self, verdict: Ruling) -> pa.Table:
        return self.verdicts.filter(pc.equal(self.verdicts["verdict"], verdict))

    @cached_property
    def with_states(self) -> pa.Table:
        """`history` with a `state` column. A row is active while any of its verdicts is."""
        codes = 1 + self.is_undone
        codes[self.active_verdicts["position"].to_numpy()] = 0
        return self.history.append_column("state", pa.array(["active", "overruled", "undone"]).take(codes))

    @property
    def standing(self) -> pa.Table:
        """The active rows of `with_states`."""
        return self.with_states.filter(pc.equal(self.with_states["state"], "active"))


def as_decision(row: LogRow) -> Decision:
    """Convert a row of `Decisions.with_states`."""
    return Decision(*(row[name] for name in DECISION_FIELDS))


def list_decisions(rows: pa.Table) -> list[Decision]:
    return list(map(as_decision, rows.select(DECISION_FIELDS).to_pylist()))

"""Adding decisions to a stored model, and undoing them. It needs the model's catalog, and none of its weights."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import ConflictError
from outfit.core.results import Curated, Decision
from outfit.core.settings import fingerprint
from outfit.curation.log_rows import DecisionInput, get_verdicts
from outfit.curation.log_update import LogUpdate
from outfit.curation.tables import read_decision_table
from outfit.model.catalog import GONE, Catalog
from outfit.model.curation import Curation
from outfit.model.decisions import Decisions, list_decisions
from outfit.model.item_files import items_version, read_items
from outfit.model.repository import ModelRepository
from outfit.requests import CurateRequest
from outfit.storage.checksums import of_bytes
from outfit.storage.locks import folder_lock
from outfit.storage.versions import Stored, open_stored

MAX_NOTES = 20
MAX_LISTED_CONFLICTS = 3
PAST_TENSE = {
    "approve": "approved", "edit": "edited", "reject": "rejected", "ban": "banned", "undo": "undone",
}  # fmt: skip
REPEAT_NOTES = {
    "active": "{count:,} of these had been decided already.",
    "overruled": "{count:,} of these have been overruled, and stay overruled.",
    "undone": "{count:,} of these have been undone, and stay undone. Restore a decision to make it hold again.",
}
# Keyed by public view, so that a server indexes the ids once for each catalog version.
_complete_catalogs: WeakKeyDictionary[Catalog, Catalog] = WeakKeyDictionary()


def curate(
    directory: str,
    request: CurateRequest,
    known: tuple[Stored, Catalog] | None = None,
    table_name: str = "The table",
    own_decision_ids: Collection[str] = (),
) -> Curated:
    """Apply `request`, or raise ConflictError if it overrules a decision without confirmation.

    `known` is a version that the caller has loaded, with its catalog, which saves reading that again.
    `own_decision_ids` are the caller's earlier decisions, which it may overrule unless `request.overrule` is set.
    """
    directory = open_stored(directory, "model").folder  # Locking would create a mistyped directory.
    # The log is read and checked under the lock, so concurrent requests add up and none bypasses the confirmation.
    with folder_lock(directory):
        stored = open_stored(directory, "model")
        catalog = _load_complete_catalog(stored, known)
        update = LogUpdate(Decisions.read(stored), catalog, _compute_request_key(request))
        if not update.replay():
            inputs, history_row_count = _read_inputs(request, table_name, catalog)
            update.repeat_counts["overruled"] = history_row_count
            update.apply(inputs, request.restore)
        after, overruled_verdicts = update.after, update.find_overruled_verdicts()
        _require_confirmation(request, after, overruled_verdicts, {*own_decision_ids}, update.revised_ids)
        decided, undone = _get_decisions(after, update.restored + update.added), _get_decisions(after, update.undone)
        version = stored.version
        if after is not update.before and not request.dry_run:
            note = f"decisions: {summarize_changes(decided, undone)}"
            with ModelRepository(directory).begin_transaction(stored, note) as transaction:
                transaction.replace_decisions(after)
            version = transaction.version
    overruled = _get_decisions(after, pc.unique(overruled_verdicts["position"]).to_pylist())
    return Curated(decided, undone, _build_notes(update, decided, overruled, catalog), version, overruled)


def summarize_changes(decided: list[Decision], undone: list[Decision]) -> str:
    counts = Counter([*(each.decision for each in decided), *["undo"] * len(undone)])
    return ", ".join(f"{count:,} {PAST_TENSE[decision]}" for decision, count in counts.items())


def _load_complete_catalog(stored: Stored, known: tuple[Stored, Catalog] | None) -> Catalog:
    """Return a catalog that resolves every id of `stored`: an unpublished item can be decided on before its launch."""
    if not known or items_version(known[0]) != items_version(stored):
        with stored.damage_named():
            items = read_items(stored)
        return Catalog(items, np.ones(len(items), bool))
    catalog = known[1]
    if catalog.public is None or catalog.is_published.all():
        return catalog
    if catalog not in _complete_catalogs:
        _complete_catalogs[catalog] = Catalog(catalog.items, catalog.has_photo)
    return _complete_catalogs[catalog]


def _compute_request_key(request: CurateRequest) -> str | None:
    """Return the idempotency key. It covers the content, so a reused `request_id` never drops another decision."""
    if request.request_id is None:
        return None
    content = request.model_dump(exclude={"table", "overrule", "dry_run"})
    return fingerprint(content, request.table and of_bytes(request.table))


def _read_inputs(request: CurateRequest, table_name: str, catalog: Catalog) -> tuple[list[DecisionInput], int]:
    """Return the requested decisions, and the number of table rows that only record an overruled decision."""
    rows = [] if request.table is None else list(read_decision_table(table_name, request.table, catalog))
    inputs = [row for row in rows if row.decision != "overruled"]
    history_row_count = len(rows) - len(inputs)
    inputs += (DecisionInput("edit", "edit", edit.to, edit.items) for edit in request.edit)
    for decision in ("approve", "reject", "ban", "undo"):
        inputs += (DecisionInput(decision, decision, items) for items in getattr(request, decision))
    return inputs, history_row_count


def _get_decisions(decisions: Decisions, positions: list[int]) -> list[Decision]:
    return list_decisions(decisions.with_states.take(pa.array(positions, pa.int64())))


def _require_confirmation(
    request: CurateRequest, decisions: Decisions, overruled_verdicts: pa.Table, own_ids: set[str], revised_ids: set[str]
) -> None:
    """With `overrule` unset, a program may withdraw a program's approval: that puts nothing on a page."""
    if request.overrule is True:
        return
    is_default = request.overrule is None
    confirmed_ids = revised_ids | (own_ids if is_default else {*(request.overrule or ())})
    rows = decisions.history.take(overruled_verdicts["position"]).select(["decision_id", "time", "request_key"])
    verdicts = overruled_verdicts.select(["item_ids", "verdict"])
    conflicts = [
        row | verdict
        for row, verdict in zip(rows.to_pylist(), verdicts.to_pylist(), strict=True)
        if row["decision_id"] not in confirmed_ids
        and not (is_default and verdict["verdict"] == "approve" and row["request_key"] is None)
    ]
    if conflicts:
        listed = [
            f"{', '.join(each['item_ids'])} was {PAST_TENSE[each['verdict']]} at {each['time']} ({each['decision_id']})"
            for each in conflicts[:MAX_LISTED_CONFLICTS]
        ]
        more = f"; and {len(conflicts) - len(listed):,} more" if len(conflicts) > len(listed) else ""
        raise ConflictError(
            f"Nothing was changed, since that would overrule a decision: the look {'; '.join(listed)}{more}. "
            "To confirm, set overrule to true or to the decision ids (--overrule on the command line)."
        )


def _build_notes(update: LogUpdate, decided: list[Decision], overruled: list[Decision], catalog: Catalog) -> list[str]:
    notes = [REPEAT_NOTES[state].format(count=count) for state, count in update.repeat_counts.items() if count]
    if overruled:
        notes.append(f"This overrules {len(overruled):,} earlier decision{'s' * (len(overruled) > 1)}.")
    if update.already_undone:
        notes.append(f"{len(update.already_undone):,} of these had been undone already.")
    if removed_count := sum(any(item not in catalog for item in each.item_ids) for each in decided):
        notes.append(f"{removed_count:,} of these name an item that has left the catalog. They hold if it comes back.")
    details = chain(_describe_remaining_verdicts(update), _describe_banned_approvals(update.after, decided, catalog))
    return notes + list(islice(details, MAX_NOTES))


def _describe_remaining_verdicts(update: LogUpdate) -> Iterator[str]:
    """Name each look or ban of an undone decision on which another earlier or later decision holds."""
    if not (positions := update.undone + update.already_undone):
        return
    rows = update.after.history.take(positions).select(["decision", "look_id", "instead_of_id"]).to_pylist()
    subjects = {subject for row in rows for subject in get_verdicts(row)}
    verdicts, look_ids = update.after.verdicts, pa.array([look for look, _ in subjects])
    changed_positions = {*update.added, *update.restored}
    for each in verdicts.filter(pc.is_in(verdicts["look_id"], look_ids)).to_pylist():
        if (each["look_id"], each["verdict"] == "ban") in subjects and each["position"] not in changed_positions:
            yield f"By another decision, {', '.join(each['item_ids'])} is still {PAST_TENSE[each['verdict']]}."


def _describe_banned_approvals(decisions: Decisions, decided: list[Decision], catalog: Catalog) -> Iterator[str]:
    approved = [each for each in decided if each.decision in ("approve", "edit")]
    if not approved or not len(bans := decisions.history.filter(pc.field("decision") == "ban")):
        return
    curation = Curation(Decisions(bans), catalog)
    for each in approved:
        rows = catalog.find(each.item_ids)
        if ban := curation.ban_in(rows[rows != GONE]):
            yield f"Look {each.look_id} is approved, but is not shown as it is while {ban}."

"""Apply one request to the decision log, in memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.look_ids import look_id
from outfit.curation.log_rows import DecisionInput, Subject, build_log_row, create_decision_id, get_verdicts
from outfit.model.catalog import GONE, Catalog
from outfit.model.decisions import LOG_SCHEMA, Decisions, LogRow

TIME_PATTERN = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}Z")
CONTENT_COLUMNS = ("decision", "look_id", "instead_of_id")
ResolvedInput = tuple[DecisionInput, LogRow]


class LogUpdate:
    """The changes that a request makes to `before`. Lists of integers are positions in `after.history`."""

    def __init__(self, before: Decisions, catalog: Catalog, request_key: str | None) -> None:
        self.before = self.after = before
        self.added: list[int] = []
        self.restored: list[int] = []
        self.undone: list[int] = []
        self.already_undone: list[int] = []
        # The decisions whose exported rows the user changed, and so knowingly overrules.
        self.revised_ids: set[str] = set()
        # Inputs with no effect, by the state of the decision that they repeat.
        self.repeat_counts: Counter[str] = Counter()
        self._catalog, self._request_key = catalog, request_key
        self._now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"

    def apply(self, inputs: Sequence[DecisionInput], restore_ids: Sequence[str]) -> None:
        self._undo_decisions([each for each in inputs if each.decision == "undo"])
        self._restore_decisions(restore_ids)
        resolved = [(each, build_log_row(each, self._catalog)) for each in inputs if each.decision != "undo"]
        self._append_rows(self._reconcile_exported_rows(resolved))
        self._validate_changed_rows(resolved)

    def replay(self) -> bool:
        """If `before` already has this request, recover its changes and return True."""
        if self._request_key is None:
            return False
        history, keys = self.before.history, [self._request_key]
        self.added = _find_positions(history, "request_key", keys).tolist()
        for position in _find_positions(history, "undo_request_key", keys).tolist():
            (self.undone if self.before.is_undone[position] else self.restored).append(position)
        return bool(self.added or self.undone or self.restored)

    def find_overruled_verdicts(self) -> pa.Table:
        """Return the active verdicts of `before` that `after` contradicts."""
        verdicts = self.before.active_verdicts
        is_inactive = ~np.isin(_encode_verdicts(verdicts), _encode_verdicts(self.after.active_verdicts))
        return verdicts.filter(is_inactive & ~self.after.is_undone[verdicts["position"].to_numpy()])

    def _undo_decisions(self, inputs: list[DecisionInput]) -> None:
        """Undo the latest decision that each input names. By `decision_id`, this is idempotent."""
        keys_by_input = [self._get_undo_keys(each) for each in inputs]
        all_keys = [key for keys in keys_by_input for key in keys]
        by_id = self._group_rows(["decision_id", "revises_id"], all_keys)
        by_look = self._group_rows(["look_id", "instead_of_id"], all_keys)
        is_undone, positions = self.after.is_undone.copy(), []
        for requested, keys in zip(inputs, keys_by_input, strict=True):
            named = [row for key in keys for row in by_id[key] if requested.decision_id or row["decision_id"] == key]
            rows = named or [row for key in keys for row in by_look[key]]
            if remaining := [row["position"] for row in rows if not is_undone[row["position"]]]:
                positions.append(max(remaining))
                is_undone[positions[-1]] = True
            elif named:
                self.already_undone.append(named[-1]["position"])
            else:
                items = ", ".join(requested.items)
                raise OutfitError(f"{requested.location}: there is no decision on {items} to take back.")
        self._set_undone(positions, True)

    def _get_undo_keys(self, requested: DecisionInput) -> list[str]:
        names, catalog = requested.items, self._catalog
        ids = [name if row == GONE else catalog.ids[row] for name, row in zip(names, catalog.find(names), strict=True)]
        exported_id = [requested.decision_id] if requested.decision_id and not requested.has_changed_items else []
        return [look_id(ids), *exported_id, *(names if len(names) == 1 else [])]

    def _restore_decisions(self, decision_ids: Sequence[str]) -> None:
        """A restored decision keeps its position, so it never overrules a later one."""
        by_id, positions = self._group_rows(["decision_id"], decision_ids), []
        for decision_id in dict.fromkeys(decision_ids):
            if not by_id[decision_id]:
                raise OutfitError(f'restore: no decision has the decision_id "{decision_id}".')
            row = by_id[decision_id][-1]
            if row["state"] == "undone":
                positions.append(row["position"])
            else:
                self.repeat_counts[row["state"]] += 1
        self._set_undone(positions, False)

    def _reconcile_exported_rows(self, resolved: list[ResolvedInput]) -> list[ResolvedInput]:
        """Drop the rows that the log has, in any state. Let a changed row replace the decision it was exported from.

        The revisions of an exported id are the decision itself and all that were imported from changes to its row.
        """
        revisions = self._group_rows(["decision_id", "revises_id"], (each.decision_id for each, _ in resolved))
        states = {(key, _get_content(row)): row["state"] for key, rows in revisions.items() for row in rows}
        used_ids = {key for key, rows in revisions.items() if rows}
        new_rows, in_table = [], set()
        new_verdicts: dict[str, dict[Subject, str]] = defaultdict(dict)
        for requested, row in resolved:
            if not (exported_id := requested.decision_id):
                new_rows.append((requested, row))
                continue
            in_table.add(key := (exported_id, _get_content(row)))
            # An item's id may have become the SKU of another item's size since the export.
            in_table.add(literal_key := (exported_id, _get_literal_content(requested)))
            if state := states.get(key) or states.get(literal_key):
                self.repeat_counts[state] += 1
                continue
            known_originals = {each["instead_of_id"] for each in revisions[exported_id]}
            if known_originals and row["instead_of_id"] not in {None, *known_originals}:
                # The user changed `instead_of`, so an unknown id in it is a typo, not a removed item.
                row = build_log_row(replace(requested, slots=None), self._catalog)
            if exported_id in used_ids or requested.has_changed_items:
                new_rows.append((requested, row | {"revises_id": exported_id}))
                new_verdicts[exported_id] |= get_verdicts(row)
            else:  # A decision of another model keeps its id and time.
                time = requested.time if TIME_PATTERN.fullmatch(requested.time or "") else self._now
                new_rows.append((requested, row | {"decision_id": exported_id, "time": time}))
                used_ids.add(exported_id)
            states[key] = "active"

        superseded = set()
        for exported_id, verdicts in new_verdicts.items():
            for row in revisions[exported_id]:
                # A revision that is still in the table was copied as a template, not changed.
                if row["state"] != "undone" and (exported_id, _get_content(row)) not in in_table:
                    self.revised_ids.add(row["decision_id"])
                    subject, verdict = next(iter(get_verdicts(row).items()))
                    if verdicts.get(subject, verdict) == verdict:  # Otherwise the new row overrules it.
                        superseded.add(row["position"])
        self._set_undone(sorted(superseded), True)
        return new_rows

    def _append_rows(self, resolved: list[ResolvedInput]) -> None:
        """Add the rows. A row that agrees with the active verdicts is added only if it has a different author.

        Each `request_id` and each exported `decision_id` counts as an author. All other requests count as one.
        """
        if not resolved:
            return
        history, active = self.after.history, self.after.active_verdicts
        look_ids = (row[name] for _, row in resolved for name in ("look_id", "instead_of_id"))
        active = active.take(_find_positions(active, "look_id", look_ids))
        is_anonymous = history["request_key"].take(active["position"]).is_null().to_pylist()
        current: dict[Subject, str] = {}
        same_author: set[Subject] = set()
        for verdict, anonymous in zip(active.select(["look_id", "verdict"]).to_pylist(), is_anonymous, strict=True):
            current[subject := (verdict["look_id"], verdict["verdict"] == "ban")] = verdict["verdict"]
            if anonymous and self._request_key is None:
                same_author.add(subject)
        rows = []
        for requested, row in resolved:
            verdicts = get_verdicts(row)
            if verdicts.items() <= current.items():
                self.repeat_counts["active"] += 1
                if not requested.decision_id and (requested.is_table_row or verdicts.keys() <= same_author):
                    continue
            current |= verdicts
            same_author.update(verdicts)
            rows.append(
                {"decision_id": create_decision_id(), "time": self._now, "request_key": self._request_key} | row
            )
        if rows:
            self.added = list(range(len(history), len(history) + len(rows)))
            self.after = Decisions(pa.concat_tables([history, pa.Table.from_pylist(rows, LOG_SCHEMA)]))

    def _validate_changed_rows(self, resolved: list[ResolvedInput]) -> None:
        """Reject a changed row that does not identify the decision it replaces, while such a decision holds."""
        changed = [each for each, _ in resolved if each.has_changed_items]
        if not changed:
            return
        by_id = self._group_rows(["decision_id"], (each.decision_id for each in changed))
        by_look = self._group_rows(["look_id"], (each.look_id for each in changed))
        active = {(row["decision"], key) for key, rows in by_look.items() for row in rows if row["state"] == "active"}
        active -= {(row["decision"], row["look_id"]) for _, row in resolved}
        for requested in changed:
            if not by_id[requested.decision_id or ""] and (requested.decision, requested.look_id) in active:
                raise OutfitError(
                    f"{requested.location}: the items differ from those of look_id {requested.look_id}, and the row "
                    "has no decision_id of this model. To replace that decision, add an undo row for "
                    f"{requested.look_id}. To keep both, clear look_id."
                )

    def _set_undone(self, positions: list[int], is_undone: bool) -> None:
        if not positions:
            return
        history, mask = self.after.history, np.zeros(len(self.after), bool)
        mask[positions] = True
        for name, value in [("undone_time", self._now if is_undone else None), ("undo_request_key", self._request_key)]:
            column = pc.if_else(mask, pa.scalar(value, pa.string()), history[name])
            history = history.set_column(history.column_names.index(name), name, column)
        self.after = Decisions(history)
        (self.undone if is_undone else self.restored).extend(sorted(positions))

    def _group_rows(self, columns: list[str], keys: Iterable[str | None]) -> defaultdict[str, list[LogRow]]:
        """Return, for each key, the rows of `after` that have it in one of `columns`, with `state` and `position`."""
        groups: defaultdict[str, list[LogRow]] = defaultdict(list)
        distinct_keys = set(keys) - {None}
        for column in columns if distinct_keys else ():
            positions = _find_positions(self.after.history, column, distinct_keys)
            rows = self.after.with_states.select(["decision_id", "revises_id", "state", *CONTENT_COLUMNS])
            for row in rows.take(positions).append_column("position", pa.array(positions)).to_pylist():
                groups[row[column]].append(row)
        return groups


def _find_positions(table: pa.Table, column: str, values: Iterable[str | None]) -> np.ndarray:
    return np.flatnonzero(pc.is_in(table[column], pa.array(list(values), pa.string()), skip_nulls=True))


def _encode_verdicts(verdicts: pa.Table) -> np.ndarray:
    """Return a unique integer for each verdict. Of the two verdicts of an edit, exactly one is a rejection."""
    return 2 * verdicts["position"].to_numpy() + np.array(pc.equal(verdicts["verdict"], "reject"), bool)


def _get_content(row: LogRow) -> tuple[str | None, ...]:
    return tuple(row[name] for name in CONTENT_COLUMNS)


def _get_literal_content(requested: DecisionInput) -> tuple[str | None, ...]:
    original_id = look_id(requested.instead_of or []) if requested.decision == "edit" else None
    return requested.decision, look_id(requested.items), original_id

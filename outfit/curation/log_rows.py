"""Validate a requested decision against the catalog, and convert it to a row of the decision log."""

import re
import secrets
from dataclasses import dataclass

from outfit.core.errors import OutfitError
from outfit.core.limits import MAX_ITEMS
from outfit.core.look_ids import look_id
from outfit.core.slots import SLOT_INDEX, SLOTS
from outfit.model.catalog import GONE, Catalog
from outfit.model.decisions import LogRow

DECISION_ID_PATTERN = re.compile(r"D[0-9A-F]{16}")
# A look's id, and whether the verdict is a ban.
Subject = tuple[str, bool]


@dataclass(frozen=True)
class DecisionInput:
    """A requested decision, before validation."""

    location: str  # The request field or table line, for error messages.
    decision: str
    items: list[str]
    instead_of: list[str] | None = None
    is_table_row: bool = False
    # The cells that an export adds. They describe the row as it was exported, and a user may have changed it since.
    decision_id: str | None = None
    look_id: str | None = None
    slots: list[str] | None = None
    time: str | None = None

    @property
    def has_changed_items(self) -> bool:
        return self.look_id is not None and self.look_id != look_id(self.items)


def create_decision_id() -> str:
    return f"D{secrets.token_hex(8).upper()}"


def build_log_row(requested: DecisionInput, catalog: Catalog) -> LogRow:
    """Return the columns that say what is decided. An exported row may name items that have left the catalog."""
    is_exported = bool(requested.slots and requested.look_id)
    items = _resolve_items(requested, requested.items, catalog, is_exported and not requested.has_changed_items)
    original = _resolve_items(requested, requested.instead_of or [], catalog, is_exported)
    min_size, max_size = (1, 2) if requested.decision == "ban" else (2, MAX_ITEMS)
    # The same id twice must not turn the ban of a pair into that of an item.
    has_repeated_item = len(items) < len(requested.items) <= 2
    if has_repeated_item or any(not min_size <= len(look) <= max_size for look in (items, original or items)):
        rule = "a ban is of one item or a pair" if requested.decision == "ban" else f"a look has 2 to {max_size} items"
        raise OutfitError(f"{requested.location}: {rule}, each given once.")
    is_edit = requested.decision == "edit"
    if is_edit and (not original or original.keys() == items.keys()):
        raise OutfitError(
            f"{requested.location}: an edit needs the look as it was, in instead_of, and a different one."
        )
    return {
        "decision": requested.decision,
        "look_id": look_id(items),
        "item_ids": list(items),
        "slots": list(items.values()),
        "instead_of": list(original) if is_edit else None,
        "instead_of_id": look_id(original) if is_edit else None,
    }


def get_verdicts(row: LogRow) -> dict[Subject, str]:
    """Return the verdicts of one row, as `Decisions.active_verdicts` defines them."""
    verdicts = {(row["look_id"], row["decision"] == "ban"): row["decision"].replace("edit", "approve")}
    return verdicts | ({(row["instead_of_id"], False): "reject"} if row["instead_of_id"] else {})


def _resolve_items(requested: DecisionInput, names: list[str], catalog: Catalog, allow_unknown: bool) -> dict[str, str]:
    """Return the slot of each item, in slot order. A size's SKU becomes its item's id."""
    if not names:
        return {}
    try:
        rows = catalog.find(names) if allow_unknown else catalog.rows(names)
    except OutfitError as error:
        raise type(error)(f"{requested.location}: {error}") from None
    exported_slots = dict(zip(requested.items, requested.slots or [], strict=False))
    resolved = [
        (SLOT_INDEX.get(exported_slots.get(name, ""), len(SLOTS) - 1), name)
        if row == GONE
        else (catalog.slots[row], catalog.ids[row])
        for name, row in zip(names, rows.tolist(), strict=True)
    ]
    return {name: SLOTS[slot] for slot, name in sorted(resolved)}

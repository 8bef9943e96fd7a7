"""Decisions as a table, for a spreadsheet or for another model."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.limits import MAX_DECISIONS
from outfit.curation.log_rows import DECISION_ID_PATTERN, DecisionInput
from outfit.data.sheet import Findings, Sheet, inert, name_key
from outfit.data.tables import Layout, read_content
from outfit.model.catalog import Catalog
from outfit.model.decisions import Decisions

HEADINGS = {
    "decision": ["decision", "action", "verdict", "status"],
    "items": ["items", "item_ids", "item_id", "skus"],
    "instead_of": ["instead_of"],
    "look_id": ["look_id"],
    "slots": ["slots"],
    "time": ["time"],
    "decision_id": ["decision_id"],
}
WORDS = {
    "approve": "approve", "approved": "approve", "edit": "edit", "edited": "edit", "reject": "reject",
    "rejected": "reject", "ban": "ban", "banned": "ban", "banpair": "ban", "banitem": "ban", "undo": "undo",
}  # fmt: skip
SEPARATORS = r"[,;|\n]"
# The `decision` cell of an overruled row, such as "reject (overruled)". No reader can take it for one that holds.
OVERRULED_SUFFIX = " (overruled)"
WORDS |= {name_key(word + OVERRULED_SUFFIX): "overruled" for word in ("approve", "edit", "reject")}
LOOK_ID_PATTERN = re.compile(r"L[0-9a-f]{16}")


def export_decisions(decisions: Decisions) -> bytes:
    """Return the active and the overruled decisions as CSV, oldest first."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADINGS)
    for row in decisions.with_states.filter(~decisions.is_undone).to_pylist():
        cells = row | {name: _as_cell(row[name]) for name in ("instead_of", "slots")}
        cells["items"] = _as_cell(row["item_ids"])
        cells["decision"] += OVERRULED_SUFFIX if row["state"] == "overruled" else ""
        writer.writerow(cells[name] for name in HEADINGS)
    return text.getvalue().encode("utf-8-sig")


def read_decision_table(name: str, content: bytes, catalog: Catalog) -> Iterator[DecisionInput]:
    """Yield each row. One that is marked as overruled has the `decision` "overruled"."""
    sheet = _read(name, content)
    if len(sheet) > MAX_DECISIONS:
        raise OutfitError(f"{name} has more than the limit of {MAX_DECISIONS:,} decisions.")
    columns = {field: next(iter(sheet.find(names)), None) for field, names in HEADINGS.items()}
    for field in ("decision", "items"):
        if not columns[field]:
            raise OutfitError(f'{name} needs a column named "{field}". {sheet.describe_columns()}')
    rows = zip(*(sheet.get(column).to_pylist() for column in columns.values()), strict=True)
    for index, (word, items, instead_of, look_id, slots, time, decision_id) in enumerate(rows):
        location = sheet.place(index)
        if not (decision := WORDS.get(word) or WORDS.get(name_key(word or ""))):
            hint = did_you_mean(word or "", set(WORDS.values()) - {"overruled"})
            raise OutfitError(f'{location}: "{word or ""}" is not approve, edit, reject, ban or undo.{hint}')
        # Ids in any other format are a shop's own numbering, which says nothing about this log.
        look_id, decision_id = (look_id or "").capitalize(), (decision_id or "").upper()
        yield DecisionInput(
            location,
            decision,
            _ids_in(items or "", catalog),
            _ids_in(instead_of, catalog) if instead_of else None,
            is_table_row=True,
            decision_id=decision_id if DECISION_ID_PATTERN.fullmatch(decision_id) else None,
            look_id=look_id if LOOK_ID_PATTERN.fullmatch(look_id) else None,
            slots=slots and slots.lower().replace(",", " ").split(),
            time=time,
        )


def _read(name: str, content: bytes) -> Sheet:
    findings, names = Findings(), {name_key(heading) for headings in HEADINGS.values() for heading in headings}
    sheet = read_content(name, content, Layout(names), findings)
    if findings.rows:
        raise OutfitError("\n".join(findings.describe()))
    return sheet


def _as_cell(ids: list[str] | None) -> str:
    """JSON where a list with commas would be misread, by Outfit or by a spreadsheet."""
    plain = ", ".join(ids or [])
    is_safe = inert(plain) == plain and not re.search(rf"{SEPARATORS}|^\[|^\s|\s$", "".join(ids or []))
    # A spreadsheet would take the zeros off a lone number.
    return plain if is_safe and not re.fullmatch(r"[\d.eE/-]+", plain) else json.dumps(ids, ensure_ascii=False)


def _ids_in(cell: str, catalog: Catalog) -> list[str]:
    if cell in catalog:
        return [cell]
    if cell.startswith('["'):
        with suppress(ValueError, RecursionError):
            return list(map(str, json.loads(cell)))
    names = [name.strip() for name in re.split(SEPARATORS, cell) if name.strip()]
    return cell.split() if len(names) == 1 and all(word in catalog for word in cell.split()) else names

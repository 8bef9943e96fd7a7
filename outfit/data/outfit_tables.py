"""Tables of outfits: a row for each item of one, a row for each outfit, or a product beside those linked to it."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import OutfitSource
from outfit.data.item_cells import LIST_NAMES, item_columns, split_cell
from outfit.data.items import ROLE_NAMES
from outfit.data.links import link_memberships, linked_columns
from outfit.data.order_lines import LINE_NAMES, ORDER_NAMES, looks_like_orders
from outfit.data.sheet import Findings, Sheet, map_distinct, name_key
from outfit.data.tables import Layout, read_sheet
from outfit.data.words import normalize_typography

OUTFIT_NAMES = [
    "outfit_id",
    "outfit",
    "look_id",
    "look",
    "set_id",
    "set",
    "outfit_no",
    "outfit_number",
    "outfit_name",
    "look_name",
]
SPLIT_NAMES = ["split", "partition", "subset", "fold"]
WORD_NAME = re.compile(r"(?:[A-Z]?[a-z]{3,}|[A-Z]{4,})(?:[-_]\w+|\d*)")


def read_memberships(source: OutfitSource, known: Mapping[str, str], findings: Findings) -> Sheet:
    """One row for each item of each outfit: `outfit_id`, `item` and `split`. `known` holds every name of an item."""
    columns = source.columns
    ordinary = [*OUTFIT_NAMES, *LIST_NAMES, *SPLIT_NAMES, *ORDER_NAMES, *LINE_NAMES, *ROLE_NAMES["id"]]
    names = {name_key(name) for name in (*ordinary, *columns.items, columns.outfit, columns.split) if name}
    sheet = read_sheet(source.path, Layout(names, known, ragged=True, sheet=source.sheet), findings)

    def column_for(role: str, names: list[str]) -> str | None:
        if role in columns.model_fields_set:
            return (given := getattr(columns, role)) and sheet.require(given)
        return next(iter(sheet.find(names)), None)

    outfit, split = column_for("outfit", OUTFIT_NAMES), column_for("split", SPLIT_NAMES)
    if outfit is None and looks_like_orders(sheet):
        raise OutfitError(
            f"{sheet.name} looks like an export of orders, and what is bought together is seldom an outfit. Give it as "
            "--orders, or as `orders:` in a project file."
        )
    others = [name for name in sheet.table.column_names if name not in (outfit, split)]
    linked = [] if columns.items else linked_columns(sheet, others, known)
    if linked:
        sheet = _unify_outfit_names(sheet, outfit, findings)
        return link_memberships(sheet, linked, outfit, split, known, findings)
    with_items = [sheet.require(name) for name in columns.items] or item_columns(sheet, others, known)
    rows_items = [
        [name for cell in cells if cell for name in split_cell(cell, known)]
        for cells in zip(*(sheet[name].to_pylist() for name in with_items), strict=True)
    ]
    sizes = np.array([len(names) for names in rows_items])
    is_long = np.count_nonzero(sizes > 1) <= np.count_nonzero(sizes == 1) / 10
    spare = [name for name in others if name not in with_items and sheet[name].null_count < len(sheet)]
    if outfit is None and "outfit" not in columns.model_fields_set:
        likely = [name for name in spare if re.search("outfit|look|^id$|^name$", name_key(name))]
        outfit = next(iter(likely or (spare if is_long and len(spare) == 1 else [])), None)
    if is_long and outfit is None:
        raise OutfitError(
            f"{sheet.name} has one item a row, and no column that says which outfit it is in. Call that outfit_id, or "
            f"name it under `outfits: columns: outfit:` in a project file. {sheet.describe_columns()}"
        )

    if is_long:
        if sheet.get(outfit).null_count == len(sheet):
            raise OutfitError(f'{sheet.name} has one item a row, and its outfit column "{outfit}" is empty.')
        sheet = _unify_outfit_names(sheet, outfit, findings)
    ids = sheet.get(outfit).to_pylist()
    seen: set[str] = set()
    for row, name in enumerate(ids):
        if is_long:
            # Merged cells leave the outfit's id on its first row only.
            ids[row] = name or (ids[row - 1] if row else None)
        elif name is None or name in seen:
            ids[row] = f"{name or 'outfit'}-line-{sheet.lines[row]}" if outfit else str(row + 1)
        seen.add(ids[row])
    if is_long and (blank := sheet.get(outfit).null_count):
        findings.notes.append(
            f"{sheet.name}: {blank:,} row(s) with no outfit id were read as part of the outfit above."
        )
    findings.add("Rows left out, with no items", sheet, sizes == 0, sheet.get(outfit))
    rows = np.repeat(np.arange(len(sheet)), sizes)
    table = {
        "outfit_id": pa.array(ids, pa.string()).take(rows),
        "item": pa.array([name for names in rows_items for name in names], pa.string()),
        "split": sheet.get(split).take(rows),
    }
    return Sheet(sheet.name, pa.table(table), sheet.lines[rows])


def _unify_outfit_names(sheet: Sheet, column: str | None, findings: Findings) -> Sheet:
    """Give one spelling to the names in `column` that differ only in typography, so that their rows form one outfit."""
    if column is None:
        return sheet
    names = pc.unique(sheet[column]).drop_null().to_pylist()
    keys = {name: _get_outfit_key(name) for name in names}
    spellings: dict[str, str] = {}
    for name in sorted(names, key=lambda name: not name.isascii()):
        spellings.setdefault(keys[name], name)
    if len(spellings) == len(names):
        return sheet
    unified = map_distinct(sheet[column], lambda name: spellings[keys[name]], pa.string())
    example = next(spellings[keys[name]] for name in names if spellings[keys[name]] != name)
    findings.notes.append(
        f"{sheet.name}: {len(names) - len(spellings):,} outfit name(s) differ from another only in typography or "
        f'letter case, and were merged with it, such as "{example[:80]}".'
    )
    return sheet.with_columns({column: unified})


def _get_outfit_key(name: str) -> str:
    """Letter case counts in a generated id such as "aB3x", but not in words."""
    key = normalize_typography(name)
    return key.casefold() if " " in key or WORD_NAME.fullmatch(key) else key

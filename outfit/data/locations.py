"""Stock files that have a row for each location. A size is in stock if any location has it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.items import ROLE_NAMES, Roles
from outfit.data.publication import ENABLED, PUBLISHED, ROW_TYPE
from outfit.data.sheet import Findings, Sheet, map_distinct, name_key

LOCATION_HEADER = re.compile(
    r"(stock|inventory)?(location|warehouse|store|source|site|branch|depot|outlet|lagerort|lager|standort|filiale"
    r"|entrepôt|dépôt|magasin|emplacement|almacén|ubicación|tienda|sucursal)(code|id|name|nr)?"
)
_SOURCE_STATUSES = {"1": "in stock", "0": "out of stock"}


def _find_location_columns(sheet: Sheet) -> list[str]:
    return [name for name in sheet.table.column_names if LOCATION_HEADER.fullmatch(name_key(name))]


def convert_source_status(sheet: Sheet) -> Sheet:
    """In a stock file such as Magento's stock sources, a `status` of 1 or 0 is the stock at that location."""
    if not _find_location_columns(sheet) or sheet.find([*ROLE_NAMES["title"], *ROLE_NAMES["image"]]):
        return sheet
    return sheet.with_columns(
        {
            name: map_distinct(sheet[name], lambda text: _SOURCE_STATUSES.get(text, text), pa.string())
            for name in sheet.find(["status"])
        }
    )


def merge_locations(rows: Sheet, roles: Roles, findings: Findings) -> Sheet:
    """Return one row for each id, colour and size, if `rows` has a location column or is only a stock file."""
    locations = [name for name in _find_location_columns(rows) if not any(name in names for names in roles.values())]
    is_stock_file = "title" not in rows and "image" not in rows
    if "in_stock" not in rows or ROW_TYPE in rows or not (locations or is_stock_file):
        return rows
    keys = ["item_id", *(["colour"] if "colour" in rows else []), *roles["size"][:1]]
    stock = pc.if_else(rows[ENABLED].fill_null(True), rows["in_stock"], False) if ENABLED in rows else rows["in_stock"]
    flags = {name: rows[name] for name in (ENABLED, PUBLISHED) if name in rows} | {"in_stock": stock}
    table = pa.table({**{name: rows[name] for name in keys}, **flags, "(row)": np.arange(len(rows))})
    aggregations = [("(row)", "min"), ("(row)", "count"), *((name, "any") for name in flags)]
    groups = table.group_by(keys).aggregate(aggregations).sort_by("(row)_min")
    if len(groups) == len(rows):
        return rows
    merged = replace(rows, table=rows.table.drop_columns(locations)).take(groups["(row)_min"].to_numpy())
    is_repeated = pc.greater(groups["(row)_count"], 1)
    if not locations:
        findings.add("Ids with several rows, taken as in stock if any row is", merged, is_repeated, merged["item_id"])
    else:
        findings.notes.append(
            f'A size is in stock if any "{locations[0]}" has it. Its other cells are from its first row.'
        )
    return merged.with_columns({name: pc.if_else(is_repeated, groups[f"{name}_any"], merged[name]) for name in flags})

"""From a table of products, whatever its columns are called, to the catalog's own columns."""

import json
import re
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.project import ItemSource, Project
from outfit.data.audiences import read_age_group, read_child, read_gender
from outfit.data.dataset import ITEM_SCHEMA, SLOT_HINTS
from outfit.data.prices import SALE, read_price_columns
from outfit.data.publication import ENABLED, PUBLISHED
from outfit.data.sale_dates import DATE_SAMPLE
from outfit.data.sheet import Column, Findings, Sheet, distinct, map_distinct, name_key, plain
from outfit.data.sizes import Sale, Size, with_sizes
from outfit.data.statuses import STATUS_COLUMN_NAMES, read_status_columns
from outfit.data.values import SOLD_OUT_COLUMN_NAMES, read_stock_column, read_values
from outfit.data.words import word_lists

ROLE_NAMES: dict[str, list[str]] = {role: names.split() for role, names in word_lists("column_names.yaml").items()}
ROLE_NAMES["status"] = STATUS_COLUMN_NAMES
ROLE_NAMES["stock"] += SOLD_OUT_COLUMN_NAMES
# Long, and of no use to a model or a filter.
UNUSED = ["description", "summary", "content", "body_html", "additional_image_link", "beschreibung", "descripción"]
ATTRIBUTES = {"brand", "vendor", "material", "fabric", "pattern", "tags", "style", "fit", "occasion", "season"}
NOT_DESCRIPTIVE = re.compile(
    r"(^|[\W_])ids?$|[a-z]I[dD]$|(?i:\bid$|_id$|sku|url|link|image|file|path|date|split|status)"
)
MAX_TAG_VALUES = 2_000

Roles = dict[str, list[str]]


def standardise(
    sheet: Sheet, roles: Roles, project: Project, findings: Findings, currency: str | None = None
) -> tuple[Sheet, Roles]:
    """Add those of the catalog's columns that the sheet has a source for. The user's columns stay beside them.

    In an update, `currency` is the catalog's.
    """
    text_columns = [cells for cells in sheet.table.columns if pa.types.is_string(cells.type)]
    no_id = sheet[roles["id"][0]].is_null()
    findings.add("Rows left out, with no id", sheet, no_id, pc.coalesce(*text_columns))
    sheet = sheet.without(no_id)
    first = {role: columns[0] for role, columns in roles.items() if columns}

    columns: dict[str, Column] = {"item_id": sheet[first["id"]]}
    columns |= {role: sheet[first[role]] for role in ("image", "slot") if role in first}
    if "title" in first:
        columns["title"] = pc.replace_substring(sheet[first["title"]], "\xa0", " ")
    if "colour" in first:
        columns["colour"] = map_distinct(pc.coalesce(*(sheet[name] for name in roles["colour"])), plain, pa.string())
    columns |= read_price_columns(sheet, first, project, findings, currency)
    columns |= _read_stock_and_status(sheet, roles, project.items, findings)
    columns |= _audiences(sheet, roles, findings)

    # A column that has one of the catalog's names gives way, and is kept under another unless it was that one's source.
    sources = {"item_id": first["id"], "in_stock": first.get("stock"), **first}
    renamed = {name: f"{name}_original" for name in ITEM_SCHEMA.names if name in sheet and sources.get(name) != name}
    table = sheet.table.rename_columns([renamed.get(name, name) for name in sheet.table.column_names])
    roles = {role: [renamed.get(name, name) for name in names] for role, names in roles.items()}
    needed = {*(name for names in roles.values() for name in names), *sheet.find(project.items.tags or [])}
    table = table.drop_columns([name for name in sheet.find([*UNUSED, DATE_SAMPLE]) if name not in needed])
    return replace(sheet, table=table).with_columns(columns), roles


def _read_stock_and_status(sheet: Sheet, roles: Roles, source: ItemSource, findings: Findings) -> dict[str, Column]:
    columns = read_status_columns(sheet, roles["status"], findings) if roles["status"] else {}
    if not roles["stock"]:
        return columns
    cells = [read_stock_column(sheet, name, findings) for name in roles["stock"]]
    if isinstance(source.columns.stock, list):
        in_stock = pc.coalesce(reduce(pc.or_kleene, cells), *cells)
    else:
        in_stock = pc.coalesce(*cells)
    if "in_stock" in columns:
        # A status such as "sold out" overrules a quantity, and a quantity of 0 overrules "in stock".
        in_stock = pc.coalesce(pc.and_kleene(in_stock, columns["in_stock"]), in_stock, columns["in_stock"])
    return columns | {"in_stock": in_stock}


def _audiences(sheet: Sheet, roles: Roles, findings: Findings) -> dict[str, Column]:
    """A later column of a role fills in where an earlier one is empty."""
    genders = [read_values(sheet, name, read_gender, pa.string(), "gender", findings) for name in roles["gender"]]
    ages = [read_values(sheet, name, read_age_group, pa.string(), "age group", findings) for name in roles["age_group"]]
    # "Girls" and "Boys" say both.
    children = [map_distinct(sheet[name], read_child, pa.string()) for name in roles["gender"]]
    if any(cells.null_count < len(cells) for cells in children):
        ages += [*children, pc.if_else(pc.coalesce(*genders).is_valid(), "adult", None)]
    return {name: pc.coalesce(*cells) for name, cells in (("gender", genders), ("age_group", ages)) if cells}


def sizes_in_rows(rows: Sheet, name_column: str | None = None) -> list[Size]:
    """The stock, price, sale, size and status that each row gives."""
    names = ("in_stock", "price", SALE, name_column, ENABLED)
    return [
        Size(in_stock, price, Sale(*json.loads(sale)) if sale else None, name, enabled)
        for in_stock, price, sale, name, enabled in zip(*(rows.get(name).to_pylist() for name in names), strict=True)
    ]


def with_dated_sales(items: Sheet) -> Sheet:
    """For rows that are whole items. A sale is kept with a size, so an item that has one becomes its own one size."""
    if SALE not in items:
        return items
    rows = np.flatnonzero(items[SALE].is_valid())
    some = items.take(rows)
    sizes = [{item: size} for item, size in zip(some["item_id"].to_pylist(), sizes_in_rows(some), strict=True)]
    return replace(items, table=with_sizes(items.table.drop_columns(SALE), rows, sizes))


def drop_strays(items: Sheet, roles: Roles, findings: Findings) -> Sheet:
    """Leave out rows that are no products, such as a row of totals."""
    if "image" not in items:
        return items
    words = pc.coalesce(*(items.get(name) for name in ("title", "slot", *roles["category"])))
    strays = pc.and_not(items["image"].is_null(), pc.match_substring_regex(words, r"\pL").fill_null(False))
    findings.add("Rows left out, with no photo, title or category", items, strays, items["item_id"])
    return items.without(strays)


def drop_repeats(items: Sheet, findings: Findings) -> Sheet:
    """Keep the first row of each id."""
    ids, codes = distinct(items["item_id"])
    if len(ids) == len(items):
        return items
    first = np.unique(codes, return_index=True)[1][codes]
    repeats = first != np.arange(len(items))
    later, earlier = items.table.filter(repeats), items.table.take(first[repeats])
    details = np.full(len(later), "the same as line", object)
    for name in reversed(items.table.column_names):
        differs = pc.not_equal(*(table[name].cast(pa.string()).fill_null("") for table in (later, earlier)))
        details[np.asarray(differs)] = f'differs in "{name}" from line'
    said = [f"{detail} {line}" for detail, line in zip(details, items.lines[first[repeats]], strict=True)]
    findings.add("Rows left out, as duplicates of an earlier id", items, repeats, items["item_id"], said)
    return items.without(repeats)


def find_tags(items: Sheet, roles: Roles, source: ItemSource) -> list[str]:
    """The columns that describe a product: words that many items share, and never ids, links or numbers."""
    if source.tags is not None:
        candidates = replace(items, table=items.table.drop_columns([PUBLISHED] if PUBLISHED in items else []))
        return [candidates.require(name) for name in source.tags]
    taken = {*ITEM_SCHEMA.names, SLOT_HINTS, PUBLISHED, *(name for names in roles.values() for name in names)}
    taken -= set(roles["category"][1:])
    tags = [name for name in ("category", "colour") if items.get(name).null_count < len(items)]
    for name in items.table.column_names:
        if name in taken or NOT_DESCRIPTIVE.search(name):
            continue
        values = pc.unique(items[name].drop_null())
        shared = 1 < len(values) <= min(MAX_TAG_VALUES, len(items) / 3)
        if len(values) and (name_key(name) in ATTRIBUTES or shared):
            wordy = pc.match_substring_regex(values, r"^[^/\\]{0,200}\pL{2}[^/\\]{0,200}$|^[\pL\s/,>&-]+$")
            if pc.mean(wordy.cast(pa.int8())).as_py() > 0.5:
                tags.append(name)
    return tags


def in_catalog_order(table: pa.Table) -> pa.Table:
    """The catalog's columns, null where unknown, and then the user's."""
    columns = {
        field.name: table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
        for field in ITEM_SCHEMA
    }
    return pa.table(columns | {name: table[name] for name in table.column_names})

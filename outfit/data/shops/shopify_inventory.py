"""Shopify's inventory export, with either a row or a column for each location."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.colourways import SIZE
from outfit.data.headers import match_header
from outfit.data.sheet import Findings, Sheet, loosely, name_key
from outfit.data.shops.products import COLOUR_OPTION, SIZE_OPTION, Product, Row, Variant, rows_of
from outfit.data.shops.shopify import HEADERS, get_options, get_status, get_variant_id
from outfit.data.values import read_stock

PRODUCT_HEADERS = {
    field: names
    for field, names in HEADERS.items()
    if re.fullmatch(r"handle|sku|status|published|(name|value)\d", field)
}
STATE_HEADERS = {
    "available": ["Available (not editable)", "Available"],
    "on_hand": ["On hand (current)", "On hand"],
    "new_on_hand": ["On hand (new)"],
}
# In the layout with a column for each location, every other column is a location.
NOT_A_LOCATION = re.compile(r"title|hscode|coo|binname|variantpacked.*")


def _find_location_columns(sheet: Sheet) -> list[str]:
    known = sheet.find(chain(*HEADERS.values()))
    return [
        name for name in sheet.table.column_names if name not in known and not NOT_A_LOCATION.fullmatch(name_key(name))
    ]


def is_shopify_inventory(sheet: Sheet) -> bool:
    product_headers = [name for field in ("price", "quantity", "photo") for name in HEADERS[field]]
    if (
        not sheet.find(HEADERS["handle"])
        or not sheet.find(HEADERS["sku"] + HEADERS["value1"])
        or sheet.find(product_headers)
    ):
        return False
    roles = {match.role for match in map(match_header, sheet.table.column_names) if match}
    if sheet.find(chain(*STATE_HEADERS.values())):
        return roles <= {"id", "title", "stock", "status"}
    if sheet.find(["HS Code", "COO"]):
        return True
    locations = _find_location_columns(sheet)
    return (
        len(sheet.find(["Title", "Option1 Name", "SKU"])) == 3
        and bool(locations)
        and "price" not in roles
        and all(
            pc.all(pc.match_substring_regex(sheet[name], r"(?i)^(-?\d+|not stocked)$")).as_py() for name in locations
        )
    )


def read_inventory_products(sheet: Sheet, findings: Findings) -> Iterator[Product]:
    has_states = bool(sheet.find(chain(*STATE_HEADERS.values())))
    locations = [] if has_states else _find_location_columns(sheet)
    if not has_states and (not locations or sheet.find(["Location"])):
        raise OutfitError(
            f'{sheet.name} is a Shopify inventory export with no quantities. It needs the column "Available".'
        )
    if locations:
        findings.notes.append(f"A size is in stock if any of these locations has it: {', '.join(locations)}.")
    location_headers = {f"location{index}": [name] for index, name in enumerate(locations)}
    handles = sheet[sheet.find(HEADERS["handle"])[0]]
    findings.add("Rows left out, with no handle", sheet, handles.is_null(), handles)

    products: dict[str, dict[tuple[str, ...], Variant]] = defaultdict(dict)
    first_rows: dict[str, Row] = {}
    for line, row in rows_of(sheet.without(handles.is_null()), PRODUCT_HEADERS | STATE_HEADERS | location_headers):
        first_row = first_rows.setdefault(loosely(row["handle"]), row)
        options = get_options(first_row, row)
        sku = get_variant_id(first_row["handle"], row, options)
        variant = products[first_row["handle"]].setdefault(
            (sku, *options.values()), Variant(line, {"id": sku}, options)
        )
        cells = {field: row[field] for field in (*STATE_HEADERS, *location_headers) if field in row}
        quantities = {field: _parse_quantity(text, f"{sheet.name}, line {line}") for field, text in cells.items()}
        if any(quantity > 0 for quantity in (_compute_available(quantities) if has_states else quantities.values())):
            variant.fields["availability"] = "in_stock"
        elif quantities:
            variant.fields.setdefault("availability", "out_of_stock")
    for handle, variants in products.items():
        yield Product(
            handle, {}, _drop_unknown_options(list(variants.values())), [], get_status(first_rows[loosely(handle)])
        )


def _drop_unknown_options(variants: list[Variant]) -> list[Variant]:
    """Without photos, an option such as a finish could be a size or an item of its own. A distinct SKU settles it."""
    if len({variant.fields["id"] for variant in variants}) == len(variants):
        for variant in variants:
            variant.options = {
                name: value
                for name, value in variant.options.items()
                if COLOUR_OPTION.search(name) or SIZE_OPTION.search(name) or SIZE.fullmatch(value)
            }
    return variants


def _parse_quantity(text: str, source_location: str) -> int:
    if re.fullmatch(r"'?-?\d{1,15}", text):
        return int(text.lstrip("'"))
    if (in_stock := read_stock(text)) is None:
        raise OutfitError(f'{source_location}: the quantity "{text[:40]}" must be a number or "not stocked".')
    return int(in_stock)


def _compute_available(states: dict[str, int]) -> list[int]:
    """Return one location's available quantity, if it has any. "On hand (new)" is a count that is to be imported."""
    on_hand = states.get("on_hand", states.get("available", 0))
    return [states.get("available", on_hand) + states.get("new_on_hand", on_hand) - on_hand] if states else []

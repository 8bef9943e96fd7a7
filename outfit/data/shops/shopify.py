"""Shopify's product export, in either generation of headers, and its products.json."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import as_text
from outfit.data.formats.json_records import NESTED_FIELDS
from outfit.data.sheet import Findings, Sheet, loosely
from outfit.data.shops.products import Product, Row, Variant, column_name, combine_statuses, rows_of
from outfit.data.statuses import parse_status
from outfit.data.values import read_stock

# Each field's headers, older first.
HEADERS = {
    "handle": ["Handle", "URL handle"],
    "title": ["Title"],
    "brand": ["Vendor"],
    "product_type": ["Type", "Custom Product Type"],
    "product_category": ["Product Category", "Standardized Product Type"],
    "google_product_category": ["Google Shopping / Google Product Category"],
    "gender": ["Google Shopping / Gender"],
    "age_group": ["Google Shopping / Age Group"],
    "tags": ["Tags"],
    "status": ["Status"],
    "published": ["Published", "Published on online store"],
    "gift_card": ["Gift Card"],
    "sku": ["Variant SKU", "SKU"],
    "price": ["Variant Price", "Price"],
    "quantity": ["Variant Inventory Qty", "Inventory quantity"],
    "tracker": ["Variant Inventory Tracker", "Inventory tracker"],
    "policy": ["Variant Inventory Policy", "Continue selling when out of stock"],
    "photo": ["Image Src", "Product image URL"],
    "position": ["Image Position"],
    "alt": ["Image Alt Text"],
    "variant_photo": ["Variant Image", "Variant image URL"],
    **{f"{part}{number}": [f"Option{number} {part}"] for number in (1, 2, 3) for part in ("name", "value")},
}
PRODUCT_FIELDS = [
    "title",
    "brand",
    "product_type",
    "product_category",
    "google_product_category",
    "gender",
    "age_group",
    "tags",
]
METAFIELD = re.compile(r"(.+) \(product\.metafields\.([^.]+)\.(.+)\)")
# Shopify's own metafields have one key in every language. The catalog's roles know these under these names.
STANDARD_KEYS = {"color-pattern": "color_pattern", "target-gender": "target_gender", "age-group": "age"}
OPTIONS = (1, 2, 3)
JSON_FIELDS = ("handle", "title", "product_type", "tags", "status", "published_at")


def is_shopify(sheet: Sheet) -> bool:
    own = [name for field in ("value1", "quantity", "photo", "variant_photo") for name in HEADERS[field]]
    has_only_known_columns = len(sheet.find(chain(*HEADERS.values()))) == sheet.table.num_columns
    has_only_status = has_only_known_columns and sheet.find(HEADERS["status"] + HEADERS["published"])
    has_product_columns = sheet.find(["Variant SKU", "Variant Price", *own])
    return bool(
        sheet.find(HEADERS["handle"]) and (has_product_columns or (has_only_status and not sheet.find(["SKU"])))
    )


def shopify_products(sheet: Sheet, findings: Findings) -> Iterator[Product]:
    metafields = {}
    for name in sheet.table.column_names:
        if match := METAFIELD.fullmatch(name):
            label, namespace, key = match.groups()
            metafields[STANDARD_KEYS.get(key, column_name(key)) if namespace == "shopify" else column_name(label)] = [
                name
            ]
    handles = sheet[sheet.find(HEADERS["handle"])[0]]
    findings.add(
        "Rows left out, with no handle", sheet, handles.is_null(), sheet.get(next(iter(sheet.find(["Title"])), None))
    )
    # A metafield that is called as one of Shopify's columns is read beside it.
    renamed = {"gender": "sex", "age_group": "age", "color": "color_name"}
    metafields = {renamed.get(name, name): columns for name, columns in metafields.items()}
    by_handle: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for line, row in rows_of(sheet.without(handles.is_null()), metafields | HEADERS):
        by_handle[loosely(row["handle"])].append((line, row))
    has_tracker = bool(sheet.find(HEADERS["tracker"]))
    return (
        _product(rows, [*PRODUCT_FIELDS, *metafields.keys() - HEADERS.keys()], has_tracker)
        for rows in by_handle.values()
    )


def is_shopify_json(sheet: Sheet) -> bool:
    return "handle" in sheet and "variants" in sheet


def shopify_json_products(sheet: Sheet, _: Findings) -> Iterator[Product]:
    """The storefront's products.json, or the Admin API's, by way of the export's rows."""
    names = {"brand": ["vendor"]} | {name: [name] for name in (*JSON_FIELDS, *NESTED_FIELDS)}
    for line, row in rows_of(sheet, names):
        if "published_at" in sheet:
            row["published"] = str("published_at" in row)
        try:
            rows = list(_export_rows(row))
        except AttributeError, KeyError, TypeError, ValueError:
            raise OutfitError(f"{sheet.name}, line {line}: this is not a product as Shopify writes one.") from None
        yield _product([(line, each) for each in rows], PRODUCT_FIELDS, has_tracker=False)


def _export_rows(product: Row) -> Iterator[Row]:
    variants, options, images = (json.loads(product.get(name, "[]")) for name in NESTED_FIELDS)
    names = {f"name{n}": option if isinstance(option, str) else option["name"] for n, option in enumerate(options, 1)}
    first = product | names | {"handle": product["handle"]}
    by_variant = {
        variant: image["src"]
        for image in images
        if isinstance(image, dict)
        for variant in image.get("variant_ids") or ()
    }
    for variant in variants:
        is_untracked = variant.get("inventory_management", "") is None
        cells = {
            "sku": variant.get("sku"),
            "price": variant.get("price"),
            "quantity": variant.get("available", is_untracked or variant.get("inventory_quantity")),
            "policy": variant.get("inventory_policy"),
            "variant_photo": variant.get("featured_image") or by_variant.get(variant.get("id")),
        } | {f"value{n}": variant.get(f"option{n}") for n in OPTIONS}
        yield first | {name: text for name, cell in cells.items() if (text := as_text(cell))}
    yield from (first | {"photo": as_text(image)} for image in images)
    yield first


def _product(rows: list[tuple[int, Row]], shared: list[str], has_tracker: bool) -> Product:
    product = {field: cell for _, row in reversed(rows) for field, cell in row.items()}
    handle, fields = product["handle"], {name: product[name] for name in sorted(shared) if name in product}
    if read_stock(product.get("gift_card", "no")):
        fields["product_type"] = "Gift Cards"
    if "color_pattern" in fields:  # A list, with the main colour first.
        fields["color_pattern"] = re.split(r"[;\n]", fields["color_pattern"])[0]
    published = get_status(product)
    variants = []
    # The other rows hold only an image.
    variant_rows = [pair for pair in rows if pair[1].keys() & {"value1", "sku", "price", "quantity"}]
    for line, row in variant_rows or rows[:1]:
        options = get_options(product, row)
        own = {
            "id": get_variant_id(handle, row, options),
            "price": row.get("price"),
            "availability": _availability(row, has_tracker),
            "image_link": row.get("variant_photo"),
        }
        variants.append(Variant(line, {name: cell for name, cell in own.items() if cell}, options, published or None))
    photos = sorted((row for _, row in rows if "photo" in row), key=lambda row: row.get("position", "~").zfill(6))
    gallery = [(row["photo"], row.get("alt", "")) for row in photos]
    # Only a product's first row has its title and option names, so a file that has them exports the whole product.
    is_complete = {"title", "name1"} <= product.keys() and all("value1" in row for _, row in variant_rows or rows)
    fields["link"] = f"/products/{handle}"
    return Product(handle, fields, variants, gallery, published, "complete" if is_complete else "partial")


def get_status(product: Row) -> bool | None:
    """Any status but "active", such as "unlisted", hides the product. A variant has no status of its own."""
    return combine_statuses(*(bool(parse_status(product[name])) for name in ("status", "published") if name in product))


def get_options(product: Row, row: Row) -> Row:
    """Return a variant's option values by name. Only the `product` row is sure to have the names."""
    options = {product.get(f"name{n}", f"option{n}"): row[f"value{n}"] for n in OPTIONS if f"value{n}" in row}
    return {name: value for name, value in options.items() if value != "Default Title"}


def get_variant_id(handle: str, row: Row, options: Row) -> str:
    # Shopify puts an apostrophe before a SKU of digits, to keep its zeros in a spreadsheet.
    return row.get("sku", "").lstrip("'") or "-".join([handle, *options.values()])


def _availability(row: Row, has_tracker: bool) -> str | None:
    untracked = has_tracker and "tracker" not in row
    if untracked or row.get("policy", "").lower() in ("continue", "true", "yes"):
        return "in_stock"
    # A shop with several locations exports no quantity.
    return row.get("quantity")

"""Magento 2's product export."""

import re
from collections.abc import Iterator
from dataclasses import replace

from outfit.data.sale_dates import DATE_SAMPLE
from outfit.data.sheet import Finding, Findings, Sheet
from outfit.data.shops.products import (
    COLOUR_OPTION,
    SIZE_OPTION,
    Product,
    Row,
    Variant,
    is_mostly,
    rows_of,
)
from outfit.data.statuses import parse_status
from outfit.data.values import read_stock

COLUMNS = """sku store_view_code product_type categories name visibility price special_price url_key
special_price_from_date special_price_to_date base_image small_image thumbnail_image additional_attributes qty
is_in_stock configurable_variations color size created_at updated_at"""
HEADERS = {name: [name] for name in COLUMNS.split()} | {"product_online": ["product_online", "status"]}
TYPES = "^(simple|configurable|bundle|grouped|virtual|downloadable|giftcard)$"
IMAGE_COLUMNS, NO_IMAGE = ("base_image", "small_image", "thumbnail_image"), "no_selection"
# "Not Visible Individually", by its code or its label in English, German, French or Spanish.
NOT_VISIBLE = re.compile(r"1$|no[tn]? visible|(einzeln )?nicht ", re.IGNORECASE)
# Magento's own bookkeeping, among a product's attributes.
INTERNAL = re.compile(r"options|^(sku|id|price|title|name|image|link|type|categor|gift_|quantity_|tax_|is_|url_)")


def is_magento(sheet: Sheet) -> bool:
    types = sheet.find(["product_type"])
    return bool(types and sheet.find(["sku"]) and is_mostly(sheet[types[0]], TYPES))


def magento_products(sheet: Sheet, findings: Findings) -> Iterator[Product]:
    rows: dict[str, tuple[int, Row]] = {}
    for line, row in rows_of(sheet, HEADERS):
        sku, problem = row.get("sku", ""), None
        if not sku:
            problem = "Rows left out, with no id"
        elif row.get("product_type", "").lower() in ("bundle", "grouped"):
            problem = "Rows left out, which only group other products"
        elif sku in rows:
            problem = "Rows left out, as another store view of a product"
        if problem:
            findings.rows[problem].append(Finding(sheet.name, line, sku, ""))
        # The default view has no code, and is the only one with every field.
        if not problem or (sku in rows and "store_view_code" in rows[sku][1] and "store_view_code" not in row):
            rows[sku] = line, row
    listed = {
        sku: [_pairs(variation) for variation in row.get("configurable_variations", "").split("|")]
        for sku, (_, row) in rows.items()
        if row.get("product_type", "").lower() == "configurable"
    }
    children = {options.get("sku") for variations in listed.values() for options in variations}
    for sku, (line, row) in rows.items():
        if sku in listed:
            yield _build_configurable(line, row, listed[sku], rows)
        elif sku not in children:
            product = _product(None, row, [_variant(line, row, _get_options(row))])
            # Its configurable product may be in the catalog already, and then it states only its own size's status.
            yield product if _has_page(row) else replace(product, published=None, row_type="pageless")


def _build_configurable(line: int, row: Row, variations: list[Row], rows: dict[str, tuple[int, Row]]) -> Product:
    option_names = {name for variation in variations for name in variation} - {"sku"}
    variants = []
    for variation in variations:
        if child := rows.get(variation.pop("sku", "")):
            # A variation may omit an option that the child's own row has.
            options = {name: value for name, value in _attributes(child[1]).items() if name in option_names}
            variants.append(_variant(*child, options | variation))
    if not variants:
        return Product(None, {}, [Variant(line, {"id": row["sku"]})], [], _get_product_status(row), "product")
    if read_stock(row.get("is_in_stock", "1")) is False:
        for variant in variants:
            variant.fields["availability"] = "out_of_stock"
    product = _product(row["sku"], row, variants)
    return replace(product, row_type="complete") if len(variants) == len(variations) else product


def _product(key: str | None, row: Row, variants: list[Variant]) -> Product:
    # Each path starts at the store's root, and a comma parts two only where the next starts there too.
    root = row.get("categories", "").partition("/")[0].partition(",")[0]
    paths = re.split(f",(?={re.escape(root)}|[^ ,]*/)", row.get("categories", ""))
    categories = "\n".join(
        sorted((path.replace("/", " > ") for path in paths if path), key=lambda path: -path.count(">"))
    )
    is_worn = row.get("product_type", "").lower() in ("simple", "configurable")
    cells = {
        "title": row.get("name"),
        "categories": categories if is_worn else "Downloads",
        "link": row.get("url_key") and f"/{row['url_key']}.html",
    }
    fields = {name: value for name, value in _attributes(row).items() if not _is_option(name)}
    photo = _get_photo(row)
    return Product(
        key,
        fields | {name: cell for name, cell in cells.items() if cell},
        variants,
        [(photo, "")] if photo else [],
        _get_product_status(row),
    )


def _variant(line: int, row: Row, options: Row) -> Variant:
    cells = {
        "id": row["sku"],
        "price": row.get("price"),
        "availability": row.get("is_in_stock", row.get("qty")),
        "image_link": _get_photo(row),
        DATE_SAMPLE: max(row.get("created_at", ""), row.get("updated_at", ""), key=_find_largest_date_part),
    }
    if "special_price" in row:
        # The last day counts in full, although some exports write it with the time 00:00:00.
        end = re.sub(r"[T, ]+(0?0:00(:00)?|12:00(:00)?\s*AM)$", "", row.get("special_price_to_date", ""))
        cells |= {"sale_price": row["special_price"], "sale_start": row.get("special_price_from_date"), "sale_end": end}
    return Variant(line, {name: cell for name, cell in cells.items() if cell}, options, _get_status(row))


def _get_photo(row: Row) -> str | None:
    """Magento writes "no_selection" for an image role that has no image."""
    return next((row[name] for name in IMAGE_COLUMNS if not row.get(name, NO_IMAGE).endswith(NO_IMAGE)), None)


def _get_status(row: Row) -> bool | None:
    """`product_online` is 2 or 0 for a disabled product."""
    return parse_status(row.get("product_online", ""))


def _get_product_status(row: Row) -> bool | None:
    return _get_status(row) if _has_page(row) else False


def _has_page(row: Row) -> bool:
    return not NOT_VISIBLE.match(row.get("visibility", ""))


def _get_options(row: Row) -> Row:
    return {name: value for name, value in _attributes(row).items() if _is_option(name)}


def _is_option(attribute: str) -> bool:
    return bool(COLOUR_OPTION.fullmatch(attribute) or SIZE_OPTION.fullmatch(attribute))


def _attributes(row: Row) -> Row:
    attributes = _pairs(row.get("additional_attributes", "")) | {
        name: row[name] for name in ("color", "size") if name in row
    }
    return {name: value.replace("|", ", ") for name, value in attributes.items() if not INTERNAL.search(name)}


def _pairs(cell: str) -> Row:
    """Of `size=S,color="Red, dark"`."""
    return {
        name: value.replace('"', "") for name, value in re.findall(r"(\w+)=(.*?)(?=,\w+=|$)", cell, re.DOTALL) if value
    }


def _find_largest_date_part(date: str) -> int:
    return max(map(int, re.findall(r"\d{1,4}", date)[:2]), default=0)

"""WooCommerce's product export."""

import re
from collections import defaultdict
from collections.abc import Iterator

from outfit.data.sheet import Finding, Findings, Sheet, loosely
from outfit.data.shops.products import (
    COLOUR_OPTION,
    SIZE_OPTION,
    Product,
    Row,
    Variant,
    column_name,
    combine_statuses,
    is_mostly,
    rows_of,
)
from outfit.data.statuses import parse_status
from outfit.data.words import word_lists

# The column for the `ID` of a product or variation. Order exports may have no other.
NUMERIC_ID = "product_id"
ATTRIBUTES = range(1, 21)
HEADERS = {
    field.format(number): [name.format(number) for name in names]
    for field, names in word_lists("shops/woocommerce.yaml").items()
    for number in ATTRIBUTES
}
TYPES = "^(simple|variable|variation|grouped|external)"


def is_woocommerce(sheet: Sheet) -> bool:
    types = sheet.find(HEADERS["type"])
    if sheet.find(["price"]) and "regular_price" in sheet:
        return False  # A table from the REST API has a row for each product, with its current price.
    return bool(types and sheet.find(HEADERS["price"] + HEADERS["parent"]) and is_mostly(sheet[types[0]], TYPES))


def woocommerce_products(sheet: Sheet, findings: Findings) -> Iterator[Product]:
    parents: list[tuple[int, Row]] = []
    children: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for line, row in rows_of(sheet, HEADERS):
        is_variation = loosely(row.get("type", "")).startswith("variation")
        (children[loosely(row.get("parent", ""))] if is_variation else parents).append((line, row))
    has_prices = bool(sheet.find(HEADERS["price"]))
    for line, row in parents:
        kind = loosely(row.get("type", ""))
        own = [*children.pop(loosely(row.get("sku", "?")), []), *children.pop(f"id:{row.get('number')}", [])]
        if kind.startswith("variable") and not own:
            yield Product(None, {}, [Variant(line, {"id": _id(row)})], [], _get_status(row), "product")
            continue
        if kind.startswith("grouped"):
            problem = "Rows left out, which only group other products"
            findings.rows[problem].append(Finding(sheet.name, line, _id(row), ""))
            continue
        gallery = [(photo, "") for photo in _listed(row.get("images", ""))]
        variants = [_variant(*child, _attributes(child[1]), has_prices) for child in own]
        options = {name for variant in variants for name in variant.options}
        fields = {column_name(name): value for name, value in _attributes(row).items() if name not in options}
        # These list what a shopper may choose, and say nothing of the item in the photo.
        fields = {
            name: value
            for name, value in fields.items()
            if "," not in value or not (COLOUR_OPTION.search(name) or SIZE_OPTION.search(name))
        }
        fields |= {name: row[name] for name in ("title", "tags", "brand", "link") if name in row}
        if categories := "Downloads" if "virtual" in kind else "\n".join(_listed(row.get("categories", ""))):
            fields["categories"] = categories
        if own:
            yield Product(_id(row), fields, variants, gallery, _get_status(row), "complete")
        else:
            variant = _variant(line, row, {}, has_prices and not kind.startswith("external"))
            yield Product(None, fields, [variant], gallery, combine_statuses(_get_status(row), variant.enabled))
    # An export of some rows, as for an update, may lack their product.
    for rows in children.values():
        variants = [_variant(*child, _attributes(child[1]), has_prices) for child in rows]
        yield Product(rows[0][1].get("parent", "").removeprefix("id:") or None, {}, variants)


def _variant(line: int, row: Row, options: Row, needs_price: bool) -> Variant:
    # WooCommerce does not sell a product with no price. A row with no name or status is only a list of changes.
    lacks_price = needs_price and row.keys() & {"title", "published"} and not row.keys() & {"price", "sale_price"}
    cells = {
        "id": _id(row),
        NUMERIC_ID: row.get("number"),
        "price": row.get("price"),
        "availability": row.get("in_stock") or row.get("quantity"),
        "image_link": next(iter(_listed(row.get("images", ""))), None),
    } | {name: row.get(name) for name in ("sale_price", "sale_start", "sale_end") if "sale_price" in row}
    return Variant(
        line, {name: cell for name, cell in cells.items() if cell}, options, False if lacks_price else _get_status(row)
    )


def _id(row: Row) -> str:
    return row.get("sku") or row.get("number", "")


def _get_status(row: Row) -> bool | None:
    """`Published` is 1 for a published product, 0 for a private one, -1 for a draft and 2 for a pending one."""
    if parse_status(row.get("visibility", "")) is False:
        return False
    return bool(parse_status(row["published"])) if "published" in row else None


def _attributes(row: Row) -> Row:
    return {row[f"name{n}"]: row[f"value{n}"] for n in ATTRIBUTES if f"name{n}" in row and f"value{n}" in row}


def _listed(cell: str) -> list[str]:
    """A comma within a value has a backslash before it."""
    return [value.strip().replace("\\,", ",") for value in re.split(r"(?<!\\),", cell) if value.strip()]

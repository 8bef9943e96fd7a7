"""The product export of Wix Stores, in the layout that has a `handleId` column."""

from collections import defaultdict
from collections.abc import Iterator

from outfit.core.errors import OutfitError
from outfit.data.sheet import Findings, Sheet
from outfit.data.shops.products import Product, Row, Variant, rows_of
from outfit.data.statuses import parse_status

OPTIONS = range(1, 7)
COLUMNS = """handleId fieldType name productImageUrl collection sku price surcharge visible discountMode discountValue
inventory brand"""
HEADERS = {name: [name] for name in COLUMNS.split()} | {
    f"{part}{number}": [f"productOption{part}{number}"] for part in ("Name", "Description") for number in OPTIONS
}
# The export has only the file names of the photos that Wix hosts.
MEDIA_URL = "https://static.wixstatic.com/media/"


def is_wix(sheet: Sheet) -> bool:
    return bool(sheet.find(["fieldType"]) and sheet.find(["handleId", "handle"]))


def read_wix_products(sheet: Sheet, _: Findings) -> Iterator[Product]:
    if not sheet.find(["handleId"]):
        raise OutfitError(
            f'{sheet.name} is a Wix export with no "handleId" column. That layout is not supported: use a feed.'
        )
    by_handle: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for line, row in rows_of(sheet, HEADERS):
        by_handle[row.get("handleId", "")].append((line, row))
    for handle, rows in by_handle.items():
        parents = [(line, row) for line, row in rows if row.get("fieldType", "").lower() == "product"]
        if len(parents) != 1 or not handle:
            raise OutfitError(
                f'{sheet.name}, line {rows[0][0]}: handleId "{handle}" must have exactly one "Product" row.'
            )
        parent = parents[0][1]
        children = [(line, row) for line, row in rows if row is not parent]
        variants = [_build_variant(sheet.name, line, row, parent) for line, row in children or parents]
        cells = {"title": parent.get("name"), "brand": parent.get("brand")}
        cells["categories"] = parent.get("collection", "").replace(";", "\n")
        photos = [photo.strip() for photo in parent.get("productImageUrl", "").split(";") if photo.strip()]
        yield Product(
            handle,
            {name: cell for name, cell in cells.items() if cell},
            variants,
            [(photo if "/" in photo else MEDIA_URL + photo, "") for photo in photos],
            parse_status(parent.get("visible", "")),
            "complete" if children else "partial",
        )


def _build_variant(file_name: str, line: int, row: Row, parent: Row) -> Variant:
    # A product row lists every choice, separated by semicolons. A colour is written as "#ffffff:White".
    options = {
        parent[f"Name{number}"]: choice.partition(":")[2] if choice.startswith("#") else choice
        for number in OPTIONS
        if f"Name{number}" in parent and (choice := row.get(f"Description{number}")) and ";" not in choice
    }
    try:
        price = _compute_price(row, parent)
    except ValueError:
        raise OutfitError(
            f"{file_name}, line {line}: price, surcharge and discountValue must be plain numbers."
        ) from None
    cells = {
        "id": row.get("sku") or "-".join([parent["handleId"], *options.values()]),
        "price": price,
        "availability": row.get("inventory") or parent.get("inventory"),
    }
    return Variant(
        line, {name: cell for name, cell in cells.items() if cell}, options, parse_status(row.get("visible", ""))
    )


def _compute_price(row: Row, parent: Row) -> str | None:
    if "price" not in parent:
        return None
    price, surcharge, discount = (
        float(text.lstrip("'").replace(",", "."))
        for text in (parent["price"], row.get("surcharge", "0"), parent.get("discountValue", "0"))
    )
    is_percentage = parent.get("discountMode", "").upper() == "PERCENT"
    return f"{(price + surcharge) * (1 - discount / 100) if is_percentage else price + surcharge - discount:.2f}"

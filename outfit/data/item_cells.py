"""Which columns of a table of outfits hold items, and which items a cell names."""

import re
from collections.abc import Mapping

from outfit.core.errors import OutfitError
from outfit.data.items import ROLE_NAMES
from outfit.data.sheet import Sheet, name_key

LIST_NAMES = ["items", "item_ids", "skus", "products", "product_ids", "ids", "product", "handle", "handles"]
ITEM_HEADING = re.compile(r"(item|sku|product|piece)(id|sku)?\d+(id|sku)?|top|bottom|shoes|bag|dress|outerwear")

LINKS = re.compile(
    "link|relat|complement|crosssell|xsell|goeswith|wearwith|pairswith|thelook|recommend|matching|passend|upsell"
)


def first_cells(sheet: Sheet, column: str) -> list[str]:
    return sheet[column].drop_null()[:500].to_pylist()


def holds_items(sheet: Sheet, column: str, known: Mapping[str, str]) -> bool:
    names = [name for cell in first_cells(sheet, column) for name in split_cell(cell, known)]
    return sum(name in known for name in names) > len(names) / (5 if LINKS.search(name_key(column)) else 2)


def item_columns(sheet: Sheet, candidates: list[str], known: Mapping[str, str]) -> list[str]:
    """The columns that hold items, by their names and by what is in them."""

    # "id" is the outfit's, and a position or a count can look like an item's number.
    counters = sheet.find(["id", "position", "index", "order", "rank", "quantity", "qty", "likes", "views", "size"])
    named = [
        name for name in sheet.find([*ROLE_NAMES["id"], *LIST_NAMES]) if name in candidates and name not in counters
    ]
    headed = [name for name in candidates if ITEM_HEADING.fullmatch(name_key(name))]
    holding = [name for name in candidates if name not in counters and holds_items(sheet, name, known)]
    if named and not headed:
        chosen = next((name for name in named if name in holding), named[0])
        # A list without quotes spills into columns that have no name, and a heading may be repeated.
        return [chosen, *(name for name in holding if re.fullmatch(rf"(column|{re.escape(chosen)}) \d+", name))]
    if found := [name for name in candidates if name in headed or name in holding]:
        return found
    if found := [name for name in sheet.find(["id"]) if name in candidates]:
        return found
    raise OutfitError(
        f'{sheet.name}: no column holds the catalog\'s ids, which look like "{next(iter(known))}". Name the column '
        f"under `outfits: columns: items:` in a project file. {sheet.describe_columns()}"
    )


def split_cell(cell: str, known: Mapping[str, str]) -> list[str]:
    """The ids in a cell such as `a`, `a; b`, `a b` or `["a", "b"]`."""
    if cell in known:
        return [cell]
    names = []
    for piece in re.split(r"[,;|\n]", cell):
        name = piece.strip(" \t\r[]{}()'\"") if piece.strip() not in known else piece.strip()
        words = [word.strip("'\"") for word in name.split()]
        names += words if name not in known and any(word in known for word in words) else [name]
    return [name for name in names if name]

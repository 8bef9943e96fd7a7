"""A table of products, each beside the products that are linked to it, as outfits."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from outfit.data.item_cells import ITEM_HEADING, LINKS, LIST_NAMES, first_cells, holds_items, split_cell
from outfit.data.items import ROLE_NAMES
from outfit.data.sheet import Findings, Sheet, name_key

ANCHORS = re.compile("anchor|hero|main|source|base")


def linked_columns(sheet: Sheet, candidates: list[str], known: Mapping[str, str]) -> list[str]:
    """In a table of links: the product's column, and then those of the products that go with it."""
    holding = [name for name in candidates if holds_items(sheet, name, known)]
    lists = [name for name in holding if any(len(split_cell(cell, known)) > 1 for cell in first_cells(sheet, name))]
    links = [name for name in holding if LINKS.search(name_key(name))]
    # An upsell stands in for a product, and does not go with it.
    chosen = [name for name in links if "upsell" not in name_key(name)] or links or lists
    single = [name for name in holding if name not in (*links, *lists) and not ITEM_HEADING.fullmatch(name_key(name))]
    anchors = [name for name in single if ANCHORS.search(name_key(name))]
    if anchors and not chosen:
        chosen = [name for name in single if name not in anchors][:1]
    # An outfit's number may happen to be an item's too.
    anchors += [
        name for name in sheet.find([*ROLE_NAMES["id"], *LIST_NAMES]) if name in single and name_key(name) != "id"
    ]
    anchors += [name for name in single if links or not all(map(str.isdigit, first_cells(sheet, name)))]
    return [anchors[0], *chosen] if anchors and chosen else []


def link_memberships(
    sheet: Sheet,
    columns: list[str],
    outfit: str | None,
    split: str | None,
    known: Mapping[str, str],
    findings: Findings,
) -> Sheet:
    """An outfit for each product, with all that is linked to it, on one row or on several."""
    rows, outfits, items, started = [], [], [], set()
    cells = zip(*(sheet.get(name).to_pylist() for name in (outfit, *columns)), strict=True)
    is_empty = np.zeros(len(sheet), bool)
    for row, (name, product, *links) in enumerate(cells):
        linked = [item for cell in links if cell for item in split_cell(cell, known)]
        is_empty[row], name = not (product and linked), name or product
        if not is_empty[row]:
            names = [product] * ((name, product) not in started) + linked
            started.add((name, product))
            rows += [row] * len(names)
            outfits += [name] * len(names)
            items += names
    findings.add("Rows left out, with no product or no links", sheet, is_empty, sheet[columns[0]])
    findings.notes.append(f'{sheet.name}: each product in "{columns[0]}" makes an outfit with those linked to it.')
    table = {"outfit_id": pa.array(outfits, pa.string()), "item": pa.array(items, pa.string())}
    places = np.array(rows, int)
    return Sheet(sheet.name, pa.table(table | {"split": sheet.get(split).take(places)}), sheet.lines[places])

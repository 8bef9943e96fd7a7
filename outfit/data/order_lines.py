"""Reading an order export as one row for each item that was bought."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import OrderSource
from outfit.data.items import ROLE_NAMES
from outfit.data.outfits import require_known
from outfit.data.sheet import Column, Findings, Sheet, map_distinct, name_key
from outfit.data.tables import Layout, read_sheet
from outfit.data.values import NO_VALUE
from outfit.data.words import normalize_typography, word_lists, words_in

_NAMES: dict[str, list[str]] = {role: text.split() for role, text in word_lists("order_words.yaml").items()}
ORDER_NAMES, LINE_NAMES = _NAMES["order"], _NAMES["line_sku"]
CANCELLED_STATUS = re.compile(rf"\b(?:{'|'.join(_NAMES['cancelled_status_prefixes'])})")
PARTIAL_STATUS = re.compile(rf"\b(?:{'|'.join(_NAMES['partial_status_prefixes'])})")
NON_POSITIVE_NUMBER = r"^([-\x{2212}]\s*\d|0+([.,]0*)?$)"
ITEM_SAMPLE_SIZE = 1_000


def looks_like_orders(sheet: Sheet) -> bool:
    customers = sheet.find(["customer_id", "customer", "email", "date", "order_date"])
    return bool(sheet.find([*ORDER_NAMES, *LINE_NAMES]) or (customers and sheet.find(_NAMES["ambiguous_order"])))


def read_order_lines(source: OrderSource, known: Mapping[str, str], findings: Findings) -> Sheet:
    """Return the columns `order` and `item`. Findings name only lines and items: another cell may be a customer's."""
    sheet = _read_export(source, findings)
    order_column, item_column = _find_columns(sheet, source, known)
    order = map_distinct(sheet[order_column], _normalize_order_id, pa.string())
    item = pc.utf8_ltrim(sheet[item_column], "'")
    # WooCommerce gives a variation's id beside its product's, and 0 for a simple product.
    id_columns = sheet.find([*_NAMES["variant_id"], "product_id"])
    if item_column in id_columns and not source.columns.item:
        item = pc.coalesce(*(_keep_known_ids(sheet[column], known) for column in id_columns), item)
    item = _fill_from_line_names(sheet, item, known)
    for column, cells in ((order_column, order), (item_column, item)):
        if cells.null_count == len(cells):
            raise OutfitError(
                f'{sheet.name}: the column "{column}" is empty. Export the orders with it filled, or name another '
                f"under `orders: columns:` in a project file. {sheet.describe_columns()}"
            )

    lines = replace(sheet, table=pa.table({"order": order, "item": item}))
    is_cancelled, is_blank = _find_cancelled_lines(sheet, order), np.array(pc.or_(order.is_null(), item.is_null()))
    findings.add("Order lines left out, of a cancelled order", lines, is_cancelled, item)
    findings.add("Order lines left out, with no order or no item", lines, is_blank, item)
    quantities = sheet.get(next(iter(sheet.find(_NAMES["quantity"])), None))
    is_return = np.array(pc.match_substring_regex(quantities, NON_POSITIVE_NUMBER).fill_null(False), bool)
    findings.add("Order lines left out, with a quantity of 0 or less", lines, is_return, item)
    lines = lines.without(is_cancelled | is_blank | is_return)
    unknown = np.array(map_distinct(lines["item"], lambda name: name not in known, pa.bool_()), bool)
    # Old orders contain many discontinued items, so only a file with no known item at all is an error.
    if len(lines) and unknown.all():
        require_known(lines, "item", unknown, list(known))
    findings.add("Order lines left out, with an item that is not in the catalog", lines, unknown, lines["item"])
    return lines


def _read_export(source: OrderSource, findings: Findings) -> Sheet:
    names = [*ORDER_NAMES, *_NAMES["ambiguous_order"], "name", *LINE_NAMES, *_NAMES["item"], *ROLE_NAMES["id"]]
    keys = {name_key(name) for name in (*names, source.columns.order, source.columns.item) if name}
    unredacted = Findings()
    sheet = read_sheet(source.path, Layout(keys, sheet=source.sheet), unredacted)
    findings.notes += unredacted.notes
    for problem, rows in unredacted.rows.items():
        findings.rows[problem] += [finding._replace(value="") for finding in rows]
    return sheet


def _find_columns(sheet: Sheet, source: OrderSource, known: Mapping[str, str]) -> tuple[str, str]:
    """Return the order column and the item column."""
    given, is_shopify = source.columns, bool(sheet.find(LINE_NAMES))
    order_names = ["name"] * is_shopify + [*ORDER_NAMES, *_NAMES["ambiguous_order"]]  # Shopify's "Name" is "#1001".
    item_names = LINE_NAMES if is_shopify else [*ROLE_NAMES["id"], *_NAMES["item"], *_NAMES["variant_id"]]
    orders = [sheet.require(given.order)] if given.order else sheet.find(order_names)
    items = [sheet.require(given.item)] if given.item else sheet.find(item_names)
    if not orders or not items:
        raise OutfitError(
            f"{sheet.name} needs a column of orders, such as order_id, and one of items, such as sku. Others can be "
            f"named under `orders: columns:` in a project file. {sheet.describe_columns()}"
        )

    def score_item_column(column: str) -> float:
        known_count = sum(cell in known for cell in sheet[column][:ITEM_SAMPLE_SIZE].to_pylist())
        # A line's own number, as in "Item #" or Magento's item_id, can equal a numeric catalog id by coincidence.
        return known_count / (3 if name_key(column) in ("id", "item", "itemid") else 1)

    order = next((column for column in orders if sheet[column].null_count < len(sheet)), orders[0])
    return order, max(items, key=score_item_column)


def _normalize_order_id(cell: str) -> str | None:
    """A cell such as "#N/A" is no id: it would merge unrelated orders."""
    return None if not cell.isdigit() and name_key(cell) in NO_VALUE else normalize_typography(cell)


def _keep_known_ids(cells: Column, known: Mapping[str, str]) -> Column:
    return map_distinct(cells, lambda name: name if name in known else None, pa.string())


def _fill_from_line_names(sheet: Sheet, item: Column, known: Mapping[str, str]) -> Column:
    """A Shopify variant with no SKU has the id "cotton-tee-M", and its order line has the name "Cotton tee - M"."""
    if not item.null_count or not (columns := sheet.find(_NAMES["line_name"])):
        return item
    names = {(name_key(name), item_id): name for name, item_id in known.items()}
    item_counts = Counter(key for key, _ in names)
    names_by_key = {key: name for (key, _), name in names.items() if item_counts[key] == 1}
    return pc.coalesce(
        item, map_distinct(sheet[columns[0]], lambda text: names_by_key.get(name_key(text)), pa.string())
    )


def _find_cancelled_lines(sheet: Sheet, order: Column) -> np.ndarray:
    """An export may give the status on the first line of an order only, so an empty cell inherits it."""
    is_cancelled = np.zeros(len(sheet), bool)
    for role, read in (("status", _is_cancelled_status), ("cancelled", _is_cancellation_set)):
        for column in sheet.find(_NAMES[role]):
            flags = map_distinct(sheet[column], read, pa.bool_())
            inherited = pc.is_in(order, pc.unique(order.filter(flags)).drop_null())
            is_cancelled |= np.array(pc.coalesce(flags, inherited), bool)
    return is_cancelled


def _is_cancelled_status(status: str) -> bool:
    text = " ".join(words_in(status))
    return bool(CANCELLED_STATUS.search(text)) and not PARTIAL_STATUS.search(text)


def _is_cancellation_set(cell: str) -> bool:
    """`cell` is a date or a flag. MySQL writes an unset date as zeros."""
    return name_key(cell).strip("0") not in ("", *_NAMES["unset_values"])

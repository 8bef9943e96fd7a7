"""Telling which shop system, if any, a table of products is from."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.project import ItemSource
from outfit.data.headers import Rank, match_header
from outfit.data.items import ROLE_NAMES
from outfit.data.publication import ENABLED, PUBLISHED, ROW_TYPE
from outfit.data.sheet import Findings, Sheet, name_key
from outfit.data.shops.magento import is_magento, magento_products
from outfit.data.shops.products import variant_sheet
from outfit.data.shops.shopify import is_shopify, is_shopify_json, shopify_json_products, shopify_products
from outfit.data.shops.shopify_inventory import is_shopify_inventory, read_inventory_products
from outfit.data.shops.wix import is_wix, read_wix_products
from outfit.data.shops.woocommerce import is_woocommerce, woocommerce_products
from outfit.data.statuses import parse_status
from outfit.data.tables import Layout, read_sheet
from outfit.data.values import read_stock

SYSTEMS = (
    (is_shopify_json, shopify_json_products),
    (is_wix, read_wix_products),
    (is_shopify_inventory, read_inventory_products),
    (is_shopify, shopify_products),
    (is_woocommerce, woocommerce_products),
    (is_magento, magento_products),
)


class _HeaderNames:
    """The cells, as `name_key` spells them, that show a row to be the header."""

    def __init__(self, source: ItemSource) -> None:
        names = [*chain(*ROLE_NAMES.values()), *source.columns.list_names(), "handle", "url_handle"]
        # Some names, such as "active", are more often values.
        self.keys = {name_key(name) for name in names if parse_status(name) is None and read_stock(name) is None}
        # `name_key` has removed the spaces, so only a long name is distinctive as a prefix.
        self.prefixes = tuple(key for key in self.keys if len(key) > 6)

    def __contains__(self, key: object) -> bool:
        return key in self.keys or (isinstance(key, str) and len(key) < 30 and key.startswith(self.prefixes))


def read_products(source: ItemSource, findings: Findings) -> Sheet:
    """Any table, feed or shop export, with one row for each product or size. With `id` named, it is a plain table."""
    sheet = read_sheet(source.path, Layout(names=_HeaderNames(source), sheet=source.sheet), findings)
    for is_from, products_of in () if source.columns.id else SYSTEMS:
        if is_from(sheet):
            variants = variant_sheet(sheet.name, products_of(sheet, findings), findings)
            if "status" in source.columns.model_fields_set and PUBLISHED in variants:
                variants = replace(variants, table=variants.table.drop_columns([PUBLISHED, ENABLED]))
            return _with_named_columns(variants, sheet, source)
    return sheet


def _with_named_columns(variants: Sheet, export: Sheet, source: ItemSource) -> Sheet:
    """Add the export's columns that the project names, and those for stock or price if the reader found none."""
    names = [*source.columns.list_names(), *(source.tags or ())]
    for match in filter(None, map(match_header, export.table.column_names)):
        is_stock = match.role == "stock" and "availability" not in variants
        if is_stock or (match.role == "price" and match.rank == Rank.EXACT and "price" not in variants):
            names.append(match.column)
    names = [name for name in names if not variants.find([name]) or name_key(name) == name_key(PUBLISHED)]
    # A product's row without its variants gives only a status.
    is_product = np.array(pc.equal(variants[ROW_TYPE], "product"))
    rows = pa.array(np.searchsorted(export.lines, variants.lines), mask=is_product)
    return variants.with_columns({name: export[name].take(rows) for name in export.find(names)})

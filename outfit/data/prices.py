"""From a table's price, sale and currency columns to the catalog's."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.data.currencies import currency_in, is_foreign, main_currency, read_currencies
from outfit.data.sale_dates import is_date_given, read_sale_periods
from outfit.data.sheet import Column, Findings, Sheet, map_distinct
from outfit.data.values import read_period, read_prices

# A row's dated sale, as the JSON list [price, start, end]. The column exists only while a file is read.
SALE = "(sale)"


def read_price_columns(
    sheet: Sheet, sources: dict[str, str], project: Project, findings: Findings, currency: str | None
) -> dict[str, Column]:
    """Return `price`, `currency` and SALE. `sources` has each role's column. `currency` is an updated catalog's."""
    names: dict[str, str] = {role: sources[role] for role in ("price", "sale_price") if role in sources}
    if not names:
        return {}
    stated = map_distinct(sheet.get(sources.get("currency")), currency_in, pa.string())
    currencies = {role: pc.coalesce(stated, read_currencies(sheet, name)) for role, name in names.items()}
    row_currencies = pc.coalesce(*currencies.values())
    main, amounts = currency or main_currency(row_currencies), {}
    is_row_foreign = is_foreign(row_currencies, main)
    is_priced = np.array(pc.coalesce(*(sheet[name] for name in names.values())).is_valid())
    names_main = is_priced & ~is_row_foreign & np.array(row_currencies.is_valid())
    if not names_main.any() and 2 * is_row_foreign[is_priced].sum() > is_priced.sum():
        raise OutfitError(
            f'{sheet.name}: the prices in "{next(iter(names.values()))}" are in {main_currency(row_currencies)}, and '
            f"the catalog is in {main}, so this looks like another market's file. Use a file in {main}, or remove the "
            "price columns to apply only the rest."
        )
    for role, name in names.items():
        foreign = is_foreign(pc.coalesce(currencies[role], row_currencies), main) & np.array(sheet[name].is_valid())
        findings.add(f"Prices left out, as not in the catalog's currency, {main}", sheet, foreign, sheet[name])
        amounts[role] = pc.if_else(foreign, None, read_prices(sheet, name, project.items.decimal, findings))
    columns = (
        {"currency": pc.if_else(is_row_foreign, None, row_currencies)} if row_currencies.null_count < len(sheet) else {}
    )
    if "sale_price" not in amounts:
        return columns | amounts
    return columns | _apply_sales(sheet, sources, amounts, project, findings)


def _apply_sales(
    sheet: Sheet, sources: dict[str, str], amounts: dict[str, Column], project: Project, findings: Findings
) -> dict[str, Column]:
    """A sale with no dates replaces the price. A dated one goes into SALE, beside the regular price."""
    sale_prices = amounts["sale_price"]
    # Some shops write 0 for "not on sale".
    is_on_sale = pc.greater(sale_prices, 0).fill_null(False)
    ranges, starts, ends = (
        pc.if_else(pc.and_(is_on_sale, map_distinct(cells, is_date_given, pa.bool_())), cells, None)
        for cells in (sheet.get(sources.get(role)) for role in ("sale_period", "sale_start", "sale_end"))
    )
    dates = pc.coalesce(ranges, starts, ends)
    columns = {"price": pc.if_else(pc.and_(is_on_sale, dates.is_null()), sale_prices, amounts.get("price"))}
    if dates.null_count == len(dates):
        return columns
    periods = zip(
        map_distinct(ranges, read_period, pa.list_(pa.float64())).to_pylist(),
        read_sale_periods(sheet, starts, ends, project.items.date_order, project.storefront.timezone, findings),
        strict=True,
    )
    rows = zip(
        sale_prices.to_pylist(), (from_range or from_columns for from_range, from_columns in periods), strict=True
    )
    sales = pa.array([json.dumps([amount, *period]) if period else None for amount, period in rows], pa.string())
    findings.add(
        "Sales left out, with dates that cannot be read", sheet, pc.and_(dates.is_valid(), sales.is_null()), dates
    )
    return columns | {SALE: sales}

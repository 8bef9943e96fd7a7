"""Choosing the columns of each role, and reporting those that compete or are not used."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import ItemSource
from outfit.data.columns import differs
from outfit.data.currencies import find_header_currency
from outfit.data.headers import OFFER_ROLES, HeaderMatch, Rank, match_header, split_header
from outfit.data.items import ROLE_NAMES, Roles
from outfit.data.publication import ROW_TYPE
from outfit.data.sheet import Column, Findings, Sheet, name_key
from outfit.data.values import extract_digits, read_stock, read_stock_column

SAMPLE_ROWS = 1_000
# Values that show what a column holds, whatever its header is.
STOCK_PHRASES = re.compile(r"(not|out)?(in|of)stock|soldout|ausverkauft|(nicht)?auflager|enstock|épuisé|agotado")
STATUS_PHRASES = {"draft", "archived", "unpublished", "entwurf", "archiviert", "brouillon", "archivé", "borrador"}


@dataclass(frozen=True)
class UpdateTarget:
    """The catalog that an update applies to."""

    items: pa.Table
    full: bool

    @property
    def has_prices(self) -> bool:
        return bool(self.items["price"].null_count < len(self.items))

    def has_column(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.items.column_names)


def find_roles(
    sheet: Sheet, source: ItemSource, findings: Findings, currency: str | None, target: UpdateTarget | None = None
) -> Roles:
    """Return the columns of each role, best first. `currency` is the shop's, if it is known.

    `target` is given for an update, in which a column that `source` names may be absent.
    """
    matches: dict[str, list[HeaderMatch]] = defaultdict(list)
    named = sheet.find(source.columns.list_names())
    # A reader's own columns have names in parentheses.
    headers = [name for name in sheet.table.column_names if not re.fullmatch(r"\(.*\)", name)]
    for match in sorted(filter(None, map(match_header, headers)), key=lambda match: match[:2]):
        # A shop system's reader has named its columns, and any others are attributes of the product.
        is_attribute = ROW_TYPE in sheet and (
            match.role == "status" or (match.rank != Rank.EXACT and match.role != "stock")
        )
        is_taken = match.column in named and (match.rank != Rank.EXACT or match.role == "status")
        if not is_attribute and not is_taken and _has_values(sheet, match):
            matches[match.role].append(match)

    roles: Roles = {}
    for role in ROLE_NAMES:
        given = getattr(source.columns, role)
        given = [given] if isinstance(given, str) else given or []
        if role in source.columns.model_fields_set and not (target and given and not sheet.find(given)):
            roles[role] = sheet.find(given) if target else list(map(sheet.require, given))
            continue
        usable = [match for match in matches[role] if match.rank <= Rank.UNKNOWN]
        if role != "status":
            filled = [match for match in usable if sheet[match.column].null_count < len(sheet)]
            usable = filled or (usable if target else [])
        if target:
            usable = [match for match in usable if _is_source(match, target, has_images=bool(matches["image"]))]
        roles[role] = _choose_columns(sheet, usable, currency, findings, target)
        if role in OFFER_ROLES:
            unused = [match for match in matches[role] if match.column not in roles[role]]
            _report_unused(sheet, unused, roles[role], findings, target)
    if not roles["id"]:
        cause = f'has an empty id column, "{matches["id"][0].column}". Fill it in' if matches["id"] else ""
        raise OutfitError(
            f"{sheet.name} {cause or 'has no id column. Call it id, item_id, sku or product_id'}, or name it under "
            f"`items: columns: id:` in a project file. {sheet.describe_columns()}"
        )
    reported = {match.column for role in OFFER_ROLES for match in matches[role]}.union(*roles.values())
    for column in (name for name in headers if name not in reported and ROW_TYPE not in sheet):
        _report_unrecognised(sheet, column, roles, source, findings, target)
    return roles


def _describe_fix(role: str) -> str:
    return f"Name the right column under `items: columns: {role}:` in a project file, or write null there for none."


def _sample_values(cells: Column) -> list[str]:
    values: list[str] = cells.drop_null()[:SAMPLE_ROWS].to_pylist()
    return values


def _has_values(sheet: Sheet, match: HeaderMatch) -> bool:
    """Return whether most of the column's values suit the role of a header that has an unlisted qualifier."""
    values = _sample_values(sheet[match.column])
    if match.role not in OFFER_ROLES or match.rank <= Rank.NEUTRAL:
        return True
    parse = read_stock if match.role == "stock" else extract_digits
    return 2 * sum(parse(text) is not None for text in values) > len(values)


def _is_source(match: HeaderMatch, target: UpdateTarget, *, has_images: bool) -> bool:
    """Return false for a column such as "price_uk" or "title_de" that the catalog keeps beside the role's own."""
    if match.rank <= Rank.EXACT or (
        match.rank == Rank.NEUTRAL and match.role in OFFER_ROLES and not _has_region(match)
    ):
        return True
    stored = next((name for name in target.items.column_names if name_key(name) == name_key(match.column)), None)
    if stored is None and match.rank == Rank.UNKNOWN and match.role in ("price", "sale_price"):
        return not target.has_prices
    if stored is None:
        is_bracketed = match.column.endswith((")", "]"))
        return has_images or is_bracketed or match.role in ("id", "status", "size", *OFFER_ROLES)
    comparisons: dict[str, tuple[str, Callable[..., bool]]] = {
        "price": ("price", lambda text, price: extract_digits(text) == extract_digits(f"{price:.6f}")),
        "stock": ("in_stock", lambda text, in_stock: read_stock(text) == in_stock),
        **{
            name: (name, lambda text, value: name_key(value) in name_key(text))
            for name in ("title", "colour", "category")
        },
    }
    if match.role not in comparisons:
        return True
    name, agrees = comparisons[match.role]
    pairs = target.items.select([stored, name]).drop_null()[:SAMPLE_ROWS].to_pydict()
    return 2 * sum(map(agrees, pairs[stored], pairs[name], strict=True)) >= len(pairs[name])


def _has_region(match: HeaderMatch) -> bool:
    return any(len(word) == 2 for word in split_header(match.column)[-1:])


def _choose_columns(
    sheet: Sheet, matches: list[HeaderMatch], currency: str | None, findings: Findings, target: UpdateTarget | None
) -> list[str]:
    """`matches` are those of one role, best first."""
    if not matches:
        return []
    role, exact = matches[0].role, [match.column for match in matches if match.rank == Rank.EXACT]
    if role == "status":
        return [match.column for match in matches]
    if role not in OFFER_ROLES:
        columns = exact or [match.column for match in matches if match.rank == matches[0].rank]
    else:
        if currency:
            matches = sorted(matches, key=lambda match: find_header_currency(match.column) not in (None, currency))
        for other in matches[1:]:
            _check_tie(sheet, matches[0], other, target)
        columns = exact if role == "stock" and exact else [matches[0].column]
    if columns[0] not in exact:
        findings.notes.append(f'The column "{columns[0]}" is read as the {role.replace("_", " ")}.')
    for column in columns[1:] if role == "stock" else ():
        if _have_different_values(sheet, role, columns[0], column):
            findings.notes.append(f'The columns "{columns[0]}" and "{column}" disagree on stock. The first one counts.')
    return columns


def _have_different_values(sheet: Sheet, role: str, first: str, second: str) -> bool:
    if role == "stock":
        return bool(
            pc.any(pc.not_equal(*(read_stock_column(sheet, name, Findings()) for name in (first, second)))).as_py()
        )
    return bool(differs(pa.table({role: sheet[first]}), pa.table({role: sheet[second]}), role).any())


def _check_tie(sheet: Sheet, best: HeaderMatch, other: HeaderMatch, target: UpdateTarget | None) -> None:
    """Reject two columns that have different values, if their headers do not show which one shoppers get."""
    is_tie = best.rank == other.rank != Rank.EXACT and (
        best.rank == Rank.UNKNOWN or best.name_index == other.name_index
    )
    # Beside a retail price, a bare "price" may be the trade price. A column that ingest has seen is not new.
    is_new_retail = target and "retail" in split_header(other.column) and not target.has_column(other.column)
    if (is_tie or (is_new_retail and best.rank != Rank.GROSS)) and _have_different_values(
        sheet, best.role, best.column, other.column
    ):
        currencies = {find_header_currency(match.column) for match in (best, other)}
        if len(currencies - {None}) < 2:
            alternative = " For stock in several locations, give a list of columns." * (best.role == "stock")
            raise OutfitError(
                f'{sheet.name}: the columns "{best.column}" and "{other.column}" could both be the '
                f"{best.role.replace('_', ' ')}, and their values differ. {_describe_fix(best.role)}{alternative}"
            )


def _report_unused(
    sheet: Sheet, unused: list[HeaderMatch], chosen: list[str], findings: Findings, target: UpdateTarget | None
) -> None:
    for match in (match for match in unused if sheet[match.column].null_count < len(sheet)):
        reason = ", because shoppers do not pay a cost, trade or net price" * (match.rank >= Rank.TRADE)
        problem = f'"{match.column}" is not read as the {match.role.replace("_", " ")}{reason}.'
        if target and not chosen:
            restocks = match.role == "stock" and target.full
            is_unknown = match.rank == Rank.UNKNOWN and not target.has_column(match.column)
            replaces_price = match.role == "price" and (
                is_unknown or (match.rank >= Rank.TRADE and match.starts_with_name)
            )
            if restocks or (replaces_price and target.has_prices):
                harm = "--full would restock every listed item" if restocks else "the file has no other price"
                raise OutfitError(f"{sheet.name}: the column {problem[:-1]}, and {harm}. {_describe_fix(match.role)}")
        findings.notes.append(
            f"The column {problem} " + (f'"{chosen[0]}" is.' if chosen else _describe_fix(match.role))
        )


def _report_unrecognised(
    sheet: Sheet, column: str, roles: Roles, source: ItemSource, findings: Findings, target: UpdateTarget | None
) -> None:
    """Report a column whose header has no role and whose values are stock or statuses."""
    missing = {role for role in ("stock", "status") if not roles[role] and role not in source.columns.model_fields_set}
    values = _sample_values(sheet[column]) if missing else []
    keys, is_new = set(map(name_key, set(values))), bool(target and not target.has_column(column))
    restocks = bool(target and target.full and target.items["in_stock"].combine_chunks().false_count)
    has_quantities = restocks and is_new and "0" in keys and all(read_stock(text) is not None for text in values)
    if "stock" in missing and (has_quantities or 2 * sum(map(bool, map(STOCK_PHRASES.fullmatch, keys))) > len(keys)):
        role, harm = "stock", "--full would restock every listed item" * restocks
    elif "status" in missing and keys & STATUS_PHRASES and len(keys) < 10:
        role, harm = "status", "its drafts would be shown" * is_new
    else:
        return
    problem = f'column "{column}" looks like the {role}, and is not read as that'
    if harm:
        raise OutfitError(f"{sheet.name}: the {problem}, so {harm}. {_describe_fix(role)}")
    findings.notes.append(f"The {problem}. {_describe_fix(role)}")

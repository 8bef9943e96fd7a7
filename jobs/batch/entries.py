"""A batch's requests: read from the catalog or a file as a stream, and checked one by one where they are answered."""

import io
import json
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from jobs.options import OPTIONS
from outfit.core.errors import OutfitError, did_you_mean
from outfit.data.sheet import Findings, Sheet, name_key
from outfit.data.tables import Layout, open_input, read_sheet
from outfit.data.values import read_prices
from outfit.evaluation.generation import wearable_ids
from outfit.requests import GenerateRequest

if TYPE_CHECKING:
    from outfit.model.catalog import Catalog

ITEM_NAMES = ["items", "item", "item_id", "item_ids", "sku", "skus", "product_id", "id"]
ID_NAMES = ["request_id", "request", "id"]
LIST_FIELDS = ["items", "exclude", "like", "require", "forbid", "candidates"]
OTHER_FIELDS = [name for name in GenerateRequest.model_fields if name not in ("items", "photos")]
ROWS_AT_ONCE = 4_096
UNDECODED = re.compile("[\udc80-\udcff]")


class Entry(NamedTuple):
    line: int
    fields: str  # A JSON object, unless the line is broken.


def catalog_entries(catalog: Catalog) -> Iterator[Entry]:
    items = catalog.items.select(["item_id", "slot"]).filter(catalog.is_published)
    for line, item in enumerate(wearable_ids(items), 1):
        yield Entry(line, json.dumps({"items": [item.as_py()]}))


def file_entries(uri: str, note: Callable[[str], None]) -> Iterator[Entry]:
    """JSON Lines are streamed. A table is read whole, as compact columns."""
    if not uri.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        yield from _table_entries(uri, note)
        return
    with open_input(uri) as file:
        for line, text in enumerate(io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape"), 1):
            if UNDECODED.search(text):
                yield Entry(line, json.dumps({"error": "This line is not UTF-8 text."}))
            elif text.strip():
                yield Entry(line, text.strip())


def _table_entries(uri: str, note: Callable[[str], None]) -> Iterator[Entry]:
    findings = Findings()
    sheet = read_sheet(uri, Layout({*map(name_key, ITEM_NAMES + ID_NAMES + OTHER_FIELDS)}), findings)
    columns = _columns(sheet, note)
    table = pa.table({field: sheet[column] for field, column in columns.items()})
    if "budget" in columns:
        # What is no amount stays as it was written, to be refused in its own row.
        amounts = read_prices(sheet, columns["budget"], None, Findings()).cast(pa.string())
        table = table.set_column(list(columns).index("budget"), "budget", pc.coalesce(amounts, table["budget"]))
    for start in range(0, len(table), ROWS_AT_ONCE):
        for line, row in zip(sheet.lines[start:], table.slice(start, ROWS_AT_ONCE).to_pylist(), strict=False):
            yield Entry(int(line), json.dumps({"items": []} | {k: cell for k, cell in row.items() if cell is not None}))
    for problem, found in findings.rows.items():
        yield from (Entry(row.line, json.dumps({"error": f"{problem}. {row.detail}"})) for row in found)
    for text in findings.notes:
        note(text)


def _columns(sheet: Sheet, note: Callable[[str], None]) -> dict[str, str]:
    """The table's column for each field of a request."""
    if not (items := sheet.find(ITEM_NAMES)):
        raise OutfitError(f'{sheet.name} needs a column of item ids, named "items". {sheet.describe_columns()}')
    columns = {"items": items[0]} | {field: found[0] for field in OTHER_FIELDS if (found := sheet.find([field]))}
    if ids := [column for column in sheet.find(ID_NAMES) if column != items[0]]:
        columns["request_id"] = ids[0]
    unused = [column for column in sheet.table.column_names if column not in columns.values()]
    for column in unused:
        # A misspelt constraint must not pass as a remark.
        if name_key(column) != "title" and (hint := did_you_mean(column, ["items", *OTHER_FIELDS])):
            raise OutfitError(f'{sheet.name}: a request has no field "{column}".{hint} Rename or remove the column.')
    if unused:
        note(f"Columns of {sheet.name} that are no part of a request: {', '.join(unused)}.")
    return columns


def read_fields(text: str, catalog: Catalog) -> dict[str, Any]:
    """An entry's fields, with what a table's cell can only hold as text turned into lists and mappings."""
    fields = _json_object(text)
    for name in LIST_FIELDS:
        value = fields.get(name)
        if isinstance(value, str):
            value = [value] if value in catalog else re.split(r"[,;|]" if re.search("[,;|]", value) else r"\s", value)
        if isinstance(value, list):
            values = [str(each).strip() if type(each) in (int, str) else each for each in value]
            fields[name] = [each for each in values if each != ""]
    for name in ("style", "where", "size", "rules"):
        if isinstance(value := fields.get(name), str):
            as_option = value.split(";") if name in ("where", "size") else value
            fields[name] = _json_object(value) if value.startswith('{"') else OPTIONS[name].parse(as_option)
    return fields


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise OutfitError(f"This is not valid JSON: {getattr(error, 'msg', error)}.") from None
    if not isinstance(fields, dict):
        raise OutfitError('A request is a JSON object, such as {"items": ["sku1"]}.')
    return fields

import datetime
import gzip
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from outfit.core.errors import OutfitError
from outfit.data.sheet import Findings
from outfit.data.tables import Layout, named_content, open_input, read_content, read_sheet, read_table
from tests.workbooks import build_ods, build_shared_string_xlsx, build_xlsx, format_ods_cell, format_ods_row

MB = 1_000_000


def build_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, dictionary_pagesize_limit=10 * MB, write_statistics=False, **options)
    return file.getvalue()


def repeat_long_string(count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), ["x" * MB])


def read_bytes(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    findings = Findings()
    return read_sheet(str(tmp_path / name), Layout({"id", "title"}), findings), findings


OVERSIZED = {
    "expands.csv.gz": (lambda: gzip.compress(b"a,b\n" * MB) * 100, "expanded size exceeds the limit of 14. MB"),
    "line.csv": (lambda: b"id,title\n1," + b"x" * 10 * MB, "line 2: a row exceeds the limit of 8 MB"),
    "cell.csv": (lambda: b"id,title\n1," + b"x" * 5 * MB, "line 2: a cell exceeds the limit of 4,000,000"),
    "rows.csv": (lambda: b"id,title\n" + b"\n" * 11 * MB, "10,000,000 rows"),
    "header.csv": (lambda: b"id" + b",x" * 3_000 + b"\n1\n", "line 1: the table exceeds the limit of 2,000 columns"),
    "string.json": (lambda: b'[{"id": "' + b"x" * 10 * MB, "a row exceeds the limit of 8 MB"),
    "record.json": (lambda: b'{"id": 1}\n{"id": "' + b"]" * 17 * MB + b'"}', "line 2: a row exceeds the limit"),
    "deep.json": (lambda: b'{"id": ' + b"[" * MB, "nesting exceeds the limit"),
    "keys.json": (lambda: json.dumps(dict.fromkeys(range(2_001), 1)).encode(), "2,000 columns"),
    "text.xml": (lambda: b"<rss>\n<item><id>" + b"x" * 10 * MB, "line 2: a row exceeds the limit of 8 MB"),
    "default.xml": (lambda: b'<!DOCTYPE rss [<!ATTLIST id href CDATA "x">]><rss/>', "a default value"),
    "columns.parquet": (lambda: build_parquet({f"c{n}": [1] for n in range(2_001)}), "2,000 columns"),
    "rows.parquet": (lambda: build_parquet({"id": pa.nulls(11 * MB, pa.int8())}), "10,000,000 rows"),
    "constant.parquet": (lambda: build_parquet({"id": pa.nulls(3 * MB, pa.int8())}), "rows for a file of"),
    "dictionary.parquet": (lambda: build_parquet({"id": repeat_long_string(9_000)}, store_schema=False), "expanded"),
    "list.parquet": (
        lambda: build_parquet({"id": pa.ListArray.from_arrays([0, 9_000], repeat_long_string(9_000))}),
        "expanded size",
    ),
    "delta.parquet": (
        lambda: build_parquet({"id": ["x" * MB] * 90}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
        "expanded size",
    ),
    "shared.xlsx": (lambda: build_shared_string_xlsx("x" * MB, 100), "expanded size"),
    "memory.xlsx": (lambda: build_shared_string_xlsx("x" * MB, 2_000), "MB of memory|expanded size"),
    "repeated.ods": (lambda: build_ods(format_ods_row(format_ods_cell("x" * MB), repeat=MB)), "expanded size"),
    "columns.ods": (lambda: build_ods(format_ods_row(format_ods_cell("x", repeat=10**9))), "2,000 columns"),
    "spaces.ods": (lambda: build_ods(format_ods_row(format_ods_cell('<text:s text:c="9999999999"/>'))), "a cell"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_file_is_rejected_in_one_line(tmp_path, name):
    build_content, message = OVERSIZED[name]
    with pytest.raises(OutfitError, match=message) as error:
        read_bytes(tmp_path, name, build_content())
    assert str(error.value).startswith(name) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("build_content", "message"),
    [
        (lambda: build_shared_string_xlsx("x" * MB, 3), "line 2: a cell exceeds the limit of 100,000 characters"),
        (lambda: build_shared_string_xlsx("x" * 90_000, 1_000), "expanded size exceeds the limit of 64 MB"),
        (lambda: b"items" + b",x" * 200 + b"\n1\n", "200 columns"),
        (lambda: build_parquet({"items": pa.nulls(MB + 1, pa.int8())}), "1,000,000 rows"),
    ],
)
def test_uploads_have_lower_limits(build_content, message):
    with pytest.raises(OutfitError, match=message):
        read_content("The table", build_content(), Layout(), Findings())


def test_files_for_other_parsers_are_checked_when_opened(tmp_path):
    with (tmp_path / "requests.jsonl").open("wb") as file:
        file.truncate(300 * MB)
    with pytest.raises(OutfitError, match="file size exceeds the limit of 256 MB"):
        named_content(tmp_path / "requests.jsonl")
    with pytest.raises(OutfitError, match="line 1: a row exceeds"), open_input(str(tmp_path / "requests.jsonl")):
        pass


@pytest.mark.parametrize("reference", ["Z1048576", "XFD1048576", "XFD4"])
def test_xlsx_with_stray_cell_is_read(tmp_path, reference):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["B2"] = "Notes"
    worksheet = book.create_sheet("Items")
    for row in ([], [None, "id", "title", "since"], [], [None, 7, "Tee", datetime.date(2027, 3, 1)], [None, "b"]):
        worksheet.append(row)
    worksheet[reference] = "x"
    book.save(file)
    sheet, findings = read_bytes(tmp_path, "items.xlsx", file.getvalue())
    assert sheet.table.select(["id", "title", "since"]).to_pydict() == {
        "id": ["7", "b"],
        "title": ["Tee", None],
        "since": ["2027-03-01", None],
    }
    assert sheet.lines.tolist() == [4, 5] and not findings.rows
    assert ("line 1048576" in findings.notes[-1]) == reference.endswith("1048576")


def test_xlsx_cells_without_references_keep_their_columns(tmp_path):
    header = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
    rows = '<row><c><v>7</v></c><c><v>8</v></c></row><row r="900"><c r="Z900"><v>9</v></c></row>'
    sheet, _ = read_bytes(tmp_path, "items.xlsx", build_xlsx(header + rows, ["id", "title"]))
    assert sheet.table.to_pylist() == [{"id": "7", "title": "8"}]


def test_ods_gives_stored_values_and_skips_stray_cell(tmp_path):
    rows = [
        format_ods_row(*map(format_ods_cell, ["id", "title", "price", "since", "new"])),
        format_ods_row(format_ods_cell(repeat=16_384), repeat=2),
        format_ods_row(
            format_ods_cell("7.00", 'office:value-type="float" office:value="7"'),
            format_ods_cell('A<text:s text:c="2"/><text:span>red</text:span> tee</text:p><text:p>Slim'),
            format_ods_cell("19,50 €", 'office:value-type="currency" office:value="19.5"'),
            format_ods_cell("1.3.27", 'office:value-type="date" office:date-value="2027-03-01"'),
            format_ods_cell("WAHR", 'office:value-type="boolean" office:boolean-value="true"'),
        ),
        format_ods_row(format_ods_cell(repeat=16_384), repeat=1_048_571),
        format_ods_row(format_ods_cell(repeat=16_383), format_ods_cell("x")),
    ]
    sheet, findings = read_bytes(tmp_path, "items.ods", build_ods("".join(rows)))
    assert sheet.table.to_pylist() == [
        {"id": "7", "title": "A  red tee\nSlim", "price": "19.5", "since": "2027-03-01", "new": "True"}
    ]
    assert sheet.lines.tolist() == [4] and "line 1048576" in findings.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 2},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": {"id": "DELTA_BYTE_ARRAY", "title": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
)
def test_parquet_encodings_give_the_same_text(tmp_path, options):
    columns = {
        "id": pa.array(["a", "b", "c"], pa.large_string()),
        "title": ["Tee", None, "Tee"],
        "tags": [["x", "y"], None, ["z"]],
        "image": [{"src": "a.jpg"}, None, {"src": "c.jpg"}],
    }
    (tmp_path / "items.parquet").write_bytes(build_parquet(columns, **options))
    assert read_table(str(tmp_path / "items.parquet")).to_pydict() == {
        "id": ["a", "b", "c"],
        "title": ["Tee", None, "Tee"],
        "tags": ["x, y", None, "z"],
        "image": ["a.jpg", None, "c.jpg"],
    }


def test_json_on_one_line_may_exceed_the_row_limit(tmp_path):
    records = [{"id": number, "title": "x" * 100_000} for number in range(200)]
    sheet, _ = read_bytes(tmp_path, "items.json", json.dumps(records).encode())
    assert sheet["id"].to_pylist() == list(map(str, range(200)))

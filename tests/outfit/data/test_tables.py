import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outfit.core.errors import OutfitError
from outfit.data.tables import read_table

HEADER = ["id", "image", "category", "title", "price", "stock"]
ROWS = [
    ["00123", "a.jpg", "T-Shirts", "Plain tee", 19.99, 4],
    ["NA", "b.jpg", "Jeans", "Jeans, blue", 1299.5, 0],
    [7, "c.jpg", "Ankle Boots", "Café boots", 89, 12],
    ["bag 1", "d.jpg", "Handbags", "Tote", 45.5, 1],
]
EXPECTED = [
    ("00123", "top", "Plain tee", 19.99, True),
    ("NA", "bottom", "Jeans, blue", 1299.5, False),
    ("7", "shoes", "Café boots", 89.0, True),
    ("bag 1", "bag", "Tote", 45.5, True),
]


def delimited(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me", "The products are on the next sheet"])
    sheet = book.create_sheet("Products")
    for row in (["Spring range"], [], HEADER, *ROWS):
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    columns = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))
    typed = {"id": [str(item) for item in columns["id"]], "price": pa.array(columns["price"], pa.float32())}
    pq.write_table(pa.table(columns | typed), file)
    return file.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "tabs": delimited([HEADER, *ROWS], "\t"),
    "semicolons and decimal commas": delimited(
        [HEADER, *([*row[:4], str(row[4]).replace(".", ",") + " €", row[5]] for row in ROWS)], ";"
    ),
    "byte-order mark, all quoted": "\ufeff" + delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "old Mac line ends": delimited([HEADER, *ROWS], lineterminator="\r"),
    "title and empty rows": "Range; spring, 2026\n\n" + delimited([HEADER, [], *ROWS[:2], [""] * 6, *ROWS[2:]]),
    "other names": delimited([["SKU ", "Image URL", "Product Type", "NAME", "Price (EUR)", "Qty"], *ROWS]),
    "joined files": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "row of totals": delimited([HEADER, *ROWS, ["Total", "", "", "", 1453.99, 17]]),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "xlsx": workbook(),
    "parquet": parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_items(ingest, form):
    items = ingest(FORMS[form]).dataset.items.select(["item_id", "slot", "title", "price", "in_stock"])
    assert [tuple(item.values()) for item in items.to_pylist()] == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("id,image\n", "has no rows"),
        ('id,title\n1,a\n2,"b\n3,c\n', "line 3: a quoted cell is not closed"),
        ("id,price,price\n1,2,3\n", 'two columns are named "price"'),
        ("thing,image\n1,a.jpg\n", "no id column.*thing, image"),
        ('{"id": 1}\n{"id": \n', "line 3: this is not valid JSON"),
        ('[{"id": 1}, {"id": 2}', "cut short"),
        (b"PK\x03\x04 not a workbook", "cannot be read as a table"),
        (b"PAR1 not parquet", "cannot be read as a table"),
        ("id,image,category\n1,a.jpg,Candles\n", "nothing to wear"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(ingest, content, message):
    with pytest.raises(OutfitError, match=message):
        ingest(content)


def test_rows_that_are_left_out_are_reported_with_their_line(ingest):
    result = ingest(
        'id,image,category,title\n1,a.jpg,Tops,"two\nlines"\n\n2,b.jpg,Jeans,blue, slim\n,c.jpg,Boots,\n'
        "1,d.jpg,Tops,again\n=2+2,c.jpg,Candles,\n"
    )
    assert result.dataset.items["item_id"].to_pylist() == ["1"]
    assert [(found[0].line, found[0].value) for found in result.findings.rows.values()] == [
        (5, "2"),
        (6, "c.jpg"),
        (7, "1"),
        (8, "=2+2"),
    ]
    assert b",'=2+2," in result.findings.to_csv()


def test_a_quote_in_an_unquoted_tab_file_is_text(tmp_path):
    (tmp_path / "feed.tsv.gz").write_bytes(gzip.compress(b'id\ttitle\n1\t"Mia boots\n2\t5" heels\n'))
    assert read_table(str(tmp_path / "feed.tsv.gz"))["title"].to_pylist() == ['"Mia boots', '5" heels']


def test_long_numeric_ids_keep_their_digits(tmp_path):
    pq.write_table(pa.table({"id": [4006381333931.0], "number": [2**60]}), tmp_path / "items.parquet")
    assert read_table(str(tmp_path / "items.parquet")).to_pylist() == [{"id": "4006381333931", "number": str(2**60)}]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text('a0é,;\t|"\n ', max_size=8).map(lambda text: f"x{text}x"), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(tmp_path_factory, titles, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(delimited([["id", "title"], *enumerate(titles)], separator).encode())
    assert read_table(str(path))["title"].to_pylist() == titles


def test_own_columns_survive_and_only_descriptive_ones_are_tags(ingest):
    rows = [[n, "a.jpg", "Tops", "Women", ["SS", "AW"][n % 2], f"S{n % 2}X", n % 2, f"note {n}", "x"] for n in range(9)]
    header = ["sku", "image", "category", "Sex", "drop", "supplier_id", "year", "note", "item_id"]
    dataset = ingest(delimited([header, *rows]), columns={"id": "SKU"}).dataset
    first = dataset.items.to_pylist()[0]
    assert dataset.tag_columns == ["category", "drop"]
    assert [first[name] for name in ("item_id", "gender", "Sex", "year", "item_id_original")] == [
        *("0", "female", "Women", "0", "x")
    ]

import numpy as np
import pyarrow as pa
import pytest

from outfit.core.errors import OutfitError
from outfit.data.sheet import Findings, Sheet
from outfit.data.values import read_prices, read_stock


def prices(*texts, decimal=None, findings=None):
    sheet = Sheet("items.csv", pa.table({"price": list(texts)}), np.arange(2, len(texts) + 2))
    return read_prices(sheet, "price", decimal, findings or Findings()).to_pylist()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("799.00 INR", 799),
        ("$1,299.50", 1299.5),
        ("1.299,50 €", 1299.5),
        ("1\xa0299,5", 1299.5),
        ("CHF 1'299.50", 1299.5),
        ("Rs. 499", 499),
        ("1,29,999.00", 129999),
        ("1.234.567", 1234567),
        ("$.99", 0.99),
        ("0.125", 0.125),
        ("1.999E+01", 19.99),
    ],
)
def test_prices_as_shops_write_them(text, value):
    assert prices(text) == [value]


@pytest.mark.parametrize("text", ["#DIV/0!", "-5", "10-20", "2 for 30", "20%", "call us", "1.2.3", "inf"])
def test_what_is_no_price_is_reported(text):
    findings = Findings()
    assert prices(text, "n/a", findings=findings) == [None, None]
    assert [finding.value for found in findings.rows.values() for finding in found] == [text]


def test_an_ambiguous_price_is_settled_by_its_column_or_refused():
    assert prices("1.299", "12,50") == [1299, 12.5]
    assert prices("1.299", "12.50") == [1.299, 12.5]
    assert prices("1,299", "799", decimal=".") == [1299, 799]
    with pytest.raises(OutfitError, match=r'line 3: the price "1\.299" can be read in two ways'):
        prices("799", "1.299")


def test_stock_words_and_quantities():
    assert all(
        read_stock(text)
        for text in ("in_stock", "In Stock", "3", "10+", "3.0E+00", "TRUE", "https://schema.org/InStock")
    )
    assert {
        read_stock(text) for text in ("out of stock", "0", "0.0", "-2", "'-2", "(2)", "2-", "0E+00", "No", "preorder")
    } == {False}
    assert read_stock("ask us") is None

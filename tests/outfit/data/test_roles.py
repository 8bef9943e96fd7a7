"""Headers with qualifiers, columns that compete for a role, and currencies."""

import pytest

from outfit.core.errors import OutfitError
from outfit.data.currencies import currency_in
from tests.outfit.data.catalog_state import CatalogState

CATALOG = "id,title,price,stock,image\ntop,Silk top,20 EUR,0,a.jpg\ncap,Wool cap,10 EUR,3,b.jpg\n"


@pytest.fixture
def state(tmp_path):
    return CatalogState(tmp_path, CATALOG)


@pytest.mark.parametrize(
    "header",
    [
        "Artikelnummer Shop;Bezeichnung lang;Preis inkl. MwSt.;Bestand (Stück);Bild 1",
        "Export vom 3. März\nArtikelnr. intern;Titel DE;Bruttopreis;Lagerbestand gesamt;Bild URL",
        "Référence produit;Désignation FR;Prix TTC (€);Quantité disponible;Photo principal",
        "SKU (web);Title EN;priceGross;Available Qty;IMAGE1",
    ],
)
def test_header_with_qualifier_is_recognised(tmp_path, header):
    state = CatalogState(tmp_path, f"{header}\ntop;Silk top;19,90;0;a.jpg\n")
    assert state.get_cells("title", "price", "in_stock") == {"top": ("Silk top", 19.9, False)}
    state.update(f"{header}\ntop;Satin top;25,00;4;a.jpg\n")
    assert state.get_cells("title", "price", "in_stock") == {"top": ("Satin top", 25, True)}


@pytest.mark.parametrize(
    "header",
    [
        "Price (trade),Price (retail)",
        "Price (tax excl.),Price (tax incl.)",
        "price_net,price_gross",
        "Einkaufspreis,Verkaufspreis (EUR)",
        "Prix HT,Prix",
        "Price,Price inc VAT",
        "Price (GBP),Price (EUR)",
    ],
)
def test_retail_price_outranks_an_earlier_column(state, header):
    state.update(f"id,{header}\ntop,12,30\n")
    assert state.get_cells("price")["top"] == 30
    assert all(f'"{name}"' in state.report for name in header.split(","))


@pytest.mark.parametrize(
    ("update", "full", "message"),
    [
        ("id,Price (trade)\ntop,9\n", False, r'"Price \(trade\)" is not read as the price.*columns: price:'),
        ("id,stock,Preis zzgl. MwSt.\ntop,1,9\n", False, "net price"),
        ("id,Price (franchise)\ntop,9\n", False, "no other price"),
        ("id,Price (shop),Price (web)\ntop,9,12\n", False, r'"Price \(shop\)" and "Price \(web\)"'),
        ("id,price,retail_price\ntop,9,22\n", False, '"price" and "retail_price"'),
        ("id,price,Depot qty\ntop,20,0\ncap,10,1\n", True, '"Depot qty".*would restock'),
        ("id,price,Voorraad\ntop,20,0\ncap,10,1\n", True, '"Voorraad".*would restock'),
        ("id,Info\ntop,sold out\ncap,in stock\n", True, '"Info" looks like the stock'),
        ("id,Lifecycle\ntop,draft\ncap,active\n", False, '"Lifecycle" looks like the status'),
        ("id,price,stock\ntop,18 GBP,5\ncap,£9,5\n", False, "in GBP, and the catalog is in EUR"),
        ("id,Price (USD),stock\ntop,18,5\n", False, "in USD"),
    ],
)
def test_harmful_update_is_rejected(state, update, full, message):
    with pytest.raises(OutfitError, match=message):
        state.update(update, full)


def test_invalid_stock_value_does_not_restock(state):
    state.update("id,stock\ntop,uitverkocht\ncap,2\n", full=True)
    assert state.get_cells("in_stock") == {"top": False, "cap": True} and "uitverkocht" in state.report


def test_sold_out_column_is_inverted(state):
    state.update("id,sold_out\ntop,no\ncap,yes\n")
    assert state.get_cells("in_stock") == {"top": True, "cap": False}


def test_secondary_column_does_not_take_a_role_in_a_partial_update(tmp_path):
    state = CatalogState(tmp_path, "id,title,title_de,price,price_uk,image\ntop,Silk top,Seidentop,20,17,a.jpg\n")
    state.update("id,title_de,price_uk\ntop,Bluse,15\n")
    assert state.get_cells("title", "price", "title_de", "price_uk") == {"top": ("Silk top", 20, "Bluse", "15")}


def test_update_uses_the_id_column_that_matches_the_catalog(state):
    state.update("ID,SKU,In stock?,Sale price,Regular price\n31,top,1,15,20\ncap,,0,,10\n")
    assert state.get_cells("id", "in_stock", "price") == {"top": ("top", True, 15), "cap": ("cap", False, 10)}


def test_empty_id_column_is_named(tmp_path):
    with pytest.raises(OutfitError, match='empty id column, "SKU"'):
        CatalogState(tmp_path, "TITLE,PRICE,IMAGE1,SKU\nWool cap,10,a.jpg,\n")


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("9,99 € inkl. USt.", "EUR"),
        ("9.99 inc. GST", None),
        ("12 eur", "EUR"),
        ("12 Euro", "EUR"),
        ("£5 all in", "GBP"),
        ("NZ$ 40", "NZD"),
        ("CA$40", "CAD"),
        ("$40", "$"),
        ("RRP 40 CHF", "CHF"),
        ("399 kr.", "kr"),
    ],
)
def test_currency_is_an_iso_code_or_a_sign(text, currency):
    assert currency_in(text) == currency

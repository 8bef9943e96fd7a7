"""Publication status is independent of stock, in every reader, in updates and in the merge at retraining."""

import json

import pyarrow as pa
import pytest

from outfit.data.difference import MOST_LOST, Difference
from outfit.data.publication import PUBLISHED
from outfit.model.size_names import SizeNames
from tests.outfit.data.catalog_state import CatalogState

PLAIN = "id,category,price,stock,image\ntop,Tops,20,3,a.jpg\ncap,Hats,10,3,b.jpg\n"
SHOPIFY = """\
Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Qty,\
Variant Price,Image Src,Status,Published
polo,Polo,Tops,Colour,Red,Size,S,R-S,2,20,a.jpg,{},{}
polo,,,,Red,,M,R-M,2,25,,,
polo,,,,Blue,,S,B-S,2,20,,,
cap,Cap,Hats,Title,Default Title,,,CAP,2,10,b.jpg,active,true
"""
ACTIVE, DRAFT = SHOPIFY.format("active", "true"), SHOPIFY.format("draft", "true")
ALL_ITEMS = ["polo-red", "polo-blue", "cap"]
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Regular price,Categories,Images,Parent,Attribute 1 name,\
Attribute 1 value(s)
"""
MAGENTO = "sku,product_type,name,product_online,visibility,price,base_image,size,is_in_stock,configurable_variations\n"


def add_column(table, header, *cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(table.splitlines(), [header, *cells], strict=True))


@pytest.mark.parametrize(
    ("header", "hidden", "shown"),
    [
        ("Status", "Draft", "Active"),
        ("status", "archived", ""),
        ("status", "2", "1"),
        ("published", "FALSE", "TRUE"),
        ("is_active", "0", "1"),
        ("Visibility", "hidden", "visible"),
        ("archived", "yes", "no"),
        ("deleted_at", "2026-03-01 10:00", ""),
        ("Aktiv", "nein", "ja"),
        ("Statut", "désactivé", "publié"),
        ("Estado", "borrador", "activo"),
    ],
)
def test_status_column_unpublishes_without_changing_stock(tmp_path, header, hidden, shown):
    table = add_column(PLAIN, header, hidden, shown)
    state = CatalogState(tmp_path, table)
    assert state.list_published() == ["cap"] and state.get_cells("in_stock")["top"]
    assert not state.update(table, full=True)
    assert CatalogState(tmp_path, PLAIN).update(table) == {"unpublished": 1}


def test_status_column_with_other_values_is_not_a_status(tmp_path):
    state = CatalogState(tmp_path, add_column(PLAIN, "status", "new", "sale"))
    assert PUBLISHED not in state.served.column_names and '"status" is not read' in state.report
    assert state.update("id,status\ntop,sold out\ncap,in stock\n")["sold out"] == 1
    assert PUBLISHED not in state.served.column_names


@pytest.mark.parametrize("cells", [("draft", "true"), ("archived", ""), ("unlisted", "true"), ("active", "FALSE")])
def test_only_an_active_status_publishes_a_shopify_product(tmp_path, cells):
    state = CatalogState(tmp_path, SHOPIFY.format(*cells))
    assert PUBLISHED not in state.tag_columns
    state.update("sku,stock\nR-S,40\nB-S,0\n")
    state.update(
        "sku,item_group_id,colour,size,price\nR-S,polo,Red,S,20\nB-L,polo,Blue,L,20\nCAP,cap,,,10\n", full=True
    )
    state.retrain(SHOPIFY.format(*cells))
    assert state.list_published() == ["cap"]
    assert state.update(ACTIVE)["published"] == 2
    state.retrain(SHOPIFY.format(*cells))
    assert state.list_published() == ALL_ITEMS and all(state.get_cells("in_stock").values())


@pytest.mark.parametrize("update", ["Handle,Status\npolo,{}\n", "id,status\npolo,{}\n"])
def test_product_status_applies_to_all_colours(tmp_path, update):
    state = CatalogState(tmp_path, ACTIVE)
    assert state.update(update.format("draft"))["unpublished"] == 2
    state.retrain(ACTIVE)
    assert state.list_published() == ["cap"]
    assert state.update(update.format("active"))["published"] == 2


def test_null_published_at_unpublishes(tmp_path):
    products = [
        {"handle": handle, "title": "Cap", "published_at": date, "variants": [{"price": "9"}], "images": ["a.jpg"]}
        for handle, date in (("old", "2026-01-01T00:00:00Z"), ("new", None))
    ]
    assert CatalogState(tmp_path, json.dumps({"products": products})).list_published() == ["old"]


def test_woocommerce_status(tmp_path):
    rows = [f"{code},simple,P{code},Cap,{code},visible,1,9,Hats,a.jpg,,," for code in (1, 0, -1, 2)]
    rows += [
        "5,simple,HIDDEN,Cap,1,hidden,1,9,Hats,a.jpg,,,",
        "6,simple,UNPRICED,Cap,1,visible,1,,Hats,a.jpg,,,",
        "7,simple,FREE,Cap,1,visible,1,0,Hats,a.jpg,,,",
        "8,variable,V,Vest,1,search,1,,Tops,b.jpg,,Size,",
        "9,variation,V-S,Vest,1,visible,0,30,,,V,Size,S",
        "10,variation,V-M,Vest,1,visible,1,,,,V,Size,M",
        "11,variation,V-L,Vest,0,visible,1,5,,,V,Size,L",
    ]
    state = CatalogState(tmp_path, WOOCOMMERCE + "\n".join(rows))
    assert state.list_published() == ["P1", "V"]
    assert state.get_cells("in_stock", "price")["V"] == (False, 30)
    assert state.update(WOOCOMMERCE + "8,variable,V,Vest,1,hidden,1,,Tops,b.jpg,,Size,") == {"unpublished": 1}
    assert not state.update(WOOCOMMERCE + rows[-3]), "a variation cannot publish its parent"


def test_magento_status(tmp_path):
    child = "C-S,simple,Coat,1,Not Visible Individually,50,/c.jpg,S,1,\n"
    export = f"""{MAGENTO}{child}\
C,configurable,Coat,1,"Catalog, Search",,/c.jpg,,1,"sku=C-S,size=S"
OFF,simple,Coat,2,"Catalog, Search",50,/o.jpg,,1,
PAGELESS,simple,Coat,1,Not Visible Individually,50,/p.jpg,,1,
"""
    state = CatalogState(tmp_path, export)
    state.update(MAGENTO + child)
    assert state.list_published() == ["C"]
    state.update(export.replace('Coat,1,"', 'Coat,2,"'))
    state.update(MAGENTO + child)
    assert state.list_published() == []


@pytest.mark.parametrize("update", ["sku,status\nR-S,disabled\n", "sku,price\nR-S,0\n"])
def test_disabled_or_free_size_supplies_no_stock_and_no_price(tmp_path, update):
    state = CatalogState(tmp_path, ACTIVE)
    state.update(update)
    state.retrain(ACTIVE)
    for status in ("draft", "active"):
        state.update(f"id,status\npolo-red,{status}\n")
    state.update("sku,stock\nR-S,9\nR-M,0\n")
    assert state.get_cells("in_stock", "price")["polo-red"] == (False, 25)
    assert state.list_published() == ALL_ITEMS and not SizeNames(state.served).stocked_in(["S"])[0]


def test_item_is_unpublished_while_all_sizes_are_disabled(tmp_path):
    state = CatalogState(tmp_path, ACTIVE)
    assert state.update("sku,active\nR-S,0\nR-M,0\n")["unpublished"] == 1
    state.update("sku,item_group_id,colour,size,stock\nR-L,polo,Red,L,4\n")
    assert "polo-red" not in state.list_published()
    state.update("sku,active\nB-S,0\n")
    state.ingest(DRAFT)
    state.retrain(ACTIVE)
    assert state.list_published() == ALL_ITEMS


def test_export_without_status_column_keeps_status(tmp_path):
    state = CatalogState(tmp_path, PLAIN)
    state.update("id,status\ncap,draft\n")
    state.ingest(add_column(PLAIN, "status", "draft", ""))
    state.retrain(PLAIN)
    assert state.list_published() == []
    state.retrain(add_column(PLAIN, "status", "", "active"))
    assert state.list_published() == ["top", "cap"]


def test_catalog_of_version_0_2_gains_status_and_keeps_newer_updates(tmp_path):
    state = CatalogState(tmp_path, DRAFT)
    state.update("id,stock\npolo-red,0\npolo-blue,0\n")
    state.served = state.ingested = state.served.drop_columns(PUBLISHED)
    state.update("id,status\ncap,archived\n")
    state.retrain(DRAFT)
    assert state.list_published() == [] and all(state.get_cells("in_stock").values())


def test_mass_unpublishing_is_refused():
    before = pa.table({"item_id": list("abcdefghijkl"), "in_stock": [True] * 12, "price": [5.0] * 12})
    for after in (before.append_column(PUBLISHED, [[False] * 12]), before.set_column(2, "price", [[0.0] * 12])):
        assert "unpublish, sell out or remove 12 of the 12" in Difference.between(before, after).doubt(MOST_LOST)


def test_column_that_the_project_names_as_stock_is_not_a_status(tmp_path):
    state = CatalogState(tmp_path, add_column(PLAIN, "active", "0", "1"), {"columns": {"stock": "active"}})
    assert state.get_cells("in_stock") == {"top": False, "cap": True} and PUBLISHED not in state.served.column_names

"""Stock by location, and the sizes and colours that an update adds, renames or deletes."""

import pytest

from outfit.core.errors import OutfitError
from outfit.model.size_names import SizeNames
from tests.outfit.data.catalog_state import CatalogState

HEADER = (
    "Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Qty,"
    "Variant Price,Image Src\n"
)
RED_S, RED_M = "polo,Polo,Tops,Colour,Red,Size,S,R-S,0,20,a.jpg\n", "polo,,,,Red,,M,R-M,2,20,\n"
OTHERS = "polo,,,,Blue,,S,,0,20,\ncap,Cap,Hats,Title,Default Title,,,,0,10,b.jpg\n"
EXPORT = HEADER + RED_S + RED_M + OTHERS
PLAIN = "id,category,price,stock,image\ntop,Tops,20,0,a.jpg\ncap,Hats,10,3,b.jpg\n"

INVENTORY = "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,SKU,HS Code,COO,"
ROW_PER_LOCATION = f"""\
{INVENTORY}Location,Committed (not editable),Available (not editable),On hand (current),On hand (new)
polo,Polo,Colour,Red,Size,S,R-S,,,Depot,0,0,0,
polo,Polo,Colour,Red,Size,M,R-M,,,Depot,2,0,2,
polo,Polo,Colour,Blue,Size,S,,,,Depot,not stocked,not stocked,not stocked,
polo,Polo,Colour,Blue,Size,S,,,,Soho,0,4,4,
cap,Cap,Title,Default Title,,,,,,Depot,0,-1,-1,
"""
COLUMN_PER_LOCATION = f"""\
{INVENTORY}Depot,Online shop
polo,Polo,Colour,Red,Size,S,R-S,610510,PT,0,0
polo,,,Red,,M,R-M,610510,PT,0,not stocked
polo,,,Blue,,S,,,,not stocked,4
cap,Cap,Title,Default Title,,,,,,-1,0
"""


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("inventory", [ROW_PER_LOCATION, COLUMN_PER_LOCATION], ids=["rows", "columns"])
def test_shopify_inventory_export_changes_only_stock(tmp_path, inventory, full):
    state = CatalogState(tmp_path, EXPORT)
    assert state.update(inventory, full) == {"sold out": 1, "back in stock": 1}
    assert state.get_cells("in_stock") == {"polo-red": False, "polo-blue": True, "cap": False}


def test_inventory_export_with_invalid_quantity_is_rejected(tmp_path):
    with pytest.raises(OutfitError, match='line 2: the quantity "many"'):
        CatalogState(tmp_path, EXPORT).update(COLUMN_PER_LOCATION.replace("PT,0,0", "PT,many,0"))


def test_full_shop_export_without_quantities_does_not_restock(tmp_path):
    state = CatalogState(tmp_path, EXPORT)
    assert not state.update(EXPORT.replace("Variant Inventory Qty", "Variant Grams"), full=True)


@pytest.mark.parametrize(
    "update",
    [
        "source_code,sku,status,quantity\nshop,top,0,0\ndepot,top,1,8\nshop,cap,0,5\ndepot,cap,1,0\n",
        "Artikelnummer;Filiale;Bestand\ntop;Köln;0\ncap;Köln;0\ntop;Bonn;2\ncap;Bonn;0\n",
        "sku,qty\ntop,0\ntop,3\ncap,0\n",
    ],
)
def test_size_is_in_stock_if_any_location_has_it(tmp_path, update):
    state = CatalogState(tmp_path, PLAIN)
    state.update(update)
    assert state.get_cells("in_stock") == {"top": True, "cap": False}
    assert state.list_published() == ["top", "cap"]


def test_stock_columns_per_location_need_a_setting(tmp_path):
    table = "id,category,image,Stock Leeds,Stock York\ntop,Tops,a.jpg,0,2\ncap,Hats,b.jpg,0,0\n"
    with pytest.raises(OutfitError, match=r'"Stock Leeds" and "Stock York".*list of columns'):
        CatalogState(tmp_path, table)
    state = CatalogState(tmp_path, table, {"columns": {"stock": ["Stock Leeds", "Stock York"]}})
    assert state.get_cells("in_stock") == {"top": True, "cap": False}


def test_product_export_drops_deleted_sizes_and_colours(tmp_path):
    state = CatalogState(tmp_path, EXPORT.replace(",S,,0,", ",S,,5,"))
    state.update(HEADER + RED_S)
    state.retrain(EXPORT.replace(",S,,0,", ",S,,5,"))
    cells = state.get_cells("skus", "in_stock")
    assert (cells["polo-red"], cells["polo-blue"]) == (("R-S", False), ("polo-Blue-S", False))


def test_variant_row_without_its_product_keeps_other_sizes(tmp_path):
    state = CatalogState(tmp_path, EXPORT)
    state.update("Handle,Variant SKU,Variant Price\npolo,R-S,18\n")
    assert state.get_cells("skus", "in_stock")["polo-red"] == ("R-S|R-M", True)


def test_new_sku_for_a_size_replaces_the_old_one(tmp_path):
    state = CatalogState(tmp_path, EXPORT)
    state.update("id,item_group_id,colour,size,stock\nNEW-M,polo,Red,M,0\n")
    assert state.get_cells("skus", "in_stock")["polo-red"] == ("R-S|NEW-M", False)


def test_sizes_that_share_a_sku_are_kept_and_updated(tmp_path):
    state = CatalogState(tmp_path, EXPORT.replace("R-S", "R").replace("R-M", "R"))

    def list_stocked_sizes():
        return [size for size in "SM" if SizeNames(state.served).stocked_in([size])[0]]

    assert state.get_cells("sku_sizes")["polo-red"] == "S|M" and list_stocked_sizes() == ["M"]
    for update, expected in [("sku,size,stock\nR,S,4\n", ["S", "M"]), ("sku,size,stock\nR,m,0\n", ["S"])]:
        state.update(update)
        assert list_stocked_sizes() == expected
    state.update("sku,stock\nR,0\n")
    assert list_stocked_sizes() == []


def test_id_shared_by_colours_updates_each_colour(tmp_path):
    state = CatalogState(tmp_path, "id,category,colour,price,image\n4,Tops,ecru,20,a.jpg\n4,Tops,rust,20,b.jpg\n")
    state.update("id,stock,price\n4,0,15\n")
    assert state.get_cells("in_stock", "price") == {"4-ecru": (False, 15), "4-rust": (False, 15)}
    with pytest.raises(OutfitError, match=r'"4" is ambiguous.*4-ecru, 4-rust'):
        state.update("id,image\n4,c.jpg\n")


def test_new_colour_of_an_unpublished_product_is_unpublished(tmp_path):
    state = CatalogState(tmp_path, EXPORT)
    state.update("Handle,Status\npolo,draft\n")
    state.update("id,item_group_id,colour,size,category,image,stock\nG-S,polo,Green,S,Tops,c.jpg,3\n")
    assert "polo-green" in state.get_cells("slot") and state.list_published() == ["cap"]

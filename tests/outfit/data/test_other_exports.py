"""Magento exports with missing values, and the exports of Wix, Shopware and WooCommerce's API."""

import pytest

from outfit.core.errors import OutfitError
from tests.outfit.data.catalog_state import CatalogState


def test_magento_fills_in_missing_photos_and_options(tmp_path):
    export = """\
sku,product_type,name,price,base_image,small_image,additional_attributes,configurable_variations
V-1,simple,Vest,20,no_selection,no_selection,"color=Teal,size=S",
V-2,simple,Vest,20,no_selection,,"color=Teal,size=M",
V,configurable,Vest,,/vest.jpg,,,"sku=V-1,size=S|sku=V-2,color=Teal"
H,simple,Hat,9,no_selection,/hat.jpg,,
"""
    assert CatalogState(tmp_path, export).get_cells("sku_sizes", "image") == {
        "V-teal": ("S|M", "https://shop.example/vest.jpg"),
        "H": (None, "https://shop.example/hat.jpg"),
    }


WIX = """\
handleId,fieldType,name,productImageUrl,collection,sku,price,surcharge,visible,discountMode,discountValue,inventory,\
productOptionName1,productOptionDescription1,productOptionName2,productOptionDescription2
p1,Product,Vest,v~mv2.jpg;w~mv2.jpg,Tops;New,,40,,true,PERCENT,10,InStock,Size,S;M;L,Color,#000:Ink
p1,Variant,,,,V1,,,true,,,0,,S,,#000:Ink
p1,Variant,,,,V2,,10,true,,,2,,M,,#000:Ink
p1,Variant,,,,V3,,,false,,,2,,L,,#000:Ink
p2,Product,Hat,h~mv2.jpg,Hats,H,12,,false,AMOUNT,2,InStock,,,,
"""


def test_wix_export(tmp_path):
    state = CatalogState(tmp_path, WIX)
    assert state.get_cells("price", "in_stock", "sku_sizes") == {"p1-ink": (45, True, "S|M|L"), "p2": (10, True, None)}
    assert state.get_cells("image")["p2"] == "https://static.wixstatic.com/media/h~mv2.jpg"
    assert state.list_published() == ["p1-ink"] and not state.update(WIX, full=True)
    with pytest.raises(OutfitError, match='Wix export with no "handleId"'):
        state.update(WIX.replace("handleId", "handle"))


def test_shopware_variants_fold_into_their_parent(tmp_path):
    export = """\
id;parent_id;active;stock;name;price_net;price_gross;cover_media_url
a;;1;0;Vest;10;11.9;a.jpg
a1;a;;0;;;;
a2;a;;3;;;;
b;;0;0;Hat;20;23.8;b.jpg
b1;b;1;4;;;;
"""
    state = CatalogState(tmp_path, export)
    assert state.get_cells("price", "in_stock") == {"a": (11.9, True), "b": (23.8, True)}
    assert state.list_published() == ["a"] and not state.update(export, full=True)


def test_woocommerce_api_table_is_a_plain_table(tmp_path):
    table = "id,name,type,status,price,regular_price,images\n"
    table += "1,Vest,variable,publish,20,,a.jpg\n2,Hat,simple,draft,8,9,b.jpg\n"
    state = CatalogState(tmp_path, table)
    assert state.get_cells("price") == {"1": 20, "2": 8} and state.list_published() == ["1"]

"""Exports as shops make them. Each reads alike as a catalog and as an update of itself."""

import json

import pytest

from outfit.core.errors import OutfitError
from outfit.data.difference import Difference
from outfit.data.ingest import read_project
from outfit.data.sheet import Findings
from outfit.updates.changes import Changes, changed_catalog, spelt_out
from outfit.updates.feed import read_changes


@pytest.fixture
def update(shop):
    def apply(dataset, content, full=False):
        (shop / "update.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        changes = Changes(
            read_changes(f"{shop}/update.csv", dataset.items, dataset.project, Findings(), full=full).table, full=full
        )
        return changed_catalog(dataset.items, spelt_out(dataset.items, changes), changes)

    return apply


@pytest.fixture
def read(ingest, update):
    def cells(content, columns):
        dataset = ingest(content).dataset
        assert not Difference.between(dataset.items, update(dataset, content, full=True))
        items = dataset.items.to_pydict()
        items["image"] = [image.rpartition("/")[2] for image in items["image"]]
        return {row[0]: row[1:] for row in zip(*(items[name] for name in ("item_id", *columns.split())), strict=True)}

    return cells


WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,In stock?,Sale price,Regular price,Date sale price starts,Date sale price ends,Categories,\
Images,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
1,variable,,Ines,1,1,,,,,"Sale, Women > Skirts","a.jpg, b.jpg",,Colour,"Sand, Ink",Size,"S, M"
2,variation,i-1,"Ines - Sand, S",1,0,,40,,,,a.jpg,id:1,Colour,Sand,Size,S
3,variation,i-2,"Ines - Sand, M",1,1,35,45,2001-01-01 0:00:00,,,,id:1,Colour,Sand,Size,M
4,variation,i-3,"Ines - Ink, S",1,backorder,,40,,,,b.jpg,id:1,Colour,Ink,Size,S
5,simple,hat,Felt hat,-1,1,9,25,,2001-01-01 23:59:59,Accessories,c.jpg,,Colour,Grey,,
6,grouped,both,Skirt and hat,1,1,,,,,Skirts,d.jpg,,,,,
"""
GERMAN_HEADER = (
    "ID,Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Angebotspreis,Regulärer Preis,"
    '"Datum, an dem Angebotspreis beginnt","Datum, an dem Angebotspreis endet",Kategorien,Bilder,'
    "Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e),Attribut 2 Name,Attribut 2 Wert(e)\n"
)


@pytest.mark.parametrize("export", [WOOCOMMERCE, GERMAN_HEADER + WOOCOMMERCE.partition("\n")[2]], ids=["en", "de"])
def test_woocommerce(read, export):
    assert read(export, "title category gender colour price in_stock image") == {
        "1-sand": ("Ines", "Skirts", "female", "Sand", 35, True, "a.jpg"),
        "1-ink": ("Ines", "Skirts", "female", "Ink", 40, False, "b.jpg"),
        "hat": ("Felt hat", "Accessories", None, "Grey", 25, True, "c.jpg"),
    }


def test_magento(read, ingest):
    export = """\
sku,store_view_code,product_type,categories,name,product_online,price,special_price,special_price_to_date,base_image,\
additional_attributes,is_in_stock,configurable_variations
J-S,,simple,,Kai-S-Moss,1,90,60,1/31/20,/k/a/a.jpg,"size=S,color=Moss",0,
J-M,,simple,,Kai-M-Moss,1,90,70,,/k/a/a.jpg,"size=M,color=Moss",1,
J,,configurable,"Shop/New,Shop/Men/Tops/Jackets",Kai,1,,,,/k/a/b.jpg,material=Wool|Nylon,1,\
"sku=J-S,size=S,color=Moss|sku=J-M,size=M,color=Moss"
J,de,configurable,,Kai Jacke,,,,,,,,
B,,simple,Shop/Gear/Bags,Day pack&reg;,2,30,,,/d/c.jpg,,1,
"""
    assert read(export, "title slot category gender material price in_stock sku_sizes") == {
        "J-moss": ("Kai", "outerwear", "Jackets", "male", "Wool, Nylon", 70, True, "S|M"),
        "B": ("Day pack®", "bag", "Bags", None, None, 30, True, None),
    }
    served = ingest(export, images="https://shop.example/media/").dataset.items["image"]
    assert served[0].as_py() == "https://shop.example/media/k/a/a.jpg"


@pytest.mark.parametrize("wrapped", [True, False])
def test_shopifys_products_json(read, wrapped):
    variants = [
        {"id": 1, "sku": "", "option1": "Ecru", "price": "55.00", "available": False, "featured_image": None},
        {"id": 2, "sku": "K2", "option1": "Rust", "price": "59.00", "inventory_quantity": 2},
    ]
    images = [{"id": 7, "src": "a.jpg", "variant_ids": []}, {"id": 8, "src": "b.jpg", "variant_ids": [2]}]
    knit = {"id": 9, "handle": "knit", "title": "Lio", "product_type": "Knitwear", "tags": ["mens", "wool"]}
    products = [knit | {"options": [{"name": "Colour"}], "variants": variants, "images": images}]
    assert read(json.dumps({"products": products} if wrapped else products), "slot gender price in_stock image") == {
        "knit-ecru": ("top", "male", 55, False, "a.jpg"),
        "knit-rust": ("top", "male", 59, True, "b.jpg"),
    }


def test_shopifys_options_count_by_what_they_hold_and_its_metafields_by_their_key(read):
    export = """\
Handle,Title,Type,Option1 Name,Option1 Value,Image Src,Variant Image,Google Shopping / Gender,\
Farbe (product.metafields.shopify.color-pattern),Geschlecht (product.metafields.shopify.target-gender),\
Alter (product.metafields.shopify.age-group)
mule,Mule,Shoes,Finish,Matt,a.jpg,a.jpg,female,,male,adults; teens
mule,,,,Patent,,b.jpg,,,,
tee,Tee,Tops,Colour,XS,c.jpg,,,teal; white,female; male,kids
tee,,,,XL,,,,,,
cap,Cap,Hats,Colour,12,d.jpg,d.jpg,,,,
cap,,,,14,,a.jpg,,,,
"""
    assert read(export, "colour gender age_group image") == {
        "mule-matt": (None, "female", "adult", "a.jpg"),
        "mule-patent": (None, "female", "adult", "b.jpg"),
        "tee": ("teal", "unisex", "kids", "c.jpg"),
        "cap-12": ("12", None, None, "d.jpg"),
        "cap-14": ("14", None, None, "a.jpg"),
    }


@pytest.mark.parametrize(
    "table",
    [
        "id,title,size,stock,image\nk1,Cable jumper,S,0,a.jpg\nk2,Cable jumper,M,2,a.jpg\n",
        "id,title,stock,image\nk1,Cable jumper - S,0,a.jpg\nk2,Cable jumper - M,2,a.jpg\n",
        "sku,style_id,title,size,stock,image\nk1,K,Cable jumper,S,0,a.jpg\nk2,K,Cable jumper,M,2,b.jpg\n",
        "sku,parent_sku,title,size,stock,image\nK,,Cable jumper,,9,a.jpg\nk1,K,,S,0,\nk2,K,,M,2,\n",
    ],
    ids=["by photo", "by title", "by style", "by parent"],
)
def test_sizes_fold_with_no_group(read, table):
    assert read(table, "title sku_sizes sku_stock image") == {"k1": ("Cable jumper", "S|M", "0|1", "a.jpg")}


def test_products_that_share_a_stand_in_photo_stay_apart(read):
    assert len(read("id,title,size,image\n1,Cable jumper,S,a.jpg\n2,Silk shirt,M,a.jpg\n", "title")) == 2


def test_an_item_keeps_its_id_when_its_first_size_is_gone(ingest, shop):
    rows = [f"k{n},Cable jumper,{size},a.jpg\n" for n, size in enumerate("SML")]
    first = ingest("id,title,size,image\n" + "".join(rows)).dataset
    (shop / "items.csv").write_text("id,title,size,image\n" + "".join(rows[:0:-1]))
    assert read_project(first.project, first.items).dataset.items["item_id"].to_pylist() == ["k0"]


@pytest.mark.parametrize("sizes", [("size,", "S,"), ("", "")])
def test_two_colours_under_one_id_are_two_items(read, sizes):
    table = "id,{0}title,colour,price,stock,image\n7,{1}Red tee,Red,10,0,a.jpg\n7,{1}Blue tee,Blue,12,3,b.jpg\n"
    assert read(table.format(*sizes), "title price in_stock") == {
        "7-red": ("Red tee", 10, False),
        "7-blue": ("Blue tee", 12, True),
    }


def test_a_products_colours_keep_their_items_as_others_come_and_go(ingest, update, shop):
    header, red, blue = "id,category,colour,price,image\n", "7,Tops,Red,10,a.jpg\n", "7,Tops,Blue,12,b.jpg\n"
    grown = update(ingest(header + red).dataset, header + blue + red)
    assert grown.select(["item_id", "price"]).to_pydict() == {"item_id": ["7", "7-blue"], "price": [10, 12]}

    both = ingest(header + red + blue).dataset
    assert update(both, header + blue.replace("12", "9"))["price"].to_pylist() == [10, 9]
    (shop / "items.csv").write_text(header + blue)
    assert read_project(both.project, both.items).dataset.items["item_id"].to_pylist() == ["7-blue"]


def test_a_column_that_differs_between_sizes_keeps_every_value(ingest):
    rows = "1,g,Tops,S,a.jpg,,petite,female\n2,g,Tops,M,a.jpg,silk,tall,male\n"
    result = ingest(f"id,item_group_id,category,size,image,fabric,fit,gender\n{rows}")
    (item,) = result.dataset.items.to_pylist()
    assert (item["fabric"], item["fit"], item["gender"]) == ("silk", "petite | tall", "unisex")
    assert 'differ in "gender"' in (said := "\n".join(result.findings.describe())) and "each value: fit" in said


def test_words_say_who_an_item_is_for(read):
    table = """\
id,category,section,title,image
1,Damen > Kleider,,Lea,a.jpg
2,Shirts,MAN,Oxford,b.jpg
3,Boys Shorts,,Pull-ons,c.jpg
4,Tops,,Women's baby blue tee,d.jpg
5,Tops,,Iron Man tee,d.jpg
"""
    assert list(read(table, "gender age_group").values()) == [
        ("female", "adult"),
        ("male", "adult"),
        ("male", "kids"),
        ("female", "adult"),
        (None, None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "header",
    [
        "sep=;\nArt.-Nr.;Bezeichnung;Preis;Bestand;Bild",
        "Référence;Nom;Prix;Quantité;Photo",
        "Código;Nombre;Precio;Existencias;Imagen",
        "article_id;prod_name;final_price;qty;image_urls",
    ],
)
def test_headers_and_encodings(read, header, encoding):
    table = f"{header}\n1;Crêpe\xa0blouse;19,90 €;'-2;['a.jpg', 'b.jpg']\n".encode(encoding)
    assert read(table, "title price in_stock image") == {"1": ("Crêpe blouse", 19.9, False, "a.jpg")}


def test_a_photo_is_found_in_a_subfolder_unless_two_have_its_name(ingest, shop):
    for path in ("09/e\xa0f.jpg", "red/g.jpg", "blue/g.jpg"):
        (shop / "images" / path).parent.mkdir()
        (shop / "images" / path).touch()
    images = ingest("id,category\ne f,Tops\ng,Tops\na,Tops\n").dataset.items["image"].to_pylist()
    assert images == [f"{shop}/images/09/e\xa0f.jpg", None, f"{shop}/images/a.jpg"]


def test_prices_in_a_second_currency_are_left_out(ingest, update):
    result = ingest("id,category,price,image\n1,Tops,10 USD,a.jpg\n2,Tops,$12,b.jpg\n3,Tops,900 INR,c.jpg\n")
    assert result.dataset.items["price"].to_pylist() == [10, 12, None]
    assert "currency, USD: 1" in "\n".join(result.findings.describe())
    assert update(result.dataset, "id,price\n1,9 EUR\n2,11 USD\n")["price"].to_pylist() == [10, 11, None]


def test_an_update_keeps_a_new_column_and_refuses_a_misspelt_one(ingest, update):
    dataset = ingest().dataset
    assert update(dataset, "id,lining\n7,silk\n")["lining"].to_pylist() == [None, None, "silk", None]
    with pytest.raises(OutfitError, match='Did you mean "stock"'):
        update(dataset, "id,stok\n7,0\n")


@pytest.mark.parametrize(
    "links",
    [
        'product_id,goes_with\n00123,"NA, 7"\n',
        'outfit_id,sku,related_skus,upsell_skus\n1,00123,"NA\n7",bag 1\n',
        "sku,linked_sku\n00123,NA\n00123,7\n",
        "hero,item\n00123,NA\n00123,7\n",
        "sku,others\n00123,NA;7\n",
    ],
)
def test_a_product_and_its_links_are_one_outfit(ingest, links):
    assert ingest(outfits=links).dataset.outfits["item_ids"].to_pylist() == [["00123", "NA", "7"]]


def test_a_feed_may_list_several_types(read):
    types = "".join(f"<g:product_type>{name}</g:product_type>" for name in ("New in", "Men &gt; Coats"))
    feed = f'<rss xmlns:g="g"><item><g:id>1</g:id><g:image_link>a.jpg</g:image_link>{types}</item></rss>'
    assert read(feed, "slot category gender") == {"1": ("outerwear", "Coats", "male")}


@pytest.mark.parametrize(("text", "cause"), [("a&b=1", 'bare "&"'), ("a&eacute;", "HTML entity"), ("a\x0b", "control")])
def test_a_bad_character_in_a_feed_is_named(ingest, text, cause):
    with pytest.raises(OutfitError, match=f"line 2.*{cause}"):
        ingest(f"<rss>\n<item><id>1 &amp; 2</id><title>{text}</title></item></rss>")

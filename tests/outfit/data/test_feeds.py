import pytest

from outfit.core.errors import OutfitError
from outfit.data.difference import Difference
from outfit.data.publication import PUBLISHED
from outfit.data.sheet import Findings
from outfit.model.size_names import SizeNames
from outfit.model.storefront import Storefront
from outfit.updates.changes import Changes, changed_catalog, spelt_out
from outfit.updates.feed import read_changes

FIELDS = ["id", "item_group_id", "color", "size", "title", "image_link", "availability", "price", "sale_price"]
FIELDS += ["google_product_category"]
VARIANTS = [
    ["T-R-S", "T", "Red", "S", "Tee - S", "https://x.example/r.jpg", "out_of_stock", "10.00 INR", "", "212"],
    ["T-R-M", "T", "red", "M", "Tee - M", "https://x.example/r.jpg", "in stock", "1,299.00 INR", "12.00 INR", "212"],
    ["T-B-S", "T", "Navy Blue", "S", "Tee (S)", "https://x.example/b.jpg", "out of stock", "10.00 INR", "", "212"],
    ["B-38", "N/A", "Red", "38", "Mia", "https://x.example/m.jpg", "in_stock", "80.00 INR", "", "187"],
    ["B-39", "N/A", "Red", "39", "Mia", "https://x.example/m.jpg", "in_stock", "80.00 INR", "", "187"],
    ["J", "N/A", "Red", "M", "Ivy", "https://x.example/j.jpg", "in_stock", "40.00 INR", "", "Clothing > Pants"],
    ["C", "", "", "", "Ember", "https://x.example/c.jpg", "in_stock", "5.00 INR", "", "Home & Garden > Decor"],
]
SHIPPING = "<g:shipping><g:price>4.00 INR</g:price></g:shipping>"


def xml(tag):
    def fields(row):
        named = (("title" if name == "title" else f"g:{name}", value) for name, value in zip(FIELDS, row, strict=True))
        return "".join(f"<{name}><![CDATA[{value}]]></{name}>" for name, value in named)

    return "<title>Shop</title>" + "".join(f"<{tag}>{SHIPPING}{fields(row)}</{tag}>\n" for row in VARIANTS)


NAMESPACE = 'xmlns:g="http://base.google.com/ns/1.0"'
TSV = "".join("\t".join(row) + "\n" for row in [FIELDS, *VARIANTS])
FEEDS = {
    "rss": f'\n<?xml version="1.0"?><rss {NAMESPACE}><channel>{xml("item")}</channel></rss>',
    "atom": f'<feed xmlns="http://www.w3.org/2005/Atom" {NAMESPACE}>{xml("entry")}</feed>',
    "tsv": TSV,
    "a placeholder that is no known word": TSV.replace("N/A", "1001"),
}


def shown(table, *columns):
    return [tuple(row.values()) for row in table.select(["item_id", *columns]).to_pylist()]


@pytest.mark.parametrize("feed", FEEDS)
def test_google_sizes_fold_into_colourways(ingest, feed):
    dataset = ingest(FEEDS[feed], "outfit,items\n1,B-39 J T-R-M T-R-S C\n").dataset
    assert shown(dataset.items, "slot", "title", "price", "in_stock", "skus") == [
        ("T-red", "top", "Tee", 12.0, True, "T-R-S|T-R-M"),
        ("T-navy-blue", "top", "Tee", 10.0, False, "T-B-S"),
        ("B-38", "shoes", "Mia", 80.0, True, "B-38|B-39"),
        ("J", "bottom", "Ivy", 40.0, True, "J"),
    ]
    assert dataset.outfits["item_ids"].to_pylist() == [["T-red", "J", "B-38"]]


def test_a_google_category_number_survives_a_spreadsheet(ingest):
    feed = "id;image_link;google_product_category\n1;a.jpg;2.12E+02\n2;b.jpg;2,271E+03\n3;c.jpg;187.0\n"
    assert ingest(feed).dataset.items["slot"].to_pylist() == ["top", "one-piece", "shoes"]


def after_update(items, rows, full):
    changes = Changes(rows.table, full=full)
    return changed_catalog(items, spelt_out(items, changes), changes)


def test_a_sale_that_has_ended_does_not_count(ingest):
    feed = "id,image_link,product_type,price,sale_price,sale_price_effective_date\n"
    feed += "1,a.jpg,Tops,20,10,2001-01-01T00:00Z/2001-02-01T00:00Z\n2,b.jpg,Tops,20,10,2001-01-01/2999-01-01\n"
    assert ingest(feed).dataset.items["price"].to_pylist() == [20, 10]


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (
            '<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><rss><item><id>&b;</id></item></rss>',
            "entity .a. is refused",
        ),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "items.csv">]><rss><item><id>&a;</id></item></rss>', "entity .a. is refused"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><rss/>', "Save it as UTF-8"),
        ("<rss>" + "<a>" * 100, "nest more than"),
        ("<rss>\n<item><id>1</id></item>\n<item><id>2", "line 3: this is not valid XML"),
        ("<html><body>Please log in</body></html>", "not a product feed"),
    ],
)
def test_a_bad_feed_is_refused(ingest, feed, message):
    with pytest.raises(OutfitError, match=message):
        ingest(feed)


OLDER = (
    "Handle,Title,Body (HTML),Type,Status,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,"
    "Variant Price,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Image Src,Variant Image\n"
)
NEWER = (
    "URL handle,Title,Description,Type,Status,Option1 name,Option1 value,Option2 name,Option2 value,SKU,Price,"
    "Inventory tracker,Inventory quantity,Continue selling when out of stock,Product image URL,Variant image URL\n"
)
PRODUCTS = """\
tee,Tee,"<p>Soft,
light</p>",T-Shirts,active,Size,S,Colour,Red,'001,10.00,shopify,0,deny,https://x.example/1.jpg,
tee,,,,,,M,,Red,002,12.00,shopify,3,deny,https://x.example/2.jpg,https://x.example/2.jpg
tee,,,,,,S,,Blue,003,10.00,shopify,0,deny,,
tee,,,,,,,,,,,,,,https://x.example/tee_blue.jpg,
tote,Canvas tote,,,active,Title,Default Title,,,,30.00,,0,deny,https://x.example/3.jpg,
boot,Mia,,Boots,active,Size,38,,,B38,80.00,shopify,0,continue,https://x.example/4.jpg,
coat,Ada,,Coats,draft,Size,M,,,C1,90.00,shopify,5,deny,https://x.example/5.jpg,
"""


@pytest.mark.parametrize("header", [OLDER, NEWER], ids=["older", "newer"])
def test_shopify_variants_fold_into_colourways(ingest, header):
    result = ingest(header + PRODUCTS, "outfit,items\n1,001 tote B38\n2,tee coat\n")
    assert shown(result.dataset.items, "slot", "price", "in_stock", "image") == [
        ("tee-red", "top", 12.0, True, "https://x.example/2.jpg"),
        ("tee-blue", "top", 10.0, False, "https://x.example/tee_blue.jpg"),
        ("tote", "bag", 30.0, True, "https://x.example/3.jpg"),
        ("boot", "shoes", 80.0, True, "https://x.example/4.jpg"),
        ("coat", "outerwear", 90.0, True, "https://x.example/5.jpg"),
    ]
    assert result.dataset.items[PUBLISHED].to_pylist() == [True, True, True, True, False]
    assert result.dataset.outfits["item_ids"].to_pylist() == [["tee-red", "boot", "tote"], ["coat", "tee-red"]]
    assert result.findings.rows["Outfit items that name several colours, taken as the first"][0].value == "tee"


@pytest.mark.parametrize(
    ("update", "full", "expected"),
    [
        ("id,stock\nT-R-S,0\n", False, ("T-red", 12.0, True)),
        ("id,stock\nT-R-M,0\n", False, ("T-red", 10.0, False)),
        ("id,stock\nT-R-S,5\n", False, ("T-red", 10.0, True)),
        ("id,stock\nT-R-S,0\n", True, ("T-red", 10.0, False)),
        ("id,stock\nT-red,0\n", False, ("T-red", 10.0, False)),
        ("id,price\nB-39,70\n", False, ("B-38", 70.0, True)),
        (
            "id,item_group_id,color,size,availability\nT-B-L,T,Navy Blue,L,in_stock\n",
            False,
            ("T-navy-blue", 10.0, True),
        ),
    ],
)
def test_an_update_of_one_size_keeps_the_others(ingest, shop, update, full, expected):
    dataset = ingest(TSV).dataset
    (shop / "update.csv").write_text(update)
    changes = read_changes(f"{shop}/update.csv", dataset.items, dataset.project, Findings(), full=full)
    after = after_update(dataset.items, changes, full)
    assert expected in [(row["item_id"], row["price"], row["in_stock"]) for row in after.to_pylist()]
    assert changes["item_id"].to_pylist() == [expected[0]]


def test_an_export_changes_nothing_in_its_own_catalog_though_colours_share_a_sku(ingest, shop):
    export = OLDER.replace("Status", "Season (product.metafields.custom.season)") + PRODUCTS.replace("003", "002")
    dataset = ingest(export).dataset
    assert dataset.items["season"][-1].as_py() == "draft"
    changes = read_changes(f"{shop}/items.csv", dataset.items, dataset.project, Findings(), full=True)
    assert changes["item_id"] == dataset.items["item_id"]
    assert not Difference.between(dataset.items, after_update(dataset.items, changes, full=True))


def test_an_update_by_ordinary_names_reaches_the_projects_own_columns(ingest, shop):
    dataset = ingest("ref,foto,tipo\n1,a.jpg,Tops\n", columns={"image": "foto", "category": "tipo"}).dataset
    (shop / "new.csv").write_text("id,image,category\n2,b.jpg,Boots\n")
    changes = read_changes(f"{shop}/new.csv", dataset.items, dataset.project, Findings())
    assert shown(changes.table, "slot", "tipo", "image") == [("2", "shoes", "Boots", f"{shop}/images/b.jpg")]


def test_an_update_reads_local_copies_if_ingest_did(ingest, shop, tmp_path_factory):
    feed = "id,image_link,product_type\n1,https://x.example/a.jpg?v=1,Tops\n"
    dataset = ingest(feed, images="images").dataset
    (path := tmp_path_factory.mktemp("downloads") / "feed.csv").write_text(feed)
    changes = read_changes(str(path), dataset.items, dataset.project, Findings())
    assert changes["image"].to_pylist() == [f"{shop}/images/a.jpg"]


def test_a_feed_keeps_what_a_product_page_needs(ingest):
    rows = [
        f"{sku},g,Tops,{size},{stock},19.90 EUR,https://shop.example/g,https://cdn.example/a.jpg"
        for sku, size, stock in [("1", "S", 0), ("2", "M", 3)]
    ]
    dataset = ingest(
        "\n".join(["id,item_group_id,category,size,stock,price,link,image", *rows]), images="images"
    ).dataset
    (card,) = Storefront(dataset.items, dataset.project).cards([0])
    assert (card.currency, card.link, card.image_url) == ("EUR", "https://shop.example/g", "https://cdn.example/a.jpg")
    assert [SizeNames(dataset.items).stocked_in([size])[0] for size in "SML"] == [False, True, False]

import pytest

from outfit.core.errors import OutfitError
from outfit.core.project import OrderSource
from outfit.data.order_lines import read_order_lines
from outfit.data.sheet import Findings

TEE, JEANS, BOOTS, BAG = "00123", "NA", "7", "bag 1"
# The bag sells with everything, so it goes with nothing in particular.
BASKETS = [*[[TEE, JEANS]] * 12, *[[BOOTS]] * 40, *[[BAG]] * 40, *([BAG, other] for other in (TEE, JEANS, BOOTS) * 2)]
PLAIN = "order_id,item_id\n" + "".join(f"{n},{item}\n" for n, basket in enumerate(BASKETS) for item in basket)
SHOPIFY = "Name,Email,Cancelled at,Lineitem name,Lineitem sku\n" + "".join(
    f"#{n},{f'customer{n}@x.example' * (not place)},{'2026-01-01' * (n >= len(BASKETS) and not place)},Thing,{item}\n"
    for n, basket in enumerate([*BASKETS, *[[BOOTS, BAG]] * 60])
    for place, item in enumerate(basket)
)


@pytest.mark.parametrize("export", [PLAIN, SHOPIFY + "#0,customer@shop.example,,Old thing,gone\n"])
def test_only_pairs_beyond_chance_are_kept_and_nothing_of_customers(ingest, shop, export):
    (shop / "orders.csv").write_text(export)
    result = ingest(orders="orders.csv")
    assert result.dataset.outfits.to_pylist() == [{"outfit_id": "pair-0", "split": "bought", "item_ids": [TEE, JEANS]}]
    assert b"customer" not in result.findings.to_csv()


def test_typography_does_not_split_an_order_and_missing_ids_do_not_merge(shop):
    (shop / "orders.csv").write_text("order_id,sku\n12,a\n\uff11\uff12,b\n#N/A,a\n#N/A,b\n")
    lines = read_order_lines(OrderSource(path=str(shop / "orders.csv")), {"a": "a", "b": "b"}, Findings())
    assert lines.table.to_pydict() == {"order": ["12", "12"], "item": ["a", "b"]}


def test_two_of_one_slot_are_no_pair(ingest, shop):
    (shop / "orders.csv").write_text(PLAIN)
    assert not len(ingest(orders="orders.csv", slots={"Jeans": "top"}).dataset.outfits)


@pytest.mark.parametrize("export", [PLAIN, SHOPIFY])
def test_orders_given_as_outfits_are_pointed_to_their_option(ingest, export):
    with pytest.raises(OutfitError, match="--orders"):
        ingest(outfits=export)


def format_export(header, format_line, cancelled=()):
    """`cancelled` baskets follow BASKETS, and `format_line` is told of them."""
    lines = (
        format_line(number, item, number >= len(BASKETS), position == 0)
        for number, basket in enumerate([*BASKETS, *cancelled])
        for position, item in enumerate(basket)
    )
    return "\n".join([header, *lines])


EXPORTS = {
    "Order Number,Order Status,SKU": lambda n, item, bad, _: f"{n},{'wc-cancelled' if bad else 'Completed'},{item}",
    "increment_id,status,sku": lambda n, item, bad, _: f"{n},{'canceled' if bad else 'complete'},{item}",
    "Bestell-Nr.;Status;Artikelnummer": lambda n, item, bad, _: f"{n};{'Storniert' if bad else 'Offen'};{item}",
    "Commande;État;Référence": lambda n, item, bad, _: f"{n};{'Annulée' if bad else 'Livrée'};{item}",
    "order_id,canceled,sku": lambda n, item, bad, _: f"{n},{bad},{item}",
    "order_id,quantity,sku": lambda n, item, bad, _: f"{n},{-1 if bad else 10},{item}",
    "Name,Financial Status,Lineitem sku": lambda n, item, bad, is_first: (
        f"#{n},{('voided' if bad else 'partially_refunded') * is_first},{item}"
    ),
    "order_id,status,product_id,variation_id": lambda n, item, bad, _: (
        f"{n},{'failed' if bad else 'paid'},{f'900,{item}' if item == TEE else f'{item},0'}"
    ),
}


@pytest.mark.parametrize("header", EXPORTS)
def test_each_export_gives_the_same_pairs_without_cancelled_lines(ingest, shop, header):
    (shop / "orders.csv").write_text(format_export(header, EXPORTS[header], [[BOOTS, BAG]] * 200))
    assert ingest(orders="orders.csv").dataset.outfits["item_ids"].to_pylist() == [[TEE, JEANS]]


def test_shopify_lines_without_skus_match_by_name_or_name_the_empty_column(ingest, shop):
    titles = {TEE: "Rib tee", JEANS: "Wide jeans", BOOTS: "Ankle boots", BAG: "Tote"}
    products = "Handle,Title,Type,Option1 Name,Option1 Value,Variant SKU,Variant Price,Image Src\n" + "".join(
        f"{title.lower().replace(' ', '-')},{title},{title},Size,M,,9,{photo}.jpg\n"
        for title, photo in zip(titles.values(), "abcd", strict=True)
    )
    export = format_export("Name,Lineitem name,Lineitem sku", lambda n, item, *_: f"#{n},{titles[item]} - M,")
    (shop / "orders.csv").write_text(export)
    assert ingest(products, orders="orders.csv").dataset.outfits["item_ids"].to_pylist() == [["rib-tee", "wide-jeans"]]
    (shop / "orders.csv").write_text(export.replace(" - M", " (old)"))
    with pytest.raises(OutfitError, match='the column "Lineitem sku" is empty'):
        ingest(products, orders="orders.csv")


def test_woocommerce_orders_match_products_by_numeric_id(ingest, shop):
    products = "ID,Type,SKU,Name,Regular price,Images\n" + "".join(
        f"{number},simple,sku-{title},{title},9,{photo}.jpg\n"
        for number, (title, photo) in enumerate(zip(["Tee", "Jeans", "Boots", "Tote"], "abcd", strict=True), 101)
    )
    numbers = {TEE: 101, JEANS: 102, BOOTS: 103, BAG: 104}
    export = format_export("order_id,product_id,variation_id", lambda n, item, *_: f"{n},{numbers[item]},0")
    (shop / "orders.csv").write_text(export)
    assert ingest(products, orders="orders.csv").dataset.outfits["item_ids"].to_pylist() == [["sku-Tee", "sku-Jeans"]]

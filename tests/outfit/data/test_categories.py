import re

import pytest

from outfit.data.categories import slot_of_category, slot_of_title

CATEGORIES = {
    "top": ["T-SHIRTS", "Dress Shirts", "Short Sleeve Tees", "Home > Women > Knitwear", "Sweater Vest"],
    "one-piece": ["Shirt Dress", "Jumpsuits & Rompers", "women/dresses/maxi"],
    "bottom": ["Bootcut Jeans", "Shorts", "Apparel & Accessories > Clothing > Outerwear > Rain Pants"],
    "outerwear": ["Coats & Jackets", "Suit Jackets"],
    "shoes": ["Dress Shoes", "Apparel & Accessories > Shoes", "Shoes > New In"],
    "bag": ["Belt Bags", "Top Handle Bags", "Apparel & Accessories > Handbags, Wallets & Cases > Handbags"],
    "jewellery": ["Accessories > Watches", "Jewelry"],
    "accessory": ["Hats, Scarves & Gloves", "Hair Accessories", "Women's Accessories"],
    "other": ["Pyjama Trousers", "Swimwear > Tops", "Bikini Bottoms", "Wallets", "Underwear & Socks"],
    "skip": ["Gift Cards", "Home & Garden > Kitchen & Dining > Napkin Rings", "Health & Beauty > Cosmetic Bags"],
    None: ["Shoes & Bags", "Apparel & Accessories", "Phone Accessories", "New In", "Gizmos"],
}


@pytest.mark.parametrize("slot", CATEGORIES)
def test_retail_words_and_paths(slot):
    assert {name: slot_of_category(name) for name in CATEGORIES[slot]} == dict.fromkeys(CATEGORIES[slot], slot)


def test_a_title_names_its_garment_and_not_its_trimmings():
    titles = ["Linen dress with belt", "Sleeping Beauty tee", "Navy - Wool coat", "Swim shorts", "The Margot"]
    assert list(map(slot_of_title, titles)) == ["one-piece", "top", "outerwear", "other", None]


def slots_of(ingest, *rows, header="category,title", **settings):
    table = f"id,image,{header}\n" + "".join(f"{n},a.jpg,{row}\n" for n, row in enumerate(rows))
    items = ingest(f"{table}x,b.jpg{',Jeans' * len(header.split(','))}\n", **settings).dataset.items
    slots = dict(zip(items["item_id"].to_pylist(), items["slot"].to_pylist(), strict=True))
    return [slots.get(str(n), "skip") for n in range(len(rows))]


EVIDENCE = {
    "Button-Downs,Oxford check": "top",
    "Denim,Trucker jacket": "outerwear",
    "Denim,The Ines": "bottom",
    "Vests & Tanks,Rib vest": "top",
    "Leggings/Tights,Sheer tights": "other",
    "Leggings/Tights,Yoga leggings": "bottom",
    "Blouse Sets,Mira": "one-piece",
    "Accessories,Leather tote": "bag",
    "Shoes & Bags,Suede clutch": "bag",
    "Shorts,Swim shorts": "other",
    "Gifts > Pet People > Sweatshirts,Paw sweatshirt": "top",
    "Sporting Goods > Tennis > Skirts,": "bottom",
    "Home & Garden > Pumps,Pond model": "skip",
    "Home & Garden > Lighting > Pendants,Brass shade": "skip",
    "Home & Garden > Lighting > Pendants,Opal necklace": "jewellery",
    "Party > Gift Bags,Striped bags": "skip",
    "Robes,Waffle robe": "other",
}


def test_all_of_a_rows_words_are_weighed(ingest):
    assert dict(zip(EVIDENCE, slots_of(ingest, *EVIDENCE), strict=True)) == EVIDENCE


def test_a_wrong_automatic_category_gives_way_to_the_type_and_the_title(ingest):
    row = "Bracelets,Hardware > Chains,Curb bracelet"
    assert slots_of(ingest, row, header="product_type,product_category,title") == ["jewellery"]


@pytest.mark.parametrize(
    "rows",
    [
        {"Robes,Robe chemise en lin": "one-piece", ",Chemise à carreaux": "top", "Sacs,Cabas": "bag"},
        {"Röcke,Faltenrock": "bottom", ",Wollmantel mit Gürtel": "outerwear", ",Strumpfhose": "other"},
        {"Collares,Luna": "jewellery", ",Traje de baño": "other", ",Vestido con cinturón": "one-piece"},
        {",Rock tee": "top", ",Shamrock collar": "other", "Chemises,Silk slip": "other"},
    ],
    ids=["French", "German", "Spanish", "English"],
)
def test_a_word_is_read_in_the_catalogs_language(ingest, rows):
    assert slots_of(ingest, *rows) == list(rows.values())


def test_what_words_leave_open_is_reported_and_no_mapping_is_offered(ingest):
    rows = ["Tops,", "Womens,Juniper", "Womens,Wool coat", "Corsets,Lace skirt", "Candles,"]
    result = ingest("id,image,category,title\n" + "".join(f"{n},a.jpg,{row}\n" for n, row in enumerate(rows)))
    assert result.dataset.items["slot_hints"].to_pylist() == [None, "none", "outerwear", "top bottom"]
    said = "\n".join(result.findings.describe())
    assert all(text in said for text in ('"Womens" (1)', '"Lace skirt" top or bottom', '"Wool coat" outerwear'))
    assert not re.search("^slots:", said, re.MULTILINE)
    assert slots_of(ingest, *rows, slots={"WOMENS": "bag", "Tops": "skip"})[:3] == ["skip", "bag", "bag"]

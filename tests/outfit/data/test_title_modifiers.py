import pytest

from outfit.data.categories import slot_of_category, slot_of_title

TITLES = {
    "top": [
        "Linen shirt co-ord",
        "Co-ord - Ribbed tank",
        "Silk blouse scarf print",
        "Blouse neck tie",
        "T-shirt tie-dye",
        "Cap sleeve top back tie",
        "Shawl collar knit",
        "Pyjama style blouse",
        "Jumper bottle green",
        "Polo shirt collar trim",
        "Dress shirt print",
        "Short and sweet tee",
    ],
    "one-piece": [
        "Shirt dress",
        "Shirt dress tie waist",
        "Midi dress cap sleeves",
        "Midi dress shirt collar",
        "Tie waist, linen jumpsuit",
        "Maxi dress kimono sleeve",
        "Dress ring detail",
        "Denim co-ord",
        "Shirt & shorts co-ord",
        "Waistcoat co-ord set",
    ],
    "bottom": ["Boot cut jeans", "Jeans boot cut", "Shorts paper bag waist", "Skirt (co-ord)", "Chinos belt loops"],
    "outerwear": ["Cardigan shawl collar", "Shawl Collar - Wool coat", "Coat detachable scarf", "Denim jacket collar"],
    "shoes": ["Oxford shoes cap toe", "Dress boots back zip", "Sandals ring detail"],
    "bag": ["Belt bag print", "Tote scarf trim", "Paper bag"],
    "accessory": ["Silk neck tie", "Leather waist belt", "Scarf print", "Dress belt", "Wool shawl"],
}


@pytest.mark.parametrize("slot", TITLES)
def test_modifier_does_not_override_the_garment(slot):
    assert {title: slot_of_title(title) for title in TITLES[slot]} == dict.fromkeys(TITLES[slot], slot)


def test_modifier_in_a_category_path_defers_to_its_parent():
    paths = ["Jeans > Boot Cut", "Cardigans > Shawl Collar", "Women > Co-ords", "Accessories > Neck Ties"]
    assert list(map(slot_of_category, paths)) == ["bottom", "outerwear", "one-piece", "accessory"]


def test_ensemble_category_yields_to_a_single_garment(ingest):
    expected = {
        "Co-ords,Linen shirt co-ord": "top",
        "Suits,Slim suit trousers": "bottom",
        "Suits,Jacket and trousers": "one-piece",
        "Co-ords,Mira": "one-piece",
        "Dresses,Knitted tunic": "one-piece",
        "Knitwear,Shawl collar": "top",
    }
    table = "id,image,category,title\n" + "".join(f"{n},a.jpg,{row}\n" for n, row in enumerate(expected))
    assert dict(zip(expected, ingest(table).dataset.items["slot"].to_pylist(), strict=True)) == expected

import json

import pytest

from outfit.core.errors import OutfitError


def build_product(number):
    variant = {"sku": f"S{number}", "option1": "Default Title", "price": "9.00", "available": True}
    images = [{"src": f"https://shop.example/{number}.jpg"}]
    return {"handle": f"skirt-{number}", "product_type": "Skirts", "variants": [variant], "images": images}


FIRST, SECOND = [build_product(1), build_product(2)], [build_product(3)]
DOCUMENTS = {
    "pages and an empty last page": [{"products": FIRST}, {"products": SECOND}, {"products": []}],
    "array of pages": [[{"products": FIRST}, {"products": SECOND}]],
    "members around the list": [{"products": FIRST, "next": {"page": 2}}, {"page": 2, "products": SECOND}],
    "arrays": [FIRST, SECOND, []],
    "single products": [{"product": product} for product in FIRST + SECOND],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("layout", DOCUMENTS)
def test_every_page_is_read(ingest, layout, indent):
    content = "".join(json.dumps(document, indent=indent) for document in DOCUMENTS[layout])
    images = ingest(content).dataset.items["image"].to_pylist()
    assert images == [f"https://shop.example/{number}.jpg" for number in (1, 2, 3)]


@pytest.mark.parametrize("ending", ['{"products": [', '{"products": []', "<html>429</html>"])
def test_damaged_later_page_is_an_error(ingest, ending):
    with pytest.raises(OutfitError, match=r"cut short|line 2: this is not valid JSON"):
        ingest(json.dumps({"products": FIRST}) + "\n" + ending)

import pyarrow as pa
import pytest

from outfit.features.placeholders import find_placeholder_hashes


def is_placeholder(image, *item_types):
    rows = [{"photo_hash": "a", "image": image, "slot": slot, "category": category} for slot, category in item_types]
    other = {"photo_hash": "b", "image": "/b.jpg", "slot": "bag", "category": "Totes"}
    return find_placeholder_hashes(pa.Table.from_pylist([*rows, other])).to_pylist() == ["a"]


def test_photo_shared_by_unrelated_items_is_a_placeholder():
    assert is_placeholder("/a.jpg", ("top", "Tees"), ("bottom", "Jeans"), ("shoes", "Boots"))
    assert is_placeholder("/a.jpg", *(("top", name) for name in ("Tees", "Shirts", "Polos", "Tanks", "Knits")))
    assert not is_placeholder("/a.jpg", *[("top", "Tees")] * 40)
    assert not is_placeholder("/a.jpg", ("top", "Shirts"), ("bottom", "Shorts"))


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("https://shop.example/uploads/woocommerce-placeholder-300x300.png?v=2", True),
        ("/photos/No_Image.gif", True),
        ("/photos/chino-image.jpg", False),
        ("/placeholder-shop/tee.jpg", False),
        ("https://shop.example/tee.jpg?fit=placeholder", False),
    ],
)
def test_file_name_marks_a_placeholder(image, expected):
    assert is_placeholder(image, ("top", "Tees")) == expected

import pytest

from outfit.core.errors import OutfitError
from outfit.data.ingest import read_project
from outfit.data.project_file import load_project
from outfit.storage.files import write_bytes


def table(*photos):
    return "id,category,image\n" + "".join(f'{n},Tops,"{photo}"\n' for n, photo in enumerate(photos))


@pytest.mark.parametrize(
    "name", ["a.jpg", "images/a.jpg", "./a.jpg", "A.JPG", "a", r"C:\Users\me\a.jpg", "a.jpg|b.jpg"]
)
def test_a_photo_is_found_as_people_name_it(ingest, shop, name):
    assert ingest(table(name)).dataset.items["image"].to_pylist() == [f"{shop}/images/a.jpg"]


def test_photos_are_found_by_id_when_there_is_no_image_column(ingest, shop):
    assert ingest("id,category\nb,Tops\n").dataset.items["image"].to_pylist() == [f"{shop}/images/b.jpg"]


def test_nothing_outside_the_image_folder_is_named(ingest, shop):
    (shop / "private").mkdir()
    (secret := shop / "private" / "secret.jpg").write_bytes(b"secret")
    (shop / "images" / "link.jpg").symlink_to(secret)
    (shop / "images" / "linked").symlink_to(shop / "private")
    outside = ["../private/secret.jpg", str(secret), f"file://{secret}", "link.jpg", "linked/secret.jpg"]
    outside += [r"..\private\secret.jpg", "https://shop.example/../private/secret.jpg", "s3://bucket/secret.jpg"]
    result = ingest(table(*outside, *["a.jpg"] * 8), images="images")
    assert set(result.dataset.items["image"].to_pylist()) == {None, outside[6], f"{shop}/images/a.jpg"}
    assert len(result.findings.rows["Items with no photo"]) == 7


def test_photos_of_two_folders_are_not_taken_for_one_file(ingest):
    images = ingest(table("red/a.jpg", "blue/a.jpg", "b.jpg", "c.jpg")).dataset.items["image"]
    assert images.is_null().to_pylist() == [True, True, False, False]


def test_a_urls_file_is_used_only_from_a_folder_that_was_named(ingest, shop):
    urls = table("https://cdn.example/files/a.jpg?v=1", "//cdn.example/z.jpg")
    assert ingest(urls).dataset.items["image"][0].as_py() == "https://cdn.example/files/a.jpg?v=1"
    images = ingest(urls, images="images").dataset.items["image"].to_pylist()
    assert images == [f"{shop}/images/a.jpg", "https://cdn.example/z.jpg"]


@pytest.mark.parametrize(
    ("photos", "cause"),
    [(["a.jpeg", "b.jpeg"], r'Did you mean "a\.jpg"'), (["/elsewhere/1.jpg"], "outside it"), ([""], "cells are empty")],
)
def test_it_stops_when_most_photos_are_missing(ingest, photos, cause):
    with pytest.raises(OutfitError, match=cause):
        ingest(table(*photos), images="images", columns={"image": "image"})


def test_a_project_on_s3(s3_bucket):
    files = {
        "shop/project.yaml": "items: items.csv",
        "shop/items.csv": table("tops/a.jpg", f"{s3_bucket}/shop/images/b.jpg", "../../secret.jpg"),
        **dict.fromkeys(["shop/images/tops/a.jpg", "shop/images/b.jpg", "secret.jpg"], "photo"),
    }
    for name, content in files.items():
        write_bytes(f"{s3_bucket}/{name}", content.encode())
    images = read_project(load_project(f"{s3_bucket}/shop/project.yaml")).dataset.items["image"].to_pylist()
    assert images == [f"{s3_bucket}/shop/images/tops/a.jpg", f"{s3_bucket}/shop/images/b.jpg", None]

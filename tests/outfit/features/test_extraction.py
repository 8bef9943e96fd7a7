import csv
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from outfit.core.errors import OutfitError
from outfit.features.encoder_names import encoder_key
from outfit.features.extraction import Extraction, PartWriter, read_pending
from outfit.features.photo_encoder import PhotoEncoder
from outfit.features.store import FeatureStore
from outfit.storage.files import write_bytes
from tests.photo_files import ENCODER, extract_locally, numbered_photo, workspace_with
from tests.photo_server import photo_server


@pytest.fixture(scope="module")
def encoder():
    return PhotoEncoder(ENCODER)


@pytest.fixture
def encoded(monkeypatch, encoder):
    """Every file that reaches the encoder."""
    files = []

    class Counting:
        def encode(self, photos):
            files.extend(photos)
            return encoder.encode(photos)

    monkeypatch.setattr(PartWriter, "encoder", Counting())
    return files


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    """Its name would be a pattern to `glob`."""
    return f"{tmp_path if request.param == 'disk' else request.getfixturevalue('s3_bucket')}/[spring] *?"


def write_photos(folder, count):
    images = {str(number): f"{folder}/{number} #.jpg" for number in range(count)}
    for number, image in enumerate(images.values()):
        write_bytes(image, numbered_photo(number))
    return images


def test_each_item_gets_what_an_upload_of_its_photo_would(root, encoded, encoder):
    images = write_photos(f"{root}/images", 3)
    write_bytes(f"{root}/images/empty.jpg", b"")
    images |= {"twin": images["1"], "empty": f"{root}/images/empty.jpg", "gone": f"{root}/gone.jpg", "none": None}
    workspace = workspace_with(f"{root}/work", images)
    outcome = extract_locally(workspace, ENCODER)
    assert outcome.failures["item_id"].to_pylist() == ["empty", "gone", "none"]
    assert outcome.failures["error"].to_pylist()[1:] == ["is missing", "is not given"]

    store, ids = FeatureStore(workspace, ENCODER), ["2", "empty", "twin", "1"]
    upload = encoder.encode([numbered_photo(2), b"", numbered_photo(1), numbered_photo(1)])
    for name, array in vars(store.load(ids)).items():
        np.testing.assert_allclose(array, getattr(upload.features, name), atol=0.02)
    assert store.thumbnails(ids).to_pylist() == upload.thumbnails
    _, none, twin, one = store.photo_hashes(ids)
    assert none is None
    assert twin == one
    with pytest.raises(OutfitError, match='"unheard-of"'):
        store.load(["unheard-of"])


def test_placeholder_counts_as_no_photo_but_a_photo_of_several_colours_does_not(tmp_path, encoded):
    slots = {"tee": "top", "jeans": "bottom", "boots": "shoes", "red": "top", "blue": "top", "green": "top"}
    for number, item_id in enumerate(slots):
        write_bytes(f"{tmp_path}/{item_id}.jpg", numbered_photo(number // 3))
    workspace = workspace_with(f"{tmp_path}/work", {item_id: f"{tmp_path}/{item_id}.jpg" for item_id in slots}, slots)
    for _ in range(2):
        failures = extract_locally(workspace, ENCODER).failures
        assert failures["item_id"].to_pylist() == ["tee", "jeans", "boots"]
        assert failures["error"][0].as_py().startswith("is a placeholder")
    assert FeatureStore(workspace, ENCODER).load(list(slots)).present.tolist() == [False] * 3 + [True] * 3


def test_a_rerun_encodes_only_what_changed(root, encoded):
    images = write_photos(f"{root}/images", 4)
    write_bytes(images["3"], b"junk")
    workspace = workspace_with(f"{root}/work", images)
    extract_locally(workspace, ENCODER)
    first = FeatureStore(workspace, ENCODER)
    assert not Extraction(workspace, ENCODER).pending

    encoded.clear()
    write_bytes(images["1"], numbered_photo(99))
    extract_locally(workspace, ENCODER)
    second = FeatureStore(workspace, ENCODER)
    assert encoded == [numbered_photo(99)]
    assert second.version != first.version
    assert (first.load(list(images)).vectors != second.load(list(images)).vectors).any(1).tolist() == [0, 1, 0, 0]


def test_moved_photos_are_not_encoded_again(tmp_path, encoded):
    images = write_photos(tmp_path / "old", 3)
    workspace = workspace_with(tmp_path / "work", images)
    extract_locally(workspace, ENCODER)
    version = FeatureStore(workspace, ENCODER).version

    shutil.move(tmp_path / "old", tmp_path / "new")
    workspace_with(workspace.root, {item_id: image.replace("/old/", "/new/") for item_id, image in images.items()})
    with pytest.raises(OutfitError, match="outfit extract"):
        FeatureStore(workspace, ENCODER)
    extract_locally(workspace, ENCODER)
    assert len(encoded) == 3
    assert FeatureStore(workspace, ENCODER).version == version
    assert not Extraction(workspace, ENCODER).pending


def test_an_interrupted_run_is_not_visible_and_is_resumed(tmp_path, encoded):
    images = write_photos(tmp_path, 5)
    workspace = workspace_with(tmp_path / "work", images)
    run = Extraction(workspace, ENCODER)
    PartWriter(run.folder, ENCODER)(next(read_pending(run.pending[:3], run.fetcher, run.known_hashes())))
    with pytest.raises(OutfitError, match="no features"):
        FeatureStore(workspace, ENCODER)
    assert extract_locally(workspace, ENCODER).usable == 5
    assert encoded == list(map(numbered_photo, range(5)))


def test_parts_that_nothing_uses_are_removed(tmp_path, encoded):
    workspace = workspace_with(tmp_path / "work", {"a": tmp_path / "a.jpg"})
    for number in range(4):
        (tmp_path / "a.jpg").write_bytes(numbered_photo(number))
        extract_locally(workspace, ENCODER)
    assert len(list(tmp_path.glob("work/features/*/parts/*"))) == 2


def test_no_usable_photo_is_an_error(tmp_path):
    with pytest.raises(OutfitError, match='item "a" is missing'):
        extract_locally(workspace_with(tmp_path, {"a": tmp_path / "a.jpg"}), ENCODER)


def test_new_weights_in_a_folder_are_another_encoder(root):
    write_bytes(f"{root}/encoder/model.safetensors", b"old")
    before = encoder_key(f"{root}/encoder")
    assert encoder_key(f"{root}/encoder/") == before
    write_bytes(f"{root}/encoder/model.safetensors", b"newer")
    assert encoder_key(f"{root}/encoder") != before


def test_failures_cannot_run_in_a_spreadsheet(tmp_path, encoded):
    images = write_photos(tmp_path, 1) | {"=1+1": "@gone.jpg"}
    outcome = extract_locally(workspace_with(tmp_path / "work", images), ENCODER)
    with Path(outcome.failures_uri).open() as file:
        assert list(csv.reader(file))[1:] == [["'=1+1", "'@gone.jpg", "is missing"]]


@pytest.fixture
def shop():
    with photo_server() as server:
        server.shelf = {str(number): (numbered_photo(number), 0) for number in range(3)}
        yield server


@pytest.fixture
def at_urls(shop, tmp_path):
    images = {name: f"{shop.url}/shelf/{name}" for name in shop.shelf}
    return workspace_with(tmp_path, images, photos={"allow_private": True, "retries": 0})


def thumbnails_of(workspace):
    return FeatureStore(workspace, ENCODER).thumbnails(["0", "1", "2"]).to_pylist()


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", None])
def test_a_photo_replaced_at_its_url_is_encoded_again(shop, at_urls, encoded, validator):
    shop.validator = validator
    extract_locally(at_urls, ENCODER)
    first = thumbnails_of(at_urls)
    for day, number in enumerate([99, 99, 1, 1], 1):
        shop.shelf["1"] = (numbered_photo(number), 86_400 * ((day + 1) // 2))
        shop.downloads.clear()
        extract_locally(at_urls, ENCODER)
        assert [old == new for old, new in zip(first, thumbnails_of(at_urls), strict=True)] == [1, number == 1, 1]
        assert not validator or set(shop.downloads) == ({"1"} if day % 2 else set())
    assert encoded[3:] == [numbered_photo(99)]


@pytest.mark.parametrize("fault", [503, 404, (b"<html>Back soon", 9), (numbered_photo(7)[:700], 9)], ids=range(4))
def test_a_host_that_fails_costs_no_features(shop, at_urls, encoded, fault):
    extract_locally(at_urls, ENCODER)
    version = FeatureStore(at_urls, ENCODER).version
    shop.shelf = dict.fromkeys(shop.shelf, fault)
    for _ in range(2):
        outcome = extract_locally(at_urls, ENCODER)
        assert (outcome.usable, outcome.unconfirmed) == (3, 3)
        assert FeatureStore(at_urls, ENCODER).version == version


def test_a_store_without_validators_is_downloaded_once_and_not_encoded(shop, at_urls, encoded, tmp_path):
    extract_locally(at_urls, ENCODER)
    next(tmp_path.glob("features/*/url_checks.parquet")).write_bytes(b"damaged")
    for part in tmp_path.glob("features/*/parts/*"):
        pq.write_table(pq.read_table(part).drop_columns("validator"), part)
    for downloads in (3, 0):
        shop.downloads.clear()
        extract_locally(at_urls, ENCODER)
        assert (len(shop.downloads), len(encoded)) == (downloads, 3)


def test_a_resumed_run_does_not_download_what_it_has(shop, at_urls, encoded):
    run = Extraction(at_urls, ENCODER)
    PartWriter(run.folder, ENCODER)(next(read_pending(run.pending[:2], run.fetcher, run.known_hashes())))
    extract_locally(at_urls, ENCODER)
    assert sorted(shop.downloads) == ["0", "1", "2"]

"""One drawn wardrobe, ingested, encoded and trained on once for the whole suite. Copy a folder before changing it."""

import shutil

import pytest

from outfit import Stylist
from outfit.pipeline.ingesting import ingest_project
from outfit.storage.workspace import Workspace
from outfit.training.paicm.attach import attach_explainer
from outfit.wardrobe.draw import draw_wardrobe
from tests.photo_files import ENCODER, READER, extract_locally
from tests.planted import train_in_process
from tests.shop import Shop

pytest_plugins = ["tests.ray_fixtures"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The suite runs in two processes. A file's tests stay together, and those that use Ray Serve keep their order."""
    for item in items:
        serves = "serve_app" in item.path.parts or item.path.stem in ("test_demo", "test_ray_internals")
        item.add_marker(pytest.mark.xdist_group("serve" if serves else item.path.stem))


@pytest.fixture(scope="session")
def wardrobe(tmp_path_factory):

    return draw_wardrobe(tmp_path_factory.mktemp("wardrobe")).parent


@pytest.fixture(scope="session")
def workspace(wardrobe, tmp_path_factory):

    workspace = Workspace(tmp_path_factory.mktemp("work"))
    ingest_project(wardrobe / "project.yaml", None, workspace)
    extract_locally(workspace, READER)
    return workspace


@pytest.fixture(scope="session")
def model_folder(workspace):
    train_in_process(workspace, "default", encoder=ENCODER, epochs=20)
    return workspace.model("default")


@pytest.fixture(scope="session")
def stylist(model_folder):

    return Stylist.load(model_folder)


@pytest.fixture(scope="session")
def explaining_workspace(workspace, model_folder, tmp_path_factory):
    """A copy whose model has an explainer."""
    copy = Workspace(shutil.copytree(workspace.root, tmp_path_factory.mktemp("explain") / "work"))
    train_in_process(copy, "paicm", encoder=ENCODER, hidden=128, prototypes=30)
    assert attach_explainer(copy, copy.model("default"))
    return copy


@pytest.fixture(scope="session")
def opened_shop(wardrobe, workspace, tmp_path_factory):
    shop = Shop.open(wardrobe, workspace, tmp_path_factory.mktemp("shop") / "now")
    shutil.copytree(shop.folder, shop.folder.with_name("opening"), copy_function=shutil.copy2)
    return shop


@pytest.fixture
def shop(opened_shop):
    """A shop on its first day, with files and a model that a test may change."""
    shutil.rmtree(opened_shop.folder)
    shutil.copytree(opened_shop.folder.with_name("opening"), opened_shop.folder)
    return opened_shop


@pytest.fixture
def own(explaining_workspace, tmp_path):
    """A Stylist whose model a test may change."""
    return Stylist.load(shutil.copytree(explaining_workspace.model("default"), tmp_path / "own"))

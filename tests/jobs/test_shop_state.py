"""What must survive every publication: settings, style names and numbers, decisions, and removals."""

import shutil
from itertools import product

import pytest

from jobs.ask import styles
from jobs.update import update_model
from outfit import OutfitError
from outfit.core.project import Project
from outfit.data.setting_changes import record_changes
from outfit.model.public import public_columns_of
from outfit.model.shop_state import ShopState
from outfit.updates.rollback import roll_back
from tests.shop import PROJECT

STOREFRONT = "storefront: {currency: CHF, link: 'https://shop.example/p/{item_id}'}\n"


def update_settings(shop, text):
    (shop.folder / "settings.yaml").write_text(f"items: items.csv\n{text}")
    return update_model(shop.model, project_file=str(shop.folder / "settings.yaml"))


def ingest_settings(shop, text):
    (shop.folder / "project.yaml").write_text(PROJECT + text)
    shop.ingest()


def create_project(**settings):
    return Project.parse({"items": "items.csv", **settings})


def test_updated_settings_survive_ingest_retraining_and_rollback(shop, capsys):
    def get_shown_settings():
        model = shop.stylist().model
        (card,) = model.storefront.cards(model.catalog.rows(["sku1"]))
        return "pattern" in public_columns_of(model), card.currency, card.link

    ingest_settings(shop, "public: [pattern]\n")
    shop.train()
    public_version = shop.stylist().version
    assert get_shown_settings()[0]
    update_settings(shop, f"public:\n{STOREFRONT}")
    expected = (False, "CHF", "https://shop.example/p/sku1")

    shop.edit_item("sku1", price=11)
    shop.ingest()
    assert not shop.train() and get_shown_settings() == expected
    assert 'public: the model keeps [], which is newer than the project file\'s ["pattern"]' in capsys.readouterr().out
    shop.train(settings={"seed": 1, "epochs": 1}, accept_worse=True)
    assert get_shown_settings() == expected
    for whole in (False, True):
        roll_back(shop.model, public_version, whole)
        assert get_shown_settings() == expected


@pytest.mark.parametrize(
    ("update_time", "expected_public", "expected_currency"),
    [(1, ["fit", "material"], "GBP"), (3, ["Brand", "fit"], "CHF")],
    ids=["ingest is newer", "update is newer"],
)
def test_ingest_states_only_settings_that_it_changed(update_time, expected_public, expected_currency):
    first = create_project(public=["cost", "brand"])
    second = create_project(public=["cost", "material"], storefront={"currency": "GBP"})
    updated = create_project(public=["Brand", "fit"], storefront={"currency": "CHF", "link": "/p"})
    state = ShopState(first).apply_update(updated, update_time)
    project = state.apply_ingest(second, record_changes({}, first, second, timestamp=2)).project
    assert project.public == expected_public
    assert (project.storefront.currency, project.storefront.link) == (expected_currency, "/p")


def test_settings_follow_project_file_until_an_update_states_them():
    state = ShopState(create_project(public=["cost"])).apply_update(create_project(storefront={"currency": "CHF"}), 1)
    project = state.apply_ingest(create_project(), change_times={}).project
    assert (project.public, project.storefront.currency) == ([], "CHF")


def test_rollback_keeps_style_names_and_never_frees_a_style_number(shop):
    def get_style_numbers():
        return {style.index for style in shop.stylist().styles()}

    first_version = shop.stylist().version
    styles(shop.model, rename=["1=Weekend"])
    shop.train(settings={"styles": 6, "epochs": 1}, accept_worse=True)
    discarded_numbers = get_style_numbers() - {0, 1, 2, 3}
    roll_back(shop.model)
    assert shop.stylist().model.stored.base_version == first_version
    assert shop.stylist().styles()[1].label == "Weekend"
    shop.train(settings={"styles": 5, "epochs": 1}, accept_worse=True)
    assert len(discarded_numbers) >= 2 and get_style_numbers().isdisjoint(discarded_numbers)


def test_removed_item_stays_removed_until_restored(shop):
    catalog_csv = (shop.folder / "items.csv").read_text()
    stock_csv = "id,stock\n" + "".join(f"{item_id},5\n" for item_id in shop.items())
    update_model(shop.model, remove=["sku2"])
    for table, full in [*product((catalog_csv, stock_csv), (True, False)), ("id,stock\nsku2,5\n", False)]:
        shop.feed(table, full=full)
        assert "sku2" not in shop.items()
    assert "sku2" in (shop.folder / "work/models/default/update.csv").read_text()

    shutil.rmtree(shop.work.dataset)  # Every row of the next export is then newer than the removal.
    shop.ingest()
    shop.train()
    assert "sku2" not in shop.items()
    with pytest.raises(OutfitError, match=r'"sku3" is not a removed item. Did you mean "sku2"'):
        update_model(shop.model, restore=["sku3"])
    shop.feed(catalog_csv, full=True, restore=["sku2"])
    assert "sku2" in shop.items()


def test_removed_item_stays_removed_when_its_first_size_leaves_the_feed(shop):
    header, row = "id,size,title,image,category\nsku1,,,,\n", "tee-{0},{0},Tee,images/sku2.jpg,T-shirt\n".format
    shop.feed(header + row("S") + row("M") + row("L"))
    expected_ids = shop.items().keys() - {"tee-S"}
    update_model(shop.model, remove=["tee-S"])
    shop.feed(header + row("M") + row("L"))
    assert shop.items().keys() == expected_ids


def test_file_of_only_new_items_adds_a_removed_item_again(shop):
    update_model(shop.model, remove=["sku2"])
    shop.feed("id,image,category\nsku2,images/sku2.jpg,Boots\n")
    assert shop.items()["sku2"]["slot"] == "shoes"


def test_explain_needs_no_storage_after_loading(own):
    shutil.rmtree(own.model.stored.folder)
    assert own.explain(["sku1", "sku2"]).item_id in ("sku1", "sku2")

"""Nothing over HTTP tells of a private column, or of where the server keeps things."""

import json
from dataclasses import asdict, replace
from itertools import product

import pyarrow as pa
import pytest
import torch
from fastapi import FastAPI
from starlette.testclient import TestClient

from outfit import Stylist
from outfit.model.catalog import Catalog
from outfit.model.model import Model
from outfit.model.public import public_view
from outfit.networks.vocabulary import Vocabulary
from outfit.storage.versions import open_stored, publish
from outfit.training.labels import summarise_styles
from outfit.wardrobe.planted import NEUTRAL, PALETTES, find_garments
from serve_app.errors import add_error_handlers

TEE = find_garments(style=NEUTRAL, slot="top")[0].item_id
SUPPLIER = "zorblax"


def with_secrets(model, public=("season",)):
    """As an earlier release would have stored it: the supplier is in a label and among the words."""
    items, count = model.catalog.items, len(model.catalog)
    added = {"supplier": SUPPLIER.title(), "cost": "17.25", "season": "Winter", "sku_prices": "17.25"}
    for name, value in added.items():
        items = items.append_column(name, pa.repeat(value, count))
    labels = [f"red: {SUPPLIER}, winter", f"red: winter, {SUPPLIER} mills", SUPPLIER, "Our: own, name"]
    project = model.shop_state.project.model_copy(update={"public": list(public)})
    shop_state = replace(model.shop_state, project=project, style_names={model.styles[3].index: labels[3]})
    return replace(
        model,
        catalog=Catalog(items, model.catalog.has_photo),
        styles=[replace(style, label=label) for style, label in zip(model.styles, labels, strict=True)],
        vocabulary=Vocabulary([SUPPLIER, *model.vocabulary.words[1:]]),
        info=model.info | {"text_columns": [*model.info["text_columns"], "supplier"]},
        shop_state=shop_state,
    )


@pytest.fixture(scope="module")
def secretive(server):
    before = Model.load(server.folder)
    server.serve(with_secrets(before))
    yield server
    server.serve(before)


def refusal(server, **body):
    response = server.ask("generate", items=[TEE], **body)
    assert response.status_code == 422
    return response.json()["detail"]


@pytest.mark.parametrize("name", ["supplier", "SUPPLIER", "suplier", "shoes.cost", "image", "sku_prices", "pattern"])
@pytest.mark.parametrize("wanted", [{"min": 0}, "x"], ids=str)
def test_a_private_column_is_answered_as_an_absent_one(secretive, name, wanted):
    assert (
        refusal(secretive, where={name: wanted}) == f'where: the catalog has no column "{name.removeprefix("shoes.")}".'
    )


def test_public_columns_are_filtered_on_and_shown(secretive):
    assert secretive.ask("generate", items=[TEE], where={"shoes.SEASON": "winter", "price": {"min": 1}}).ok
    assert 'Did you mean "season"?' in refusal(secretive, where={"seasn": "x"})
    (item,) = secretive.get("/v1/items", id=TEE).json()["items"]
    assert set(item["columns"]) == {"gender", "age_group", "colour", "season"}
    assert secretive.get("/v1/items", q=SUPPLIER).json()["total"] == 0


def test_python_keeps_every_column(secretive):
    stylist = Stylist.load(secretive.folder)
    assert stylist.generate([TEE], where={"cost": {"max": 20}}, text=SUPPLIER, style=SUPPLIER)


def test_labels_keep_their_public_terms_and_a_shops_own_names(secretive):
    labels = [style["label"] for style in secretive.get("/v1/styles").json()["styles"]]
    assert labels == ["red: winter", "red: winter (1)", "style 2", "Our: own, name"]
    for part in (SUPPLIER[:4], SUPPLIER[:-1] + "z", "mills"):
        assert refusal(secretive, style=part).startswith(f'There is no style "{part}". Styles')
    assert SUPPLIER not in refusal(secretive, style="winter")
    romantic = [find_garments(style="romantic", slot=slot)[0].item_id for slot in ("top", "bottom", "shoes")]
    looks = [secretive.ask("generate", items=romantic, style=n, beta=0, n=1).json()["outfits"][0] for n in range(4)]
    assert any(look["note"] for look in looks) and SUPPLIER not in json.dumps(looks)


def test_a_private_word_steers_no_more_than_an_unknown_one(secretive):
    assert refusal(secretive, text=SUPPLIER).replace(SUPPLIER, "qqq") == refusal(secretive, text="qqq")
    assert secretive.ask("generate", items=[TEE], text=f"navy {SUPPLIER}").json() == (
        secretive.ask("generate", items=[TEE], text="navy").json()
    )


def test_explanations_never_name_a_private_attribute(secretive):
    model = Model.load(secretive.folder)
    tops, bottoms = (
        [item.item_id for style in PALETTES for item in find_garments(style=style, slot=slot)[:3]]
        for slot in ("top", "bottom")
    )
    pairs = list(product(tops, bottoms))[::7]
    cells = set(model.catalog.items["pattern"].to_pylist())

    def quoted(answer):
        """A styling rule may still say "patterned", which it reads from the title and the photo."""
        values = {answer["value"], answer["better_value"], *(each["value"] for each in answer["replacements"])}
        return values & cells or "pattern" in str(answer["prototype"])

    said, public = ([asdict(Stylist(each).explain(pair)) for pair in pairs] for each in (model, public_view(model)))
    assert any(answer["clashes"] for answer in public) and not any(map(quoted, public))
    blamed = next(pair for pair, answer in zip(pairs, said, strict=True) if quoted(answer))
    assert not quoted(secretive.ask("explain", items=blamed).json())


def test_training_makes_no_label_of_a_tag(stylist):
    model = stylist.model
    outfits = torch.tensor([model.catalog.rows(style.outfits[0][:3]).tolist() for style in model.styles])
    patterns = set(model.catalog.items["pattern"].to_pylist())

    def named(public):
        project = model.shop_state.project.model_copy(update={"public": public})
        own = replace(model, shop_state=replace(model.shop_state, project=project))
        own = replace(own, catalog=Catalog(_without_categories(model), model.catalog.has_photo))
        return [word for word in patterns for style in summarise_styles(own, outfits) if word in style.label]

    assert not named([])


def _without_categories(model):
    items = model.catalog.items
    return items.set_column(items.column_names.index("category"), "category", pa.nulls(len(items), pa.string()))


def test_no_answer_names_a_path(secretive, tmp_path):
    model = Model.load(secretive.folder)
    moved = replace(model, recipe=model.recipe.model_copy(update={"encoder": str(tmp_path / "gone")}))
    try:
        secretive.serve(moved)
        answers = [secretive.get("/v1/model"), secretive.ask("generate", text="navy"), secretive.get("/metrics")]
        assert [answer.status_code for answer in answers] == [200, 503, 200]
        stored = open_stored(secretive.folder, "model")
        with publish(secretive.folder, "model", base=stored) as draft, draft.open("items.parquet") as file:
            file.write(b"cut short")
        secretive.wait_until(lambda: all(secretive.get("/v1/model").json()["refused"] for _ in range(20)))
        answers += [secretive.get("/v1/model"), secretive.change(remove=[TEE])]
        assert not [answer.text for answer in answers if str(tmp_path.parent) in answer.text]
    finally:
        secretive.serve(model)


def test_a_model_with_no_explainer_says_so_without_a_path(stylist, tmp_path):
    model = stylist.model
    info = {name: value for name, value in model.info.items() if name != "explainer"}
    recipe = model.recipe.model_copy(update={"encoder": str(tmp_path)})
    with pytest.raises(ValueError, match="cannot explain") as error:
        Stylist(replace(model, recipe=recipe, stored=replace(model.stored, info=info))).explain(["sku1", "sku2"])
    assert "/" not in str(error.value)


def test_an_unforeseen_failure_tells_nothing(tmp_path):
    add_error_handlers(api := FastAPI(), "/models/default")
    api.get("/")(lambda: {}[str(tmp_path)])
    response = TestClient(api, raise_server_exceptions=False).get("/")
    assert (response.status_code, response.json()) == (500, {"detail": "The server failed. Its log says why."})

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from outfit.core.errors import OutfitError
from outfit.core.slots import SLOT_INDEX
from outfit.data.dataset import Dataset
from outfit.features.store import FeatureStore
from outfit.training.paicm import predictors
from outfit.training.paicm.labelling import learn_attributes
from outfit.wardrobe.planted import find_garments, garments
from tests.photo_files import READER, project_with


@pytest.fixture
def items(workspace):
    return Dataset.load(workspace.dataset).items


def with_column(items, name, values):
    return items.drop_columns([name] if name in items.column_names else []).append_column(name, pa.array(values))


def learn(workspace, encoder=READER):
    return learn_attributes(workspace, Dataset.load(workspace.dataset), encoder)


def read(workspace, name, slot="top"):
    """The attribute, and the value that it gives each item of the slot."""
    attributes, items = learn(workspace), Dataset.load(workspace.dataset).items
    ids = items["item_id"].to_pylist()
    vectors = attributes.describe(items, FeatureStore(workspace, READER).load(ids))
    ((attribute, block),) = (each for each in attributes.by_slot[SLOT_INDEX[slot]] if each[0].name == name)
    assert np.allclose(vectors[[garments()[item].slot == slot for item in ids], block].sum(1), 1, atol=0.01)
    values = [attribute.values[n] for n in vectors[:, block].argmax(1)]
    return attribute, {item: value for item, value in zip(ids, values, strict=True) if garments()[item].slot == slot}


def test_labels_win_and_a_classifier_fills_the_gaps(changed, items):
    liar = find_garments(slot="top", pattern="solid")[0].item_id
    labels = {item: None if n % 4 == 0 else each.pattern for n, (item, each) in enumerate(garments().items())}
    labels[liar] = " Stripes"
    work = changed(items=with_column(items, "pattern", [labels[item] for item in items["item_id"].to_pylist()]))
    attribute, values = read(work, "pattern")
    assert (attribute.predictor, values[liar]) == ("classifier", "stripes")
    assert attribute.auc > 0.9
    assert np.mean([value == garments()[item].pattern for item, value in values.items() if not labels[item]]) > 0.7
    # Every drawn shoe is solid.
    assert "pattern" not in [each.name for each in learn(work) if each.slot == "shoes"]


def test_colour_comes_from_the_photo_where_the_catalog_is_silent(changed):
    _, values = read(changed(project=project_with(**{"explain": {"columns": []}})), "colour")
    for colour in "red", "green", "black":
        assert {values[each.item_id] for each in find_garments(slot="top", colour=colour, pattern="solid")} == {colour}


def test_only_columns_that_describe_the_garment_are_attributes(changed, items):
    count = len(items)
    extra = {
        "blurb": [f"text {n}" for n in range(count)],
        "family": items["slot"].to_pylist(),
        "Material": [("wool", "silk")[n % 2] for n in range(count)],
        "fabric": [("woven", "knit", "lace")[n % 3] for n in range(count)],
    }
    for name, values in extra.items():
        items = with_column(items, name, values)
    attributes = learn(changed(items=items, tag_columns=list(extra)), None)
    assert {each.name for each in attributes} == {"category", "colour", "Material", "fabric"}


def test_an_auxiliary_set_teaches_an_attribute_that_the_catalog_lacks(changed, wardrobe, tmp_path):
    (tmp_path / "images").symlink_to(wardrobe / "images")
    rows = [f"images/{each.item_id}.jpg,{each.pattern == 'solid'}" for each in find_garments(slot="bottom")[:48]]
    (tmp_path / "labels.csv").write_text("\n".join(["Image,plain", *rows]))
    attribute, values = read(
        changed(project=project_with(**{"explain": {"labels": str(tmp_path / "labels.csv")}})), "plain", "bottom"
    )
    assert attribute.predictor == "auxiliary classifier"
    assert np.mean([(value == "true") == (garments()[item].pattern == "solid") for item, value in values.items()]) > 0.8


def test_the_vocabulary_is_editable_and_predicted_from_words(changed, workspace, monkeypatch):
    def direction(text):
        tops = find_garments(slot="top", shape="Hoodie" if "hooded" in text else "Camisole")
        mean = FeatureStore(workspace, READER).load([each.item_id for each in tops]).vectors.astype(float).mean(0)
        return mean / np.linalg.norm(mean)

    directions = {hooded: direction(hooded * "hooded") for hooded in (True, False)}
    text = SimpleNamespace(encode=lambda texts: np.array([directions["hooded" in each] for each in texts]))
    monkeypatch.setattr(predictors, "load_text_encoder", lambda name: text)
    vocabulary = {"hood": {"slots": ["top"], "values": ["bare", "hooded"]}, "heel": None}
    work = changed(project=project_with(**{"explain": {"vocabulary": vocabulary}}))
    attribute, values = read(work, "hood")
    assert attribute.predictor == "zero-shot"
    assert {values[each.item_id] for each in find_garments(shape="Hoodie")} == {"hooded"}
    assert {values[each.item_id] for each in find_garments(shape="Camisole")} == {"bare"}
    assert {each.name for each in learn(work) if each.slot == "shoes"} == {"category", "colour", "pattern", "material"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": ["patern"]}, 'no text column "patern". Did you mean "pattern"'),
        ({"colums": []}, "colums: no such setting"),
        ({"vocabulary": {"hood": {"values": ["one"]}}}, "vocabulary.hood.values"),
    ],
)
def test_bad_settings_are_named(changed, settings, message):
    with pytest.raises(OutfitError, match=message):
        learn(changed(project=project_with(**{"explain": settings})))


@pytest.mark.parametrize(
    ("table", "message"),
    [("photo,fit\na.jpg,loose", 'needs a column "image"'), ("image,fit\nlost.jpg,loose", "lost.jpg")],
)
def test_a_bad_auxiliary_table_is_named(changed, tmp_path, table, message):
    (tmp_path / "labels.csv").write_text(table)
    with pytest.raises(OutfitError, match=message):
        learn(changed(project=project_with(**{"explain": {"labels": str(tmp_path / "labels.csv")}})))

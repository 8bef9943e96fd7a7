import numpy as np
import pyarrow as pa
import pytest
import torch

from outfit.core.slots import WEARABLE_SLOTS
from outfit.core.styling import built_in_rules
from outfit.features.arrays import Features
from outfit.model.audiences import audience_values
from outfit.model.catalog import Catalog
from outfit.model.guessing import with_guessed_audiences
from outfit.model.styling import Styling
from outfit.requests import Filters
from outfit.training.audiences import with_audience_reader

# Each audience's photos lie in one direction, as do the phrases for it.
DIRECTIONS = {"female": [1, 0, 0, 3], "male": [0, 1, 0, 3], "kids": [0, 0, 1, 3], "adult": [0.5, 0.5, 0, 3]}


def guessed(truth, stated, reads_text=True, **more):
    rules, random = built_in_rules(), np.random.default_rng(0)
    vectors = (np.array([DIRECTIONS[each] for each in truth]) + random.normal(0, 0.1, (len(truth), 4))).astype("f2")
    features = Features(np.ones(len(truth), bool), vectors, *[np.zeros((len(truth), 0))] * 3)
    sides = {prompt: side for side in ("adult", "kids", "female", "male") for prompt in _prompts(rules, side)}
    prompts = torch.tensor([DIRECTIONS[sides.get(prompt, "adult")] for prompt in rules.prompts()]) / 10**0.5
    nothing = pa.nulls(len(truth), pa.string())
    columns = {"slot": ["top"] * len(truth), "gender": pa.array(stated, pa.string()), "age_group": nothing}
    items = pa.table({"item_id": list(map(str, range(len(truth)))), "price": [1.0] * len(truth), **columns, **more})
    styling = with_audience_reader(Styling(rules, prompts if reads_text else torch.zeros(0, 0)), items, features)
    return with_guessed_audiences(items, styling, features)


def _prompts(rules, side):
    return [prompt for slot in WEARABLE_SLOTS for prompt in rules.audience_prompts(side, slot)]


def test_with_no_column_mens_and_childrens_items_stay_out_of_a_womans_look():
    items = guessed(["female"] * 200 + ["male"] * 20 + ["kids"] * 10, [None] * 230)
    catalog = Catalog(items, np.ones(230, bool))
    offered = catalog.meeting(catalog.conditions(Filters(in_stock=False), np.array([0]))).rows
    assert offered.max() < 200 and len(offered) > 190
    assert items["gender"].null_count == 230 and items["gender_model_labelled"][200].as_py() == "male"


def test_stated_items_teach_an_encoder_that_reads_no_text():
    truth = ["female", "male"] * 200
    items = guessed(truth, truth[:300] + [None] * 100, reads_text=False)
    assert audience_values(items, "gender").to_pylist() == truth


@pytest.mark.parametrize("audience", ["female", "male"])
def test_a_shop_for_one_audience_is_not_split(audience):
    assert not any("labelled" in name for name in guessed([audience] * 200, [None] * 200).column_names)


def test_an_item_that_could_be_anyones_follows_its_section():
    truth = ["female"] * 100 + ["male"] * 100 + ["adult"] * 2
    items = guessed(truth, [None] * 202, section=["Studio"] * 100 + ["Depot"] * 100 + ["Studio", "Depot"])
    assert audience_values(items, "gender").to_pylist()[-2:] == ["female", "male"]

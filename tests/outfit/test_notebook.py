"""`Stylist.fit` on the drawn wardrobe, as a shop with no outfits, and then with a few."""

import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml

from jobs.evaluate import evaluate_model
from jobs.tune import tune
from outfit import OutfitError, Stylist
from outfit.core.styling import built_in_text
from outfit.storage.workspace import Workspace
from outfit.training.account import collapsed_in_words
from outfit.training.build import USUAL_FAMILIARITY
from outfit.training.labels import collapsed_styles
from outfit.wardrobe.planted import NEUTRAL, garments
from tests.photo_files import ENCODER

QUICK = {"encoder": ENCODER, "epochs": 4, "min_epochs": 1, "styles": 4, "beta": 4}


@pytest.fixture(scope="module")
def fit(wardrobe, workspace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    shutil.copytree(workspace.features, folder / "work" / "features")
    (project := folder / "project.yaml").write_text(
        "items: x\nrecipes: {paicm: {epochs: 1, hidden: 16, prototypes: 4}}"
    )

    def run(outfits=None, out=folder / "work", **options):
        items = pd.read_csv(wardrobe / "items.csv")
        return Stylist.fit(items, outfits, images=wardrobe, out=out, project=project, **QUICK | options)

    return run


@pytest.fixture(scope="module")
def first(fit):
    return fit()


@pytest.fixture
def work(first, tmp_path):
    return Workspace(shutil.copytree(Path(first.model.stored.folder).parents[1], tmp_path / "work"))


def test_a_catalog_alone_is_dressed_by_the_rules_and_every_verb_works(first):
    tops = [item for item in garments().values() if item.slot == "top" and item.style != NEUTRAL]
    looks = [[garments()[each] for each in first.generate([top.item_id], n=1)[0].item_ids] for top in tops]
    assert all({"top", "bottom", "shoes"} <= {item.slot for item in look} for look in looks)
    assert not any(sum(item.pattern != "solid" and item.slot != "bag" for item in look) > 1 for look in looks)
    # The palettes are never stated. One item in four would share the top's by chance.
    shared = [item.style == top.style for top, look in zip(tops, looks, strict=True) for item in look if item != top]
    assert sum(shared) / len(shared) > 0.4

    ids = [item.item_id for item in looks[0]]
    assert first.complete(ids[:1]) and first.similar(ids[0]) and first.recommend(ids).items and first.queue().looks
    assert first.explain(ids).sentence and len({style.label for style in first.styles()}) == 4
    assert {look.source for look in first.looks(ids[0])} == {"generated"}


def test_nothing_is_measured_or_chosen_on_made_up_outfits(first, work, capsys):
    assert not any(name.startswith("valid/") for epoch in first.model.history for name in epoch)
    assert evaluate_model(work, "default").figures == {}
    assert "No accuracy is measured" in capsys.readouterr().out
    assert "made-up outfits" in Path(work.reports, "default-test.html").read_text()
    with pytest.raises(OutfitError, match="real validation outfits"):
        tune(work.root, overrides=[f"encoder={ENCODER}"])


def test_real_outfits_take_over_and_a_few_choose_nothing(fit, first, work, wardrobe, capsys):
    assert fit(out=work.root).version == first.version
    outfits = pd.read_csv(wardrobe / "outfits.csv").groupby("outfit_id")["item_id"].agg(list).tolist()
    model = fit(outfits[:60], out=work.root).model
    assert 0 < model.info["drawn_share"] < first.model.info["drawn_share"] == 1
    assert "valid/objective" not in model.history[-1] and model.blend.terms[0] == USUAL_FAMILIARITY
    assert f"{model.info['lessons']['shop']} of your outfits" in capsys.readouterr().out


def test_a_full_dataset_has_no_prior(stylist):
    assert set(stylist.model.info["lessons"]) == {"shop"}


def test_a_shops_own_rule_holds_and_a_misspelt_one_is_refused(fit, work, tmp_path):
    rules = yaml.safe_load(built_in_text())
    rules["words"] |= {"heeled": ["pumps"], "skirted": ["skirt"]}
    rules["clashes"] += [{"traits": ["heeled", "skirted"], "severity": 1, "attribute": "heel", "reason": "we say so"}]
    (file := tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    stylist = fit(out=work.root, rules=file)
    skirts = [item.item_id for item in garments().values() if "skirt" in item.shape]
    assert "Pumps" not in {garments()[each].shape for skirt in skirts for each in stylist.generate([skirt])[0].item_ids}

    file.write_text(file.read_text().replace("- heeled", "- heled"))
    with pytest.raises(OutfitError, match=r'rules\.yaml.*Did you mean "heeled"'):
        fit(out=work.root, rules=file)


def test_answers_display_as_pictures_and_stay_plain_data(first):
    looks = first.generate(["sku1"], n=2)
    assert looks._repr_html_().count("<img") == sum(len(look.item_ids) for look in looks)
    assert looks[0]._repr_html_().count("<img") == len(looks[0].item_ids)
    assert first.complete(["sku1"], n=3)._repr_html_().count("<img") == 3
    assert first.styles()[0].label in first.styles()._repr_html_()
    assert pickle.loads(pickle.dumps(looks)) == looks


def test_a_style_that_copies_another_is_reported(stylist):
    model = stylist.model
    logits = model.items.style_logits[:, [0, 1, 2, 0]]
    twins = replace(model, items=replace(model.items, style_logits=logits))
    pairs = collapsed_styles(twins)
    assert list(map(sorted, pairs)) == [[0, 3]] and not collapsed_styles(model)
    assert "has collapsed into" in collapsed_in_words(replace(twins, info={"collapsed_styles": pairs}))[0]

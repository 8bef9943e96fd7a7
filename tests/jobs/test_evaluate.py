import json
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from jobs.evaluate import evaluate_model
from outfit.core.errors import OutfitError
from outfit.storage.workspace import Workspace
from tests.planted import apply_changes

QUICK = {"look_requests": 8, "max_questions": 200}


@pytest.fixture
def work(workspace, model_folder, tmp_path):
    return Workspace(shutil.copytree(workspace.root, tmp_path / "work"))


def only(work, pattern):
    (path,) = Path(work.reports).glob(pattern)
    return path


def test_the_report_is_whole_and_is_made_once(work, stylist, capsys):
    ids = stylist.model.catalog.ids
    titles = pa.table({"item_id": ids, "title": ['"><script>alert(1)</script>'] * len(ids)})
    apply_changes(work.model("default"), titles)
    evaluation = evaluate_model(work, "default", "test", QUICK)

    figures = json.loads(only(work, "default-test-*.json").read_text())
    hard = figures["figures"]["fitb_random"]
    assert hard["model"]["low"] > hard["popularity"]["high"]
    assert figures["generation"]["shares"]["valid"]["value"] == 1
    assert len(figures["generation"]["styles"]) == len(stylist.styles())
    assert figures["audit"]["queries"] == QUICK["look_requests"]
    assert set(figures["audit"]["figures"]["one_colour"]) == {"model", "copying", "real"}
    assert figures["chance"]["fitb_hard"] == 0.25 and "fitb_hard" in figures["misses"]["top"]
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("chance", "Share missed", "One colour throughout"))
    page = only(work, "default-test-*.html").read_text()
    assert set(re.findall(r'href="#(\w+)', page)) == set(re.findall(r' id="(\w+)"', page)) >= {"misses", "worst"}
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert set(re.findall(r'src="([^;"]*)', page)) == {"data:image/jpeg", "data:image/svg+xml"}

    assert evaluate_model(work, "default", "test", QUICK) == evaluation
    assert "skipped" in capsys.readouterr().out


def test_gamma_changes_the_figures_and_names_its_own_report(work):
    plain, styled = (
        evaluate_model(work, "default", "valid", QUICK | {"look_requests": 0, "gamma": g}) for g in (0, 1000)
    )
    assert plain.figures["recall_at_10"]["model"] != styled.figures["recall_at_10"]["model"]
    assert plain.figures["recall_at_10"]["cosine"] == styled.figures["recall_at_10"]["cosine"]
    assert only(work, "default-valid-gamma0-*.json")


def test_a_report_names_its_model_and_settings_and_outlasts_the_next_models(work):
    settings = QUICK | {"look_requests": 0}
    first = evaluate_model(work, "default", "test", settings).model_version
    page = only(work, "*.html").read_text()
    assert f"Model version {first}" in page and "<dt>evaluate.max_questions</dt><dd>200</dd>" in page
    second = apply_changes(work.model("default"), pa.table({"item_id": ["sku1"], "price": [1.0]}))
    evaluate_model(work, "default", "test", settings)
    assert second in only(work, "*.html").read_text() and only(work, f"earlier/*{first}*.html").read_text() == page


def test_a_misspelt_setting_is_refused(work):
    with pytest.raises(OutfitError, match="gama: no such setting"):
        evaluate_model(work, "default", "test", {"gama": 1})

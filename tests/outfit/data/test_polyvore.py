"""Invented outfits in the layouts of the two research sets."""

import json
from pathlib import Path

import pytest

from outfit.core.errors import OutfitError
from outfit.data.ingest import read_project
from outfit.data.project_file import load_project

EXAMPLES = Path(__file__).parents[3] / "examples"
SETS = {"train": "10", "valid": "20", "test": "30"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def questions(result, name):
    return [json.loads(line) for line in result.questions[name].splitlines()]


def test_maryland(tmp_path):
    files = {"category_id.txt": "4 Day Dresses\n46 Sandals\n188 Concealer\n"}
    for split, outfit in SETS.items():
        items = [
            {"index": index, "name": "a name", "price": price, "categoryid": category, "image": f"?tid={index}"}
            for index, category, price in [(1, 46, -1), (3, 4, 15.0), (4, 188, 2.0)]
        ]
        files[f"{split}_no_dup.json"] = [{"set_id": outfit, "items": items}]
        files |= {f"images/{outfit}/{item['index']}.jpg": "" for item in items}
    write(tmp_path, files)
    project = load_project(EXAMPLES / "maryland.yaml", tmp_path)
    result = read_project(project)
    assert result.dataset.outfits_in("test") == [["30_3", "30_1"]]
    assert result.dataset.items["price"].to_pylist()[:2] == [None, 15]
    assert result.dataset.items["image"][1].as_py() == f"{tmp_path}/images/10/3.jpg"
    assert "100% of its items occur there" in result.findings.notes[0]

    blanks = [
        {"question": ["30_1", "30_3"], "answers": ["30_4", "10_1", "20_3"], "blank_position": 3},
        {"question": ["99_1"], "answers": ["99_2", "10_1"], "blank_position": 2},
    ]
    write(tmp_path, {"fill_in_blank_test.json": blanks, "fashion_compatibility_prediction.txt": "0 30_1 10_3\n"})
    result = read_project(project)
    assert result.dataset.outfits_in("test") == [["30_3", "30_1", "30_4"]]
    assert questions(result, "fitb_random_test.jsonl") == [
        {"items": ["30_1", "30_3"], "candidates": ["10_1", "20_3", "30_4"], "answer": "30_4"}
    ]
    assert questions(result, "compatibility_test.jsonl") == [{"items": ["30_1", "10_3"], "label": 0}]
    assert any("1 name items that are not in the catalog" in note for note in result.findings.notes)


@pytest.mark.parametrize("version", ["disjoint", "nondisjoint"])
def test_polyvore_outfits(tmp_path, version):
    files, metadata = {"categories.csv": "3,dress,all-body\n"}, {}
    for split, outfit in SETS.items():
        items = [{"item_id": f"{outfit}{index}", "index": index} for index in (1, 2)]
        files[f"{version}/{split}.json"] = [{"set_id": outfit, "items": items}]
        files |= {f"images/{item['item_id']}.jpg": "" for item in items}
        metadata[f"{outfit}1"] = {
            "semantic_category": "hats",
            "category_id": "55",
            "title": "",
            "url_name": "red thing",
        }
        metadata[f"{outfit}2"] = {"semantic_category": "all-body", "category_id": "3", "title": "Ivy", "url_name": "x"}
    files[f"{version}/fill_in_blank_test.json"] = [{"question": ["30_1"], "answers": ["10_2", "30_2", "20_2"]}]
    files[f"{version}/compatibility_valid.txt"] = "1 20_1 20_2\n"
    write(tmp_path, files)
    project = load_project(EXAMPLES / f"polyvore-outfits-{version}.yaml", tmp_path)
    with pytest.raises(OutfitError, match="polyvore_item_metadata"):
        read_project(project)

    write(tmp_path, {"polyvore_item_metadata.json": metadata})
    result = read_project(project)
    assert [
        tuple(item.values()) for item in result.dataset.items.select(["slot", "category", "title"]).to_pylist()[:2]
    ] == [
        ("accessory", "hats", "red thing"),
        ("one-piece", "dress", "Ivy"),
    ]
    assert result.dataset.outfits_in("valid") == [["202", "201"]]
    assert questions(result, "fitb_hard_test.jsonl") == [
        {"items": ["301"], "candidates": ["102", "202", "302"], "answer": "302"}
    ]
    assert questions(result, "compatibility_valid.jsonl") == [{"items": ["201", "202"], "label": 1}]

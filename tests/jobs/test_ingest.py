from pathlib import Path

import pytest

from jobs.command import run_command
from jobs.ingest import ingest
from outfit.core.errors import OutfitError
from outfit.data.dataset import Dataset
from outfit.data.project_file import load_project
from outfit.pipeline.ingesting import ingest_project
from outfit.storage.workspace import Workspace


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in "abc":
        Path(f"photos/{name}.png").touch()
    Path("items.csv").write_text("id,category,stock\na,Tops,1\nb,Jeans,0\nc,Boots,1\nd,Boots,1\n")
    Path("looks.csv").write_text("items\na b\na c\nb c\n")
    return tmp_path


def test_the_command_needs_no_project_file_and_prints_a_summary(shop, capsys):
    with pytest.raises(SystemExit, match="0"):
        run_command(ingest, ["--items", "items.csv", "--outfits", "looks.csv", "--out", "work"])
    printed = capsys.readouterr().out
    for expected in ("top 1, bottom 1, shoes 2", "1 sold out", "train 1, valid 1, test 1", "Items with no photo: 1"):
        assert expected in printed
    assert "Items with no photo,items.csv,5,d," in Path("work/reports/ingest.csv").read_text()
    assert Dataset.load("work/dataset").items["image"][0].as_py() == f"{shop}/photos/a.png"


def test_the_version_changes_with_the_content_alone_and_a_failure_loses_nothing(shop):
    Path("project.yaml").write_text("items: items.csv\noutfits: looks.csv\nevaluate: {questions: asked}\n")
    workspace = Workspace("work")
    first = ingest_project("project.yaml", None, workspace)
    assert first.project.evaluate.questions == f"{shop}/asked"
    assert ingest_project("project.yaml", None, workspace).version == first.version

    Path("photos/d.png").touch()
    second = ingest_project("project.yaml", None, workspace)
    assert second.version != first.version

    Path("looks.csv").write_text("items\nx y\n")
    with pytest.raises(OutfitError):
        ingest_project("project.yaml", None, workspace)
    assert Dataset.load(workspace.dataset) == second


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("items: items.csv\noutfit: looks.csv", "outfit: no such setting"),
        ("items: items.csv\nslots: {Tops: tops}", r"slots\.Tops.*outerwear.*skip"),
        ("items: items.csv\nslots: {Tops: top}\nslots: {Jeans: bottom}", 'line 3.*"slots" is given twice'),
        ("items: {path: items.csv, columns: {category: categroy}}", 'Did you mean "category"'),
        ("items: [", "not valid YAML"),
        ("id,category", "not a project file"),
    ],
)
def test_a_bad_project_file_is_refused_with_its_cause(shop, text, message):
    Path("project.yaml").write_text(text)
    with pytest.raises(OutfitError, match=message):
        ingest_project("project.yaml", None, Workspace("work"))


def test_the_examples_are_valid():
    examples = sorted(Path(__file__).parents[2].glob("examples/*.yaml"))
    assert len(examples) >= 4
    assert all(load_project(example, "/data").items.path.startswith("/data") for example in examples)

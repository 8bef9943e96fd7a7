"""The commands give what Python gives."""

import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from jobs import cli
from jobs.options import OPTIONS


@pytest.fixture
def outfit(model_folder, capsys, monkeypatch):
    def run(command, *options, items=()):
        named = [part for item in items for part in ("--item", item)]
        monkeypatch.setattr(sys, "argv", ["outfit", command, model_folder, *named, *options])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        return printed.err if ended.value.code else printed.out

    return run


@pytest.fixture
def look(stylist):
    return stylist.styles()[0].outfits[0]


def test_complete_with_filters(outfit, stylist, look):
    options = ["--slot", "shoes", "-n", "3", "--where", "price>=20", "--where", "price<=90", "--any-stock", "--json"]
    expected = stylist.complete(look[:1], "shoes", 3, where={"price": {"min": 20, "max": 90}}, in_stock=False)
    assert json.loads(outfit("complete", *options, items=look[:1]))["suggestions"] == list(map(asdict, expected))


def test_score_replace_and_recommend(outfit, stylist, look):
    assert outfit("score", items=look).strip() == f"{stylist.score(look):.3f}"
    replaced = json.loads(outfit("replace", "--without", look[0], "--json", items=look))
    assert replaced["outfits"] == list(map(asdict, stylist.replace(look, look[0])))
    assert stylist.recommend(look).items[0].item_id in outfit("recommend", items=look)
    assert stylist.styles()[1].label in outfit("styles")


def test_a_photo_with_its_slot(outfit, wardrobe, look):
    printed = outfit("generate", "--photo", f"bag={wardrobe}/images/{look[0]}.jpg", "-n", "1")
    assert ["bag", "photo-1"] in [line.split() for line in printed.splitlines()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--item", "nope"], '"nope" is not in'),
        (["--where", "red"], "COLUMN=VALUE"),
        (["--photo", "gone.jpg"], "gone.jpg"),
    ],
)
def test_a_mistake_is_one_line(outfit, look, options, message):
    (line,) = outfit("complete", *options, items=look[:1]).splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_styles_by_labels_that_hold_commas():
    parse = OPTIONS["style"].parse
    assert parse("2=0.6,5=0.4") == {"2": "0.6", "5": "0.4"}
    assert parse("blue, navy: jeans=2, black, grey=1") == {"blue, navy: jeans": "2", "black, grey": "1"}
    assert parse("blue, navy") == "blue, navy"


def test_help_imports_neither_torch_nor_ray():
    program = (
        "import importlib, sys; from jobs.cli import COMMANDS;"
        "[importlib.import_module(f'jobs.{module}') for module, _, _ in COMMANDS.values()];"
        "print(sorted({'torch', 'ray'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip() == "[]"

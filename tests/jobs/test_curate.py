"""`outfit curate`, and the commands that show what a product page has."""

import json
import subprocess
import sys
from contextlib import suppress

import pytest

from jobs import cli
from outfit.core.look_ids import look_id


@pytest.fixture
def outfit(own, capsys, monkeypatch):
    def run(command, *options):
        monkeypatch.setattr(sys, "argv", ["outfit", command, own.model.stored.folder, *options])
        with suppress(SystemExit):
            cli.main()
        return "".join(capsys.readouterr())

    return run


def test_each_decision_and_its_undo(outfit, tmp_path):
    def page():
        return [look["look_id"] for look in json.loads(outfit("looks", "--item", "sku1", "--json"))["outfits"]]

    before = page()
    assert "1 approved" in outfit("curate", "--approve", "sku1, sku60,sku90")
    assert "1 edited, 2 banned" in outfit(
        "curate", "--edit", "sku1,sku60,sku90", "--to", "sku1,sku60,sku91", "--ban", "sku7", "--ban", "sku8,sku9"
    )
    assert page()[0] == look_id(["sku1", "sku60", "sku91"])
    assert "rejected" in outfit("look", "--item", "sku1", "--item", "sku60", "--item", "sku90")
    assert "nothing was changed" in outfit("curate", "--reject", "sku2,sku3", "--dry-run")
    assert "Wrote 3 decisions" in outfit("curate", "--export", table := f"{tmp_path}/all.csv")
    assert "3 decisions hold" in outfit("curate")
    assert "4 undone" in outfit(
        "curate", "--undo", page()[0], "--undo", "sku90,sku60,sku1", "--undo", "sku7", "--undo", "sku9,sku8"
    )
    assert page() == before
    assert "3 of these have been undone, and stay undone" in outfit("curate", "--file", table)
    assert page() == before
    history = json.loads(outfit("curate", "--history", "--json"))["decisions"]
    (edit_id,) = (each["decision_id"] for each in history if each["decision"] == "edit")
    assert f"(undone: {edit_id})" in outfit("curate", "--history")
    assert "1 edited" in outfit("curate", "--restore", edit_id)
    assert page()[0] == look_id(["sku1", "sku60", "sku91"])
    assert "--overrule on the command line" in outfit("curate", "--approve", "sku1,sku60,sku90")
    assert "overrules 1 earlier decision" in outfit("curate", "--approve", "sku1,sku60,sku90", "--overrule")
    assert outfit("curate", "--approve", "sku1,nope").startswith('error: approve: Item "nope" is not in the catalog')


def test_similar_and_the_queue(outfit, own):
    expected = own.similar("sku1", where={"colour": {"not": ["navy", "slate"]}})
    printed = outfit("similar", "--item", "sku1", "--where", "colour!=navy", "--where", "colour != slate", "--json")
    assert json.loads(printed)["suggestions"] == list(map(vars, expected))
    assert own.queue("visible", n=2).looks[0].look.look_id in outfit("queue", "--order", "visible", "-n", "2")


def test_deciding_loads_no_torch(own):
    program = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); from jobs.cli import main; main()"
    )
    command = [sys.executable, "-c", program, "curate", own.model.stored.folder, "--ban", "sku1"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("False\n")

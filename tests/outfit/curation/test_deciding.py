"""Decisions: storing, undoing, and as a table."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

from outfit import NothingFitsError, OutfitError, Stylist, UnknownItemError
from outfit.core.look_ids import look_id
from outfit.curation.tables import export_decisions, read_decision_table
from outfit.model.decisions import LOG_SCHEMA, Decisions
from outfit.storage.versions import model_versions
from outfit.updates.rollback import roll_back
from tests.planted import apply_changes

A, B, C = ["sku1", "sku2", "sku3"], ["sku1", "sku2", "sku4"], ["sku5", "sku6"]


def said(stylist):
    return [(each.decision, sorted(each.item_ids)) for each in stylist.decisions()]


def test_a_looks_id_depends_on_its_items_alone(stylist):
    (look,) = stylist.generate(["sku1"], n=1)
    assert look.look_id == look_id(reversed(look.item_ids)) == stylist.look(look.item_ids[::-1]).look_id
    assert look_id(["a", "bc"]) != look_id(["ab", "c"])
    assert look_id(["b", "a"]) == "Lf84c4d669fe0d410"  # Shops store these.


def test_the_last_word_holds_and_undo_brings_back_the_one_before(own):
    own.curate(approve=A)
    assert own.curate(approve=A[::-1]).notes == ["1 of these had been decided already."]
    own.curate(edit={"items": A, "to": B})
    assert (own.look(A).decision, own.look(B).decision) == ("rejected", "approved")
    assert [each.decision for each in own.curate(undo=B).undone] == ["edit"]
    assert (own.look(A).decision, own.look(B).decision) == ("approved", None)
    own.curate(undo=[look_id(A)])
    assert Stylist.load(own.model.stored.folder).decisions() == []


def test_undoing_by_id_leaves_a_colleagues_later_decision(own):
    (mine,) = own.curate(approve=A).decided
    Stylist.load(own.model.stored.folder).curate(reject=A)
    own.curate(undo=[mine.decision_id])
    assert said(own) == [("reject", A)]


def test_people_deciding_at_once_lose_nothing_and_push_no_update_out_of_reach(own):
    folder, first = own.model.stored.folder, own.version
    apply_changes(folder, pa.table({"item_id": ["sku1"], "price": [1.0]}))
    pairs = [["sku1", f"sku{number}"] for number in range(10, 40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: Stylist.load(folder).curate(ban=pair), pairs))
    assert sorted(said(Stylist.load(folder))) == [("ban", pair) for pair in pairs]
    assert len(model_versions(folder)[1]) < 10

    target, _ = roll_back(folder)
    after = Stylist.load(folder)
    assert target.version == first and len(after.decisions()) == len(pairs)
    assert after.look(["sku1"]).price == own.look(["sku1"]).price != 1


def test_rollback_gets_past_damaged_decisions_to_the_last_whole_ones(own):
    own.curate(approve=A)
    own.curate(reject=C)
    Path(own.model.stored.uri("decisions.parquet")).write_bytes(b"cut")
    roll_back(own.model.stored.folder)
    assert said(Stylist.load(own.model.stored.folder)) == [("approve", A)]


@pytest.mark.parametrize(
    ("decision", "error", "message"),
    [
        ({}, OutfitError, "give something to approve"),
        ({"approve": ["sku1"]}, OutfitError, "approve: give a look as a list of 2"),
        ({"approve": A, "reject": ["sku1", "sk2"]}, UnknownItemError, 'reject: Item "sk2" is not in the catalog'),
        ({"ban": A}, OutfitError, "ban: give one item id or a pair"),
        ({"ban": ["sku1", "sku1"]}, OutfitError, "each given once"),
        ({"edit": {"items": A, "to": A[::-1]}}, OutfitError, "a different one"),
        ({"undo": A}, OutfitError, "no decision on sku1, sku2, sku3"),
    ],
)
def test_a_wrong_decision_is_named_and_nothing_is_stored(own, decision, error, message):
    with pytest.raises(error, match=message):
        own.curate(**decision)
    assert Stylist.load(own.model.stored.folder).version == own.version


def test_an_approval_that_a_ban_hides_says_so(own):
    own.curate(ban=A[:2])
    assert "are a banned pair" in own.curate(approve=A).notes[0]
    assert look_id(A) not in [look.look_id for look in own.looks("sku3")]
    with pytest.raises(NothingFitsError, match="banned pair"):
        own.generate(A[:2])


def test_an_export_carries_every_decision_even_of_items_that_have_gone(own, model_folder, tmp_path):
    own.curate(edit={"items": A, "to": B}, ban=[C, ["sku9"]], reject=C)
    own.export_decisions(table := tmp_path / "decisions.csv")
    other = str(shutil.copytree(model_folder, tmp_path / "other"))
    apply_changes(other, pa.table({"item_id": pa.array([], pa.string())}), remove=["sku4"])
    other = Stylist.load(other)
    assert "1 of these name an item that has left" in other.curate(file=table).notes[0]
    assert other.decisions() == own.decisions()


def test_an_old_export_does_not_overrule_what_was_decided_since(own, tmp_path):
    own.curate(approve=[A, B])
    own.export_decisions(table := tmp_path / "decisions.csv")
    own.curate(reject=A)
    lines = table.read_text("utf-8-sig").splitlines()
    table.write_text("\n".join([*lines[:2], lines[2].replace("approve", "reject")]))
    own.curate(file=table)
    assert said(own) == [("reject", A), ("reject", B)]


@pytest.mark.parametrize(
    "text",
    [
        'decision,items\napprove,"sku1, sku2, sku3"\nban,sku9\n',
        "March review\n\nAction;Item IDs\nApproved;sku3|sku1|sku2\n;\n BANNED ;sku9\n",
        "items\tdecision\nsku1 sku2 sku3\tapprove\nsku9\tban item\n",
        '{"decision": "approve", "items": ["sku1", "sku2", "sku3"]}\n{"decision": "ban", "items": ["sku9"]}\n',
    ],
)
def test_a_table_as_people_write_it(own, tmp_path, text):
    (tmp_path / "table").write_text(text)
    own.curate(file=tmp_path / "table")
    assert said(own) == [("approve", A), ("ban", ["sku9"])]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("aprove,sku1 sku2", 'line 3: "aprove" is not approve'),
        ("reject,sku1;sk2", 'line 3: Item "sk2" is not in the catalog'),
        ("reject,sku1,sku2", "line 3.*Put quotes"),
        ("edit,sku1;sku2", "line 3: an edit needs"),
    ],
)
def test_a_wrong_row_is_named_and_no_other_is_stored(own, tmp_path, row, message):
    (tmp_path / "table.csv").write_text(f"decision,items\nban,sku9\n{row}\n")
    with pytest.raises(OutfitError, match=f"table.csv, {message}"):
        own.curate(file=tmp_path / "table.csv")
    assert Stylist.load(own.model.stored.folder).decisions() == []


def test_ids_that_a_spreadsheet_would_change_or_run_survive_an_export(stylist):
    looks = [["=1+1", "a,b"], ["007"], ["-x", "y"]]
    rows = [
        {"decision": "ban", "decision_id": "D1", "look_id": look_id(ids), "item_ids": ids, "slots": ["top"] * len(ids)}
        for ids in looks
    ]
    table = export_decisions(Decisions(pa.Table.from_pylist(rows, LOG_SCHEMA)))
    assert [row.items for row in read_decision_table("table", table, stylist.model.catalog)] == looks
    assert all(row[1].startswith("[") for row in list(csv.reader(table.decode().splitlines()))[1:])

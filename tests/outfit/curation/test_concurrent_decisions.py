"""Several people deciding on one look: overruling, agreeing, retrying, and importing a stale or changed export."""

import csv
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest

from outfit import OutfitError, Stylist
from outfit.core.errors import ConflictError
from outfit.core.look_ids import look_id
from outfit.curation.deciding import curate
from outfit.curation.tables import export_decisions
from outfit.model.decisions import LOG_SCHEMA, Decisions
from outfit.requests import CurateRequest
from outfit.storage.versions import open_stored
from outfit.updates.rollback import roll_back
from tests.planted import apply_changes

A, B, C = ["sku1", "sku2", "sku3"], ["sku1", "sku2", "sku4"], ["sku1", "sku2", "sku5"]


class Reviewer:
    """Decides on a stored model without loading its weights."""

    def __init__(self, model_directory):
        self.model_directory = str(model_directory)

    def decide(self, **fields):
        return curate(self.model_directory, CurateRequest.parse(fields))

    def read_decisions(self):
        return Decisions.read(open_stored(self.model_directory, "model"))

    def list_history(self):
        rows = self.read_decisions().with_states.to_pylist()
        return [(row["decision"], sorted(row["item_ids"]), row["state"]) for row in rows]

    def list_looks(self, verdict):
        return [sorted(items) for items in self.read_decisions().looks(verdict)["item_ids"].to_pylist()]

    def export_rows(self):
        return list(csv.DictReader(export_decisions(self.read_decisions()).decode("utf-8-sig").splitlines()))

    def import_rows(self, rows, **fields):
        writer = csv.DictWriter(text := io.StringIO(), rows[0])
        writer.writeheader()
        writer.writerows(rows)
        return self.decide(table=text.getvalue().encode(), **fields)


@pytest.fixture
def reviewer(model_folder, tmp_path):
    return Reviewer(shutil.copytree(model_folder, tmp_path / "model"))


def get_id(curated):
    (decision,) = curated.decided
    return decision.decision_id


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"reject": A}, {"approve": A}),
        ({"reject": A}, {"table": b"decision,items\napprove,sku1 sku2 sku3\n"}),
        ({"reject": A}, {"edit": {"items": B, "to": A}}),
        ({"edit": {"items": A, "to": B}}, {"approve": A}),
        ({"approve": A}, {"reject": A, "overrule": False}),
        ({"approve": A, "request_id": "tab"}, {"reject": A}),
        ({"approve": A, "request_id": "tab"}, {"edit": {"items": A, "to": B}}),
    ],
)
def test_overruling_requires_confirmation(reviewer, first, second):
    first_id, history = get_id(reviewer.decide(**first)), reviewer.list_history()
    with pytest.raises(ConflictError, match=first_id):
        reviewer.decide(**second, ban=["sku9"])
    assert reviewer.list_history() == history
    curated = reviewer.decide(**second | {"overrule": [first_id]})
    assert [each.decision_id for each in curated.overruled] == [first_id]
    assert len(reviewer.list_history()) == 2


def test_program_may_withdraw_program_approval_and_overrule_its_own_decision(reviewer):
    approval_id = get_id(reviewer.decide(approve=A))
    rejection = reviewer.decide(reject=A)
    assert [each.decision_id for each in rejection.overruled] == [approval_id]
    curate(reviewer.model_directory, CurateRequest.parse({"approve": A}), own_decision_ids=[get_id(rejection)])
    assert reviewer.list_looks("approve") == [A]


def test_confirmation_does_not_cover_a_later_decision(reviewer):
    seen_id = get_id(reviewer.decide(reject=A, request_id="first"))
    unseen_id = get_id(reviewer.decide(reject=A, request_id="second"))
    with pytest.raises(ConflictError, match=unseen_id):
        reviewer.decide(approve=A, overrule=[seen_id])


def test_only_one_of_two_racing_opposite_decisions_is_stored(reviewer):
    def decide(verdict):
        with suppress(ConflictError):
            reviewer.decide(**{verdict: A}, overrule=False)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(decide, ["approve", "reject"]))
    assert len(reviewer.list_history()) == 1


def test_overruled_rejection_stays_in_history_and_export(reviewer, model_folder, tmp_path):
    reviewer.decide(reject=A)
    reviewer.decide(approve=A, overrule=True)
    assert reviewer.list_history() == [("reject", A, "overruled"), ("approve", A, "active")]
    rows = reviewer.export_rows()
    assert [row["decision"] for row in rows] == ["reject (overruled)", "approve"]
    other = Reviewer(shutil.copytree(model_folder, tmp_path / "other"))
    other.import_rows(rows[::-1])
    assert other.list_history() == [("approve", A, "active")]


@pytest.mark.parametrize("verdict", ["approve", "reject", "ban"])
@pytest.mark.parametrize("request_ids", [("first", "second"), ("first", None), (None, "second")])
def test_undo_leaves_agreeing_decision(reviewer, verdict, request_ids):
    first_id, second_id = (get_id(reviewer.decide(**{verdict: A[:2]}, request_id=each)) for each in request_ids)
    assert "is still" in reviewer.decide(undo=[first_id]).notes[0]
    assert reviewer.list_looks(verdict) == [A[:2]]
    reviewer.decide(undo=[second_id])
    assert reviewer.list_looks(verdict) == []


def test_repeating_a_script_does_not_grow_the_log(reviewer):
    versions = {reviewer.decide(approve=[A, A], table=b"decision,items\nban,sku9\n").model_version for _ in range(3)}
    assert len(versions) == 1 and len(reviewer.list_history()) == 2


def test_retry_returns_the_stored_result(reviewer):
    first = reviewer.decide(reject=A, request_id="save")
    assert reviewer.decide(reject=A, request_id="save") == first
    reviewer.decide(approve=A, overrule=True)
    undone = reviewer.decide(undo=A, request_id="undo").undone
    assert reviewer.decide(undo=A, request_id="undo").undone == undone
    assert reviewer.list_looks("reject") == [A]

    reviewer.decide(undo=[get_id(first)])
    assert reviewer.decide(undo=[get_id(first)]).notes == ["1 of these had been undone already."]
    assert [each.state for each in reviewer.decide(reject=A, request_id="save").decided] == ["undone"]
    reviewer.decide(reject=B, request_id="save")
    assert reviewer.list_looks("reject") == [B]


def test_restore_keeps_id_and_position(reviewer):
    approval_id = get_id(reviewer.decide(approve=A, request_id="tab"))
    reviewer.decide(undo=[approval_id])
    rejection_id = get_id(reviewer.decide(reject=A))
    reviewer.decide(restore=[approval_id])
    assert reviewer.list_history() == [("approve", A, "overruled"), ("reject", A, "active")]
    reviewer.decide(undo=[rejection_id])
    with pytest.raises(ConflictError, match=approval_id):
        reviewer.decide(restore=[rejection_id])
    with pytest.raises(OutfitError, match='restore: no decision has the decision_id "D1"'):
        reviewer.decide(restore=["D1"])


def test_import_does_not_bring_back_undone_decisions(reviewer):
    apply_changes(reviewer.model_directory, pa.table({"item_id": ["sku1"], "price": [1.0]}))
    reviewer.decide(ban=["sku9"], edit={"items": A, "to": B}, reject=C)
    rows = reviewer.export_rows()
    reviewer.decide(undo=[["sku9"], B, C])
    roll_back(reviewer.model_directory)
    assert reviewer.import_rows(rows, overrule=True).notes[0].startswith("3 of these have been undone")
    assert len(reviewer.read_decisions().standing) == 0
    reviewer.import_rows([row | {"decision_id": ""} for row in rows])
    assert len(reviewer.read_decisions().standing) == 3


@pytest.mark.parametrize("verdict", ["approve", "reject", "ban"])
def test_changed_items_replace_the_exported_decision(reviewer, verdict):
    reviewer.decide(**{verdict: A[1:]}, request_id="tab")
    (row,) = reviewer.export_rows()
    for items in (B[1:], C[1:]):
        curated = reviewer.import_rows([row | {"items": ", ".join(items)}])
        assert reviewer.list_looks(verdict) == [items] and len(curated.undone) == 1
    reviewer.decide(undo=C[1:])
    reviewer.import_rows([row | {"items": ", ".join(C[1:])}])
    assert reviewer.list_looks(verdict) == []


def test_changed_edit_keeps_its_original_rejected(reviewer):
    reviewer.decide(approve=A, request_id="tab")
    reviewer.decide(edit={"items": A, "to": B}, overrule=True)
    overruled, edit = reviewer.export_rows()
    with pytest.raises(OutfitError, match='line 2: Item "sk3" is not in the catalog'):
        reviewer.import_rows([edit | {"instead_of": "sku1, sku2, sk3"}])
    reviewer.import_rows([overruled, edit | {"items": ", ".join(C)}])
    assert (reviewer.list_looks("approve"), reviewer.list_looks("reject")) == ([C], [A])


def test_changed_verdict_overrules_only_the_exported_decision(reviewer):
    reviewer.decide(reject=[A, B], request_id="first")
    rows = [row | {"decision": "approve"} for row in reviewer.export_rows()]
    later_id = get_id(reviewer.decide(reject=B, request_id="second"))
    with pytest.raises(ConflictError, match=later_id):
        reviewer.import_rows(rows)
    reviewer.import_rows(rows[:1])
    assert reviewer.list_looks("approve") == [A]


def test_copied_row_adds_a_decision(reviewer):
    reviewer.decide(approve=A)
    (row,) = reviewer.export_rows()
    for _ in range(2):
        reviewer.import_rows([row | {"items": ", ".join(B)}, row])
    assert reviewer.list_history() == [("approve", A, "active"), ("approve", B, "active")]


def test_changed_row_without_decision_id_is_ambiguous(reviewer):
    reviewer.decide(approve=A)
    changed = {"decision": "approve", "items": ", ".join(B), "look_id": look_id(A)}
    with pytest.raises(OutfitError, match=f"line 2: the items differ from those of look_id {look_id(A)}"):
        reviewer.import_rows([changed])
    reviewer.import_rows([changed, {"decision": "undo", "items": look_id(A)}])
    assert reviewer.list_looks("approve") == [B]


def test_shop_numbering_in_decision_id_replaces_nothing(reviewer):
    for items in (A, B):
        reviewer.import_rows([{"decision": "approve", "items": ", ".join(items), "decision_id": "1"}])
    assert reviewer.list_looks("approve") == [A, B]


def test_format_2_log_is_migrated():
    rows = [
        {"decision_id": f"D{index}", "decision": decision, "look_id": look_id(items), "item_ids": items}
        for index, (decision, items) in enumerate([("reject", A), ("approve", A), ("reject", B)])
    ]
    decisions = Decisions(pa.Table.from_pylist(rows, pa.schema(list(LOG_SCHEMA)[:8])))
    assert decisions.history.schema == LOG_SCHEMA and len(decisions.log) == 3
    assert decisions.with_states["state"].to_pylist() == ["overruled", "active", "active"]


def test_stylist_accepts_overrule_and_restore(reviewer):
    rejection_id = get_id(reviewer.decide(reject=A))
    stylist = Stylist.load(reviewer.model_directory)
    with pytest.raises(ConflictError):
        stylist.curate(approve=A)
    stylist.curate(approve=A, overrule=[rejection_id])
    assert stylist.look(A).decision == "approved"
    (undone,) = stylist.curate(undo=A).undone
    assert stylist.look(A).decision == "rejected"
    stylist.curate(restore=[undone.decision_id], overrule=True)
    assert [(each.decision, each.state) for each in stylist.decisions()] == [("approve", "active")]


def test_stylist_may_overrule_its_own_rejection_without_confirmation(reviewer):
    stylist = Stylist.load(reviewer.model_directory)
    stylist.curate(reject=A)
    stylist.curate(approve=A)
    history = [(each.decision, each.state) for each in stylist.decisions(history=True)]
    assert history == [("reject", "overruled"), ("approve", "active")]

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from outfit.core.sections import EvaluationSettings
from outfit.core.styling import COLOUR_NAMES
from outfit.evaluation.audit import audit_looks
from outfit.evaluation.copying import Copier
from outfit.evaluation.look_figures import agreement, habits
from outfit.evaluation.pieces import Case, Piece, read_pieces
from outfit.features.colour import colour_shares
from outfit.model.catalog import Catalog
from outfit.model.model import Model
from tests.planted import random_stylist


def piece(name, patterned=False, gender="female"):
    """Such as "black top 1"."""
    colour, slot, *_ = name.split()
    return Piece(name, slot, slot, colour, patterned, (gender,))


def values(figures):
    return {name: estimate and estimate.value for name, estimate in figures.items()}


def test_agreement_counts_items_and_kinds_and_one_item_for_a_slot():
    top, bottom, shoes, ring = map(piece, ["red top", "blue bottom", "black shoes", "gold jewellery"])
    case = Case(top, [top, bottom, shoes, ring])
    looks = [[top, bottom, piece("white shoes")], [top, piece("black shoes 2"), ring, piece("silver jewellery")]]
    assert values(agreement([case], [looks])) == pytest.approx({"same_items": 1 / 3, "same_kinds": 2 / 3})
    assert values(agreement([case, case], [looks, []]))["same_items"] == pytest.approx(1 / 6)


def test_habits_count_only_the_looks_that_they_apply_to():
    looks = [
        [piece("black top", True), piece("black bottom", True), piece("gold jewellery")],
        [piece("black top", True), piece("black bottom 2"), piece("red bag")],
        [piece("red top"), piece("blue bottom")],
        [piece("red one-piece"), piece("gold jewellery")],
    ]
    figures = habits([Case(look[0], look) for look in looks], [[look] for look in looks], ["bag", "jewellery"])
    assert values(figures) == pytest.approx(
        {
            "top_20_items_share": 1,
            "one_colour": 1 / 3,
            "top_matches_bottom": 2 / 3,
            "print_on_print": 1 / 2,
            "has_bag": 1 / 4,
            "has_jewellery": 2 / 4,
        }
    )


def test_the_top_20_share_leaves_out_the_query():
    top, favourite = piece("red top"), piece("black shoes")
    answers = [[[top, favourite, piece(f"blue bottom {number}")]] for number in range(50)]
    figures = habits([Case(top, [top, favourite])] * 50, answers, [])
    assert figures["top_20_items_share"].value == pytest.approx((50 + 19) / 100)


def test_copying_takes_the_nearest_outfits_of_the_querys_audience():
    query = piece("red top")
    tops = [piece("blue top"), piece("red top 3", gender="male"), piece("red top 2"), query]
    outfits = [[top, piece(f"black bottom {number}")] for number, top in enumerate(tops)]
    assert Copier(outfits, seed=0).looks(query, 4) == [[query, outfits[number][1]] for number in (3, 2, 0)]
    assert Copier(outfits, seed=0).looks(piece("red one-piece"), 3) == []


def test_a_colour_is_the_catalogs_or_else_the_photos():
    model = random_stylist(0).model
    items, ids = model.catalog.items, model.catalog.ids
    colours = pa.array(["Ecru", *[None] * (len(ids) - 1)], pa.string())
    items = items.set_column(items.column_names.index("colour"), "colour", colours)
    pieces = read_pieces(replace(model, catalog=Catalog(items, model.catalog.has_photo)), ids[:2])
    assert pieces[ids[0]].colour == "ecru"
    assert pieces[ids[1]].colour == COLOUR_NAMES[colour_shares(model.features.colours)[1].argmax()]


@pytest.mark.parametrize("has_traits", [True, False])
def test_sets_that_are_not_whole_looks_are_audited(monkeypatch, has_traits):
    stylist = random_stylist(0, per_slot=6)
    prints = np.ones(len(stylist.model.catalog)) if has_traits else None
    monkeypatch.setattr(Model, "trait", lambda model, name: prints)
    sets = [[f"top-{number}", f"bottom-{number}", "gone"] for number in range(6)]
    held_out = [*sets, ["outerwear-0", "bag-0"], ["shoes-0", "bag-0"], ["top-0", "gone"]]
    audit = audit_looks(stylist, sets, held_out, EvaluationSettings())

    assert (audit.queries, audit.whole_outfits) == (7, 0)
    assert audit.figures["same_items"]["copying"].value == pytest.approx(6 / 7)
    assert audit.figures["has_bag"]["real"].value == pytest.approx(1 / 7)
    assert "real" not in audit.figures["same_items"] and "has_shoes" not in audit.figures
    assert ("print_on_print" in audit.figures) == has_traits
    scores = [look.compatibility for look in audit.worst]
    assert scores == sorted(scores) and scores[0] <= min(look.compatibility for look in audit.typical)
    assert audit_looks(stylist, sets, held_out, EvaluationSettings(look_requests=2)).queries == 2
    assert audit_looks(stylist, sets, [["shoes-0", "bag-0"]], EvaluationSettings()) is None

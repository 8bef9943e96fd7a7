"""The audit's figures that need no judge. Each reads one list of looks for each query."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from outfit.evaluation.intervals import Estimate, mean_share
from outfit.evaluation.pieces import Case, Piece

Looks = list[list[Piece]]
Figures = dict[str, Estimate | None]

FAVOURITES = 20
# Gold earrings or sunglasses do not rescue a look that is otherwise all black.
SMALL_SLOTS = ("jewellery", "accessory")


def agreement(cases: list[Case], answers: list[Looks]) -> Figures:
    """How much of what was really worn with each query its looks offer. A query with no look finds nothing."""
    exact, alike = [], []
    for case, looks in zip(cases, answers, strict=True):
        offered = [piece for look in looks for piece in _added(case, look)]
        exact.append([piece in offered for piece in case.rest])
        alike.append([any(piece.kind == other.kind for other in offered) for piece in case.rest])
    return {"same_items": share_by_query(exact), "same_kinds": share_by_query(alike)}


def habits(cases: list[Case], answers: list[Looks], optional_slots: Sequence[str]) -> Figures:
    """How often the looks do what a shopper would notice."""
    firsts = [_added(case, looks[0]) for case, looks in zip(cases, answers, strict=True) if looks]
    favourites = dict(Counter(piece for added in firsts for piece in added).most_common(FAVOURITES))
    tests: dict[str, Callable[[list[Piece]], bool | None]] = {
        "one_colour": _one_colour,
        "top_matches_bottom": _top_matches_bottom,
        "print_on_print": _print_on_print,
        **{f"has_{slot}": partial(_has, slot) for slot in optional_slots},
    }
    return {
        "top_20_items_share": share_by_query([piece in favourites for piece in added] for added in firsts),
        **{name: share_by_query(map(test, looks) for looks in answers) for name, test in tests.items()},
    }


def share_by_query(marks: Iterable[Iterable[float | None]]) -> Estimate | None:
    """The mean of all marks but None, which stands where a figure does not apply."""
    kept = [(mark, query) for query, own in enumerate(marks) for mark in own if mark is not None]
    credits, queries = np.array(kept, float).reshape(-1, 2).T
    return mean_share(credits, queries)


def _added(case: Case, look: list[Piece]) -> list[Piece]:
    """One for each slot, so that piling up bracelets gains nothing."""
    return list({piece.slot: piece for piece in look if piece != case.query}.values())


def _has(slot: str, look: list[Piece]) -> bool:
    return any(piece.slot == slot for piece in look)


def _one_colour(look: list[Piece]) -> bool | None:
    colours = [piece.colour for piece in look if piece.slot not in SMALL_SLOTS]
    return len(set(colours)) == 1 if len(colours) > 1 else None


def _top_matches_bottom(look: list[Piece]) -> bool | None:
    pair = _top_and_bottom(look)
    return pair[0].colour == pair[1].colour if pair else None


def _print_on_print(look: list[Piece]) -> bool | None:
    """Only looks with a print count, or never choosing one would pass for good taste."""
    patterned = [piece.patterned for piece in _top_and_bottom(look)]
    return all(patterned) if any(patterned) else None


def _top_and_bottom(look: list[Piece]) -> list[Piece]:
    """Both, or nothing."""
    by_slot = {piece.slot: piece for piece in reversed(look)}
    return [by_slot["top"], by_slot["bottom"]] if {"top", "bottom"} <= by_slot.keys() else []

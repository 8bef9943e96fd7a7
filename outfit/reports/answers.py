"""A Stylist's answers as HTML, for a notebook. Its style is inline, so that it changes nothing else on the page."""

from typing import Any

from outfit.core.results import Explanation, Look, Recommendation, StyleSummary, Suggestion
from outfit.model.model import Model
from outfit.reports.page import render, tiles

TYPICAL_SHOWN = 2
Row = tuple[str, list[str]]  # A caption, and items.


def render_answer(model: Model, answer: Any) -> str:
    return render("answer.html", rows=[(caption, ids, tiles(model, ids)) for caption, ids in _rows(answer)])


def _rows(answer: Any) -> list[Row]:
    match answer:
        case Look():
            price = "" if answer.price is None else f", price {answer.price:,.2f}"
            return [(f"{answer.compatibility:.0%} match{price}. {answer.note or ''}", answer.item_ids)]
        case Suggestion():
            return _rows([answer])
        case StyleSummary():
            captions = [f"Style {answer.index}: {answer.label} ({answer.share:.0%})", *[""] * (TYPICAL_SHOWN - 1)]
            return list(zip(captions, answer.outfits or [[]], strict=False))
        case Recommendation():
            return [*_rows(answer.items), *_rows(answer.outfits)]
        case Explanation():
            offers = [("Try instead:", [each.item_id for each in answer.replacements])] if answer.replacements else []
            return [
                (answer.sentence, list(filter(None, [answer.item_id, answer.partner_id])) * answer.clashes),
                *offers,
            ]
        case [Suggestion(), *_]:
            return [("Best first", [each.item_id for each in answer])]
    return [row for each in answer for row in _rows(each)]

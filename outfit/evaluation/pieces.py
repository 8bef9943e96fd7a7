"""What the audit of looks knows of an item."""

from collections.abc import Iterable
from dataclasses import dataclass

from outfit.core.styling import COLOUR_NAMES
from outfit.features.colour import colour_shares
from outfit.model.audiences import AUDIENCE_COLUMNS
from outfit.model.model import Model


@dataclass(frozen=True)
class Piece:
    item_id: str
    slot: str
    category: str | None
    colour: str
    patterned: bool | None = None  # Model-labelled. None if the model has no traits.
    audience: tuple[str | None, ...] = ()

    @property
    def kind(self) -> tuple[str, str | None, str]:
        return self.slot, self.category, self.colour


@dataclass(frozen=True)
class Case:
    """A held-out outfit, and the one of its garments that looks are made around."""

    query: Piece
    outfit: list[Piece]

    @property
    def rest(self) -> list[Piece]:
        return [piece for piece in self.outfit if piece != self.query]


def read_pieces(model: Model, item_ids: Iterable[str]) -> dict[str, Piece]:
    """An item's colour is the catalog's own, or else the main one of its photo."""
    ids = list(set(item_ids))
    rows = model.catalog.rows(ids)
    items = model.catalog.items.select(["slot", "category", "colour", *AUDIENCE_COLUMNS]).take(rows).to_pylist()
    main_colours = colour_shares(model.features.colours[rows]).argmax(1)
    patterned = model.trait("patterned")
    return {
        item_id: Piece(
            item_id=item_id,
            slot=item["slot"],
            category=item["category"],
            colour=(item["colour"] or COLOUR_NAMES[main_colour]).casefold(),
            patterned=None if patterned is None else bool(patterned[row] > 0.5),
            audience=tuple(item[column] for column in AUDIENCE_COLUMNS),
        )
        for item_id, row, item, main_colour in zip(ids, rows, items, main_colours, strict=True)
    }

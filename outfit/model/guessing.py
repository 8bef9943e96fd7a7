"""Guessing who an item is for, from its photo and from the rest of its section."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.audiences import SECTION
from outfit.data.columns import column_of
from outfit.data.sheet import distinct
from outfit.features.arrays import Features, head_inputs
from outfit.features.spill import in_parts
from outfit.model.audiences import AUDIENCE_COLUMNS, GUESSES, UNSURE, audience_values, guess_column
from outfit.model.styling import Styling

# In log odds.
SURE_ODDS, MOST_LEANING = 1.5, 2.5
SMALL_SECTION = 10


def with_guessed_audiences(
    table: pa.Table, styling: Styling, features: Features, rows: np.ndarray | None = None
) -> pa.Table:
    """Guess for the items that have no value and no guess. `rows` are the table's in `features`, if they differ."""
    rows = np.arange(len(table)) if rows is None else rows
    for (column, (no, yes)), weights in zip(GUESSES.items(), styling.audiences.cpu().numpy(), strict=True):
        guesses = column_of(table, guess_column(column)).combine_chunks()
        lacking = np.array(pc.coalesce(table[column], guesses).is_null()) & features.present[rows]
        if weights.any() and lacking.any():
            own = rows[lacking]
            odds = np.concatenate([head_inputs(features.vectors[own[part]]) @ weights for part in in_parts(len(own))])
            sides = _sides(table, column, lacking, odds)
            odds += _sections_leaning(table, sides)[lacking]
            # An item that could be either is likelier to be for those whom most of the catalog is for.
            is_sure, usual = np.abs(odds) >= SURE_ODDS, np.log((sides[1].sum() + 1) / (sides[0].sum() + 1))
            words = np.char.add(np.where(odds + usual * ~is_sure > 0, yes, no), np.where(is_sure, "", UNSURE))
            others = table.drop_columns([name for name in table.column_names if name == guess_column(column)])
            table = others.append_column(
                guess_column(column), pc.replace_with_mask(guesses, lacking, pa.array(words.tolist()))
            )
    return table


def _sides(table: pa.Table, column: str, lacking: np.ndarray, odds: np.ndarray) -> list[np.ndarray]:
    """Which rows are on each of the column's two sides, the `lacking` ones going by their photos alone."""
    known = audience_values(table, column)
    sides = [np.array(pc.is_in(known, pa.array([side, *["baby"] * (side == "kids")]))) for side in GUESSES[column]]
    sides[0][lacking], sides[1][lacking] = odds <= 0, odds > 0
    return sides


def _sections_leaning(table: pa.Table, sides: list[np.ndarray]) -> np.ndarray:
    """A plain hoodie in a range that is otherwise all for women is for women too."""
    leanings = []
    for name in filter(SECTION.search, table.column_names):
        if name not in (*AUDIENCE_COLUMNS, guess_column("gender")):
            codes = distinct(table[name])[1]
            first, second = (np.bincount(codes, side) + SMALL_SECTION for side in sides)
            leanings.append(np.log(second / first)[codes] * np.array(table[name].is_valid()))
    return np.mean(leanings, axis=0).clip(-MOST_LEANING, MOST_LEANING) if leanings else np.zeros(len(table))

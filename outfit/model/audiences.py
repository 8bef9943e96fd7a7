"""Who an item is for: what the catalog says, or else a guess from its photo, which is kept in a column of its own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.columns import column_of

AUDIENCE_COLUMNS = ("gender", "age_group")
# What an item is taken for if nothing is known of it.
USUAL = {"gender": "unisex", "age_group": "adult"}
GUESSES = {"gender": ("female", "male"), "age_group": ("adult", "kids")}
# After a guess that is not sure. Such an item gets looks of its own, and is added to no other's.
UNSURE = "?"


def guess_column(column: str) -> str:
    return f"{column}_model_labelled"


def audience_values(items: pa.Table, column: str) -> pa.ChunkedArray:
    return pc.coalesce(items[column], pc.utf8_rtrim(column_of(items, guess_column(column)), UNSURE), USUAL[column])


def is_doubtful(items: pa.Table, column: str) -> np.ndarray:
    guesses = column_of(items, guess_column(column))
    return np.array(pc.and_(items[column].is_null(), pc.ends_with(guesses, UNSURE)).fill_null(False), bool)


def count_guessed(items: pa.Table, column: str) -> int:
    return (
        pc.and_(items[column].is_null(), column_of(items, guess_column(column)).is_valid()).combine_chunks().true_count
    )

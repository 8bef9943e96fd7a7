"""Which items can be bought in a shopper's size, however the shop and the shopper spell it."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.sheet import distinct, name_key
from outfit.data.sizes import named_sizes

SAME_SIZE = {
    "extrasmall": "xs", "xsmall": "xs", "small": "s", "medium": "m", "large": "l", "extralarge": "xl", "xlarge": "xl",
    "xxlarge": "xxl", "2xl": "xxl", "3xl": "xxxl", "2xs": "xxs",
}  # fmt: skip
FITS_ALL = {
    "",
    "onesize",
    "os",
    "osfa",
    "onesizefitsall",
    "nosize",
    "tu",
    "tailleunique",
    "einheitsgrösse",
    "tallaúnica",
}


class SizeNames:
    """A catalog's sizes are those that were folded into its items, or else the words in a column called "size"."""

    def __init__(self, items: pa.Table) -> None:
        self.count = len(items)
        self.rows, names, self.in_stock = named_sizes(items)
        for column in (name for name in items.column_names if name_key(name) in ("size", "sizes")):
            rows = np.setdiff1d(np.flatnonzero(items[column].is_valid()), self.rows)
            # "38,5" is one size, and "38,39" two.
            cells = pc.replace_substring_regex(items[column].take(rows).combine_chunks(), r"(\d),5\b", r"\1.5")
            listed = pc.split_pattern_regex(cells, "[,;|]")
            rows = rows[pc.list_parent_indices(listed)]
            self.rows, names = np.concatenate([self.rows, rows]), pa.concat_arrays([names, listed.flatten()])
            self.in_stock = np.concatenate([self.in_stock, np.array(items["in_stock"].fill_null(True))[rows]])
        spellings, self.numbers = distinct(names)
        self.keys = [_keys(spelling) for spelling in spellings]

    def __bool__(self) -> bool:
        return bool(self.keys)

    def stocked_in(self, wanted: Sequence[str]) -> np.ndarray:
        """For each item. One that comes in no sizes, as a bag does, fits everyone."""
        keys = {*map(_key, wanted), *FITS_ALL}
        fits = np.array([not own.isdisjoint(keys) for own in self.keys], bool)
        mask = np.ones(self.count, bool)
        mask[self.rows] = False
        mask[self.rows[fits[self.numbers] & self.in_stock]] = True
        return mask


def _key(size: str) -> str:
    bare = re.sub(r"^(eu|size)\s*|[.,]0$", "", size.strip().casefold())
    key = re.sub(r"[^\w./]", "", bare.replace(",", "."))
    return SAME_SIZE.get(key, key)


def _keys(size: str) -> set[str]:
    """ "S/M" is both. "32 / 34" is a waist and a length, so only the first can be asked for alone."""
    parts = [part for part in size.split("/") if part.strip()]
    numbers = [part for part in parts if re.search(r"\d\s*$", part)]
    return {_key(size), *(_key(part) for part in parts if part not in numbers[1:])}

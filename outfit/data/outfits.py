"""Joining outfits to the catalog, and saying why ids fail to join."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.limits import MAX_ITEMS
from outfit.core.slots import SLOT_INDEX
from outfit.data.dataset import OUTFIT_SCHEMA
from outfit.data.sheet import Finding, Findings, Sheet, name_key

SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "val", "validation", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# The nearest match scans the catalog, so a large catalog gets it for the first unknown ids only.
NEAREST_MATCH_COMPARISONS = 20_000_000
# How ids get changed on their way through other programs.
ID_CHANGES: dict[str, Callable[[str], str]] = {
    "They differ in letter case.": str.casefold,
    'One file has ids saved as decimal numbers, ending in ".0".': lambda name: name.removesuffix(".0"),
    "One file has lost the ids' leading zeros, as a spreadsheet does unless the column is text.": lambda name: (
        name.lstrip("0")
    ),
    "They differ in spaces or punctuation.": name_key,
    "One file has photo file names in place of ids.": lambda name: re.sub(r".*/|\.\w{3,4}$", "", name),
    "One file adds a prefix or a suffix to the ids.": lambda name: re.sub(r"^\D+|\D+$", "", name),
}


def join_outfits(members: Sheet, known: Mapping[str, str], slots: Mapping[str, str], findings: Findings) -> pa.Table:
    """Outfits of distinct items in slot order. `known` maps names to item ids; `slots` lacks the items left out."""
    names = members["item"].to_pylist()
    unknown = np.array([name not in known for name in names], bool)
    require_known(members, "item", unknown, choices := list(known))
    details = nearest_matches(members["item"].filter(unknown).to_pylist(), choices)
    findings.add("Outfit items left out, with an unknown id", members, unknown, members["item"], details)
    left_out = np.array([name in known and known[name] not in slots for name in names], bool)
    findings.add("Outfit items left out, as not worn", members, left_out, members["item"])

    items: dict[str, dict[str, None]] = defaultdict(dict)
    first_row: dict[str, int] = {}
    splits: dict[str, str] = {}
    repeated = np.zeros(len(members), bool)
    rows = zip(members["outfit_id"].to_pylist(), names, members["split"].to_pylist(), strict=True)
    for row, (outfit, name, label) in enumerate(rows):
        outfit = outfit or ""
        first_row.setdefault(outfit, row)
        if label:
            split = _split_named(label)
            if split is None:
                raise OutfitError(f'{members.place(row)}: the split "{label}" is not train, valid or test.')
            if splits.setdefault(outfit, split) != split:
                raise OutfitError(f'{members.place(row)}: outfit "{outfit}" is in both {splits[outfit]} and {split}.')
        if not (unknown[row] or left_out[row]):
            repeated[row] = known[name] in items[outfit]
            items[outfit][known[name]] = None
    findings.add("Outfit items left out, as already in that outfit", members, repeated, members["item"])

    outfits = []
    seen: dict[frozenset[str], str] = {}
    for outfit, row in first_row.items():
        ids = sorted(items[outfit], key=lambda item: (SLOT_INDEX[slots[item]], item))
        place = members.name, int(members.lines[row]), outfit
        if not 2 <= len(ids) <= MAX_ITEMS:
            problem = f"Outfits left out, with {'fewer than 2' if len(ids) < 2 else f'more than {MAX_ITEMS}'} items"
            findings.rows[problem].append(Finding(*place, ""))
            continue
        if (twin := seen.setdefault(frozenset(ids), outfit)) != outfit:
            findings.rows["Duplicate outfits, kept"].append(Finding(*place, f'has the same items as "{twin}"'))
        outfits.append({"outfit_id": outfit, "split": splits.get(outfit), "item_ids": ids})
    if not outfits:
        raise OutfitError(f"{members.name} has no outfit of 2 to {MAX_ITEMS} known items.")
    return pa.Table.from_pylist(outfits, OUTFIT_SCHEMA)


@lru_cache
def _split_named(label: str) -> str | None:
    return SPLITS.get(name_key(label))


def require_known(sheet: Sheet, column: str, unknown: np.ndarray, ids: list[str]) -> None:
    """Stop if most ids are unknown, and name the likely cause."""
    if unknown.sum() > len(sheet) / 2:
        names = sheet[column].filter(unknown).to_pylist()
        raise OutfitError(
            f'{sheet.place(int(unknown.argmax()))}: item "{names[0]}" is not in the catalog, like {len(names):,} of '
            f"the {len(sheet):,} that the file names. {_likely_cause(names, ids)}"
        )


def nearest_matches(names: list[str], ids: list[str]) -> list[str]:
    """What to say of each unknown name."""
    first = list(dict.fromkeys(names))[: max(5, NEAREST_MATCH_COMPARISONS // len(ids))]
    hints = {name: did_you_mean(name, ids) for name in first}
    return [f"is not in the catalog.{hints.get(name, '')}" for name in names]


def _likely_cause(names: list[str], ids: list[str]) -> str:
    sample = names[:200]
    if re.fullmatch(r"\d[.,]\d+E\+\d+", sample[0], re.IGNORECASE):
        return "A spreadsheet has rounded long ids to scientific notation. Export them again, as text."
    for cause, change in ID_CHANGES.items():
        changed = {change(item): item for item in ids}
        matched = [name for name in sample if change(name) and change(name) in changed]
        if len(matched) > len(sample) / 2:
            return f'{cause} "{matched[0]}" is "{changed[change(matched[0])]}" in the catalog.'
    hint = did_you_mean(names[0], ids)
    return f'The catalog\'s ids look like "{ids[0]}": is this another column, or another catalog?{hint}'

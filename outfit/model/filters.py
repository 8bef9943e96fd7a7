"""From a request's `where` to conditions, with columns and audiences spelt as the shop's own table has them."""

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.slots import SLOTS
from outfit.data.audiences import read_age_group, read_child, read_gender
from outfit.data.items import ROLE_NAMES
from outfit.data.sheet import name_key
from outfit.model.conditions import Matches
from outfit.requests import Not, Range

OTHER_NAMES = {name_key(name): role for role in ("gender", "age_group", "colour") for name in ROLE_NAMES[role]}
AUDIENCE_READERS = {"gender": read_gender, "age_group": read_age_group}


def usual_name(column: str) -> str:
    """ "Sex" is the catalog's gender, and "Color" its colour."""
    return OTHER_NAMES.get(name_key(column), column)


def as_tuple(values: str | list[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def column_filters(name: str, wanted: str | list[str] | Range | Not, columns: list[str]) -> list[Matches]:
    prefix, _, rest = name.partition(".")
    slot = prefix if prefix in SLOTS and rest and name not in columns else None
    column = _column_named(rest if slot else name, columns)
    if isinstance(wanted, Range):
        return [Matches(column, wanted, slot)]
    negated, values = isinstance(wanted, Not), as_tuple(wanted.values if isinstance(wanted, Not) else wanted)
    if not (read := AUDIENCE_READERS.get(column)):
        return [Matches(column, values, slot, negated)]
    ages = tuple(filter(None, map(read_child, values)))
    # "Girls" says both who and how old.
    if column == "gender" and values and len(ages) == len(values):
        if negated or not all(map(read_gender, values)):
            return [Matches("age_group", ages, slot, negated)]
        return [Matches(column, tuple(filter(None, map(read, values))), slot), Matches("age_group", ages, slot)]
    return [Matches(column, tuple(read(value) or value for value in values), slot, negated)]


def _column_named(name: str, columns: list[str]) -> str:
    # The shop's own column of colour names may be finer than the catalog's.
    own = [name] if usual_name(name) == "colour" else []
    for found in (*own, usual_name(name), *(column for column in columns if column.lower() == name.lower())):
        if found in columns:
            return found
    raise OutfitError(f'where: the catalog has no column "{name}".{did_you_mean(name, columns)}')

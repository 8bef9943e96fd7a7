"""Expected errors. The command prints them without a traceback, and the server maps each class to an HTTP status."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MOST_PROBLEMS = 20


class OutfitError(ValueError):
    """Bad input. The message names the file, row or field."""


class UnknownItemError(OutfitError):
    """An item id that is not in the catalog."""


class NothingFitsError(OutfitError):
    """No item or look meets the request. The message names the constraint."""


class ConflictError(OutfitError):
    """The request is valid, but conflicts with the stored state (HTTP 409). Repeating it unchanged fails again."""


class StorageError(OutfitError):
    """Stored data is locked, missing or damaged (HTTP 503). The message may contain server paths."""


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    from rapidfuzz import fuzz, process

    match = process.extractOne(wrong, known, scorer=fuzz.ratio, processor=str.lower, score_cutoff=70)
    return f' Did you mean "{match[0]}"?' if match else ""


# By pydantic's kinds of error. The names in braces are those of the error's context.
PLAIN_REASONS = {
    "missing": "this is needed",
    "extra_forbidden": "no such setting",
    "greater_than": "must be above {gt:,.10g}",
    "greater_than_equal": "must be {ge:,.10g} or more",
    "less_than_equal": "must be {le:,.10g} or less",
    "too_short": "give at least {min_length:,}",
    "too_long": "give at most {max_length:,}",
    "string_too_short": "must not be empty",
    "string_too_long": "must be at most {max_length:,} characters",
    "literal_error": "must be {expected}",
    "json_invalid": "the body is not valid JSON",
    "bytes_invalid_encoding": "must be a file in base64",
    "string_unicode": "must be valid text",
    "string_type": "must be text",
    "list_type": "must be a list",
    **dict.fromkeys(["int_parsing", "int_type", "int_from_float", "int_parsing_size"], "must be a whole number"),
    **dict.fromkeys(["float_parsing", "float_type", "finite_number"], "must be a number"),
    **dict.fromkeys(["bool_parsing", "bool_type"], "must be true or false"),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], "must be a set of named fields"),
}


def describe_invalid(error: ValidationError, skipped_places: int = 0) -> str:
    """One line that names the first bad fields. The first `skipped_places` of a field's path mean nothing to a user."""
    problems = []
    for problem in error.errors()[:MOST_PROBLEMS]:
        kind, places = problem["type"], problem["loc"][skipped_places:]
        field = "".join(f", entry {place + 1}" if isinstance(place, int) else f".{place}" for place in places)
        field = re.sub(r"(entry \d+)\.", r"\1, ", field.replace(".[key]", "")).lstrip("., ")
        reason = PLAIN_REASONS[kind].format(**problem.get("ctx", {})) if kind in PLAIN_REASONS else problem["msg"]
        reason = (
            "send the request's fields as a JSON object"
            if skipped_places and not places and kind != "value_error"
            else reason
        )
        problems.append(f"{field}: {reason}" if field and kind != "json_invalid" else reason)
    return "; ".join(dict.fromkeys(problems)).replace("Value error, ", "")

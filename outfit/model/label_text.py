"""The wording of styles' labels."""

import re
from collections.abc import Container


def distinct_label(label: str, number: int, taken: Container[str]) -> str:
    label = re.sub(r" \(\d+\)$", "", label)
    return f"{label} ({number})" if label in taken else label


def format_1_terms(label: str) -> list[list[str]] | None:
    """Format 1 made labels of any tag, in lower case: "beige, brown: sandals, linen". None for a later label."""
    if label != label.lower():
        return None
    return [group.split(", ") for group in re.sub(r" \(\d+\)$", "", label).split(": ")]

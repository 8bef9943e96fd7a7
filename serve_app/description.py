"""The API's description, with examples that work on the model that is being served."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from outfit.core.errors import OutfitError
from outfit.model.conditions import HasPhoto, InStock
from outfit.stylist import Stylist

TRIED_ITEMS = 20
PLACEHOLDER_IDS = ["ITEM_ID_1", "ITEM_ID_2"]  # For a catalog with no published item.


def with_examples(description: dict[str, Any], stylist: Stylist) -> dict[str, Any]:
    description, look = copy.deepcopy(description), _some_look(stylist)
    first, last = look[0], look[-1]
    # The two that could change the shop's data do not.
    bodies = {
        "generate": {"items": [first], "style": {str(stylist.model.styles[0].index): 1}, "n": 3},
        "complete": {"items": [first], "n": 5},
        "replace": {"items": look, "item": last, "n": 3},
        "score": {"items": look},
        "look": {"items": look},
        "explain": {"items": look},
        "recommend": {"items": look, "n": 5, "looks": 2},
        "similar": {"item": first, "n": 5},
        "curate": {"approve": look, "dry_run": True},
        "change_catalog": {"items": [{"item_id": first, "in_stock": True}], "dry_run": True},
    }
    for operation in (each for path in description["paths"].values() for each in path.values()):
        if body := operation.get("requestBody"):
            body["content"]["application/json"]["example"] = bodies[operation["operationId"]]
        for parameter in operation.get("parameters", []):
            if parameter["name"] == "item_id":
                parameter["example"] = first
    return description


def _some_look(stylist: Stylist) -> list[str]:
    catalog = stylist.model.catalog
    rows = catalog.meeting((HasPhoto(), InStock())).rows
    for row in rows[np.linspace(0, len(rows) - 1, min(len(rows), TRIED_ITEMS)).astype(int)]:
        with suppress(OutfitError):
            look = stylist.generate([catalog.ids[row]], n=1)[0].item_ids
            stylist.similar(look[0]), stylist.complete(look[:1]), stylist.replace(look, look[-1])
            return look
    return [catalog.ids[row] for row in catalog.meeting((HasPhoto(),)).rows[:2]] or PLACEHOLDER_IDS

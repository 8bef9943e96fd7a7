"""Which of a catalog's columns a shopper may see."""

import re
from collections.abc import Sequence
from typing import Any

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.project import Project
from outfit.data.sheet import name_key

# Named one by one, so that a column that joins the catalog's own is private until it is added here.
SHOP_FACING = (
    "item_id",
    "slot",
    "category",
    "title",
    "price",
    "in_stock",
    "gender",
    "age_group",
    "colour",
    "gender_model_labelled",
    "age_group_model_labelled",
)
TEMPLATE_FIELD = re.compile(r"\{([^{}]+)\}")


def public_columns(project: Project, columns: Sequence[str]) -> list[str]:
    """Those of a catalog's `columns` that are shop-facing, or that the project lists."""
    listed = {_find(name, columns) for name in project.public}
    return [column for column in columns if column in SHOP_FACING or column in listed]


def check_public(project: Project, columns: Sequence[str]) -> None:
    for name in project.public:
        if _find(name, columns) is None:
            raise OutfitError(f'public: the catalog has no column "{name}".{did_you_mean(name, columns)}')
    for setting in ("link", "image"):
        for name in TEMPLATE_FIELD.findall(getattr(project.storefront, setting) or ""):
            if name not in columns:
                raise OutfitError(
                    f'storefront.{setting}: the catalog has no column "{name}".{did_you_mean(name, columns)}'
                )


def shown_settings(project: Project) -> dict[str, Any]:
    """The settings that change what a shopper sees, and need no training."""
    return {"public": project.public, "storefront": project.storefront}


def _find(name: str, columns: Sequence[str]) -> str | None:
    """One column at most, so that listing "Brand" does not publish "brand" beside it."""
    return name if name in columns else next((each for each in columns if name_key(each) == name_key(name)), None)

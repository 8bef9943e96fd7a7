"""The bodies that only HTTP has. The verbs take outfit/requests.py and answer with outfit/results.py."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import Field

from outfit.core.results import (
    CompatibilityScore,
    Decision,
    DecisionState,
    Explanation,
    ItemId,
    KnownLook,
    Look,
    PageLook,
    Queue,
    Recommendation,
    SlotName,
    StyleSummary,
    Suggestion,
)
from outfit.core.settings import Settings, about
from outfit.core.slots import Slot
from outfit.requests import Text

MAX_LISTED_ITEMS = 100


@dataclass(frozen=True)
class Problem:
    detail: Annotated[str, about("What is wrong, in words")]


def problem_response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # The message may quote a caller's text, which only ASCII escapes can always carry.
    return Response(json.dumps({"detail": detail}), status, headers, media_type="application/json")


@dataclass(frozen=True, kw_only=True)
class Versioned:
    model_version: Annotated[str, about("The version of the model that answered")]


@dataclass(frozen=True)
class Looks(Versioned):
    outfits: Annotated[list[Look], about("The looks, best first")]


@dataclass(frozen=True)
class PageLooks(Versioned):
    item_id: Annotated[str, about("The item whose page this is")]
    outfits: Annotated[list[PageLook], about("Approved looks, then the shop's own outfits, then generated looks")]


@dataclass(frozen=True)
class Suggestions(Versioned):
    suggestions: Annotated[list[Suggestion], about("The items, best first")]


@dataclass(frozen=True)
class Score(Versioned):
    score: CompatibilityScore


@dataclass(frozen=True)
class Styles(Versioned):
    styles: Annotated[list[StyleSummary], about("The model's styles, by number")]


@dataclass(frozen=True)
class Explained(Versioned, Explanation):
    pass


@dataclass(frozen=True)
class Recommended(Versioned, Recommendation):
    pass


@dataclass(frozen=True)
class Described(Versioned, KnownLook):
    pass


@dataclass(frozen=True)
class Waiting(Versioned, Queue):
    pass


@dataclass(frozen=True)
class DecisionList(Versioned):
    decisions: Annotated[list[Decision], about("The decisions, newest first")]
    total: Annotated[int, about("How many match in all")]
    learnt_rules: Annotated[list[str], about("The rules that the last training found in the decisions")]


@dataclass(frozen=True)
class Health(Versioned):
    status: Annotated[Literal["ok"], about("Always ok: a replica that is not ready does not answer")] = "ok"


@dataclass(frozen=True)
class ModelSummary(Versioned):
    items: Annotated[int, about("How many items the catalog has")]
    slots: Annotated[list[str], about("The places in a look")]
    columns: Annotated[list[str], about("The public columns, which `where` can filter on")]
    has_sizes: Annotated[bool, about("Whether the catalog names sizes, which `size` needs")]
    encoder: Annotated[str, about("What reads photos and words")]
    catalog_version: Annotated[str, about("It changes whenever an item or a price does")]
    refused: Annotated[str | None, about("Set while the newest version is not the one being served")]


class Paging(Settings):
    offset: int = Field(0, ge=0, le=10**9, description="How many matches to pass over")
    limit: int = Field(60, ge=1, le=MAX_LISTED_ITEMS, description="The most to list")


class ItemSearch(Paging):
    q: str = Field("", max_length=200, description="An id, or words that must each occur in a public column")
    slot: Slot | None = Field(None, description="Only items in this slot")
    id: list[Text] = Field([], max_length=MAX_LISTED_ITEMS, description="Just these items")


class DecisionSearch(Paging):
    decision: Literal["approve", "edit", "reject", "ban"] | None = Field(None, description="Only this kind")
    item: Text | None = Field(None, description="Only those that name this item, or this look's id")
    state: list[DecisionState] = Field(["active"], max_length=3, description="Only these states. Repeat it for several")


@dataclass(frozen=True)
class Item:
    item_id: ItemId
    slot: SlotName
    category: Annotated[str | None, about('Its kind, such as "Ankle boots"')]
    title: Annotated[str | None, about("Its name")]
    price: Annotated[float | None, about("The lowest price at which it can be bought now")]
    currency: Annotated[str | None, about("Of the price")]
    in_stock: Annotated[bool | None, about("Null if its stock is not known")]
    columns: Annotated[dict[str, Any], about("The other public columns")]
    thumbnail: Annotated[str | None, about("A JPEG file in base64")]


@dataclass(frozen=True)
class Items(Versioned):
    items: Annotated[list[Item], about("An exact id first, and then the best matches")]
    total: Annotated[int, about("How many items match in all")]

"""What a caller may ask. Python, the command and HTTP all validate with these, so their names and limits agree."""

import re
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from outfit.core.errors import OutfitError
from outfit.core.limits import (
    MAX_BEAM_WIDTH,
    MAX_DECISIONS,
    MAX_ID_LIST,
    MAX_ITEMS,
    MAX_LOOKS,
    MAX_PHOTOS,
    MAX_SUGGESTIONS,
    MAX_WISH_LIST,
)
from outfit.core.results import LookSource
from outfit.core.rules import SlotRules
from outfit.core.settings import Settings, expecting
from outfit.core.slots import Slot

Text = Annotated[str, Field(max_length=1_000)]
# A filter's value is compared as text, so 2023 finds "2023".
Value = Annotated[Text, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
Values = Annotated[list[Value], Field(fail_fast=True)]
# One wrong id is enough to report, and a million errors take seconds to make.
Ids = Annotated[list[Text], Field(fail_fast=True)]
Share = Annotated[float, Field(ge=0, le=1e6)]
Style = Annotated[
    Annotated[dict[int | Text, Share], Field(max_length=64)] | int | Text,
    expecting('a style\'s number or label, or shares of 0 or more such as {"2": 0.6, "5": 0.4}'),
]
WantedSizes = Annotated[
    Value | Annotated[Values, Field(max_length=32)], expecting('a size such as "M", or a list of them')
]


class Photo(Settings):
    """A garment that is not in the catalog. Results call it "photo-1", "photo-2", ... in the order given."""

    model_config = ConfigDict(val_json_bytes="base64", ser_json_bytes="base64")

    data: bytes = Field(description="The image file; base64 in JSON", repr=False)
    slot: Slot | None = Field(default=None, description="Inferred from the photo unless given")


class Range(Settings):
    min: float | None = Field(default=None, description="The least value to keep")
    max: float | None = Field(default=None, description="The greatest value to keep")


class Not(Settings):
    values: Value | Values = Field(alias="not", description="The value, or the list of values, to leave out")


Filter = Annotated[
    Value | Values | Range | Not | None,
    expecting('a value, a list, a range such as {"min": 20, "max": 80}, or {"not": VALUE}'),
]
PhotoList = Annotated[list[Photo], Field(max_length=MAX_PHOTOS, description="Garments that are not in the catalog")]
SizesBySlot = Annotated[
    dict[Slot, WantedSizes],
    Field(description='Keep to items in stock in these sizes, by slot: {"top": "M", "shoes": ["38", "39"]}'),
]
Budget = Annotated[float | None, Field(ge=0, description="The most that a look may cost, the given items included")]
Candidates = Annotated[Ids | None, Field(max_length=MAX_ID_LIST, description="Choose only among these items")]
LookCount = Annotated[int, Field(ge=1, le=MAX_LOOKS, description="The most looks to answer with")]
SuggestionCount = Annotated[int, Field(ge=1, le=MAX_SUGGESTIONS, description="The most items to suggest")]


class Filters(Settings):
    """Which items may be offered. The query items themselves are exempt."""

    in_stock: bool | None = Field(
        default=None,
        description="Leave out items known to be sold out. On by default, except when ranking given candidates.",
    )
    exclude: Ids = Field(default=[], max_length=MAX_ID_LIST, description="Items never to offer")
    where: dict[Text, Filter] = Field(
        default={},
        max_length=32,
        description='Filters on catalog columns: a value, a list, a range or {"not": ...}. "shoes.colour" filters '
        "one slot. gender and age_group follow the query items unless given; null lifts that.",
    )
    size: SizesBySlot = Field(default={})


class Selection(Filters):
    """Filters, and what steers the choice among the items that pass them."""

    text: Text | None = Field(default=None, description='Words to steer by, such as "linen, summer, beige"')
    style: Style | None = Field(default=None, description="A style's number or label, or shares by either")
    like: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="An outfit whose style is the target")


class GenerateRequest(Selection):
    items: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="Items that every look keeps")
    photos: PhotoList = Field(default=[])
    n: LookCount = 3
    require: list[Slot] = Field(default=[], max_length=9, description="Slots that every look fills")
    forbid: list[Slot] = Field(default=[], max_length=9, description="Slots that stay empty")
    budget: Budget = None
    candidates: Candidates = None
    rules: SlotRules | None = Field(default=None, description="What a whole look is, in place of the model's rules")
    beta: float | None = Field(default=None, ge=0, le=1_000, description="How much the style counts against fit")
    popularity: float = Field(default=1.0, ge=0, le=10, description="0 ignores what the shop's outfits often wore")
    beam_width: int = Field(default=8, ge=1, le=MAX_BEAM_WIDTH, description="How many partial looks the search keeps")


class CompleteRequest(Selection):
    items: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="The items to go with")
    photos: PhotoList = Field(default=[])
    slot: Slot | None = Field(default=None, description="Suggest for this slot. Unless given, for any that has room")
    candidates: Candidates = None
    n: SuggestionCount = 10
    popularity: float = Field(default=1.0, ge=0, le=10, description="0 ignores how often each item was worn")
    gamma: float | None = Field(default=None, ge=0, le=1_000, description="How much sharing the items' style counts")


class ReplaceRequest(Selection):
    items: list[Text] = Field(min_length=1, max_length=MAX_ITEMS, description="The look's items")
    photos: PhotoList = Field(default=[])
    item: Text = Field(description="The one of `items` to replace")
    n: LookCount = 3
    budget: Budget = None


class ScoreRequest(Settings):
    items: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="The items to judge together")
    photos: PhotoList = Field(default=[])


class LookRequest(Settings):
    items: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="The look's items")
    photos: PhotoList = Field(default=[])


class ExplainRequest(Filters):
    items: list[Text] = Field(default=[], max_length=MAX_ITEMS, description="The outfit's items")
    photos: PhotoList = Field(default=[])
    n: int = Field(default=3, ge=1, le=MAX_LOOKS, description="The most replacements to offer")
    budget: Budget = None


class RecommendRequest(Selection):
    items: list[Text] = Field(min_length=1, max_length=MAX_WISH_LIST, description="A wish list or a wardrobe")
    n: SuggestionCount = 10
    looks: int = Field(default=3, ge=0, le=MAX_LOOKS, description="The most looks to answer with")
    owned_only: bool = Field(default=False, description="Make looks from `items` alone")


class SimilarRequest(Filters):
    item: Text = Field(description="The item to find stand-ins for")
    n: SuggestionCount = 10


class PageRequest(Settings):
    """The looks for one item's product page."""

    item: Text
    n: LookCount = 3
    source: list[LookSource] = Field(default=["approved", "shop", "generated"], min_length=1, max_length=3)
    size: SizesBySlot = Field(default={})


class QueueRequest(Settings):
    order: Literal["doubtful", "visible"] = Field(
        default="doubtful", description="The looks that score lowest first, or those of the most worn items"
    )
    slot: Slot | None = Field(default=None, description="Only the pages of items in this slot")
    n: int = Field(default=50, ge=1, le=200, description="The most looks to answer with")
    start: int = Field(default=0, ge=0, description="The `next_start` of the answer before")


def _as_list_of_looks(value: Any) -> Any:
    is_one = isinstance(value, list | tuple) and value and all(isinstance(each, str) for each in value)
    return [value] if is_one else value


Outfit = Annotated[list[Text], Field(min_length=2, max_length=MAX_ITEMS)]
Ban = Annotated[list[Text], Field(min_length=1, max_length=2)]
Undone = Annotated[list[Text], Field(min_length=1, max_length=MAX_ITEMS)]
LookLists = Annotated[
    list[Outfit],
    Field(max_length=MAX_DECISIONS, fail_fast=True),
    BeforeValidator(_as_list_of_looks, json_schema_input_type=Outfit | list[Outfit]),
    expecting(f"a look as a list of 2 to {MAX_ITEMS} item ids, or a list of looks"),
]


class LookEdit(Settings):
    items: Outfit = Field(description="The look as it was offered. It is not offered again")
    to: Outfit = Field(description="The look to approve in its place")


class CurateRequest(Settings):
    """All of it is applied, or none. What is undone or restored comes first, then the table, and then the rest."""

    model_config = ConfigDict(val_json_bytes="base64")

    approve: LookLists = Field(default=[], description="A look to show first on its items' pages, or several")
    reject: LookLists = Field(default=[], description="A look never to offer again, or several")
    edit: Annotated[
        list[LookEdit],
        Field(max_length=MAX_DECISIONS, fail_fast=True),
        BeforeValidator(
            lambda value: [value] if isinstance(value, dict) else value,
            json_schema_input_type=LookEdit | list[LookEdit],
        ),
    ] = Field(default=[], description="A look and what to show in its place, or several")
    ban: Annotated[
        list[Ban],
        Field(max_length=MAX_DECISIONS, fail_fast=True),
        BeforeValidator(_as_list_of_looks, json_schema_input_type=Ban | list[Ban]),
        expecting("one item id or a pair of them in a list, or a list of such lists"),
    ] = Field(default=[], description="One item never to put in a look, or two never to put together, or several")
    undo: Annotated[
        list[Undone],
        Field(max_length=MAX_DECISIONS, fail_fast=True),
        BeforeValidator(_as_list_of_looks, json_schema_input_type=Undone | list[Undone]),
        expecting("a list of a decision's items, or of its decision_id or look_id alone; or a list of such lists"),
    ] = Field(default=[], description="A decision's items, or its decision_id or look_id alone; or several")
    restore: Ids = Field(default=[], max_length=MAX_DECISIONS, description="The ids of undone decisions to restore")
    table: bytes | None = Field(default=None, description="A table of decisions; base64 in JSON", repr=False)
    overrule: Annotated[
        bool | Annotated[Ids, Field(max_length=MAX_DECISIONS)] | None,
        expecting("true, false or a list of decision ids"),
    ] = Field(
        default=None,
        description="The earlier decisions that may be contradicted: true for any, false for none, or their ids. "
        "Unless given, only approvals that were sent without a request_id",
    )
    request_id: Annotated[Text, Field(min_length=1)] | None = Field(
        default=None, description="Unique to one action of one person. A retry with the same id stores nothing more"
    )
    dry_run: bool = Field(default=False, description="Say what would change, and change nothing")

    @model_validator(mode="after")
    def _decides_something(self) -> Self:
        if self.table is None and not any([self.approve, self.reject, self.edit, self.ban, self.undo, self.restore]):
            raise ValueError("give something to approve, edit, reject, ban, undo or restore, or a table of decisions")
        return self


Request = (
    GenerateRequest
    | CompleteRequest
    | ReplaceRequest
    | ScoreRequest
    | LookRequest
    | ExplainRequest
    | RecommendRequest
    | SimilarRequest
    | PageRequest
    | QueueRequest
)


def sizes_by_slot(pairs: list[str]) -> dict[str, list[str]]:
    """From "top=M" or "top:M", as a command line or a URL gives them."""
    sizes: dict[str, list[str]] = {}
    for pair in pairs:
        if not (parts := re.fullmatch(r"\s*([\w-]+)\s*[=:](.+)", pair)):
            raise OutfitError(f'size: give a slot and a size, such as top=M or top:M, not "{pair[:80]}".')
        sizes.setdefault(parts[1].lower(), []).append(parts[2])
    return sizes


def as_document(request: Request, answer: Any) -> dict[str, Any]:
    """An answer as JSON-ready fields."""
    if isinstance(answer, list):
        are_items = isinstance(request, CompleteRequest | SimilarRequest)
        return {"suggestions" if are_items else "outfits": list(map(asdict, answer))}
    return {"score": answer} if isinstance(answer, float) else asdict(answer)

"""What the Stylist answers. HTTP and `--json` use the same field names."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from outfit.core.pictured import Pictured
from outfit.core.settings import about

LookSource = Literal["approved", "shop", "generated"]
DecisionState = Literal["active", "overruled", "undone"]
ItemId = Annotated[str, about("The item's id in the catalog")]
SlotName = Annotated[str, about("The item's place in a look, such as top or shoes")]
Mixture = Annotated[list[float], about("A share for each style, by its number. The shares sum to 1")]
CompatibilityScore = Annotated[float, about("How well the items go together, from 0 to 1")]


@dataclass(frozen=True)
class Look(Pictured):
    item_ids: Annotated[list[str], about("The look's items, in slot order")]
    slots: Annotated[list[str], about("The slot of each item")]
    score: Annotated[float, about("What the search maximised. For a look that was given, its items' mean fit")]
    compatibility: CompatibilityScore
    style: Mixture
    requested_style: Annotated[list[float] | None, about("The mixture that was asked for")] = None
    price: Annotated[float | None, about("The total of the items' prices")] = None
    note: Annotated[str | None, about("Set if the look misses the requested style, or has a stand-in")] = None
    look_id: Annotated[str, about("The same for the same items, whatever made the look")] = ""


@dataclass(frozen=True)
class KnownLook(Look):
    decision: Annotated[
        Literal["approved", "rejected", "banned"] | None,
        about("What has been decided of it. It is banned if it has a banned item or pair"),
    ] = None


@dataclass(frozen=True)
class Card:
    """What a page shows of an item."""

    item_id: ItemId
    slot: SlotName
    title: Annotated[str, about("Its title, or else its category")]
    price: Annotated[float | None, about("The lowest price at which it can be bought now")]
    currency: Annotated[str | None, about("A code such as EUR, or the catalog's own sign if that is ambiguous")]
    link: Annotated[str | None, about("Its page in the shop")]
    image_url: Annotated[str | None, about("Its photo")]


@dataclass(frozen=True)
class StandIn:
    item_id: Annotated[str | None, about("The item that is not available. Null if it is unpublished or removed")]
    by: Annotated[str | None, about("The item in its place. Null if the look does without")]


@dataclass(frozen=True, kw_only=True)
class PageLook(Look):
    source: Annotated[
        LookSource,
        about(
            "Approved by a merchandiser or one of the shop's own outfits, with at most one item replaced; or generated"
        ),
    ]
    items: Annotated[list[Card], about("What a page shows of each item")]
    currency: Annotated[str | None, about("Of the total price")]
    replaced: Annotated[list[StandIn], about("The items that had to be replaced. The others are as they were")]
    original_look_id: Annotated[str, about("The look's id before any item was replaced")]


@dataclass(frozen=True)
class QueuedLook:
    item_id: Annotated[str, about("The item on whose page the look is")]
    look: Annotated[PageLook, about("The look as that page shows it")]


@dataclass(frozen=True)
class Queue:
    looks: Annotated[list[QueuedLook], about("Looks that product pages show, and that nobody has decided on")]
    next_start: Annotated[int, about("The `start` of the next part of the queue. 0 after the last")]
    pages: Annotated[int, about("How many product pages may have such looks")]


@dataclass(frozen=True)
class Decision:
    decision_id: Annotated[str, about("Give this to `undo` to take back just this decision")]
    decision: Annotated[Literal["approve", "edit", "reject", "ban"], about("What was decided")]
    look_id: Annotated[str, about("The id of `item_ids`")]
    item_ids: Annotated[list[str], about("The look, or the banned item or pair")]
    instead_of: Annotated[list[str] | None, about("For an edit, the look that it takes the place of")]
    time: Annotated[str, about("When it was decided, in UTC")]
    state: Annotated[DecisionState, about("Active if it holds, overruled by a later decision, or undone")] = "active"


@dataclass(frozen=True)
class Curated:
    decided: Annotated[
        list[Decision], about("The new and the restored decisions. A repeat that is not stored is left out")
    ]
    undone: Annotated[list[Decision], about("The decisions that were taken back")]
    notes: Annotated[list[str], about("What else to know, in words")]
    model_version: Annotated[str, about("The version of the model that has them")]
    overruled: Annotated[list[Decision], about("The earlier decisions that these contradict")] = field(
        default_factory=list
    )


@dataclass(frozen=True)
class Suggestion(Pictured):
    item_id: ItemId
    slot: SlotName
    score: Annotated[float, about("Higher is better. It compares only within one answer")]


@dataclass(frozen=True)
class StyleSummary(Pictured):
    index: Annotated[int, about("The style's number")]
    label: Annotated[str, about("Its name")]
    share: Annotated[float, about("The part of the training outfits that it leads")]
    outfits: Annotated[list[list[str]], about("Its most typical outfits, as item ids")] = field(default_factory=list)


@dataclass(frozen=True)
class Recommendation(Pictured):
    style: Mixture
    items: Annotated[list[Suggestion], about("Items in that style, best first")]
    outfits: Annotated[list[Look], about("Looks in that style, best first")]


@dataclass(frozen=True)
class Replacement:
    item_id: ItemId
    score: Annotated[float, about("The outfit's compatibility with this item swapped in, from 0 to 1")]
    value: Annotated[str | None, about("What it has for the discordant attribute")] = None


@dataclass(frozen=True)
class Prototype:
    """A kind of pair that goes together."""

    index: Annotated[int, about("The prototype's number")]
    garments: Annotated[dict[str, dict[str, str]], about('Attribute values by slot: {"top": {"colour": "white"}}')]


@dataclass(frozen=True)
class Explanation(Pictured):
    """For an outfit that does not clash, only the first four fields are set."""

    clashes: Annotated[bool, about("Whether anything clashes")]
    sentence: Annotated[str, about("The verdict, in plain English")]
    score: CompatibilityScore
    item_id: Annotated[str, about("The item that fits the others least")]
    partner_id: Annotated[str | None, about("The item that it clashes with most")] = None
    attribute: Annotated[str | None, about('What they clash in, such as "pattern"')] = None
    value: Annotated[str | None, about('What the item has, such as "floral"')] = None
    value_source: Annotated[str | None, about('"catalog", or "model-labelled" if it was read from the photo')] = None
    better_value: Annotated[str | None, about('What would suit better, such as "solid"')] = None
    prototype: Annotated[Prototype | None, about("The kind of pair that `better_value` is taken from")] = None
    replacements: Annotated[list[Replacement], about("Items that raise the score, best first")] = field(
        default_factory=list
    )

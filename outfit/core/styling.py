"""The styling rules: traits that garments have, the traits that clash, and occasions. styling.yaml has the content."""

from functools import cache, cached_property
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from outfit.core.errors import did_you_mean
from outfit.core.settings import Settings
from outfit.core.slots import WEARABLE_SLOTS, Slot

COLOUR_NAMES = (
    "black", "grey", "white", "beige", "brown", "khaki", "red", "burgundy",
    "pink", "orange", "yellow", "green", "blue", "navy", "purple",
)  # fmt: skip
ANY = "any"  # The trait that every item has.
# What a phrase calls a garment of each slot.
NOUNS = {
    "outerwear": "jacket",
    "top": "top",
    "one-piece": "dress",
    "bottom": "pants or skirt",
    "shoes": "shoes",
    "bag": "bag",
    "jewellery": "jewellery",
    "accessory": "fashion accessory",
    "other": "product",
}


Phrases = Annotated[list[str], Field(min_length=1)]


class Reading(Settings):
    slots: list[Slot]
    phrases: dict[str, list[str]] = Field(description="The traits that each phrase implies")

    def prompts(self, slot: Slot) -> list[str]:
        return [photo_prompt(phrase.replace("{}", NOUNS[slot])) for phrase in self.phrases]


class Clash(Settings):
    traits: tuple[str, str]
    slots: tuple[list[Slot], list[Slot]] = (list(WEARABLE_SLOTS), list(WEARABLE_SLOTS))
    severity: float = Field(ge=0, le=1)
    attribute: str
    reason: str
    better: str | None = None
    caution: float = Field(
        default=0.4, ge=0, le=1, description="The share that the search keeps, whatever the outfits do"
    )
    learnt: bool = Field(default=False, description="From decisions, which the shop's outfits do not overrule")


class Mark(Settings):
    """A trait that is a value of a catalog's column or, with no column, the photo's main colour."""

    column: str | None = None
    value: str


class Occasion(Settings):
    phrase: str
    words: list[str] = Field(default=[])
    favour: list[str] = Field(default=[])
    avoid: list[str] = Field(default=[])


class Axis(Settings):
    weight: float
    ends: tuple[Phrases, Phrases]


class Agreement(Settings):
    """What makes two items go together, in log odds for each unit of likeness."""

    appearance: float = 0
    texture: tuple[float, float, float] = (0, 0, 0)
    colour: float = 0
    words: float = 0
    axes: dict[str, Axis] = Field(default={})
    slots: dict[Slot, float] = Field(default={})
    neutral_colours: list[Literal[COLOUR_NAMES]] = Field(default=[])  # type: ignore[valid-type]
    two_loud_colours: float = 0
    one_colour: float = Field(default=0.5, gt=0, lt=1)
    clash: float = 0
    extras: dict[Slot, Annotated[float, Field(ge=0, le=1)]] = Field(default={})


class StylingRules(Settings):
    readings: list[Reading] = Field(default=[])
    words: dict[str, list[str]] = Field(default={})
    marks: dict[str, Mark] = Field(default={})
    clashes: list[Clash] = Field(default=[])
    occasions: dict[str, Occasion] = Field(default={})
    agreement: Agreement = Agreement()
    slots: dict[Slot, Phrases] = Field(default={})
    audiences: dict[Literal["female", "male", "adult", "kids"], Phrases] = Field(default={})

    @model_validator(mode="after")
    def _names_known_traits(self) -> Self:
        """A misspelt trait would be a rule that never holds."""
        read = (trait for reading in self.readings for traits in reading.phrases.values() for trait in traits)
        known = {*read, *self.words, *self.marks, ANY}
        used = [trait for clash in self.clashes if not clash.learnt for trait in clash.traits]
        for trait in (*used, *(trait for each in self.occasions.values() for trait in (*each.favour, *each.avoid))):
            if trait not in known:
                raise ValueError(f'no reading or word gives the trait "{trait}".{did_you_mean(trait, known)}')
        return self

    @cached_property
    def traits(self) -> list[str]:
        read = (trait for reading in self.readings for traits in reading.phrases.values() for trait in traits)
        return list(dict.fromkeys([*read, *self.words, *(trait for clash in self.clashes for trait in clash.traits)]))

    def learnt_in_words(self) -> list[str]:
        def side(trait: str, slots: list[Slot]) -> str:
            if len(slots) > 1:
                return ""
            return (
                slots[0]
                if trait == ANY
                else f"{slots[0]} with {trait}"
                if trait in self.marks
                else f"{trait} {slots[0]}"
            )

        learnt = (
            filter(None, map(side, clash.traits, clash.slots, strict=True)) for clash in self.clashes if clash.learnt
        )
        return [f"no {' beside '.join(sides)}" for sides in learnt]

    def prompts(self) -> list[str]:
        """All that the encoder's text side has to read."""
        read = (prompt for reading in self.readings for slot in reading.slots for prompt in reading.prompts(slot))
        ends = (phrase for axis in self.agreement.axes.values() for end in axis.ends for phrase in end)
        phrases = [*(each.phrase for each in self.occasions.values()), *ends]
        people = (
            prompt
            for audience in self.audiences
            for slot in WEARABLE_SLOTS
            for prompt in self.audience_prompts(audience, slot)
        )
        phrases += [phrase for kinds in self.slots.values() for phrase in kinds]
        return list(dict.fromkeys([*read, *map(photo_prompt, phrases), *people]))

    def audience_prompts(self, audience: Any, slot: Slot) -> list[str]:
        return [photo_prompt(phrase.replace("{}", NOUNS[slot])) for phrase in self.audiences[audience]]


def photo_prompt(phrase: str) -> str:
    return f"a photo of {phrase}"


@cache
def built_in_rules() -> StylingRules:
    return StylingRules.parse(yaml.safe_load(built_in_text()))


def built_in_text() -> str:
    return (files(__package__) / "styling.yaml").read_text("utf-8")

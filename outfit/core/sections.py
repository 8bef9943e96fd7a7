"""The sections of a project file that hold the settings of a stage."""

import ipaddress
from typing import Annotated, Any, Self

from pydantic import Field, IPvAnyNetwork, model_validator

from outfit.core.limits import MAX_SUGGESTIONS
from outfit.core.settings import Settings
from outfit.core.slots import Slot

NAT64 = ipaddress.ip_network("64:ff9b::/96")
GARMENT_SLOTS: list[Slot] = ["outerwear", "top", "one-piece", "bottom"]


class PhotoSettings(Settings):
    allow_private: bool | list[IPvAnyNetwork] = Field(False, description="Private networks that URLs may lead to")
    connections_per_host: int = Field(8, ge=1, le=1024, description="For the whole cluster")
    timeout: float = Field(30, gt=0, description="Seconds for one whole download")
    retries: int = Field(2, ge=0, le=10)

    def allows(self, host: str) -> bool:
        address = ipaddress.ip_address(host)
        if isinstance(address, ipaddress.IPv6Address):
            translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or translated or address
        if address.is_global and not address.is_multicast:
            return True
        if isinstance(self.allow_private, list):
            return any(address in network for network in self.allow_private)
        # Clouds hand out credentials at link-local addresses.
        return self.allow_private and not address.is_link_local


class Dimension(Settings):
    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: list[bool | int | float | str] | None = Field(None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _a_list_is_choices(cls, values: Any) -> Any:
        return {"choices": values} if isinstance(values, list) else values

    @model_validator(mode="after")
    def _is_a_range_or_choices(self) -> Self:
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give either low and high, or choices")
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 on a log scale")
        return self

    def extremes(self) -> list[Any]:
        return self.choices or [self.low, self.high]

    def holds(self, value: Any) -> bool:
        low, high = self.low, self.high
        return value in self.extremes() or (
            value is not None and low is not None and high is not None and low <= value <= high
        )


class TuneSettings(Settings):
    trials: int = Field(20, ge=1)
    space: dict[str, Dimension | None] = Field({}, description="Added to the recipe's own; null takes a setting out")


class EvaluationSettings(Settings):
    questions: str | None = Field(None, description="A folder of given questions")
    match: list[str] = Field([], description="Columns that a hard question's wrong answers share with the right one")
    same_audience: bool = Field(True, description="Wrong answers share the right one's gender and age group")
    recall_at: list[Annotated[int, Field(ge=1, le=MAX_SUGGESTIONS)]] = Field([10], description="The values of k")
    max_questions: int = Field(5_000, ge=1, description="Of each kind, when they are made here")
    look_requests: int = Field(200, ge=0, description="The most queries to make looks for; 0 leaves looks out")
    seed: int = Field(0, ge=0)
    gamma: float | None = Field(None, ge=0, le=1_000, description="In place of the model's")
    beta: float | None = Field(None, ge=0, le=1_000, description="In place of the model's")


class Term(Settings):
    """An attribute of the vocabulary."""

    slots: list[Slot] = GARMENT_SLOTS
    values: Annotated[list[str], Field(min_length=2)] | Annotated[dict[str, str], Field(min_length=2)]

    def phrases(self) -> dict[str, str]:
        return self.values if isinstance(self.values, dict) else {value: f"{value} {{}}" for value in self.values}


class ExplainSettings(Settings):
    columns: dict[str, str] | list[str] | None = Field(
        None, description="Catalog columns that hold attributes, as a list or by attribute name. Found unless given."
    )
    labels: str | None = Field(None, description="A table of labelled photos: image, split if any, and attributes")
    vocabulary: dict[str, Term | None] = Field({}, description="Changes to the built-in one; null removes an entry")

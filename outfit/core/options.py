"""The keyword options of `Stylist`'s verbs, for editors and type checkers. `outfit.requests` checks their values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from outfit.core.rules import SlotRules

StyleChoice = int | str | Mapping[Any, float]  # A style's number or label, or shares by either.


class Bounds(TypedDict, total=False):
    min: float
    max: float


Negation = TypedDict("Negation", {"not": str | float | Sequence[str | float]})
SizeOptions = Mapping[str, str | float | Sequence[str | float]]  # By slot.
LookOptions = Sequence[str] | Sequence[Sequence[str]]  # One, or several.


class PhotoFields(TypedDict, total=False):
    data: bytes
    slot: str | None


class PhotoOptions(TypedDict, total=False):
    photos: Sequence[str | Path | bytes | PhotoFields]


class FilterOptions(TypedDict, total=False):
    in_stock: bool | None
    exclude: Sequence[str]
    where: Mapping[str, str | float | Sequence[str | float] | Bounds | Negation | None]
    size: SizeOptions


class SelectionOptions(FilterOptions, total=False):
    text: str | None
    like: Sequence[str]


class GenerateOptions(SelectionOptions, PhotoOptions, total=False):
    require: Sequence[str]
    forbid: Sequence[str]
    budget: float | None
    candidates: Sequence[str] | None
    rules: SlotRules | Mapping[str, Any] | None
    beta: float | None
    popularity: float
    beam_width: int


class CompleteOptions(SelectionOptions, PhotoOptions, total=False):
    style: StyleChoice | None
    candidates: Sequence[str] | None
    popularity: float
    gamma: float | None


class ReplaceOptions(SelectionOptions, PhotoOptions, total=False):
    style: StyleChoice | None
    budget: float | None


class RecommendOptions(SelectionOptions, total=False):
    style: StyleChoice | None
    looks: int
    owned_only: bool


class ExplainOptions(FilterOptions, PhotoOptions, total=False):
    budget: float | None


class PageOptions(TypedDict, total=False):
    source: Sequence[str]
    size: SizeOptions


class CurateOptions(TypedDict, total=False):
    approve: LookOptions
    reject: LookOptions
    edit: Mapping[str, Sequence[str]] | Sequence[Mapping[str, Sequence[str]]]
    ban: LookOptions
    undo: LookOptions
    restore: Sequence[str]
    overrule: bool | Sequence[str] | None
    request_id: str | None
    dry_run: bool

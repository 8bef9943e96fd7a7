"""The project file: where a user's files are, what their columns mean, and the settings of later stages."""

import warnings
from functools import cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.recipes import named_recipe
from outfit.core.sections import EvaluationSettings, ExplainSettings, PhotoSettings, TuneSettings
from outfit.core.settings import Settings
from outfit.core.slots import Slot
from outfit.core.styling import StylingRules, built_in_rules

Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names or [])]
Target = Annotated[Slot | Literal["skip"], BeforeValidator(lambda slot: str(slot).strip().lower())]

_list_timezones = cache(available_timezones)


class Section(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class ItemColumns(Section):
    """A role that is not given is found by its ordinary names. One given as null is not read."""

    id: str | None = None
    image: str | None = None
    category: Names = Field(default=[])
    slot: str | None = None
    title: str | None = None
    price: str | None = None
    sale_price: str | None = None
    sale_period: str | None = None
    sale_start: str | None = None
    sale_end: str | None = None
    stock: str | list[str] | None = None  # A list has one column for each location.
    status: str | None = None
    gender: str | None = None
    age_group: str | None = None
    colour: str | None = None
    size: str | None = None
    group: str | None = None
    link: str | None = None
    currency: str | None = None

    def list_names(self) -> list[str]:
        """Return the column names that are given, for all roles."""
        values = self.model_dump(exclude_none=True).values()
        return [name for value in values for name in ([value] if isinstance(value, str) else value)]


class OutfitColumns(Section):
    outfit: str | None = None
    items: Names = Field(default=[])
    split: str | None = None


class Source(Section):
    path: str
    sheet: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class ItemSource(Source):
    columns: ItemColumns = ItemColumns()
    tags: Names | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None


class OutfitSource(Source):
    columns: OutfitColumns = OutfitColumns()


class OrderColumns(Section):
    order: str | None = None
    item: str | None = None


class OrderSource(Source):
    columns: OrderColumns = OrderColumns()


class StorefrontSettings(Section):
    """What a product page needs and the catalog may not say. In a template, {item_id} stands for that column."""

    currency: str | None = Field(default=None, max_length=8, description="Of the prices that name none")
    link: str | None = Field(default=None, description="A template for an item's page")
    image: str | None = Field(default=None, description="A template for an item's photo")
    timezone: str | None = Field(default=None, description="The IANA name of the zone of sale dates that state none")

    @field_validator("timezone")
    @classmethod
    def _validate_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in (names := _list_timezones()):
            raise ValueError(f'"{name}" is not an IANA time zone, such as Europe/Berlin.{did_you_mean(name, names)}')
        return name


class Project(Section):
    items: ItemSource
    outfits: OutfitSource | None = None
    orders: OrderSource | None = None
    images: str | None = None
    # A file's path. Ingest puts the rules themselves in its place, so that later stages need only the workspace.
    rules: str | StylingRules | None = None
    slots: dict[str, Target] = Field(default={})
    public: Names = Field(default=[], description="Columns that HTTP callers may see, beside the shop-facing ones")
    storefront: StorefrontSettings = StorefrontSettings()

    recipes: dict[str, dict[str, Any]] = Field(default={}, description="Changes to each recipe's settings")
    tune: TuneSettings = TuneSettings.parse({})
    evaluate: EvaluationSettings = EvaluationSettings.parse({})
    explain: ExplainSettings = ExplainSettings.parse({})
    photos: PhotoSettings = PhotoSettings.parse({})

    @field_validator("recipes")
    @classmethod
    def _are_recipes(cls, recipes: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name in recipes:
            named_recipe(name, recipes, {})
        return recipes

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Self:
        """Format 1 stored sections unchecked. One that its stage would have refused must not lock the data away."""
        sections = ["tune", "evaluate", "explain", "photos"]
        parts: list[dict[str, Any]] = [{name: values[name]} for name in sections if name in values]
        recipes = values.get("recipes", {})
        parts += [{"recipes": {name: changes}} for name, changes in recipes.items()]
        for part in parts:
            try:
                cls.parse({"items": values["items"], **part})
            except OutfitError as error:
                warnings.warn(f"A stored setting is not used. Mend it and ingest again. {error}", stacklevel=1)
                recipes = {name: changes for name, changes in recipes.items() if name not in part.get("recipes", {})}
                values = {name: value for name, value in values.items() if name not in part}
        return cls.parse(values | ({"recipes": recipes} if recipes else {}))

    @property
    def styling_rules(self) -> StylingRules:
        return self.rules if isinstance(self.rules, StylingRules) else built_in_rules()

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

"""Recipes: named sets of settings for the encoder, the network, training and search."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.rules import SlotRules
from outfit.core.settings import Settings

# After an encoder's name, this says that it reads photos that are cropped to the garment.
CROP = "+crop"


class Schedule(Settings):
    """Settings of the training loop."""

    epochs: int = Field(30, ge=1)
    min_epochs: int = Field(1, ge=1, description="No earlier epoch is kept: on little data, one may win by luck")
    patience: int = Field(6, ge=1, description="Epochs without a better validation figure before training stops")
    keep: Literal["best", "last"] = Field("best", description="The epoch to keep; with last, none stops early")
    batch_size: int = Field(128, ge=2, description="Examples in a step, over all workers")
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    seed: int = Field(0, ge=0)

    # The settings that the loop does not read. A change to them needs no training.
    after_training: ClassVar[set[str]] = set()

    def for_training(self) -> dict[str, Any]:
        # `prior` shows in the outfits that are learnt from.
        return self.model_dump(mode="json", exclude={*self.after_training, "prior"})


class Recipe(Schedule):
    encoder: str = "google/siglip-base-patch16-224"
    crop: bool = Field(default=False, description="Level each photo's exposure, and crop it to the garment")
    network: Literal["set", "bilstm"] = "set"
    width: int = Field(64, ge=4, le=4096)
    towers: int = Field(4, ge=1, le=32, description="Readings of an item that the set network averages")
    slot_pairs: bool = Field(default=False, description="Learn for each pair of slots what must agree and what differ")
    prior: bool = Field(default=True, description="With few outfits, learn from ones drawn by the styling rules too")
    dropout: float = Field(0.35, ge=0, le=0.9)

    styles: int = Field(8, ge=2, le=64, description="K")
    style_width: int = Field(32, ge=2, le=1024)
    lambda_e: float = Field(1.0, ge=0, description="Weight of the VSE loss")
    lambda_s: float = Field(1.0, ge=0, description="Weight of the style loss")
    lambda_r: float = Field(0.1, ge=0, description="Weight of the styles' orthogonality")

    # These two are chosen on validation data after training, unless given.
    gamma: float | None = Field(None, ge=0, description="Weight of style similarity when filling a blank")
    beta: float | None = Field(None, ge=0, description="Weight of the target style in generation")
    blend: bool = Field(True, description="Let what was worn together, and matching tags, add to fit in `complete`")

    rules: SlotRules = SlotRules()

    after_training: ClassVar[set[str]] = {"gamma", "beta", "blend", "rules"}

    @property
    def reader(self) -> str:
        """The encoder with its preprocessing, which together name a set of features."""
        return self.encoder + CROP * self.crop

    search_space: ClassVar[dict[str, Any]] = {
        "lambda_e": {"low": 0.1, "high": 10.0, "log": True},
        "lambda_s": {"low": 0.1, "high": 10.0, "log": True},
        "lambda_r": {"low": 0.01, "high": 1.0, "log": True},
        "styles": {"choices": [4, 6, 8, 12, 16]},
    }


class PaicmRecipe(Schedule):
    epochs: int = Field(20, ge=1)
    batch_size: int = Field(96, ge=2, description="Pairs of each kind in a step, or a few times this for many pairs")
    learning_rate: float = Field(0.04, gt=0)
    weight_decay: float = Field(0.3, ge=0)
    # The validation AUC levels off early, while rare clashes are still being learnt.
    keep: Literal["best", "last"] = "last"

    encoder: str | None = Field(
        Recipe.model_fields["encoder"].default, description="null trains from the catalog's columns alone"
    )
    crop: bool = Field(default=False, description="As in the model that it explains for")
    hidden: int = Field(256, ge=4, le=4096, description="Width of a tower")
    prototypes: int = Field(60, ge=2, le=512, description="Compatible ones, and as many incompatible ones")
    factorisation: Literal["nmf", "kmeans"] = "nmf"
    mu: float = Field(0.2, ge=0, description="Weight of the prototypes' BPR term")
    nu: float = Field(0.1, ge=0, description="Weight of the factorisation's error")

    @property
    def reader(self) -> str | None:
        return self.encoder and self.encoder + CROP * self.crop

    search_space: ClassVar[dict[str, Any]] = {
        "mu": {"low": 0.01, "high": 1.0, "log": True},
        "nu": {"low": 0.02, "high": 0.5, "log": True},
        "prototypes": {"choices": [20, 40, 60, 100]},
    }


AnyRecipe = Recipe | PaicmRecipe

PAICM = "paicm"
RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        "crop": True,
        "slot_pairs": True,
        "epochs": 60,
        "min_epochs": 30,
        "patience": 20,
        "batch_size": 256,
        "learning_rate": 4e-3,
        "weight_decay": 0.1,
    },
    "paper": {
        "encoder": "timm/inception_v3.tv_in1k",
        "network": "bilstm",
        "width": 512,
        "style_width": 256,
        "blend": False,
        "dropout": 0.3,
        "epochs": 12,
        "min_epochs": 8,
        "learning_rate": 1e-3,
    },
}


def named_recipe(name: str, own: Mapping[str, Mapping[str, Any]], overrides: Mapping[str, Any]) -> AnyRecipe:
    """The built-in recipe, then the project's `own`, then `--set`. A new name starts from `default`."""
    changes = {**own.get(name, {}), **overrides}
    if name == PAICM:
        return PaicmRecipe.parse({"crop": True} | changes, f'recipe "{name}"')
    if name not in RECIPES and name not in own:
        known = [*RECIPES, *own]
        raise OutfitError(f'There is no recipe "{name}".{did_you_mean(name, known)} Recipes: {", ".join(known)}.')
    base = changes.pop("base", name if name in RECIPES else "default")
    if base not in list(RECIPES):
        raise OutfitError(f'recipe "{name}": base must be one of {", ".join(RECIPES)}.')
    return Recipe.parse({**RECIPES[base], **changes}, f'recipe "{name}"')


def reader_of(recipe: Mapping[str, Any]) -> str | None:
    """Of a recipe as it is stored."""
    return recipe["encoder"] and recipe["encoder"] + CROP * recipe.get("crop", False)

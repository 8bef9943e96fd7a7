"""The space that a study searches."""

from collections.abc import Callable, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.sections import Dimension, TuneSettings


def search_space(
    default: Mapping[str, Any], settings: TuneSettings, fixed: Mapping[str, Any], resolve: Callable[[dict], Any]
) -> dict[str, Dimension]:
    """What to search. `resolve` makes a recipe from changes, and so refuses a range before any trial has run."""
    merged = {name: Dimension.parse(values) for name, values in default.items()} | settings.space
    space = {name: dimension for name, dimension in merged.items() if dimension and name not in fixed}
    if not space:
        raise OutfitError("There is nothing to search: --set fixes every setting. Add others under tune.space.")
    names = list(type(resolve({})).model_fields)
    for name in merged:
        if name not in names:
            raise OutfitError(f'tune.space: the recipe has no setting "{name}".{did_you_mean(name, names)}')
    for name, dimension in space.items():
        for value in dimension.extremes():
            try:
                resolve({name: value})
            except OutfitError as error:
                raise OutfitError(f"tune.space.{name} cannot be {value}: {error}") from None
    return space


def distribution(dimension: Dimension, whole: bool) -> BaseDistribution:
    if dimension.choices:
        return CategoricalDistribution(dimension.choices)
    (low, high), log = dimension.extremes(), dimension.log
    return IntDistribution(int(low), int(high), log) if whole else FloatDistribution(low, high, log)

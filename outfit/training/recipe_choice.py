"""The recipe that a command means."""

from collections.abc import Mapping
from typing import Any

from outfit.core.project import Project
from outfit.core.recipes import AnyRecipe, named_recipe
from outfit.features.encoder_names import portable_name
from outfit.storage.versions import Stored, open_stored
from outfit.storage.workspace import Workspace


def resolve_recipe(name: str, project: Project, overrides: Mapping[str, Any]) -> AnyRecipe:
    """With its encoder named in a form that means the same on every node."""
    recipe = named_recipe(name, project.recipes, overrides)
    return recipe.model_copy(update={"encoder": recipe.encoder and portable_name(recipe.encoder)})


def workspace_project(workspace: Workspace) -> Project:
    """Without reading the dataset's tables."""
    return Project.from_stored(open_stored(workspace.dataset, "dataset").info["project"])


def tuned_settings(served: Stored | None, recipe: AnyRecipe, overrides: Mapping[str, Any]) -> dict[str, list[Any]]:
    """What tuning found for the served model and the user has not set since, as [value, the value it replaced]."""
    if served is None:
        return {}
    tuned = served.info.get("tuned", {})
    if "+" in served.info.get("run", ""):  # How format 1 marks a tuned model.
        tuned = {name: [served.info["recipe"][name], getattr(recipe, name)] for name in recipe.search_space}
    return {name: pair for name, pair in tuned.items() if name not in overrides and getattr(recipe, name) == pair[1]}

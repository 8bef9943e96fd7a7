"""`outfit train`: train a recipe on Ray Train's data-parallel workers."""

from typing import Annotated, Any

import typer

from jobs.command import RecipeOption, SetOption, WorkArgument, parse_overrides, run_command
from jobs.training.allocation import DeviceOption
from outfit.core.errors import OutfitError
from outfit.data.project_file import read_yaml_file
from outfit.storage.files import absolute
from outfit.storage.workspace import Workspace

AcceptWorseOption = Annotated[
    bool, typer.Option("--accept-worse", help="Put the new model live even if the served one is better.")
]


def train(
    work: WorkArgument,
    recipe: RecipeOption = "default",
    overrides: SetOption = None,
    settings: Annotated[str | None, typer.Option(metavar="FILE", help="Settings that `outfit tune` wrote.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Sized from the cluster unless given.")] = None,
    device: DeviceOption = "auto",
    force: Annotated[bool, typer.Option("--force", help="Train even if the model is up to date.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from random weights, not the served ones.")] = False,
    accept_worse: AcceptWorseOption = False,
) -> None:
    """Train a model. An interrupted run resumes, and a model whose inputs are unchanged is kept."""
    from jobs.stages import RayStages

    changes = (_read_settings(absolute(settings)) if settings else {}) | parse_overrides(overrides)
    RayStages(Workspace(work), device, workers).train(recipe, changes, force, fresh, accept_worse)


def _read_settings(uri: str) -> dict[str, Any]:
    settings = read_yaml_file(uri, "settings file")
    if not isinstance(settings, dict):
        raise OutfitError(f'{uri} must hold settings, one a line, such as "styles: 8".')
    return settings


if __name__ == "__main__":
    run_command(train)

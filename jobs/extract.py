"""`outfit extract`: encode the photos that are new or changed."""

from jobs.command import RecipeOption, SetOption, WorkArgument, parse_overrides, run_command
from jobs.training.allocation import DeviceOption
from outfit.core.console import console
from outfit.storage.workspace import Workspace
from outfit.training.recipe_choice import resolve_recipe, workspace_project


def extract(
    work: WorkArgument,
    recipe: RecipeOption = "default",
    overrides: SetOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Encode the photos that are new or changed, with the recipe's encoder."""
    from jobs.stages import RayStages

    workspace = Workspace(work)
    encoder_name = resolve_recipe(recipe, workspace_project(workspace), parse_overrides(overrides)).reader
    if encoder_name is None:
        console.print(f'Extract: skipped, since the recipe "{recipe}" uses no photos.')
    else:
        RayStages(workspace, device).extract(encoder_name)


if __name__ == "__main__":
    run_command(extract)

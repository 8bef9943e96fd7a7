"""`outfit run`: every stage from ingest to evaluation."""

from jobs.command import RecipeOption, SetOption, parse_overrides, run_command
from jobs.ingest import (
    DataOption,
    ForceOption,
    ImagesOption,
    ItemsOption,
    OrdersOption,
    OutfitsOption,
    OutOption,
    ProjectArgument,
    RulesOption,
)
from jobs.session import locked
from outfit.core.console import console
from outfit.core.recipes import PAICM
from outfit.storage.workspace import Workspace


def run(
    out: OutOption,
    project_file: ProjectArgument = None,
    data: DataOption = None,
    items: ItemsOption = None,
    outfits: OutfitsOption = None,
    orders: OrdersOption = None,
    images: ImagesOption = None,
    rules: RulesOption = None,
    recipe: RecipeOption = "default",
    overrides: SetOption = None,
    force: ForceOption = False,
) -> None:
    """Ingest, extract, train and evaluate. A stage whose inputs are unchanged is skipped."""
    from jobs.stages import RayStages
    from outfit.pipeline.ingesting import ingest_project

    workspace, changes = Workspace(out), parse_overrides(overrides)
    with locked(workspace):
        ingest_project(
            project_file,
            data,
            workspace,
            items=items,
            outfits=outfits,
            orders=orders,
            images=images,
            rules=rules,
            force=force,
        )
        RayStages(workspace).run(recipe, changes)
    if recipe != PAICM:
        console.print(f"\nTo try it:  outfit serve {workspace.model(recipe)}")


if __name__ == "__main__":
    run_command(run)

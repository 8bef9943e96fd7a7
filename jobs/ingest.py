"""`outfit ingest`: read a catalog and its outfits into a workspace. It needs no cluster."""

from typing import Annotated

import typer

from jobs.command import run_command
from outfit.core.styling import built_in_text
from outfit.storage.workspace import Workspace

ProjectArgument = Annotated[str | None, typer.Argument(metavar="[PROJECT.yaml]", help="The project file.")]
OutOption = Annotated[str, typer.Option("--out", metavar="WORK", help="The workspace: a folder or s3:// URI.")]
DataOption = Annotated[str | None, typer.Option("--data", metavar="DIR", help="Where relative paths start from.")]
ItemsOption = Annotated[str | None, typer.Option("--items", metavar="FILE", help="A table, feed or shop export.")]
OutfitsOption = Annotated[str | None, typer.Option("--outfits", metavar="FILE", help="A table of outfits.")]
OrdersOption = Annotated[str | None, typer.Option("--orders", metavar="FILE", help="An export of orders.")]
RulesOption = Annotated[str | None, typer.Option("--rules", metavar="FILE", help="Your own styling rules.")]
ImagesOption = Annotated[str | None, typer.Option("--images", metavar="DIR", help="The folder of photos.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Take data that is refused as too great a change.")]


def ingest(
    out: OutOption,
    project_file: ProjectArgument = None,
    data: DataOption = None,
    items: ItemsOption = None,
    outfits: OutfitsOption = None,
    orders: OrdersOption = None,
    images: ImagesOption = None,
    rules: RulesOption = None,
    force: ForceOption = False,
) -> None:
    """Read a catalog and its outfits into a workspace. Ordinary column names need no project file."""
    from outfit.pipeline.ingesting import ingest_project

    ingest_project(
        project_file,
        data,
        Workspace(out),
        items=items,
        outfits=outfits,
        orders=orders,
        images=images,
        rules=rules,
        force=force,
    )


def rules() -> None:
    """Print the built-in styling rules, to edit and give to `outfit run --rules`."""
    print(built_in_text(), end="")


if __name__ == "__main__":
    run_command(ingest)

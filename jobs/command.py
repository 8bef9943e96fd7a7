"""What every command shares: common options, and errors without a traceback."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from outfit.core.console import print_error
from outfit.core.errors import OutfitError
from outfit.core.yaml_input import parse_yaml

WorkArgument = Annotated[str, typer.Argument(metavar="WORK", help="The workspace: a folder or s3:// URI.")]
ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder, such as WORK/models/default.")]
RecipeOption = Annotated[str, typer.Option("--recipe", help="default, paper, or one from the project file.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe setting.")]


def parse_overrides(pairs: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise OutfitError(f'--set takes KEY=VALUE, not "{pair}".')
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides


def run_command(command: Callable[..., None], arguments: list[str] | None = None, name: str | None = None) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    try:
        app(arguments, prog_name=name)
    except (OutfitError, OSError) as error:
        print_error(f"error: {error}")
        sys.exit(1)
    except MemoryError:
        print_error("error: out of memory.")
        sys.exit(1)

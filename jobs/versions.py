"""`outfit versions` and `outfit rollback`. They need no cluster and no workspace."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from jobs.command import ModelArgument
from outfit.core.console import console
from outfit.storage.files import absolute
from outfit.storage.versions import WEIGHTS, model_versions


def versions(
    model: ModelArgument, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """List the versions that a model keeps, newest first."""
    current, kept = model_versions(absolute(model))
    rows = [
        {
            "version": stored.version,
            "live": stored == current,
            "published": f"{datetime.fromtimestamp(stored.time // 10**9, UTC):%Y-%m-%dT%H:%M:%SZ}",
            "weights": stored.origin(WEIGHTS),
            "change": stored.note,
        }
        for stored in kept
        if stored == current or not stored.changes_only_shop_state
    ]
    if as_json:
        print(json.dumps({"versions": rows}, indent=1))
        return
    console.print(f"      {'Version (UTC)':<24}{'Weights of':<24}Change")
    for row in rows:
        console.print(
            f"{'live' if row['live'] else '':<6}{row['version']:<24}{row['weights']:<24}{row['change']}".rstrip()
        )


def rollback(
    model: ModelArgument,
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The one before the last change, unless given.")
    ] = None,
    whole: Annotated[bool, typer.Option("--whole", help="With earlier weights, bring back their catalog too.")] = False,
) -> None:
    """Go back to an earlier version of a model. Decisions, public columns, storefront and style names stay."""
    from outfit.updates.rollback import describe_catalog_changes, roll_back

    previous, _ = model_versions(absolute(model))
    target, live = roll_back(absolute(model), to, whole)
    if previous and (lines := describe_catalog_changes(previous, live)):
        console.print("\n".join(["Changes to the served catalog:", *lines]))
    if live.version == target.version:
        console.print(f"{live.folder} is back at version {live.version}.")
    elif live.changes_only_shop_state:
        console.print(
            f"{live.folder} is now at version {live.version}: {target.version}, with today's decisions and settings."
        )
    else:
        console.print(
            f"{live.folder} is now at version {live.version}: the weights of {target.version}, with today's catalog.\n"
            f"For that version's catalog too: outfit rollback MODEL --to {target.version} --whole"
        )

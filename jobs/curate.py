"""`outfit curate`: a merchandiser's decisions. It needs no cluster and no workspace, and loads no weights."""

import csv
import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from jobs.command import ModelArgument, run_command
from outfit.core.console import console
from outfit.core.errors import OutfitError
from outfit.core.results import Decision
from outfit.requests import CurateRequest
from outfit.storage.files import absolute, write_bytes
from outfit.storage.versions import open_stored

SHOWN = 20


def _ids(help_text: str, metavar: str = "ID,ID,...") -> Any:
    return typer.Option(metavar=metavar, help=f"{help_text} Repeat it for several.")


def curate(
    model: ModelArgument,
    approve: Annotated[list[str] | None, _ids("A look to show first on its items' pages.")] = None,
    reject: Annotated[list[str] | None, _ids("A look never to offer again.")] = None,
    edit: Annotated[list[str] | None, _ids("A look to take away, for the one given by --to.")] = None,
    to: Annotated[list[str] | None, _ids("The look to approve in its place.")] = None,
    ban: Annotated[list[str] | None, _ids("An item never to put in a look, or a pair.", "ID[,ID]")] = None,
    undo: Annotated[list[str] | None, _ids("A decision's items, or its look's or its own id.")] = None,
    restore: Annotated[list[str] | None, _ids("The id of an undone decision that should hold again.", "ID")] = None,
    overrule: Annotated[bool, typer.Option("--overrule", help="Confirm contradicting earlier decisions.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Also list overruled and undone decisions.")] = False,
    file: Annotated[str | None, typer.Option(metavar="TABLE", help="A table of decisions to add.")] = None,
    export: Annotated[str | None, typer.Option(metavar="FILE.csv", help="Write the decisions to a table.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP endpoint would answer.")] = False,
) -> None:
    """Approve, edit, reject or ban, or undo that. With no option, list the decisions. A running server follows."""
    from outfit.curation.tables import export_decisions
    from outfit.model.decisions import Decisions, list_decisions

    if len(edit or []) != len(to or []):
        raise OutfitError("Each --edit needs a --to: the look as it was, and as it should be.")
    if export and not export.lower().endswith(".csv"):
        raise OutfitError(f"--export writes CSV, so give a name that ends in .csv, not {export}.")
    given = {"approve": approve, "reject": reject, "ban": ban, "undo": undo}
    fields: dict[str, Any] = {name: list(map(_split, looks)) for name, looks in given.items() if looks}
    fields |= (
        {"edit": [{"items": _split(a), "to": _split(b)} for a, b in zip(edit, to or [], strict=True)]} if edit else {}
    )
    if fields or file or restore:
        _decide(
            model, fields | {"restore": restore or [], "overrule": overrule or None, "dry_run": dry_run}, file, as_json
        )
        if not export:
            return
    stored = open_stored(model, "model")
    decisions = Decisions.read(stored)
    if export:
        write_bytes(absolute(export), export_decisions(decisions))
        if not as_json:
            overruled_count = len(decisions.log) - len(decisions.standing)
            suffix = f", and {overruled_count:,} that are marked as overruled" if overruled_count else ""
            console.print(f"Wrote {len(decisions.standing):,} decisions to {export}{suffix}.")
        return
    listed = list_decisions(decisions.with_states if history else decisions.standing)[::-1]
    if as_json:
        print(
            json.dumps(
                {"decisions": list(map(vars, listed)), "total": len(listed), "model_version": stored.version},
                indent=1,
            )
        )
    else:
        _print_decisions(listed)
        console.print(f"{len(decisions.standing):,} decisions hold. --export writes them all to a table.")
        if inactive_count := len(decisions) - len(listed):
            console.print(f"{inactive_count:,} more are overruled or undone. --history lists them too.")


def _decide(model: str, fields: dict[str, Any], file: str | None, as_json: bool) -> None:
    from outfit.curation import deciding
    from outfit.data.tables import named_content

    name, table = named_content(file) if file else ("", None)
    curated = deciding.curate(model, CurateRequest.parse(fields | {"table": table}), table_name=name)
    if as_json:
        print(json.dumps(asdict(curated), indent=1))
        return
    for decisions in (curated.undone, curated.overruled, curated.decided):
        _print_decisions(decisions)
    done = deciding.summarize_changes(curated.decided, curated.undone)
    if fields["dry_run"] or not done:
        ending = f"{'A dry run: nothing' if fields['dry_run'] else 'Nothing'} was changed."
    else:
        ending = f"{done}. {model} is now at version {curated.model_version}. --undo takes a decision back."
    console.print("\n".join([*curated.notes, ending]))


def _print_decisions(decisions: list[Decision]) -> None:
    for each in decisions[:SHOWN]:
        instead = f", in place of {','.join(each.instead_of)}" if each.instead_of else ""
        state = "" if each.state == "active" else f"  ({each.state}: {each.decision_id})"
        console.print(f"{each.time}  {each.decision:<8}{each.look_id}  {','.join(each.item_ids)}{instead}{state}")
    if len(decisions) > SHOWN:
        console.print(f"and {len(decisions) - SHOWN:,} more")


def _split(text: str) -> list[str]:
    """An id that holds a comma goes in double quotes, as in a CSV file."""
    return [
        name.strip() for name in next(csv.reader([text.replace("\n", ",")], skipinitialspace=True), []) if name.strip()
    ]


if __name__ == "__main__":
    run_command(curate)

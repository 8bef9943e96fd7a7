"""`outfit update`: add, change or remove items in a model. It needs no cluster and no workspace."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobs.command import ModelArgument, run_command
from jobs.ingest import ImagesOption
from outfit.core.console import console, working
from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.data.project_file import load_project
from outfit.data.public import check_public, shown_settings
from outfit.data.setting_changes import describe_setting_changes
from outfit.storage.files import absolute, write_bytes
from outfit.storage.locks import folder_lock
from outfit.storage.versions import open_stored

if TYPE_CHECKING:
    from outfit.data.sheet import Findings
    from outfit.model.model import Model
    from outfit.updates.apply import Update


def update(
    model: ModelArgument,
    items: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table or feed. An id and one other column are enough.")
    ] = None,
    images: ImagesOption = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="ID", help="An item to remove. Repeat for more.")] = None,
    restore: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A removed item that feeds may add again. Repeat for more.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="FILE lists all that is for sale; the rest is sold out.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(metavar="PROJECT.yaml", help="Use its columns, slots, photos, public and storefront.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Apply a change that is refused as too large.")] = False,
) -> None:
    """Add, change or remove items in a model, without retraining. Only new or changed photos are encoded."""
    update_model(
        model,
        items,
        images=images,
        remove=remove,
        restore=restore,
        full=full,
        project_file=project,
        dry_run=dry_run,
        force=force,
    )


def update_model(
    model_directory: str,
    items: str | None = None,
    *,
    images: str | None = None,
    remove: list[str] | None = None,
    restore: list[str] | None = None,
    full: bool = False,
    project_file: str | None = None,
    dry_run: bool = False,
    force: bool = False,
) -> str:
    """Apply the changes, and return the model's version. It stays the same if nothing changes."""
    if not items and (full or not (remove or restore or project_file)):
        raise OutfitError("Give a table or feed with --items, or an id with --remove.")
    directory = open_stored(model_directory, "model").folder

    from outfit.data.sheet import Findings
    from outfit.model.model import Model

    # Held from the first reading, since the changes are worked out against it.
    with working("Updating the catalog"), folder_lock(directory):
        model, findings = Model.load(directory), Findings()
        stated = load_project(project_file) if project_file else None
        project = model.shop_state.project
        if stated:
            merged = model.shop_state.apply_update(stated, timestamp=0).project
            if setting_changes := describe_setting_changes(project, merged):
                check_public(stated, model.catalog.items.column_names)
                findings.notes += setting_changes
            project = stated.model_copy(update={"images": project.images, **shown_settings(merged)})
        planned = _plan(model, project, findings, items, images, remove or [], restore or [], full)
        for line in [*findings.describe(), *(["Changes:"] if planned.difference else []), *planned.difference.lines()]:
            console.print(line)
        refusal = None if force else planned.doubt
        if dry_run:
            console.print(f"A dry run: nothing was changed.{f' {refusal} That needs --force.' if refusal else ''}")
            return model.stored.version
        write_bytes(report := f"{directory}/update.csv", findings.to_csv())
        if findings.rows:
            console.print(f"Every such row is in {report}")
        if refusal:
            raise OutfitError(f"Nothing was changed. {refusal} If the file is whole and this is meant, add --force.")
        version = planned.publish(stated)
    if version == model.stored.version:
        console.print(f"Nothing changed: {directory} stays at version {version}.")
    else:
        hint = " `outfit rollback` undoes the changes to the catalog." if planned.difference else ""
        console.print(f"{directory} is now at version {version}.{hint}")
    return version


def _plan(
    model: Model,
    project: Project,
    findings: Findings,
    items: str | None,
    images: str | None,
    remove: list[str],
    restore: list[str],
    full: bool,
) -> Update:
    import pyarrow as pa
    import pyarrow.compute as pc

    from outfit.updates.apply import Update
    from outfit.updates.changed_photos import encode_changed_photos
    from outfit.updates.changes import Changes, whole_items
    from outfit.updates.feed import read_changes
    from outfit.updates.rebuild import NewPhotos

    current = model.catalog.items
    if not items:
        return Update.plan(model, Changes(current.select(["item_id"])[:0], remove), restore=restore)
    removed_items = model.removed_items.restore(restore)
    rows = read_changes(absolute(items), current, project, findings, images and absolute(images), full, removed_items)
    rows = rows.without(pc.is_in(rows["item_id"], pa.array(whole_items(model.catalog, remove), pa.string())))
    rows, changed = encode_changed_photos(rows, model, project, findings)
    photos = NewPhotos.of(changed.item_ids, changed.encoded, changed.hashes) if changed.encoded else None
    return Update.plan(model, Changes(rows.table, remove, full), photos, restore)


if __name__ == "__main__":
    run_command(update)

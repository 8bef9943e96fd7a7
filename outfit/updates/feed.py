"""What a table or feed changes in an existing catalog. It may be partial, down to an id and one other column."""

import posixpath
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError, did_you_mean
from outfit.core.project import ItemSource, Project
from outfit.data.audiences import with_stated_audiences
from outfit.data.categories import assign_slots, without_unworn
from outfit.data.currencies import catalog_currencies, currency_in, main_currency
from outfit.data.dataset import ITEM_SCHEMA, SLOT_HINTS
from outfit.data.folding import as_items
from outfit.data.image_folder import at_address, choose_folder, find_photos
from outfit.data.items import ROLE_NAMES, Roles, standardise
from outfit.data.locations import convert_source_status
from outfit.data.outfits import nearest_matches, require_known
from outfit.data.publication import PUBLISHED, ROW_TYPE
from outfit.data.roles import UpdateTarget, find_roles
from outfit.data.sheet import Column, Findings, Sheet, name_key
from outfit.data.shops.exports import read_products
from outfit.data.shops.woocommerce import NUMERIC_ID
from outfit.data.sizes import SIZE_COLUMNS, items_by_sku
from outfit.model.removed_items import RemovedItems
from outfit.updates.changes import COMPLETE, KEEP_STOCK
from outfit.updates.product_changes import find_unlisted_colours, inherit_product_status


def read_changes(
    path: str,
    current: pa.Table,
    project: Project,
    findings: Findings,
    images: str | None = None,
    full: bool = False,
    removed_items: RemovedItems | None = None,
) -> Sheet:
    """A row for each item that the file names, in the catalog's columns. A null cell means no change.

    The size columns hold just the sizes that the file names.
    """
    source = project.items.model_copy(update={"path": path, "sheet": None})
    sheet = convert_source_status(read_products(source, findings))
    if ROW_TYPE in sheet and NUMERIC_ID in sheet:  # Only ingest needs it, to match orders.
        sheet = replace(sheet, table=sheet.table.drop_columns(NUMERIC_ID))
    currency = main_currency(catalog_currencies(current)) or currency_in(project.storefront.currency or "")
    roles = find_roles(sheet, source, findings, currency, UpdateTarget(current, full))
    rows, roles = standardise(*_choose_id_column(sheet, roles, current, findings), project, findings, currency)
    # A shop system exports its sold-out products too, and an invalid stock value may mean sold out.
    keeps_stock = ROW_TYPE in rows or any(
        pc.any(pc.and_(rows[name].is_valid(), rows["in_stock"].is_null())).as_py() for name in roles["stock"]
    )
    rows = as_items(rows, roles, findings, current, is_update=True)
    rows = inherit_product_status(rows, current)
    unlisted_colours = find_unlisted_colours(rows, current, findings)

    can_add_items = bool(roles["image"] or roles["category"] or roles["slot"] or images)
    if removed_items:
        is_removed = removed_items.compute_mask(rows.table, current["item_id"])
        # A file of only new items asks for them explicitly. Any other file merely has not dropped the removed ones.
        if can_add_items and not full and _is_new(rows, current).all():
            findings.add("Removed items that this file adds again", rows, is_removed, rows["item_id"])
        else:
            findings.add("Rows left out, as removed items; --restore ID adds one", rows, is_removed, rows["item_id"])
            rows = rows.without(is_removed)

    if can_add_items:
        rows = _with_audiences(rows, roles, current, findings)
        rows = _with_photos(rows, current, images, [posixpath.dirname(path), project.images], findings)
        rows = without_unworn(_with_slots(rows, roles, current, project, findings), findings)
    else:
        known, unknown = current["item_id"].to_pylist(), _is_new(rows, current)
        names = rows["item_id"].filter(unknown).to_pylist()
        if unknown.all() or full:
            require_known(rows, "item_id", unknown, known)
        findings.add("Rows left out, with an unknown id", rows, unknown, rows["item_id"], nearest_matches(names, known))
        rows = rows.without(unknown)
    if full and _is_new(rows, current).all():
        raise OutfitError(f"{sheet.name} lists none of the catalog's items, so --full would mark them all as sold out.")

    columns = _catalog_columns(rows, roles, current, source, findings)
    if not full and not {name_key(name) for name in columns} - {"itemid", *map(name_key, roles["id"])}:
        raise OutfitError(f"{sheet.name} has ids, and none of the catalog's other columns. {sheet.describe_columns()}")
    if ROW_TYPE in rows:
        columns[COMPLETE] = pc.equal(rows[ROW_TYPE], "complete")
    if keeps_stock and full:
        columns[KEEP_STOCK] = pa.repeat(True, len(rows))
    if not len(unlisted_colours):
        return replace(rows, table=pa.table(columns))
    table = pa.concat_tables([pa.table(columns), unlisted_colours.table], promote_options="default")
    return Sheet(rows.name, table, np.concatenate([rows.lines, unlisted_colours.lines]))


def _choose_id_column(sheet: Sheet, roles: Roles, current: pa.Table, findings: Findings) -> tuple[Sheet, Roles]:
    """Of several id columns, such as "ID" and "SKU", put first the one that has the most of the catalog's ids."""
    if len(roles["id"]) < 2:
        return sheet, roles
    known = pa.array([*current["item_id"].to_pylist(), *items_by_sku(current)], pa.string())
    is_known = {name: pc.is_in(sheet[name], known) for name in roles["id"]}
    best, *others = sorted(roles["id"], key=lambda name: (-pc.sum(is_known[name]).as_py(), -sheet[name].null_count))
    if best != roles["id"][0]:
        findings.notes.append(
            f'The column "{best}" is read as the id, because it matches the catalog better than "{others[0]}".'
        )
    # A product with no SKU is in the catalog under its other id.
    ids = pc.coalesce(sheet[best], *(pc.if_else(is_known[name], sheet[name], None) for name in others))
    # The displaced columns hold another system's ids, which must not overwrite the catalog's columns of those names.
    displaced = roles["id"][: roles["id"].index(best)]
    sheet = replace(sheet, table=sheet.table.drop_columns(displaced)).with_columns({best: ids})
    return sheet, roles | {"id": roles["id"][len(displaced) :]}


def _catalog_columns(
    rows: Sheet, roles: Roles, current: pa.Table, source: ItemSource, findings: Findings
) -> dict[str, Column]:
    """The file's columns under the catalog's names, and then those that are new to it."""
    columns = {name: rows[name] for name in (*ITEM_SCHEMA.names, *SIZE_COLUMNS) if name in rows}
    if rows.get(PUBLISHED).null_count < len(rows):
        columns[PUBLISHED] = rows[PUBLISHED]
    rows = replace(rows, table=rows.table.drop_columns([name for name in (PUBLISHED, ROW_TYPE) if name in rows]))
    # The file's column for each of the user's own: the one of that name, or else the one that has its role.
    sources = {name_key(name): name for name in rows.table.column_names}
    for role, given in source.columns.model_dump(exclude_none=True).items():
        if given and role != "id" and roles[role] and roles[role][0] in rows:
            sources.setdefault(name_key(given if isinstance(given, str) else given[0]), roles[role][0])
    own = {
        name: sources.get(name_key(name))
        for name in current.column_names
        if name not in (*ITEM_SCHEMA.names, PUBLISHED)
    }
    # What a role has read is in the catalog's own columns, apart from these.
    read = {name for role, names in roles.items() if role not in ("link", "currency") for name in names[:1]}
    read |= {*columns, *filter(None, own.values()), *roles["id"], *roles["group"], *roles["stock"], *roles["status"]}
    new = [name for name in rows.table.column_names if name not in read and rows[name].null_count < len(rows)]
    known = [*current.column_names, *(names[0] for names in ROLE_NAMES.values()), "stock", "quantity", "color"]
    has_known = bool({*columns, *(name for name in own if own[name])} - {"item_id", *roles["id"]})
    hints = {name: "" if name in known else did_you_mean(name, known) for name in new if name != SLOT_HINTS}
    for name, hint in hints.items():
        if hint and not has_known:
            raise OutfitError(f'{rows.name} has none of the catalog\'s columns, and "{name}" looks misspelt.{hint}')
        findings.notes.append(f'The catalog gains the column "{name}".{hint}')
    own |= {name: name for name in new}
    return columns | {name: rows[theirs].cast(pa.string()) for name, theirs in own.items() if theirs}


def _is_new(rows: Sheet, current: pa.Table) -> np.ndarray:
    return ~np.asarray(pc.is_in(rows["item_id"], current["item_id"]))


def _with_audiences(rows: Sheet, roles: Roles, current: pa.Table, findings: Findings) -> Sheet:
    """A title's hint must not overrule what the catalog has been told, so only new items are read for one."""
    stated, is_new = with_stated_audiences(rows, roles["category"], findings), _is_new(rows, current)
    names = [name for name in ("gender", "age_group") if name in stated]
    return rows.with_columns({name: pc.if_else(is_new, stated[name], rows.get(name)) for name in names})


def _with_slots(rows: Sheet, roles: Roles, current: pa.Table, project: Project, findings: Findings) -> Sheet:
    """Slots for new items, and for those that the file gives another category or slot."""
    before = current.take(pc.index_in(rows["item_id"], current["item_id"]))
    stated = pc.coalesce(*(rows.get(name) for name in (*roles["category"], "slot")))
    finest = pc.replace_substring_regex(stated, r"^.*>\s*", "")
    same = pc.equal(pc.utf8_lower(finest), pc.utf8_lower(before["category"]))
    # An item in "other" may have been waiting for its category to be mapped.
    same = pc.and_(same, pc.not_equal(before["slot"], "other")).fill_null(False)
    needed = _is_new(rows, current) | np.asarray(pc.and_not(stated.is_valid(), same))
    needed |= np.asarray(rows.get("slot").is_valid())
    slotted = assign_slots(rows.without(~needed), roles["category"], project.slots, findings, current)
    places = pa.array(needed.cumsum() - 1, mask=~needed)
    # A slot alone moves an item, and leaves its category.
    category = slotted["category"].take(places)
    category = category if roles["category"] else pc.coalesce(before["category"], category)
    columns = {name: slotted[name].take(places) for name in ("slot", SLOT_HINTS) if name in slotted}
    return rows.with_columns(columns | {"category": category})


def _with_photos(
    rows: Sheet, current: pa.Table, images: str | None, others: list[str | None], findings: Findings
) -> Sheet:
    """Photos for the rows that name one. A new item's is looked for by its id if there is no image column."""
    is_new = _is_new(rows, current)
    needed = is_new | np.asarray(rows.get("image").is_valid())
    named, images = at_address(rows.without(~needed), images)
    if not images:
        named, others[-1] = at_address(named, others[-1])
    # A catalog with no URLs was read from local copies, and so are its updates.
    local_copies = bool(images) or not pc.any(pc.starts_with(current["image"], "http")).as_py()
    folder = choose_folder(named, images, *filter(None, others), local_copies=local_copies)
    found = find_photos(named, folder, findings, local_copies)
    rows = rows.with_columns({"image": found["image"].take(pa.array(needed.cumsum() - 1, mask=~needed))})
    no_photo = is_new & np.asarray(rows["image"].is_null())
    findings.add("New items left out, with no photo", rows, no_photo, rows["item_id"])
    return rows.without(no_photo)

"""From a project's files to a dataset."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.data.audiences import with_stated_audiences
from outfit.data.categories import assign_slots, without_unworn
from outfit.data.colourways import STYLE_NAMES
from outfit.data.currencies import currency_in
from outfit.data.dataset import OUTFIT_SCHEMA, Dataset
from outfit.data.folding import BETWEEN_VALUES, as_items
from outfit.data.image_folder import at_address, choose_folder, find_photos, require_photos
from outfit.data.items import (
    Roles,
    drop_strays,
    find_tags,
    in_catalog_order,
    standardise,
)
from outfit.data.lexicon import SKIP
from outfit.data.orders import read_bought_pairs
from outfit.data.outfit_tables import read_memberships
from outfit.data.outfits import join_outfits
from outfit.data.polyvore import question_files, read_research_set
from outfit.data.project_file import load_rules
from outfit.data.public import check_public
from outfit.data.publication import ROW_TYPE, compute_published_mask, inherit_status, unpublish_disabled_items
from outfit.data.roles import find_roles
from outfit.data.sheet import Findings, Sheet
from outfit.data.shops.exports import read_products
from outfit.data.sizes import items_by_sku, skus_of
from outfit.data.splits import complete_splits


@dataclass(frozen=True)
class Ingested:
    dataset: Dataset
    findings: Findings
    questions: dict[str, bytes] = field(default_factory=dict)  # Official questions, by file name.


def read_project(project: Project, current: pa.Table | None = None) -> Ingested:
    """`current` is the catalog that was read before, whose items keep their ids."""
    findings, source = Findings(), project.items
    rules = {"rules": load_rules(project.rules)} if isinstance(project.rules, str) else {}
    own_slots: dict[str, str] = dict(project.slots)
    research = read_research_set(source.path)
    if research:
        source = source.model_copy(update={"decimal": "."})
        # Official questions ask about make-up and furniture too, so the model has to know them.
        unworn = "other" if research.questions else SKIP
        own_slots = {name: unworn if slot == SKIP else slot for name, slot in research.slots.items()} | own_slots

    sheet = research.items if research else read_products(source, findings)
    roles = find_roles(sheet, source, findings, currency_in(project.storefront.currency or ""))
    items, roles = standardise(sheet, roles, project.model_copy(update={"items": source}), findings)
    items = drop_strays(as_items(items, roles, findings, current), roles, findings)
    items = _resolve_status(items, current, findings)
    items = with_stated_audiences(items, roles["category"], findings)
    everything = assign_slots(items, roles["category"], own_slots, findings)
    named = without_unworn(everything, findings)
    if not len(named):
        raise OutfitError("\n".join([f"{sheet.name} has nothing to wear.", *findings.describe()]))

    named, images = at_address(named, project.images)
    folder = choose_folder(named, images, research.root if research else posixpath.dirname(source.path))
    items = find_photos(named, folder, findings, local_copies=bool(images))
    require_photos(items, named, folder)

    outfits = OUTFIT_SCHEMA.empty_table()
    known, ambiguous = _names_of_items(everything, roles) if research or project.outfits or project.orders else ({}, [])
    if research or project.outfits:
        if project.outfits:
            members = read_memberships(project.outfits, known, findings)
        elif research:
            members = research.members
        guessed = pc.is_in(members["item"], pa.array(ambiguous, pa.string()))
        findings.add("Outfit items that name several colours, taken as the first", members, guessed, members["item"])
        outfits = join_outfits(members, known, _by_item(items, "slot"), findings)
        # Maryland lists a product again for each outfit that it is in.
        products = _by_item(items, "product_id") if research and "product_id" in items else {}
        outfits = complete_splits(outfits, findings, products)

    if project.orders:
        bought = read_bought_pairs(project.orders, known, in_catalog_order(items.table), findings)
        outfits = pa.concat_tables([outfits, bought]).combine_chunks()

    check_public(project, in_catalog_order(items.table).column_names)
    stored = project.model_copy(update={"images": folder.root if images == project.images else project.images} | rules)
    dataset = Dataset(in_catalog_order(items.table), outfits, find_tags(items, roles, source), stored)
    questions = question_files(research.questions, set(items["item_id"].to_pylist()), findings) if research else {}
    return Ingested(dataset, findings, questions)


def _resolve_status(items: Sheet, current: pa.Table | None, findings: Findings) -> Sheet:
    table = items.table.drop_columns([ROW_TYPE] if ROW_TYPE in items else [])
    table = unpublish_disabled_items(inherit_status(table, current))
    is_hidden = ~compute_published_mask(table)
    findings.add("Unpublished items, which are stored and never shown", items, is_hidden, items["item_id"])
    return replace(items, table=table)


def _by_item(items: Sheet, column: str) -> dict[str, str]:
    return dict(zip(items["item_id"].to_pylist(), items[column].to_pylist(), strict=True))


def _names_of_items(items: Sheet, roles: Roles) -> tuple[dict[str, str], list[str]]:
    """What outfits may call each item: its id, a size's SKU, another id column or its group. Also, names of several."""
    ids = items["item_id"].to_pylist()
    known = items_by_sku(items.table) | dict(zip(ids, ids, strict=True))
    skus = Counter(sku for listed in skus_of(items.table) for sku in listed)
    ambiguous = [sku for sku, count in skus.items() if count > 1]
    for column in items.find([*roles["id"][1:], *roles["group"], *STYLE_NAMES[:3]]):
        cells = zip(items[column].to_pylist(), ids, strict=True)
        named = [(name, item) for cell, item in cells if cell for name in cell.split(BETWEEN_VALUES)]
        counts = Counter(name for name, _ in named)
        ambiguous += [name for name, count in counts.items() if count > 1 and name not in known]
        for name, item in named:
            known.setdefault(name, item)
    return known, ambiguous

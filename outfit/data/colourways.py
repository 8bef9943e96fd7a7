"""Which rows are sizes of one item. An item is one colour of one product."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.data.items import Roles
from outfit.data.publication import ENABLED, PUBLISHED
from outfit.data.sheet import Column, Findings, Sheet, loosely, map_distinct, name_key
from outfit.data.values import NO_VALUE

PLACEHOLDERS = {*NO_VALUE, "0", "default", "undefined"}
# A shop system's reader puts here what sets an item apart within its product, which may be more than a colour.
VARIETY = "(variety)"
TITLE_SIZE = "(size)"
# Columns that name a row's product. Unlike a feed's group, they give an item no new id.
STYLE_NAMES = [
    "parent_sku",
    "parent_id",
    "parent",
    "style_id",
    "style_code",
    "style_number",
    "product_id",
    "product_code",
]
SIZES = r"[2-6]?X{0,3}[SL]|M|(?:X{1,2}-?)?(?:Small|Large)|Medium|One Size|(?:(?:EU|UK|US|W) ?)?(?:0|[1-9]\d?)(?:[.,]5)?"
SIZE = re.compile(rf"(?:{SIZES})(?:\s*/\s*(?:{SIZES}))?", re.IGNORECASE)
SIZE_IN_TITLE = rf"(?i)(?:[-,/(\x{{2013}}] ?| size | )(?P<size>{SIZES})\)?$"
BEFORE_SIZE = " ,:/(-\u2013\u2014"


def with_title_sizes(rows: Sheet, roles: Roles) -> tuple[Sheet, Roles]:
    """With no column of sizes, rows that share a photo may still end their titles in one."""
    if roles["size"] or "title" not in rows or "image" not in rows or not (shared := _repeats(rows["image"])).any():
        return rows, roles
    sizes = pc.struct_field(pc.extract_regex(pc.if_else(shared, rows["title"], None), SIZE_IN_TITLE), "size")
    if sizes.null_count == len(sizes):
        return rows, roles
    return rows.with_columns({TITLE_SIZE: sizes}), roles | {"size": [TITLE_SIZE]}


def has_variants(rows: Sheet, roles: Roles) -> bool:
    return bool(roles["group"] or roles["size"] or _shared_by_colours(rows).any())


def without_parents(rows: Sheet, roles: Roles, findings: Findings) -> Sheet:
    """A row that other rows name as their product is no item. What they lack, they take from it."""
    ids, sizes = rows["item_id"].combine_chunks(), rows.get(next(iter(roles["size"]), None))
    named = pc.coalesce(*(rows.get(name) for name in (*roles["group"], *rows.find(STYLE_NAMES[:3]), None)))
    parents = pc.index_in(pc.if_else(pc.not_equal(named, ids), named, None), ids)
    # The first variant may lend its id to the group, and then has a size or a colour as the others do.
    is_bare = pc.if_else(sizes.is_valid(), sizes.take(parents).is_null(), rows.get("colour").take(parents).is_null())
    parents = pc.if_else(is_bare, parents, None)
    if parents.null_count == len(parents):
        return rows
    own = {"item_id", "in_stock", *roles["id"], *roles["size"], *roles["stock"], *roles["group"]}
    inherited = {
        name: pc.coalesce(rows[name], rows[name].take(parents)) for name in rows.table.column_names if name not in own
    }
    if ENABLED in rows:
        is_parent_disabled = pc.invert(rows[ENABLED].take(parents)).fill_null(False)
        inherited[PUBLISHED] = pc.if_else(is_parent_disabled, False, inherited[PUBLISHED])
    is_parent = np.isin(np.arange(len(rows)), parents.drop_null())
    findings.notes.append(
        f"{is_parent.sum():,} parent rows are no items. Their variants took what they lacked from them."
    )
    return rows.with_columns(inherited).without(is_parent)


def name_colourways(variants: Sheet, roles: Roles, findings: Findings) -> list[str]:
    """The id of the item that each row is a size of: "<group>-<colour>", or else that of its first row."""
    ids = variants["item_id"].to_pylist()
    first = {role: variants.get(next(iter(roles[role]), None)) for role in ("group", "size", "category")}
    groups = pc.coalesce(
        first["group"], pc.if_else(_shared_by_colours(variants), variants["item_id"], None)
    ).to_pylist()
    sizes, photos = first["size"].to_pylist(), variants.get("image").to_pylist()
    categories = map_distinct(first["category"], name_key, pa.string()).to_pylist()
    colours = map_distinct(variants.get(VARIETY if VARIETY in variants else "colour"), slug, pa.string()).to_pylist()

    # A real group is one product, so two photos of one colour differ in size and not in category.
    false_groups = {group for group in set(groups) if group is None or name_key(group) in PLACEHOLDERS}
    first_seen: dict[Hashable, tuple[str | None, str]] = {}
    for group, colour, size, category, photo in zip(groups, colours, sizes, categories, photos, strict=True):
        if photo and group:
            first_category, first_photo = first_seen.setdefault((group, colour), (category, photo))
            _, size_photo = first_seen.setdefault((group, colour, size), (category, photo))
            if size_photo != photo or (first_photo != photo and first_category != category):
                false_groups.add(group)
    mixed = [group is not None and group in false_groups for group in groups]
    findings.add(
        "Rows whose group id is not one product's, grouped by photo", variants, mixed, pa.array(groups, pa.string())
    )

    members: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
    owners = _owners(variants, roles, list(zip(colours, sizes, strict=True)))
    for row, group in enumerate(groups):
        alone = group in false_groups
        members[(None, colours[row], categories[row], owners[row]) if alone else (group, colours[row])].append(row)

    names, taken, given = list(ids), set(ids), set()
    titles = variants.get("title").to_pylist()
    for (group, colour, *_), rows in members.items():
        if group is None and not _are_sizes(rows, ids, sizes, titles):
            continue
        name = "-".join(filter(None, (group, colour))) if group else ids[rows[0]]
        while name in given or (name in taken and all(ids[row] != name for row in rows)):
            name += "_"
        # Without sizes, rows of one id are duplicates, and are reported as such.
        if group or sizes[rows[0]]:
            given.add(name)
        for row in rows:
            names[row] = name
    return names


def _owners(variants: Sheet, roles: Roles, colours_and_sizes: list[tuple[str | None, str | None]]) -> list[str]:
    """What sizes with no group have in common: a style or an id that has each size once, or else a photo."""
    ids = variants["item_id"]
    owners = pc.coalesce(variants.get("image"), ids).to_pylist()
    styles = [
        map_distinct(variants[name], loosely, pa.string())
        for name in variants.find(STYLE_NAMES)
        if name != roles["id"][0]
    ]
    for cells in (ids, *styles[:1]):
        rows = np.flatnonzero(_repeats(cells)).tolist()
        names = cells.take(pa.array(rows, pa.int64())).to_pylist()
        counts = Counter((name, *colours_and_sizes[row]) for row, name in zip(rows, names, strict=True))
        unfit = {name for (name, _, size), count in counts.items() if count > 1 or not size}
        for row, name in zip(rows, names, strict=True):
            owners[row] = owners[row] if name in unfit else name
    return owners


def _are_sizes(rows: list[int], ids: list[str], sizes: list[str | None], titles: list[str | None]) -> bool:
    """Products that share a stand-in photo repeat a size, or differ in their names."""
    if len(rows) == 1:
        return True
    names = {loosely(title) for row in rows if (title := without_size(titles[row], sizes[row]))}
    is_one_name = (
        len(names) < 2
        or len({ids[row] for row in rows}) == 1
        or len({" ".join(re.findall(r"\w+", name)[:2]) for name in names}) == 1
    )
    return is_one_name and len({sizes[row] for row in rows} - {None}) == len({(ids[row], sizes[row]) for row in rows})


def _repeats(cells: Column) -> np.ndarray:
    counts = pc.value_counts(cells.drop_null())
    return np.array(pc.is_in(cells, counts.field("values").filter(pc.greater(counts.field("counts"), 1))), bool)


def _shared_by_colours(rows: Sheet) -> np.ndarray:
    """The rows whose id is a product's, since it comes in several colours."""
    if "colour" not in rows or not (repeated := _repeats(rows["item_id"])).any():
        return np.zeros(len(rows), bool)
    some = pa.table({"id": rows["item_id"], "colour": map_distinct(rows["colour"], slug, pa.string())}).filter(repeated)
    counts = some.group_by("id").aggregate([("colour", "count_distinct")]).filter(pc.field("colour_count_distinct") > 1)
    return np.array(pc.is_in(rows["item_id"], counts["id"].combine_chunks()), bool)


def slug(colour: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", colour.casefold()))


def without_size(title: str | None, size: str | None) -> str | None:
    """Drop the size from "Linen shirt - M", "Linen shirt (M)", "Linen shirt-M-Red" and the like."""
    if not title or not size:
        return title
    head, found, tail = title.rpartition(size)
    if found and tail in ("", ")") and head != head.rstrip(BEFORE_SIZE):
        return re.sub(r"\bsize$", "", head.rstrip(BEFORE_SIZE), flags=re.IGNORECASE).rstrip(BEFORE_SIZE) or title
    return next(
        (
            title.replace(f"{mark}{size}{mark}", mark)
            for mark in (" - ", " / ", ", ", "-")
            if f"{mark}{size}{mark}" in title
        ),
        title,
    )

"""Products with their variants, as one plain row for each variant, under a Google feed's column names."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError
from outfit.data.colourways import SIZE, VARIETY
from outfit.data.publication import ENABLED, PUBLISHED, ROW_TYPE
from outfit.data.sheet import Column, Findings, Sheet, loosely, name_key, plain

COLOUR_OPTION = re.compile(r"colou?r|shade|farbe|couleur|coloris|kleur|färg|farve|^cor$", re.IGNORECASE)
SIZE_OPTION = re.compile(r"size|length|waist|width|gr(ö|oe)(ß|ss)e|länge|taille|pointure|talla|maat", re.IGNORECASE)
BATCH_ROWS = 10_000

Row = dict[str, str]


@dataclass
class Variant:
    line: int
    fields: Row  # What it does not have is its product's.
    options: Row = field(default_factory=dict)
    enabled: bool | None = None  # None if the export does not say.

    def __post_init__(self) -> None:
        self.options = {loosely(name): value for name, value in self.options.items()}


@dataclass
class Product:
    key: str | None  # None for one that stands alone, and keeps its own id.
    fields: Row
    variants: list[Variant]
    gallery: list[tuple[str, str]] = field(default_factory=list)  # Each photo with its alt text.
    published: bool | None = None  # None if the export does not say.
    row_type: Literal["complete", "partial", "product", "pageless"] = "partial"  # See ROW_TYPE.


def combine_statuses(*statuses: bool | None) -> bool | None:
    """Return False if any status is false, and None if none is stated."""
    return min((status for status in statuses if status is not None), default=None)


def rows_of(sheet: Sheet, headers: Mapping[str, Iterable[str]]) -> Iterator[tuple[int, Row]]:
    """Each line's filled cells by field. `headers` has the names that each field's column may have."""
    found = {name: columns[0] for name, spellings in headers.items() if (columns := sheet.find(spellings))}
    table = pa.table({name: sheet[column] for name, column in found.items()})
    rows = (row for batch in table.to_batches(BATCH_ROWS) for row in batch.to_pylist())
    for line, row in zip(sheet.lines.tolist(), rows, strict=True):
        yield line, {name: cell for name, cell in row.items() if cell}


def is_mostly(cells: Column, pattern: str) -> bool:
    return 2 * pc.sum(pc.match_substring_regex(cells, pattern, ignore_case=True), min_count=0).as_py() > len(cells)


def column_name(label: str) -> str:
    return re.sub(r"\W+", "_", plain(label).lower()).strip("_")


def variant_sheet(name: str, products: Iterable[Product], findings: Findings) -> Sheet:
    lines, rows, borrowed = [], [], []
    statuses: dict[str, list[bool | None]] = {PUBLISHED: [], ENABLED: []}
    for product in products:
        # Shops that keep their names as HTML export "Tee&trade;".
        fields = product.fields | {
            name: html.unescape(product.fields[name]) for name in ("title", "categories") if name in product.fields
        }
        colour, others = _visible_options(product.variants)
        visible = [*filter(None, [colour]), *others]
        varieties = [" ".join(filter(None, map(variant.options.get, visible))) for variant in product.variants]
        photos: dict[str, str | None] = {}
        for variety, variant in zip(map(name_key, varieties), product.variants, strict=True):
            photos[variety] = photos.get(variety) or variant.fields.get("image_link")
        if len(photos) > 1:
            photos = {variety: photo or _showing(variety, product.gallery) for variety, photo in photos.items()}
        for variety, variant in zip(varieties, product.variants, strict=True):
            photo, options = photos[name_key(variety)], variant.options
            own = {
                "item_group_id": product.key,
                VARIETY: variety,
                "color": options.get(colour or ""),
                "size": " / ".join(value for option, value in options.items() if option not in visible),
                "image_link": photo or (product.gallery[0][0] if product.gallery else None),
                ROW_TYPE: product.row_type,
            }
            shown = {column_name(option): options.get(option) for option in others}
            rows.append(shown | fields | variant.fields | {name: cell for name, cell in own.items() if cell})
            lines.append(variant.line)
            statuses[PUBLISHED].append(product.published)
            statuses[ENABLED].append(variant.enabled)
            borrowed.append(bool(product.gallery) and not photo and name_key(variety) != next(iter(photos)))
    if not rows:
        raise OutfitError("\n".join([f"{name} has no products.", *findings.describe()]))
    names = dict.fromkeys(["id", "item_group_id", VARIETY, *(name for row in rows for name in row)])
    table = pa.table({name: pa.array([row.get(name) for row in rows], pa.string()) for name in names})
    sheet = Sheet(name, table, np.array(lines))
    if any(status is not None for cells in statuses.values() for status in cells):
        sheet = sheet.with_columns({name: pa.array(cells, pa.bool_()) for name, cells in statuses.items()})
    findings.add("Variants with no photo of their colour, given the product's first", sheet, borrowed, sheet["id"])
    return sheet


def _visible_options(variants: list[Variant]) -> tuple[str | None, list[str]]:
    """The option that is the colour, and any others that show in the photo. The rest are sizes, whatever their name."""
    names = [
        name
        for name in dict.fromkeys(name for variant in variants for name in variant.options)
        if not all(SIZE.fullmatch(variant.options.get(name, "S")) for variant in variants)
        or (COLOUR_OPTION.search(name) and _shows(name, variants))
    ]
    colour = next(filter(COLOUR_OPTION.search, names), None)
    return colour, [
        name for name in names if name != colour and not SIZE_OPTION.search(name) and _shows(name, variants)
    ]


def _shows(option: str, variants: list[Variant]) -> bool:
    """Whether two variants that differ only in this option have different photos."""
    photos = defaultdict(set)
    for variant in variants:
        if photo := variant.fields.get("image_link"):
            others = (
                value for name, value in variant.options.items() if name != option and not SIZE_OPTION.search(name)
            )
            photos[tuple(others)].add((variant.options.get(option), photo))
    return any(min(len(set(side)) for side in zip(*pairs, strict=True)) > 1 for pairs in photos.values())


def _showing(variety: str, gallery: list[tuple[str, str]]) -> str | None:
    """The product's photo whose file name or alt text has this colour."""
    for photo, alt in gallery if variety else ():
        words = re.findall(r"[^\W_]+", f"{photo.rpartition('/')[2]} {alt}".casefold())
        if any(variety in ("".join(words[n : n + 1]), "".join(words[n : n + 2])) for n in range(len(words))):
            return photo
    return None

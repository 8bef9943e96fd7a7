"""What is planted in the drawn wardrobe. A model is told none of it, and tests check that it finds it.

Every outfit follows two rules: its items are of one style or neutral, so their colours come from one palette; and its
top and bottom are never both patterned.
"""

import random
from dataclasses import dataclass
from functools import cache

from outfit.core.slots import Slot

NEUTRAL = "neutral"
PATTERNED_SLOTS = ("top", "one-piece", "bottom", "bag")
OPTIONAL_SLOTS: dict[Slot, float] = {"outerwear": 0.4, "bag": 0.7, "jewellery": 0.35, "accessory": 0.35}
ONE_PIECE_SHARE = 0.25
NEUTRAL_SHARE = 0.12

PALETTES = {
    "tailored": {"navy": "#27375f", "charcoal": "#4b4f58", "burgundy": "#6e2438", "slate": "#66748c"},
    "bohemian": {"rust": "#b9582c", "mustard": "#d6a030", "olive": "#777b3a", "tan": "#a9743f"},
    "sporty": {"red": "#e03535", "cobalt": "#2160dd", "green": "#17a05b", "turquoise": "#10aec4"},
    "romantic": {"pink": "#f2a0bd", "lilac": "#bda2e3", "rose": "#e07fa4", "mint": "#9cd9c3"},
    NEUTRAL: {"black": "#2a2a2d", "beige": "#d9c7a9", "ivory": "#ece6d8"},
}
PATTERNS = {"tailored": "check", "bohemian": "floral", "sporty": "stripes", "romantic": "dots"}
STYLES = tuple(PATTERNS)

# For each slot, the shapes that each style wears, in the order of PALETTES.
SHAPES: dict[Slot, list[list[str]]] = {
    "outerwear": [["Blazer"], ["Coat"], ["Jacket"], ["Cardigan"], ["Coat"]],
    "top": [["Shirt", "Sweater"], ["Tunic", "Blouse"], ["T-shirt", "Hoodie"], ["Blouse", "Camisole"], ["T-shirt"]],
    "one-piece": [["Sheath dress"], ["Maxi dress"], ["Polo dress"], ["Sundress"], []],
    "bottom": [
        ["Trousers", "Pencil skirt"],
        ["Flared trousers", "Maxi skirt"],
        ["Joggers", "Shorts"],
        ["Skater skirt", "Maxi skirt"],
        ["Trousers"],
    ],
    "shoes": [
        ["Loafers", "Pumps"],
        ["Boots", "Sandals"],
        ["Sneakers"],
        ["Ballet flats", "Pumps"],
        ["Sneakers", "Boots"],
    ],
    "bag": [["Tote bag"], ["Saddle bag"], ["Backpack"], ["Clutch bag"], ["Tote bag"]],
    "jewellery": [["Bracelet"], ["Necklace", "Earrings"], ["Bracelet"], ["Earrings"], []],
    "accessory": [["Scarf"], ["Hat"], ["Cap", "Sunglasses"], ["Hat"], ["Sunglasses"]],
}


@dataclass(frozen=True)
class Garment:
    item_id: str
    slot: Slot
    shape: str
    colour: str
    pattern: str
    style: str  # One of STYLES, or NEUTRAL.

    @property
    def title(self) -> str:
        pattern = {"solid": "", "stripes": "striped ", "dots": "polka-dot "}.get(self.pattern, f"{self.pattern} ")
        return f"{self.colour.capitalize()} {pattern}{self.shape.lower()}"


@cache
def garments() -> dict[str, Garment]:
    """Every item by id. They are the same whatever the seed."""
    designs = [
        (slot, shape, colour, pattern, style)
        for slot, shapes_by_style in SHAPES.items()
        for style, shapes in zip(PALETTES, shapes_by_style, strict=True)
        for shape in shapes
        for colour in PALETTES[style]
        for pattern in (("solid", PATTERNS[style]) if style != NEUTRAL and slot in PATTERNED_SLOTS else ("solid",))
    ]
    # Shuffled, so that neither an id nor a row number gives the style away.
    random.Random(0).shuffle(designs)
    return {f"sku{number}": Garment(f"sku{number}", *design) for number, design in enumerate(designs, start=1)}


def find_garments(**wanted: str) -> list[Garment]:
    """For example `find_garments(style="sporty", slot="top", pattern="solid")`."""
    return [item for item in garments().values() if all(getattr(item, key) == wanted[key] for key in wanted)]


def broken_rule(item_ids: list[str]) -> str | None:
    """The planted rule that these items break: "colour", "pattern" or None."""
    items = [garments()[item_id] for item_id in item_ids]
    if len({item.style for item in items} - {NEUTRAL}) > 1:
        return "colour"
    patterned = {item.slot for item in items if item.pattern != "solid"}
    return "pattern" if {"top", "bottom"} <= patterned else None


def sample_outfits(count: int, rng: random.Random) -> dict[tuple[str, ...], str]:
    """Distinct outfits, each with its style."""
    racks = {(style, slot): find_garments(style=style, slot=slot) for style in PALETTES for slot in SHAPES}

    def pick(style: str, slot: Slot) -> str:
        neutral = racks[NEUTRAL, slot] and rng.random() < NEUTRAL_SHARE
        return rng.choice(racks[NEUTRAL if neutral else style, slot]).item_id

    outfits: dict[tuple[str, ...], str] = {}
    while len(outfits) < count:
        style = STYLES[len(outfits) % len(STYLES)]
        slots = {"one-piece", "shoes"} if rng.random() < ONE_PIECE_SHARE else {"top", "bottom", "shoes"}
        slots |= {slot for slot, share in OPTIONAL_SLOTS.items() if rng.random() < share}
        item_ids = [pick(style, slot) for slot in SHAPES if slot in slots]
        if broken_rule(item_ids) is None:
            outfits[tuple(item_ids)] = style
    return outfits

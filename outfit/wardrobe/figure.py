"""Looks as one picture, laid out like Figure 5 of Nakamura and Goto: a query item, and a row for each style."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from outfit.core.results import Look

CELL, GAP, HEADING = 150, 20, 34
INK, SOFT_INK, ACCENT = "#26221f", "#756d65", "#1f5c4d"


def draw_looks(query_id: str, looks: Mapping[str, Look], photo: Callable[[str], Path], caption: str) -> Image.Image:
    """`looks` are by heading, and `photo` gives an item's image file."""
    left, row_height = CELL + 3 * GAP, HEADING + CELL + GAP // 2
    columns = max(len(look.item_ids) for look in looks.values())
    picture = Image.new("RGB", (left + columns * CELL + GAP, len(looks) * row_height + 3 * GAP), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)

    def place(item_id: str, x: int, y: int) -> None:
        side = CELL - 6
        picture.paste(ImageOps.pad(Image.open(photo(item_id)), (side, side), color="white"), (x, y))
        if item_id == query_id:
            draw.rectangle((x, y, x + side, y + side), outline=ACCENT, width=2)

    middle = (picture.height - CELL) // 2
    draw.text((GAP, middle - 24), "Query item", INK, font)
    place(query_id, GAP, middle)
    for row, (heading, look) in enumerate(looks.items()):
        top = GAP // 2 + row * row_height + HEADING
        draw.text((left, top - 24), heading, INK, font)
        for column, item_id in enumerate(look.item_ids):
            place(item_id, left + column * CELL, top)
    draw.text((GAP, picture.height - 32), caption, SOFT_INK, ImageFont.load_default(13))
    return picture

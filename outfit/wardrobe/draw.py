"""Write the drawn wardrobe as the files that a retailer would bring."""

import csv
import random
from collections.abc import Iterable
from pathlib import Path

from outfit.wardrobe.garments import draw_garment
from outfit.wardrobe.planted import PALETTES, STYLES, garments, sample_outfits

SOLD_OUT_SHARE = 0.04
TYPICAL_PRICES = {"outerwear": 120, "one-piece": 80, "bottom": 55, "shoes": 75, "bag": 60, "top": 40}

PROJECT = f"""\
# A synthetic wardrobe, drawn by Outfit.
items: items.csv
outfits: outfits.csv
public: [pattern]
recipes:
  default:
    styles: {len(STYLES)}
"""


def draw_wardrobe(folder: str | Path, seed: int = 0, outfits: int = 800) -> Path:
    """Write images/, items.csv, outfits.csv and project.yaml, and return the project file.

    planted_styles.csv has each outfit's style. The project file does not name it, so no model sees it.
    """
    folder, rng = Path(folder), random.Random(seed)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = []
    for item in garments().values():
        image = f"images/{item.item_id}.jpg"
        picture = draw_garment(item.shape, PALETTES[item.style][item.colour], item.pattern, item.slot != "shoes")
        picture.save(folder / image, quality=92)
        price = round(TYPICAL_PRICES.get(item.slot, 25) * rng.uniform(0.6, 1.5))
        stock = 0 if rng.random() < SOLD_OUT_SHARE else rng.randint(1, 60)
        rows.append((item.item_id, image, item.shape, item.title, price, stock, item.colour, item.pattern))
    _write_csv(folder / "items.csv", "id,image,category,title,price,stock,colour,pattern", rows)

    looks = [(f"look{number}", *look) for number, look in enumerate(sample_outfits(outfits, rng).items(), start=1)]
    _write_csv(folder / "outfits.csv", "outfit_id,item_id", ((name, item) for name, ids, _ in looks for item in ids))
    _write_csv(folder / "planted_styles.csv", "outfit_id,style", ((name, style) for name, _, style in looks))
    (folder / "project.yaml").write_text(PROJECT)
    return folder / "project.yaml"


def _write_csv(path: Path, header: str, rows: Iterable[tuple]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])

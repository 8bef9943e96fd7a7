"""Time and peak memory of `outfit ingest` on a synthetic table of a million items and a 200 MB XML feed.

python -m benchmarks.ingest [--rows 1000000] [--feed-mb 200]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CATEGORIES = {"T-Shirts": 212, "Jeans": 204, "Dresses": 2271, "Coats": 5598, "Boots": 187, "Handbags": 3032}
COLOURS = ["Black", "White", "Navy", "Red", "Olive", "Camel", "Pale Pink"]
SIZES = ["XS", "S", "M", "L"]
OUTFITS = 100_000


def write_table(path: Path, rows: int, chance: random.Random) -> list[str]:
    """Every id, title and photo URL is distinct."""
    ids = [f"{row:08}" for row in range(rows)]
    with path.open("w") as file:
        file.write("SKU,Image URL,Category,Name,Price,Stock,Gender,Colour,Brand,Season\n")
        for item in ids:
            category, colour = chance.choice(list(CATEGORIES)), chance.choice(COLOURS)
            file.write(
                f'{item},https://shop.example/photos/{item}.jpg,Women > {category},"{colour} {category}, no. {item}",'
                f"{chance.uniform(5, 500):.2f},{chance.randrange(9)},Women,{colour},Brand {chance.randrange(500)},SS\n"
            )
    return ids


def write_feed(path: Path, megabytes: float, chance: random.Random) -> list[str]:
    skus: list[str] = []
    with path.open("w") as file:
        file.write('<?xml version="1.0"?>\n<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel>\n')
        while file.tell() < megabytes * 1e6:
            group, colour, category = len(skus), chance.choice(COLOURS), chance.choice(list(CATEGORIES))
            for size in SIZES:
                skus.append(f"{group}-{size}")
                fields = {
                    "id": skus[-1],
                    "item_group_id": f"G{group}",
                    "title": f"{colour} {category} no. {group} - {size}",
                    "description": "Cut from soft cotton, with a relaxed fit.",
                    "link": f"https://shop.example/products/{group}",
                    "image_link": f"https://shop.example/photos/{group}.jpg",
                    "availability": chance.choice(["in_stock", "out_of_stock"]),
                    "price": f"{chance.uniform(5, 500):.2f} EUR",
                    "color": colour,
                    "size": size,
                    "gender": "female",
                    "google_product_category": CATEGORIES[category],
                }
                file.write(
                    f"<item>{''.join(f'<g:{name}>{value}</g:{name}>' for name, value in fields.items())}</item>\n"
                )
        file.write("</channel></rss>\n")
    return skus


def measure(items: Path, ids: list[str], chance: random.Random) -> dict[str, float]:
    """The whole command, in a process of its own, with a table of outfits to join and split."""
    outfits, count = items.with_name("outfits.csv"), min(OUTFITS, len(ids))
    rows = (f"{outfit},{item}\n" for outfit in range(count) for item in chance.sample(ids, 5))
    outfits.write_text("outfit_id,item_id\n" + "".join(rows))
    command = ["-m", "jobs.ingest", "--items", items, "--outfits", outfits, "--out", items.with_suffix(".work")]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"ingest failed on {items.name}")
    return {
        "rows": len(ids),
        "outfits": count,
        "file_mb": round(items.stat().st_size / 1e6),
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--feed-mb", type=float, default=200)
    options, chance = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        table, feed = Path(folder, "items.csv"), Path(folder, "feed.xml")
        print(json.dumps({"table": measure(table, write_table(table, options.rows, chance), chance)}), flush=True)
        print(json.dumps({"feed": measure(feed, write_feed(feed, options.feed_mb, chance), chance)}))


if __name__ == "__main__":
    main()

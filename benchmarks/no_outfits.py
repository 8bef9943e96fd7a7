"""A model that has only the H&M catalog to go by: its looks by the retailer's own labels, and whether orders help.

python -m benchmarks.no_outfits WORK HM_FOLDER

WORK is from `outfit run --items HM_FOLDER/articles.csv`. HM_FOLDER also holds orders.csv, with a `date` column.
"""

import argparse
import json
import shutil
import tempfile
from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd

from outfit import OutfitError, Stylist
from outfit.core.console import console
from outfit.data.orders import go_together
from outfit.pipeline.ingesting import ingest_project
from outfit.pipeline.stages import Stages
from outfit.storage.workspace import Workspace

GARMENTS = ["Garment Upper body", "Garment Lower body", "Garment Full body"]
PRINTS = ["All over pattern", "Stripe", "Check", "Dot", "Argyle", "Placement print", "Front print", "Jacquard"]
SUMMER = ["Shorts", "Sandals", "Heeled sandals", "Flip flop", "Straw hat"]
WINTER = ["Coat", "Sweater", "Boots", "Bootie", "Hat/beanie", "Beanie", "Gloves", "Scarf"]
EARLIER_SHARE = 0.7


def audit(stylist: Stylist, articles: pd.DataFrame) -> dict[str, float]:
    """The range "Divided" counts as women's."""
    sections = articles["index_group_name"] + " " + articles["section_name"]
    audience = pd.Series("women", articles.index).mask(sections.str.contains(r"\bMen"), "men")
    audience = audience.mask(sections.str.contains("Baby|Kids"), "children")
    is_garment = articles["product_group_name"].isin(GARMENTS)
    asked, looks = articles.index[is_garment & (audience != "children")], []
    for item in asked:
        with suppress(OutfitError):
            looks.append(stylist.generate([item], n=1)[0].item_ids)
    printed = is_garment & articles["graphical_appearance_name"].isin(PRINTS)
    summer, winter = (articles["category"].isin(kinds) for kinds in (SUMMER, WINTER))
    return {
        "adults' garments": len(asked),
        "with a look": len(looks) / len(asked),
        "mix audiences": np.mean([audience[look].nunique() > 1 for look in looks]),
        "two prints": np.mean([printed[look].sum() > 1 for look in looks]),
        "summer with winter": np.mean([summer[look].any() and winter[look].any() for look in looks]),
    }


def in_top_ten(stylist: Stylist, orders: pd.DataFrame) -> np.ndarray:
    """For each two items of an order that can be worn together: whether the one is suggested for the other."""
    catalog, found = stylist.model.catalog, []
    slots = dict(zip(catalog.ids, catalog.items["slot"].to_pylist(), strict=True))
    for basket in orders.groupby("order_id")["item_id"].agg(lambda ids: sorted({*ids} & slots.keys())):
        for given, bought in permutations(basket, 2):
            if go_together(slots[given], slots[bought]):
                found.append(False)
                with suppress(OutfitError):  # A man may buy a dress.
                    found[-1] = bought in [each.item_id for each in stylist.complete([given], slot=slots[bought], n=10)]
    return np.array(found, float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work")
    parser.add_argument("data")
    options = parser.parse_args()
    alone = Stylist.load(Workspace(options.work).model("default"))
    articles = pd.read_csv(f"{options.data}/articles.csv", dtype=str).set_index("item_id")
    print(json.dumps(audit(alone, articles), indent=1))

    orders = pd.read_csv(f"{options.data}/orders.csv", dtype=str)
    is_earlier = orders["date"] <= orders["date"].sort_values().iloc[int(EARLIER_SHARE * len(orders))]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(shutil.copytree(options.work, f"{folder}/work", ignore=shutil.ignore_patterns("models")))
        orders[is_earlier].to_csv(earlier := f"{folder}/orders.csv", index=False)
        with console.capture():
            ingest_project(None, None, workspace, items=f"{options.data}/articles.csv", orders=earlier)
            Stages(workspace).extract(alone.model.encoder_name)
            Stages(workspace).train("default", {})
        taught = Stylist.load(workspace.model("default"))
        before, after = (in_top_ten(stylist, orders[~is_earlier]) for stylist in (alone, taught))
    figures = {"pairs learnt": taught.model.info["lessons"].get("orders", 0), "later pairs": len(before)}
    figures |= {"top 10 without orders": before.mean(), "with orders": after.mean()}
    print(
        json.dumps(figures | {"95% margin of the gain": 1.96 * (after - before).std() / len(before) ** 0.5}, indent=1)
    )


if __name__ == "__main__":
    main()

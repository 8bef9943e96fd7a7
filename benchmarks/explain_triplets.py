"""PAICM on (top, true bottom, false bottom) triplets, beside count tables and its own ablations.

python -m benchmarks.explain_triplets --fashionvc FASHIONVC_FOLDER --mango MANGO_WORKSPACE
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from jobs.command import run_command
from outfit.core.recipes import PaicmRecipe
from outfit.data.dataset import ITEM_SCHEMA, OUTFIT_SCHEMA, Dataset, Split
from outfit.explain.pairs import TOP_AND_BOTTOM, count_tables, ranking_figures, retrieval_questions
from outfit.reports.explain_section import category_and_colour
from outfit.storage.versions import publish
from outfit.storage.workspace import Workspace
from outfit.training.loop import Loop
from outfit.training.paicm.labelling import learn_attributes
from outfit.training.paicm.task import score_questions
from outfit.training.paicm.worn_items import WornItems
from outfit.training.stage import load_examples, make_task

VARIANTS = {"PAICM": {}, "No prototype terms": {"mu": 0, "nu": 0}, "k-means for NMF": {"factorisation": "kmeans"}}


def compare(workspace: Workspace, worn: WornItems, asked: dict[str, np.ndarray], settings: dict) -> None:
    recipe = PaicmRecipe(**settings)
    data = load_examples(workspace, recipe)
    codes = category_and_colour(learn_attributes(workspace, worn.dataset, recipe.reader), data.vectors, worn.slots)
    baseline = count_tables(data.pairs[TOP_AND_BOTTOM], codes)
    for title, questions in asked.items():
        show(f"{title} ({len(questions)} questions), count tables", baseline(questions))
    for variant, changes in VARIANTS.items():
        task = make_task(data, PaicmRecipe(**settings, **changes), "cpu")
        list(Loop(task, task.recipe).epochs())
        for title, questions in asked.items():
            show(f"{title}, {variant}", score_questions(task.network, task.vectors, TOP_AND_BOTTOM, questions))


def show(title: str, scores: np.ndarray) -> None:
    print("{}: AUC {auc:.3f}, MRR {mrr:.3f}".format(title, **ranking_figures(scores)), flush=True)


def on_fashionvc(folder: Path, split: Split, seed: int) -> None:
    def lines(name: str) -> list[list[str]]:
        return [line.split("\t") for line in (folder / name).read_text().splitlines()]

    categories, colours = dict(lines("item_category.txt")), dict(lines("item_color.txt"))  # type: ignore[arg-type]
    triplets = {
        name: [[item.removesuffix(".0") for item in line] for line in lines(f"{name}_ijk_shuffled_811.txt")]
        for name in ("train", "valid", "test")
    }
    pairs = sorted({(name, top, bottom) for name, rows in triplets.items() for top, bottom, _ in rows})
    tops = {top for _, top, _ in pairs}
    items = [
        {"item_id": item, "slot": "top" if item in tops else "bottom", "category": category, "colour": colours[item]}
        for item, category in categories.items()
    ]
    outfits = [{"outfit_id": str(n), "split": name, "item_ids": pair} for n, (name, *pair) in enumerate(pairs)]
    # Some false bottoms are in no true pair, and PAICM describes only the items of outfits.
    outfits += [{"outfit_id": false, "split": "test", "item_ids": [false]} for _, _, false in triplets[split]]
    with tempfile.TemporaryDirectory() as root:
        workspace = Workspace(root)
        with publish(workspace.dataset, "dataset") as draft:
            Dataset(pa.Table.from_pylist(items, ITEM_SCHEMA), pa.Table.from_pylist(outfits, OUTFIT_SCHEMA)).write(draft)
        worn = WornItems(Dataset.load(workspace.dataset))
        asked = np.array([[worn.rows[item] for item in triplet] for triplet in triplets[split]])
        compare(workspace, worn, {"FashionVC": asked}, {"encoder": None, "seed": seed})


def on_mango(workspace: Workspace, split: Split, seed: int) -> None:
    worn = WornItems(Dataset.load(workspace.dataset))
    pairs = worn.pairs(split)[TOP_AND_BOTTOM]
    # Outfits hardly mix the catalog's years, which a photo's name begins with.
    years = np.array([Path(image).name[:4] for image in worn.items["image"].to_pylist()])[pairs[:, 1]]
    same_year = np.concatenate([retrieval_questions(pairs[years == year]) for year in np.unique(years)])
    compare(workspace, worn, {"MANGO": retrieval_questions(pairs), "MANGO, same year": same_year}, {"seed": seed})


def main(fashionvc: Path | None = None, mango: str | None = None, split: Split = "test", seed: int = 0) -> None:
    if fashionvc:
        on_fashionvc(fashionvc, split, seed)
    if mango:
        on_mango(Workspace(mango), split, seed)


if __name__ == "__main__":
    run_command(main)

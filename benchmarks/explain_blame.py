"""Spoil MANGO outfits, and see whether `explain` blames the right item and mends them by another model's judgement.

python -m benchmarks.explain_blame MANGO_WORKSPACE
"""

import time
from pathlib import Path

import numpy as np

from jobs.command import run_command
from outfit import Stylist
from outfit.data.dataset import Dataset, Split
from outfit.data.rivals import spoiled
from outfit.storage.workspace import Workspace


def measure(stylist: Stylist, judge: Stylist, outfits: list[list[str]], groups: dict[str, str]) -> None:
    cases = list(spoiled(outfits, groups, np.random.default_rng(0)))
    started = time.process_time()
    answers = [stylist.explain(fake) for _, fake, _ in cases]
    milliseconds = 1000 * (time.process_time() - started) / len(cases)
    mended = [(fake, answer) for (_, fake, _), answer in zip(cases, answers, strict=True) if answer.replacements]
    before = judge.scores([fake for fake, _ in mended])
    after = judge.scores([[a.replacements[0].item_id if i == a.item_id else i for i in fake] for fake, a in mended])
    figures = {
        "swapped item blamed": [answer.item_id == new for (_, _, new), answer in zip(cases, answers, strict=True)],
        "chance": [1 / len(fake) for _, fake, _ in cases],
        "real outfits called good": [not stylist.explain(real).clashes for real, _, _ in cases],
        "spoiled outfits said to clash": [answer.clashes for answer in answers],
        "clashes with a replacement": [bool(answer.replacements) for answer in answers if answer.clashes],
        "first replacements that the judge prefers": after > before,
    }
    for name, marks in figures.items():
        print(f"  {name}: {np.mean(marks):.3f} of {len(marks)}")
    print(f"  CPU time of a call on a spoiled outfit: {milliseconds:.0f} ms")


def main(work: str, split: Split = "test") -> None:
    workspace = Workspace(work)
    dataset = Dataset.load(workspace.dataset)
    stylist, judge = (Stylist.load(workspace.model(recipe)) for recipe in ("default", "paper"))
    items = dataset.items.to_pylist()
    families = {item["item_id"]: item["des_product_family"] for item in items}
    # Outfits hardly mix the catalog's years, which a photo's name begins with.
    seasons = {item["item_id"]: item["des_product_family"] + Path(item["image"]).name[:4] for item in items}
    for title, groups in ("Same family", families), ("Same family and year", seasons):
        print(title)
        measure(stylist, judge, dataset.outfits_in(split), groups)


if __name__ == "__main__":
    run_command(main)

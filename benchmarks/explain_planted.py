"""Plant a clash of one attribute in the drawn wardrobe's outfits, and see whether `explain` names that attribute.

python -m benchmarks.explain_planted DEMO_WORKSPACE
"""

import random
from collections.abc import Iterator

import numpy as np

from jobs.command import run_command
from outfit import Stylist
from outfit.data.dataset import Dataset, Split
from outfit.storage.workspace import Workspace
from outfit.wardrobe.planted import broken_rule, find_garments, garments


def planted_clashes(outfits: list[list[str]], attribute: str) -> Iterator[list[str]]:
    """Outfits with one item swapped for one that differs in this attribute alone, and so breaks its rule."""
    rng = random.Random(0)
    for outfit in outfits:
        swaps = []
        for old in map(garments().__getitem__, outfit):
            kept = {name: getattr(old, name) for name in ("shape", "colour", "pattern") if name != attribute}
            swaps += [
                [new.item_id if item == old.item_id else item for item in outfit] for new in find_garments(**kept)
            ]
        if clashes := [swap for swap in swaps if broken_rule(swap) == attribute]:
            yield rng.choice(clashes)


def tops_and_bottoms(outfits: list[list[str]]) -> list[list[str]]:
    pairs = ([item for item in outfit if garments()[item].slot in ("top", "bottom")] for outfit in outfits)
    return [pair for pair in pairs if pair]


def main(work: str, split: Split = "test") -> None:
    workspace = Workspace(work)
    stylist, whole = Stylist.load(workspace.model("default")), Dataset.load(workspace.dataset).outfits_in(split)
    for title, outfits in ("Whole outfits", whole), ("Tops with bottoms", tops_and_bottoms(whole)):
        good = [not stylist.explain(outfit).clashes for outfit in outfits]
        print(f"{title}: unspoiled ones called good {np.mean(good):.3f} of {len(good)}")
        for attribute in "colour", "pattern":
            answers = [stylist.explain(outfit) for outfit in planted_clashes(outfits, attribute)]
            named, found = np.mean([(answer.attribute == attribute, answer.clashes) for answer in answers], axis=0)
            print(f"  {attribute}: named {named:.3f}, said to clash {found:.3f} of {len(answers)}")


if __name__ == "__main__":
    run_command(main)

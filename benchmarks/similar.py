"""How often the five items that `similar` finds share the item's category and colour, beside plain cosine.

python -m benchmarks.similar MODEL [--seed 0]
"""

import numpy as np
import torch
import torch.nn.functional as F

from jobs.command import run_command
from outfit import Stylist
from outfit.core.console import console
from outfit.requests import SimilarRequest

ASKED, FOUND = 1_000, 5


def main(model: str, seed: int = 0) -> None:
    stylist = Stylist.load(model)
    catalog, vectors = stylist.model.catalog, F.normalize(stylist.model.photos.vectors.float())
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(catalog.has_photo))[:ASKED]
    answers = stylist.answer([SimilarRequest(item=catalog.ids[row], n=FOUND) for row in rows])
    cosines = vectors[rows] @ vectors.T
    cosines[torch.arange(len(rows)), rows] = -1
    found = {
        "similar": [
            catalog.rows([each.item_id for each in answer]) if isinstance(answer, list) else rows[:0]
            for answer in answers
        ],
        "plain cosine": list(cosines.topk(FOUND).indices.numpy()),
    }
    values = catalog.tag_numbers(("category", "colour"))
    for name, others in found.items():
        category, colour = np.concatenate(
            [values[own] == values[row] for row, own in zip(rows, others, strict=True)]
        ).mean(0)
        console.print(f"{name}: {category:.1%} share the category, and {colour:.1%} the colour")


if __name__ == "__main__":
    run_command(main)

"""Whether a model of the synthetic wardrobe keeps the planted rules, and whether its score and `explain` know them.

python -m benchmarks.planted_looks DEMO_WORKSPACE
"""

import random
from statistics import fmean

from sklearn.metrics import roc_auc_score

from jobs.command import WorkArgument, run_command
from outfit import Stylist
from outfit.core.console import console
from outfit.data.dataset import Dataset
from outfit.requests import GenerateRequest
from outfit.storage.workspace import Workspace
from outfit.wardrobe.planted import broken_rule, find_garments, garments

SWAPS = 30


def planted_figures(stylist: Stylist, outfits: list[list[str]]) -> dict[str, float]:
    answers = stylist.answer([GenerateRequest(items=[item]) for item in garments()])
    looks = [look.item_ids for answer in answers for look in answer]
    swapped = [with_one_swapped(outfit, random.Random(seed)) for seed, outfit in enumerate(outfits * SWAPS)]
    judged = [*outfits, *swapped]
    return {
        "looks with two patterns": fmean(broken_rule(look) == "pattern" for look in looks),
        "looks with a colour clash": fmean(broken_rule(look) == "colour" for look in looks),
        "looks called a clash": fmean(stylist.explain(look, n=1).clashes for look in looks),
        "score's AUC": roc_auc_score([not broken_rule(outfit) for outfit in judged], stylist.scores(judged)),
    }


def with_one_swapped(outfit: list[str], chance: random.Random) -> list[str]:
    gone = chance.choice(outfit)
    return [
        chance.choice(find_garments(slot=garments()[gone].slot)).item_id if item == gone else item for item in outfit
    ]


def main(work: WorkArgument) -> None:
    workspace = Workspace(work)
    outfits = Dataset.load(workspace.dataset).outfits_in("test")
    for name, figure in planted_figures(Stylist.load(workspace.model("default")), outfits).items():
        console.print(f"{name}: {figure:.3f}")


if __name__ == "__main__":
    run_command(main)

"""Whether a rule that only decisions express carries over to items that nobody reviewed. It is for the demo's wardrobe.

python -m benchmarks.learnt_rule WORK
"""

import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from jobs.command import run_command
from outfit import Stylist
from outfit.core.console import console
from outfit.pipeline.stages import Stages
from outfit.requests import GenerateRequest
from outfit.storage.workspace import Workspace
from outfit.wardrobe.planted import garments

REVIEWED_SHARE = 0.6
Rule = Callable[[list[str]], bool]


def pumps_with_trousers(item_ids: list[str]) -> bool:
    """The wardrobe's own outfits often have these together."""
    return {"Pumps", "Trousers"} <= {garments()[item].shape for item in item_ids}


def split_items(seed: int = 0) -> tuple[list[str], list[str]]:
    """Those that are reviewed, and those that nobody sees. Each shape has some of both."""
    chance, by_shape = random.Random(seed), {}
    for item in garments().values():
        by_shape.setdefault((item.style, item.shape), []).append(item.item_id)
    unseen = [item for ids in by_shape.values() for item in chance.sample(ids, round(len(ids) * (1 - REVIEWED_SHARE)))]
    return [item for item in garments() if item not in unseen], unseen


def looks_among(stylist: Stylist, items: list[str]) -> list[list[str]]:
    answers = stylist.answer([GenerateRequest(items=[item], candidates=items) for item in items])
    return [look.item_ids for answer in answers if isinstance(answer, list) for look in answer]


def review(stylist: Stylist, items: list[str], is_broken: Rule) -> None:
    looks = looks_among(stylist, items)
    stylist.curate(reject=list(filter(is_broken, looks)), approve=[look for look in looks if not is_broken(look)][::4])


def share_broken(stylist: Stylist, items: list[str], is_broken: Rule) -> float:
    looks = looks_among(stylist, items)
    return sum(map(is_broken, looks)) / len(looks)


def main(work: str) -> None:
    reviewed, unseen = split_items()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(shutil.copytree(work, Path(scratch, "work")))
        stylist = Stylist.load(workspace.model("default"))
        review(stylist, reviewed, pumps_with_trousers)
        before = share_broken(stylist, unseen, pumps_with_trousers)
        Stages(workspace).train("default", {})
        after = share_broken(Stylist.load(workspace.model("default")), unseen, pumps_with_trousers)
    console.print(
        f"Looks of unreviewed items with pumps and trousers: {before:.1%} before training, and {after:.1%} after"
    )


if __name__ == "__main__":
    run_command(main)

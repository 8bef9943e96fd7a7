"""What many decisions cost: `generate` with and without them, and how soon one more is on two replicas' product pages.

python -m benchmarks.decisions MODEL [--count 100000] [--no-server]
"""

import os
import random
import shutil
import statistics
import tempfile
import time
from itertools import combinations
from pathlib import Path

from benchmarks.generation import sample_requests
from jobs.command import run_command
from jobs.serve import local_client, temporary_server
from jobs.session import ray_session
from outfit import Stylist
from outfit.core.console import console
from outfit.requests import GenerateRequest

TIMED, TRIALS = 300, 10
# Enough answers in a row to have heard from both replicas.
AGREEING = 12


def many_decisions(stylist: Stylist, count: int) -> dict[str, list[list[str]]]:
    """On the model's own looks and their pairs, which unlike random ones are in the search's way."""
    chance, ids = random.Random(0), stylist.model.catalog.ids
    requests = [GenerateRequest(items=[item], n=min(20, -(-count // len(ids)) + 1)) for item in ids[:count]]
    made = {
        look.look_id: look.item_ids
        for answer in stylist.answer(requests)
        if isinstance(answer, list)
        for look in answer
    }
    looks = chance.sample(list(made.values()), len(made))
    pairs = [list(pair) for pair in dict.fromkeys(chance.choice(list(combinations(look, 2))) for look in looks)]
    bans = pairs[: count // 5]
    return {"ban": bans, "reject": looks[: 2 * count // 5], "approve": looks[2 * count // 5 : count - len(bans)]}


def generate_ms(stylists: list[Stylist]) -> list[float]:
    """The mean for each, taking turns so that both meet the same noise."""
    seconds = [0.0] * len(stylists)
    for number, request in enumerate(sample_requests(stylists[0], TIMED + 5)):
        for place, stylist in enumerate(stylists):
            began = time.perf_counter()
            stylist.answer([GenerateRequest(items=request.items)])
            seconds[place] += (time.perf_counter() - began) * (number >= 5)
    return [1000 * each / TIMED for each in seconds]


def seconds_to_show(folder: str, scratch: str) -> list[float]:
    os.environ["OUTFIT_ADMIN_KEY"] = "benchmark"
    waits, http = [], local_client()
    with ray_session(scratch), temporary_server(folder, min_replicas=2) as url:
        for request in sample_requests(Stylist.load(folder), TRIALS):
            page = f"{url}/v1/items/{request.items[0]}/looks"
            for look in http.get(page).json()["outfits"][:1]:
                began, agreeing = time.perf_counter(), 0
                http.post(
                    f"{url}/v1/curate", json={"reject": look["item_ids"]}, headers={"Authorization": "Bearer benchmark"}
                ).raise_for_status()
                while agreeing < AGREEING:
                    is_gone = look["look_id"] not in [each["look_id"] for each in http.get(page).json()["outfits"]]
                    agreeing = (agreeing + 1) * is_gone
                waits.append(time.perf_counter() - began)
    return waits


def main(model: str, count: int = 100_000, server: bool = True) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = str(shutil.copytree(model, Path(scratch, "model")))
        plain, curated = Stylist.load(folder), Stylist.load(folder)
        decisions = many_decisions(plain, count)
        began = time.perf_counter()
        curated.curate(**decisions)
        console.print(f"Storing {len(curated.model.decisions):,} decisions: {time.perf_counter() - began:.1f} s")
        without, with_them = generate_ms([plain, curated])
        console.print(
            f"Three looks: {without:.1f} ms without them, {with_them:.1f} ms with them ({with_them / without - 1:+.0%})"
        )
        if server:
            waits = seconds_to_show(folder, scratch)
            console.print(
                f"One more is on both replicas in {statistics.median(waits):.2f} s, and at worst {max(waits):.2f} s"
            )


if __name__ == "__main__":
    run_command(main)

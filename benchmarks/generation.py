"""Generation beside the paper's search as written, at several catalog sizes.

python -m benchmarks.generation MODEL [--scratch DIR] [--size 165000 --size 1000000] [--device cuda]
"""

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any
from unittest import mock

import numpy as np
import torch
import torch.nn.functional as F
import typer

from benchmarks.large_catalog import enlarged
from benchmarks.targets import record
from jobs.command import run_command
from outfit import OutfitError, Stylist
from outfit.core.console import console
from outfit.core.slots import SLOT_INDEX
from outfit.model.model import Model
from outfit.networks.tensors import PAD, Outfits
from outfit.requests import GenerateRequest
from outfit.search.plans import plan_look
from outfit.search.query import catalog_query

BASELINE_BEAMS = 8
EXHAUSTIVE_REQUESTS = 32
JOB_REQUESTS = {"cpu": 24_576, "cuda": 262_144}


@torch.inference_mode()
def baseline_search(model: Model, request: GenerateRequest) -> list[str]:
    """Section 4.5: at each step an fp32 softmax over the whole catalog proposes items, and eq. 20 ranks the results.

    It has the same slot rules and filters as the product, and returns its best look.
    """
    network, items = model.network.compatibility, model.items
    query = catalog_query(model, model.catalog.rows(request.items))
    target = torch.zeros(1, model.recipe.styles, device=model.device)
    if request.style is not None:
        target[0, request.style] = 1

    def objective(members: torch.Tensor) -> torch.Tensor:
        outfits = Outfits(items, members)
        closeness = model.network.style.closeness(outfits.mean(items.style_logits)[None], target)[0]
        return network.likelihood(outfits) + model.recipe.beta * closeness

    best = (-math.inf, query.rows.tolist())
    for plan in plan_look(model, query, request):
        beams = torch.tensor(query.rows[None], device=model.device)
        for step in plan.steps:
            queries = network.queries(Outfits(items, beams), beams.new_full((len(beams),), step.slot))
            chances = (queries @ network.targets(items.vectors).T).log_softmax(1)
            rows = torch.tensor(step.rows, device=model.device)
            proposed = rows[chances[:, rows].topk(min(BASELINE_BEAMS, len(rows))).indices]
            grown = torch.cat([beams.repeat_interleave(proposed.shape[1], 0), proposed.view(-1, 1)], dim=1)
            if not step.required:
                grown = torch.cat([grown, F.pad(beams, (0, 1), value=PAD)])
            scores, kept = objective(grown).topk(min(BASELINE_BEAMS, len(grown)))
            beams = grown[kept]
        best = max(best, (scores[0].item(), beams[0].tolist()))
    return [model.catalog.ids[row] for row in best[1] if row != PAD]


def sample_requests(stylist: Stylist, count: int, **fields: Any) -> list[GenerateRequest]:
    """One random item that a look can be made around, and one pure style, each."""
    catalog, styles = stylist.model.catalog, stylist.model.recipe.styles
    rows = np.random.default_rng(1).choice(np.flatnonzero(catalog.slots != SLOT_INDEX["other"]), count + count // 8 + 8)
    answers = stylist.answer([GenerateRequest(items=[catalog.ids[row]], n=1, beam_width=1) for row in rows])
    rows = rows[[not isinstance(answer, OutfitError) for answer in answers]][:count]
    return [
        GenerateRequest(items=[catalog.ids[row]], style=number % styles, **fields) for number, row in enumerate(rows)
    ]


def timed(work: Callable[[Any], Any], requests: list[Any]) -> tuple[float, list[Any]]:
    """The median milliseconds, after a warm-up, and the answers."""
    work(requests[-1])
    seconds, answers = [], []
    for request in requests:
        began = time.perf_counter()
        answers.append(work(request))
        seconds.append(time.perf_counter() - began)
    return 1000 * median(seconds), answers


def peak_gigabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20


def measure(folder: str, device: str, count: int) -> dict[str, float]:
    stylist = Stylist.load(folder, device)
    requests = sample_requests(stylist, count, n=1)
    one, looks = timed(lambda request: stylist.answer([request])[0][0].compatibility, requests)
    three, _ = timed(lambda request: stylist.answer([request]), sample_requests(stylist, count))
    many = sample_requests(stylist, 512)
    batch, _ = timed(stylist.answer, [many[:256], many[256:]])
    memory = peak_gigabytes()
    stock, found = timed(lambda request: baseline_search(stylist.model, request), requests)
    plain = [request.model_copy(update={"style": None}) for request in requests]
    unsteered = {
        "unsteered": fmean(answer[0].compatibility for answer in stylist.answer(plain)),
        "stock_unsteered": fmean(stylist.scores([baseline_search(stylist.model, request) for request in plain])),
    }
    found_score = fmean(answer[0].score for answer in stylist.answer(plain[:EXHAUSTIVE_REQUESTS]))
    with mock.patch("outfit.model.index.PROBED_ITEMS", len(stylist.model.catalog)):
        best_score = fmean(answer[0].score for answer in stylist.answer(plain[:EXHAUSTIVE_REQUESTS]))
    unsteered["found"] = found_score / best_score
    figures = unsteered | {"one": one, "three": three, "batch": batch / 256, "memory": memory, "stock": stock}
    return figures | {
        "items": len(stylist.model.catalog),
        "score": fmean(looks),
        "stock_score": fmean(stylist.scores(found)),
    }


def time_job(folder: str, device: str) -> float:
    """Milliseconds a request for the whole of `outfit generate --requests`, starting Ray included."""
    requests = sample_requests(Stylist.load(folder), 1024) * (JOB_REQUESTS[device] // 1024)
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "requests.jsonl")).write_text(
            "".join(f"{request.model_dump_json(exclude_defaults=True)}\n" for request in requests)
        )
        options = ["--requests", str(file), "--out", f"{scratch}/looks", "--device", device]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "jobs.generate", folder, *options], check=True, stdout=subprocess.DEVNULL)
        return 1000 * (time.perf_counter() - began) / len(requests)


def record_targets(got: dict[str, float], earlier: dict[str, float] | None, device: str) -> None:
    stage, items = f"Generation, {got['items']:,} items", got["items"]
    record(stage, "times the baseline's speed", got["stock"] / got["one"], 20 if items >= 165_000 else None)
    record(stage, "compatibility above the baseline's", got["score"] - got["stock_score"], 0)
    record(stage, "the same with no style", got["unsteered"] - got["stock_unsteered"], 0)
    record(stage, "objective with no style, in % of that with no index", 100 * got["found"], None)
    record(stage, "times as fast in the batch job", got["three"] / got["job"], 3)
    if device != "cpu":
        record(stage, "looks/s in the batch job", 3000 / got["job"], 5000 if items == 165_000 else None)
    if earlier and (earlier["items"], items) == (165_000, 1_000_000):
        record(stage, "times as long as at 165,000", got["one"] / earlier["one"], 2, at_most=True)
        record(stage, "peak GB", got["memory"], 4, at_most=True)


def main(
    model: str,
    scratch: Annotated[str | None, typer.Option(help="Where to keep the large catalogs.")] = None,
    size: list[int] = [165_000, 1_000_000],  # noqa: B006 (Typer reads the default and never changes it)
    device: str = "cpu",
    requests: int = 128,
) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        console.print(
            "| Items | One look, ms | Baseline, ms | Ratio | Compatibility; baseline's | The same, with no style "
            "| Three looks, ms | In a batch, ms | In the batch job, ms | Ratio | Peak GB |\n" + "|---" * 11 + "|"
        )
        earlier = None
        for folder in [model, *(enlarged(model, each, scratch or temporary) for each in size if each)]:
            # A fresh process for each, so that its peak memory is its own.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                got = process.submit(measure, folder, device, requests).result()
            got["job"] = time_job(folder, device)
            console.print(
                f"| {got['items']:,} | {got['one']:.1f} | {got['stock']:.1f} | {got['stock'] / got['one']:.1f}x "
                f"| {got['score']:.2f}; {got['stock_score']:.2f} "
                f"| {got['unsteered']:.2f}; {got['stock_unsteered']:.2f} | {got['three']:.1f} | {got['batch']:.2f} "
                f"| {got['job']:.2f} | {got['three'] / got['job']:.1f}x | {got['memory']:.1f} |"
            )
            record_targets(got, earlier, device)
            earlier = got


if __name__ == "__main__":
    run_command(main)

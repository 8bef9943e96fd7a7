"""The latency of ordinary requests beside one greedy caller, as a multiple of their latency alone.

python -m benchmarks.serving_greedy WORK/models/default

One client sends ordinary requests of three kinds in turn, while another repeats one greedy request.
"""

import asyncio
import base64
import io
import itertools
import json
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
import numpy as np
import psutil
from PIL import Image

from benchmarks.serving import generate_requests
from benchmarks.targets import record
from jobs.command import run_command
from jobs.serve import local_client, temporary_server
from jobs.session import ray_session
from outfit.core.console import console
from outfit.core.slots import WEARABLE_SLOTS
from outfit.storage.files import absolute
from outfit.stylist import Stylist

TARGET = 5
KINDS = ("/healthz", "Generate", "Generate with words")

Greed = Callable[[aiohttp.ClientSession], Awaitable[object]]


async def post(http: aiohttp.ClientSession, body: bytes) -> int:
    async with http.post("/v1/generate", data=io.BytesIO(body)) as response:
        await response.read()
    await asyncio.sleep(float(response.headers.get("Retry-After", 0)))
    return response.status


async def hang_up(http: aiohttp.ClientSession, body: bytes) -> object:
    try:
        return await asyncio.wait_for(post(http, body), 1)
    except TimeoutError:
        return "hung up"


async def stall(http: aiohttp.ClientSession) -> int:
    async def first_byte():
        yield b"{"
        await asyncio.Event().wait()

    async with http.post("/v1/generate", data=first_byte()) as response:
        return response.status


def greedy_cases(item: str) -> dict[str, list[Greed]]:
    """For each case, what each of the greedy caller's connections does."""

    def sending(send: Callable, **fields: object) -> Greed:
        return partial(send, body=json.dumps({"items": [item], **fields}).encode())

    heavy = {"n": 20, "beam_width": 256, "rules": {"most": dict.fromkeys(WEARABLE_SLOTS, 3)}}
    Image.new("RGB", (12_000, 9_000), "navy").save(file := io.BytesIO(), "PNG", compress_level=1)
    photos = [{"data": base64.b64encode(file.getvalue()).decode(), "slot": "accessory"}] * 4
    return {
        "Nobody": [],
        "20 looks, beam 256, three items a slot": [sending(post, **heavy)],
        "The same on 8 connections, hanging up after 1 s": [sending(hang_up, **heavy)] * 8,
        "64 stalled uploads": [stall] * 64,
        "190,000 ids in `exclude`, on 4 connections": [sending(post, exclude=[item] * 190_000)] * 4,
        "Four PNGs of 108 megapixels": [sending(post, photos=photos)],
    }


async def measure(url: str, bodies: list[dict], greeds: list[Greed], seconds: float) -> tuple[np.ndarray, int, Counter]:
    """Ordinary latencies as (rounds, kinds) milliseconds, the replicas' peak memory, and the greedy answers."""
    replicas = [each for each in psutil.Process().children(recursive=True) if "ServeReplica" in str(each.cmdline())]
    rounds, memory, answers = [], [], Counter()

    async def repeat(greed: Greed) -> None:
        while True:
            answers[await greed(http)] += 1

    options = {"headers": local_client().headers, "connector": aiohttp.TCPConnector(limit=0)}
    async with aiohttp.ClientSession(url, **options) as http:
        greedy = [asyncio.create_task(repeat(greed)) for greed in greeds]
        await asyncio.sleep(0.3)
        end = time.perf_counter() + seconds
        for body in itertools.takewhile(lambda _: time.perf_counter() < end, itertools.cycle(bodies)):
            rounds.append([])
            for sent in (None, body, body | {"text": "black"}):
                began = time.perf_counter()
                async with http.post("/v1/generate", json=sent) if sent else http.get("/healthz") as response:
                    await response.read()
                    response.raise_for_status()
                rounds[-1].append(1000 * (time.perf_counter() - began))
            memory.append(sum(replica.memory_info().rss for replica in replicas))
            await asyncio.sleep(0.02)
        for task in greedy:
            task.cancel()
        await asyncio.gather(*greedy, return_exceptions=True)
    return np.array(rounds), max(memory), answers


def main(model: str, seconds: float = 6) -> None:
    bodies = generate_requests(Stylist.load(model), 200)
    cases = greedy_cases(bodies[0]["items"][0])
    with ray_session(), temporary_server(absolute(model)) as url:
        # Once this is answered, the encoder has loaded and no longer takes a core.
        local_client().post(f"{url}/v1/generate", json={**bodies[0], "text": "black"}).raise_for_status()
        results = {name: asyncio.run(measure(url, bodies, greeds, seconds)) for name, greeds in cases.items()}

    usual, usual_memory, _ = results.pop("Nobody")
    console.print(f"Load average {os.getloadavg()[0]:.1f}. Alone, {', '.join(KINDS)} take these milliseconds:")
    console.print(f"median {np.median(usual, 0).round(1)}, 95th percentile {np.percentile(usual, 95, 0).round(1)}\n")
    console.print(f"| Beside | {' | '.join(KINDS)} | Worst of these at the 95th percentile | Added memory |")
    console.print("|---" * (len(KINDS) + 3) + "|")
    for name, (latencies, memory, _) in results.items():
        medians, tails = (np.percentile(latencies, at, 0) / np.percentile(usual, at, 0) for at in (50, 95))
        cells = " | ".join(f"{ratio:.1f}x" for ratio in (*medians, tails.max()))
        console.print(f"| {name} | {cells} | {max(0, memory - usual_memory) / 1e6:.0f} MB |")
        record("HTTP", f"times the usual latency, beside: {name}", medians.max(), TARGET, at_most=True)
    console.print(f"\nThe greedy caller's answers: {[dict(answers) for *_, answers in results.values()]}")


if __name__ == "__main__":
    run_command(main)

"""Every verb through Python, the command and HTTP, on a model's catalog and on a much larger one.

python -m benchmarks.verbs MODEL [--scratch DIR] [--large 1000000]
"""

import base64
import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from benchmarks.generation import sample_requests, timed
from benchmarks.large_catalog import enlarged
from cluster.environment import environment
from jobs.command import run_command
from jobs.serve import local_client, temporary_server
from jobs.session import ray_session
from outfit import Stylist
from outfit.core.console import console
from outfit.model.model import Model
from outfit.updates.apply import Update
from outfit.updates.changes import Changes
from serve_app.settings import ADMIN_KEY_VARIABLE

REPEATS = 9
WORDS = ["linen", "summer", "beige", "wool", "red", "denim", "party", "office", "floral"]

# By title: the verb, and its requests.
Cases = dict[str, tuple[str, list[dict[str, Any]]]]


def make_cases(stylist: Stylist) -> Cases:
    catalog = stylist.model.catalog
    items = [request.items for request in sample_requests(stylist, REPEATS)]
    looks = [stylist.generate(each, n=1)[0].item_ids for each in items]
    # Each with another look's shoes, so that there may be something to explain.
    shoes = [
        next(item for item in look if catalog.items["slot"][catalog.rows([item])[0]].as_py() == "shoes")
        for look in looks
    ]
    spoiled = [[*(set(look) - {own}), other] for look, own, other in zip(looks, shoes, shoes[1:], strict=False)]
    photos = [stylist.model.thumbnail(row) for row in range(len(catalog))[::97] if row < 10_000]
    return {
        "generate": ("generate", [{"items": each} for each in items]),
        "generate by words": (
            "generate",
            [{"items": each, "text": word} for each, word in zip(items, WORDS, strict=True)],
        ),
        "generate from a photo": ("generate", [{"photos": [photo]} for photo in photos if photo][:3]),
        "complete": ("complete", [{"items": each} for each in items]),
        "replace": ("replace", [{"items": look, "item": look[0]} for look in looks]),
        "score": ("score", [{"items": look} for look in looks]),
        "explain": ("explain", [{"items": look} for look in spoiled]),
        "recommend": ("recommend", [{"items": look} for look in looks]),
        "similar": ("similar", [{"item": item} for (item,) in items]),
        "look": ("look", [{"items": look} for look in looks]),
        "looks": ("looks", [{"item": item} for (item,) in items]),
        "queue": ("queue", [{"start": start} for start in (0, 50, 100)]),
        "curate": ("curate", [{"approve": [look]} for look in looks]),
    }


def command_ms(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "jobs.cli", *arguments], check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - began)


def as_options(verb: str, fields: dict[str, Any], scratch: Path) -> list[str]:
    options = [part for item in fields.get("items", []) for part in ("--item", item)]
    for photo in fields.get("photos", []):
        (scratch / "photo.jpg").write_bytes(photo)
        options += ["--photo", str(scratch / "photo.jpg")]
    flags = {"text": "--text", "item": "--without" if verb == "replace" else "--item"}
    options += [part for look in fields.get("approve", []) for part in ("--reject", ",".join(look))]
    return options + [part for name, flag in flags.items() if name in fields for part in (flag, fields[name])]


def as_body(fields: dict[str, Any]) -> str:
    photos = [{"data": base64.b64encode(photo).decode()} for photo in fields.get("photos", [])]
    return json.dumps(fields | ({"photos": photos} if photos else {}))


def ask_server(http: Any, url: str, verb: str, fields: dict[str, Any]) -> None:
    if verb == "looks":
        answer = http.get(f"{url}/v1/items/{quote(fields['item'], safe='')}/looks")
    elif verb == "queue":
        answer = http.get(f"{url}/v1/queue", params=fields)
    else:
        # The same decision again would store nothing.
        answer = http.post(f"{url}/v1/{verb}", as_body({"reject": fields["approve"]} if verb == "curate" else fields))
    answer.raise_for_status()


def time_model(folder: str, cases: Cases, scratch: Path) -> dict[str, list[float]]:
    load, (stylist,) = timed(Stylist.load, [folder])
    rows = {"load a model again": [load, command_ms("styles", folder)]}
    for title, (verb, requests) in cases.items():
        python, _ = timed(lambda fields, verb=verb: getattr(stylist, verb)(**fields), requests)
        rows[title] = [python, command_ms(verb, folder, *as_options(verb, requests[0], scratch))]
    key = {ADMIN_KEY_VARIABLE: secrets.token_hex()}
    with environment(key), ray_session(scratch), temporary_server(folder) as url:
        (http := local_client()).headers["Authorization"] = f"Bearer {key[ADMIN_KEY_VARIABLE]}"
        for title, (verb, requests) in cases.items():
            rows[title].append(timed(partial(ask_server, http, url, verb), requests)[0])
    ids = stylist.model.catalog.ids[:1000]

    def reprice(price: float) -> None:
        Update.plan(Model.load(folder), Changes(pa.table({"item_id": ids, "price": [price] * len(ids)}))).publish()

    python, _ = timed(reprice, [3.0, 4.0, 5.0, 1.0])
    (scratch / "prices.csv").write_text("id,price\n" + "".join(f"{item},2\n" for item in ids))
    return rows | {
        "update 1,000 prices": [python, command_ms("update", folder, "--items", str(scratch / "prices.csv"))]
    }


def main(model: str, scratch: str | None = None, large: int = 1_000_000) -> None:
    stylist = Stylist.load(model)
    cases, size = make_cases(stylist), len(stylist.model.catalog)
    console.print(f"outfit --help: {min(command_ms('--help') for _ in range(3)):.0f} ms")
    with tempfile.TemporaryDirectory() as temporary:
        small = str(shutil.copytree(model, Path(temporary, "copy")))
        for items, folder in {size: small, large: enlarged(model, large, scratch or temporary)}.items():
            console.print(f"\n| {items:,} items, ms | Python | Command | HTTP |\n|---|---|---|---|")
            for title, figures in time_model(folder, cases, Path(temporary)).items():
                console.print(f"| {title} | {' | '.join(f'{each:,.1f}' for each in figures)} |")


if __name__ == "__main__":
    run_command(main)

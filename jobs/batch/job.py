"""Batch generation on Ray Data: shard numbers stream through a pool of actors, which write the parts."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import ray.data

from cluster.sizing import node_capacities, require
from cluster.streams import map_in_pool, streamed
from jobs.batch.entries import Entry, catalog_entries, file_entries
from jobs.batch.ledger import Ledger
from jobs.batch.output import SHARD_SIZE
from jobs.batch.pin import VersionPin, find_restart_reason
from jobs.batch.summary import Summary
from jobs.batch.worker import Batch, LookMaker
from jobs.session import ray_session
from jobs.training.allocation import Device, cluster_gpus
from outfit.core.console import console, counting_progress
from outfit.core.errors import OutfitError
from outfit.core.settings import fingerprint
from outfit.model.model import Model
from outfit.reports.page import MadeWith, render, tiles
from outfit.requests import GenerateRequest, PageRequest
from outfit.storage.locks import folder_lock
from outfit.storage.versions import DamagedError, Stored
from outfit.stylist import Stylist

# One process cannot keep a GPU busy: it also checks requests and writes parts.
ACTORS_PER_GPU = 4
# Each actor holds a copy of the model.
MOST_ACTORS_PER_NODE = 8
REASONS_SHOWN = 5


class StagedJob(NamedTuple):
    stylist: Stylist  # Of the pinned version, as is `batch`.
    batch: Batch
    request_count: int


def generate_batch(
    stylist: Stylist, batch: Batch, requests_uri: str | None, cap: int | None = None, device: Device = "auto"
) -> Summary:
    """Answer the requests in `requests_uri` or, with None, one for each item. `stylist` has the newest version."""
    began, output = time.perf_counter(), batch.output
    output.check()
    # Reading the first request finds most faults of a file, before anything is created.
    entries = _read_entries(stylist, requests_uri)
    if not (first := next(entries, None)):
        raise OutfitError("There are no requests.")
    pin = VersionPin(batch.model.folder, output)
    with folder_lock(output.folder, wait=0):
        stylist, batch, count = _resume_job(stylist, batch, pin, requests_uri, cap) or _start_job(
            stylist, batch, pin, chain([first], entries) if requests_uri else None, cap
        )
        job = output.job_name()
        shards, written = -(-count // SHARD_SIZE), set(output.written_shards())
        if written:
            console.print(f"Generate: {len(written):,} of {shards:,} parts are already written.")
        if left := [shard for shard in range(shards) if shard not in written]:
            with ray_session(None):
                _stream(batch, left, cap, device)
        summary = Summary(output.parts())
        if not summary.looks and output.is_finished:
            output.discard()
            pin.release_version()
            raise OutfitError(
                f"No request got a look, so {output.uri} stays as it was. See {summary.failures[0].first}"
            )
        figures = summary.figures(int(stylist.model.catalog.is_published.sum()))
        sheet = render(
            "sample.html",
            made_with=MadeWith(batch.model.version, _settings(batch, cap), job),
            figures=figures,
            failures=summary.failures,
            requests=sorted(summary.sample, key=lambda rows: rows[0]["line"]),
            labels={style.index: style.label for style in stylist.styles()},
            tiles=partial(tiles, stylist.model),
        )
        output.finish(sheet.encode())
        pin.release_version()
    console.print(f"Generate: done in {time.perf_counter() - began:.0f} s.")
    for title, value in figures:
        console.print(f"  {title}: {value}")
    for failure in summary.failures[:REASONS_SHOWN]:
        console.print(f"  No look for {len(failure.requests):,}, such as {failure.first}")
    console.print(f"Looks: {output.uri}\nSample: {output.sample_sheet}")
    return summary


def _read_entries(stylist: Stylist, requests_uri: str | None) -> Iterator[Entry]:
    return file_entries(requests_uri, console.print) if requests_uri else catalog_entries(stylist.model.catalog)


def _resume_job(
    newest: Stylist, batch: Batch, pin: VersionPin, requests_uri: str | None, cap: int | None
) -> StagedJob | None:
    """Return the interrupted job, if it has written parts with an older version that is still pinned and usable."""
    pinned = pin.read_version()
    if pinned is None or pinned.version == newest.version or not batch.output.written_shards():
        return None
    try:
        stylist = Stylist(Model.from_stored(pinned))
        reason = find_restart_reason(stylist.model, newest.model, batch.output)
    except DamagedError:
        reason = "its pinned files are damaged"
    if reason:
        console.print(f"Generate: the parts of version {pinned.version} are not reused, since {reason}.")
        return None
    job = _stage_job(stylist, batch, pinned, _read_entries(stylist, requests_uri), cap)
    if not batch.output.written_shards():  # The options or the requests have changed.
        return None
    console.print(f"Generate: resuming with version {pinned.version}. The newest is {newest.version}.")
    return job


def _start_job(
    stylist: Stylist, batch: Batch, pin: VersionPin, entries: Iterator[Entry] | None, cap: int | None
) -> StagedJob:
    """With no `entries`, the requests come from the catalog of the version that gets pinned."""
    pinned = pin.pin_version(batch.model)
    if pinned.version != stylist.version:
        stylist = Stylist(Model.from_stored(pinned))
    return _stage_job(stylist, batch, pinned, entries or catalog_entries(stylist.model.catalog), cap)


def _stage_job(stylist: Stylist, batch: Batch, pinned: Stored, entries: Iterator[Entry], cap: int | None) -> StagedJob:
    job_key = fingerprint(pinned.version, batch.defaults, batch.styles, batch.pages, cap)
    return StagedJob(stylist, replace(batch, model=pinned), batch.output.stage(entries, job_key))


def _settings(batch: Batch, cap: int | None) -> dict[str, Any]:
    kind = PageRequest if batch.pages else GenerateRequest
    asked = {
        "n": kind.model_fields["n"].default,
        **batch.defaults,
        "styles": list(filter(None, batch.styles)),
        "cap": cap,
    }
    return {"looks": "product pages" if batch.pages else "generated"} | {
        name: value for name, value in asked.items() if value not in (None, [])
    }


def _stream(batch: Batch, shards: list[int], cap: int | None, device: Device) -> None:
    require("Batch generation", cpus=1)
    # A search is mostly Python, so one on each CPU makes more looks than a few that share a GPU.
    nodes, gpus = node_capacities(), cluster_gpus(device, gains=False)
    threads = 1 if gpus else max(1, min((node.cpus for node in nodes), default=1) // MOST_ACTORS_PER_NODE)
    actors = min(len(shards), gpus * ACTORS_PER_GPU or max(1, sum(node.cpus // threads for node in nodes)))
    ledger = ray.remote(Ledger).options(num_cpus=0).remote(cap, Summary(batch.output.parts()).added) if cap else None

    numbers = ray.data.from_items([{"shard": shard} for shard in shards], override_num_blocks=len(shards))
    # The actors read and write for themselves, so no CPU has to be kept free for other tasks.
    stream = map_in_pool(
        numbers,
        LookMaker,
        actors,
        fn_constructor_args=(batch, "cuda" if gpus else "cpu", threads, ledger),
        num_cpus=threads,
        num_gpus=1 / ACTORS_PER_GPU if gpus else 0,
    )
    with streamed(stream) as batches, counting_progress() as progress:
        bar = progress.add_task(f"Parts of {SHARD_SIZE} requests", total=len(shards))
        for done in batches:
            progress.advance(bar, len(done["shard"]))

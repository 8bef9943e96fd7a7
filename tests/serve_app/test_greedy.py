"""What keeps one greedy caller from the others. benchmarks/serving_greedy.py measures how well."""

import asyncio
import base64
import io
import json
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from outfit import OutfitError
from outfit.core.pacing import give_way, pacer
from outfit.core.slots import WEARABLE_SLOTS
from outfit.features.decode import decode_photo, open_photo
from outfit.requests import GenerateRequest
from serve_app import intake, uploads
from serve_app.effort import MOST_MODERATE_EFFORT, MOST_ORDINARY_EFFORT, effort
from serve_app.errors import UnavailableError
from serve_app.lanes import Lane

HEAVY = {"items": ["sku1"], "n": 20, "beam_width": 256, "rules": {"most": dict.fromkeys(WEARABLE_SLOTS, 3)}}


def image_file(size, kind="PNG", mode="RGB", **options):
    Image.new(mode, size, "white").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def begin_request(server, body, length=None):
    """An open connection, on which the headers and `body` have been sent."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)
    head = f"POST /v1/generate HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.api_key}\r\n"
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection


def has_answer(connection):
    return bool(select.select([connection], [], [], 0)[0])


def test_requests_are_told_apart_by_their_effort(stylist):
    def of(**fields):
        return effort(stylist.model, GenerateRequest.parse({"items": ["sku1"], **fields}))

    assert of() == 1
    assert MOST_ORDINARY_EFFORT < of(n=20, beam_width=1) == of(n=20) < MOST_MODERATE_EFFORT < of(**HEAVY)
    assert of(exclude=["sku2"] * 50_000) > MOST_ORDINARY_EFFORT
    with pytest.raises(OutfitError, match="Lower n or beam_width"):
        of(**HEAVY | {"rules": HEAVY["rules"] | {"cores": [["top"]] * 6}})


def test_the_search_gives_way_at_each_step(stylist):
    steps = []
    token = pacer.set(lambda: steps.append(1))
    stylist.generate(["sku1"], n=2)
    pacer.reset(token)
    assert len(steps) >= 4


def test_a_lane_waits_for_lighter_work_is_bounded_and_ends_unwanted_work():
    asked, started, ended = [], threading.Event(), threading.Event()

    def endless():
        try:
            while True:
                time.sleep(0.001)
                give_way()
                started.set()
        finally:
            ended.set()

    async def play():
        lane = Lane("tests", 1, lambda: asked.append(1) or True)
        running = asyncio.create_task(lane.run(endless))
        assert await asyncio.to_thread(started.wait, 30), "lighter work must not starve it"
        with pytest.raises(UnavailableError):
            await lane.run(int)
        running.cancel()
        assert await asyncio.to_thread(ended.wait, 30)
        assert await lane.run(lambda: "next") == "next"

    asyncio.run(play())
    assert len(asked) > 1


def test_heavy_requests_hold_up_nobody_and_end_with_their_callers(server):
    with ExitStack() as stack:
        heavy = [stack.enter_context(begin_request(server, json.dumps(HEAVY))) for _ in range(16)]
        server.wait_until(lambda: sum(map(has_answer, heavy)) >= 8)
        assert server.ask("generate", items=["sku1"]).ok
        assert {each.recv(12) for each in heavy if has_answer(each)} == {b"HTTP/1.1 503"}
    # Had the eight searches gone on, this would find no room, or run out of time behind them.
    server.wait_until(lambda: server.ask("generate", items=["sku1"], n=1, beam_width=256, rules=HEAVY["rules"]).ok, 10)


def test_stalled_uploads_take_nobodys_place(server):
    with ExitStack() as stack:
        # More than both replicas answer at once, in bursts that fit the proxy's queue.
        for _ in range(8):
            for _ in range(25):
                stack.enter_context(begin_request(server, "{", 1000))
            assert server.get("/healthz").ok
        assert server.ask("generate", items=["sku1"]).ok


def test_a_body_of_countless_values_is_refused_unparsed(server):
    response = server.ask("generate", where={"colour": [0] * intake.MAX_VALUES})
    assert (response.status_code, "values" in response.text) == (413, True)
    assert len(server.ask("generate", **{f"field{n}": 0 for n in range(1000)}).text) < 1000


async def status_of(door, chunks, answer_after=0.0):
    """The answer of an Intake to a body. A None among its chunks never arrives."""
    sent, left = [], list(chunks)

    async def app(scope, receive, send):
        await asyncio.sleep(answer_after)
        await send({"status": 200})

    async def receive():
        if (chunk := left.pop(0)) is None:
            await asyncio.Event().wait()
        return {"type": "http.request", "body": chunk, "more_body": bool(left)}

    async def send(message):
        sent.append(message)

    await door.middleware(app)({"type": "http", "path": "/v1/score", "method": "POST"}, receive, send)
    return sent[0]["status"]


@pytest.mark.parametrize(
    ("limits", "requests", "statuses"),
    [
        ({"UPLOAD_SECONDS": 0.01}, [([b"{", None],)], [408]),
        ({"MAX_UPLOADS": 1, "UPLOAD_SECONDS": 1e6}, [([None],), ([b"{}"],)], [408, 200]),
        ({"MAX_ANSWER_SECONDS": 0.01}, [([b"{}"], 1e6)], [503]),
        ({"MAX_HELD_BYTES": 300_000}, [([b" " * 200_000], 0.01)] * 2 + [([b"{}"],)], [200, 503, 200]),
        ({}, [([b"{}"], 0.01)] * 3, [200, 200, 503]),
    ],
    ids=["slow upload", "many uploads", "slow answer", "many bytes", "many requests"],
)
def test_what_a_replica_holds_is_bounded(limits, requests, statuses, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(intake, name, value)

    async def play():
        door = intake.Intake(capacity=2)
        assert await asyncio.gather(*(status_of(door, *request) for request in requests)) == statuses
        assert await status_of(door, [b" " * 200_000]) == 200

    asyncio.run(play())


@pytest.mark.parametrize(
    ("size", "kind", "options", "named"),
    [
        ((7000, 6000), "TIFF", {"compression": "group4"}, "37 megapixels for this kind of TIFF"),
        ((1, 5_000_000), "PNG", {}, "times as long"),
    ],
)
def test_a_photo_that_would_take_too_much_memory_is_refused_by_its_header(size, kind, options, named):
    with pytest.raises(OutfitError, match=named):
        uploads.decoding_bytes(image_file(size, kind, "1", **options))


def test_a_large_photo_is_shrunk_to_the_pixels_that_extraction_sees(server, wardrobe):
    Image.open(wardrobe / "images" / "sku1.jpg").resize((2301, 2000)).save(
        file := io.BytesIO(), "PNG", compress_level=1
    )
    data = file.getvalue()
    assert uploads.decoding_bytes(data) > uploads.ORDINARY_DECODING_BYTES
    assert np.array_equal(*(decode_photo(open_photo(each), 448) for each in (data, uploads.shrink(data, 448))))
    photos = [{"data": base64.b64encode(each).decode()} for each in (data, data[:5000])]
    assert server.ask("generate", photos=photos[:1]).ok
    assert "photo 2 is damaged" in server.ask("generate", photos=photos).json()["detail"]


MEASURE_MEMORY = """
import re, sys
from serve_app.uploads import shrink
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
data, before = sys.stdin.buffer.read(), peak()
for _ in range(2): shrink(data, 448)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_shrinking_holds_one_copy_of_one_photo():
    data = image_file((6000, 5000), mode="RGBA", compress_level=1)
    grown = subprocess.run([sys.executable, "-c", MEASURE_MEMORY], input=data, capture_output=True, check=True).stdout
    assert int(grown) < 1.5 * uploads.decoding_bytes(data)

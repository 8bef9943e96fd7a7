"""Updates and faults, under load, on two replicas."""

import asyncio
import base64
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import aiohttp
import pytest
import requests

from outfit import Stylist
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.storage.versions import open_stored, publish
from outfit.wardrobe.planted import NEUTRAL, find_garments

TEE = find_garments(style=NEUTRAL, slot="top")[0].item_id
CLIENTS = 3


@contextmanager
def steady_load(server):
    """Yields a count of answers by model version, and of anything else as "failed"."""
    outcomes, done = Counter(), threading.Event()

    def client():
        while not done.wait(0.05):
            try:
                response = server.ask("generate", items=[TEE], n=1)
                outcomes[response.json()["model_version"] if response.ok else "failed"] += 1
            except requests.RequestException:
                outcomes["failed"] += 1

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            server.wait_until(outcomes.total)
            yield outcomes
        finally:
            done.set()
    for each in clients:
        each.result()


def publish_model(server, model):
    return ModelRepository(server.folder).commit_model(model)


def test_a_new_model_and_a_stock_update_fail_no_request(server):
    def best_shoes():
        return server.ask("complete", items=[TEE], slot="shoes", n=1).json()["suggestions"][0]["item_id"]

    shoes = best_shoes()
    with steady_load(server) as outcomes:
        swapped = publish_model(server, Model.load(server.folder))
        server.wait_for_version(swapped)
        updated = server.change(items=[{"item_id": shoes, "in_stock": False}]).json()["model_version"]
        server.wait_for_version(updated)
        assert best_shoes() != shoes
        server.wait_until(lambda: outcomes[updated])
    assert outcomes[swapped] and not outcomes["failed"]
    server.wait_for_version(server.change(items=[{"item_id": shoes, "in_stock": True}]).json()["model_version"])


def test_changes_at_the_same_time_are_all_kept(server, wardrobe):
    photo = base64.b64encode((wardrobe / "images" / f"{TEE}.jpg").read_bytes()).decode()
    new = [
        {"item_id": f"new/{n}", "slot": "top", "price": n + 1, "photo": photo, "columns": {"pattern": "solid"}}
        for n in range(3)
    ]
    with ThreadPoolExecutor() as pool:
        assert all(response.ok for response in pool.map(lambda item: server.change(items=[item]), new))

    ids, stylist = [item["item_id"] for item in new], Stylist.load(server.folder)
    server.wait_for_version(stylist.version)
    assert [item["price"] for item in server.get("/v1/items", id=ids).json()["items"]] == [1, 2, 3]
    assert server.ask("generate", items=ids[:1]).ok

    server.wait_for_version(server.change(remove=ids).json()["model_version"])
    assert server.ask("generate", items=ids[:1]).status_code == 404


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"item_id": "sku1x", "price": 1}, "sku1x"),
        ({"item_id": TEE, "price": 2}, "twice"),
        ({"item_id": "sku1", "image": "/tmp/photo.jpg"}, "image"),
        ({"item_id": "sku1", "columns": {"image": "/tmp/photo.jpg"}}, "image"),
        ({"item_id": "sku1", "photo": "anVuaw=="}, "not an image"),
    ],
)
def test_one_bad_change_leaves_the_catalog_as_it_was(server, change, named):
    version = open_stored(server.folder, "model").version
    response = server.change(items=[{"item_id": TEE, "price": 1}, change])
    assert 400 <= response.status_code < 500
    assert named in response.json()["detail"]
    assert open_stored(server.folder, "model").version == version


def test_a_broken_model_is_refused_even_by_a_replica_that_replaces_a_killed_one(server):
    import ray

    def replicas():
        return {sample.labels["replica"] for sample in server.samples("outfit_model_refused") if sample.value}

    good = Model.load(server.folder)
    with steady_load(server) as outcomes:
        with publish(server.folder, "model", base=good.stored) as draft, draft.open("weights.safetensors") as file:
            file.write(b"cut short")
        server.wait_until(lambda: len(replicas()) == 2)
        assert draft.version in server.get("/v1/model").json()["refused"]
        response = server.change(remove=[TEE])
        assert (response.status_code, "Nothing was changed" in response.json()["detail"]) == (503, True)
        assert not outcomes["failed"]

        before = replicas()
        victim = next(
            actor for actor in ray.util.list_named_actors(all_namespaces=True) if "#Endpoint#" in actor["name"]
        )
        ray.kill(ray.get_actor(**victim))
        server.wait_until(lambda: replicas() - before)
    assert outcomes.pop("failed", 0) <= CLIENTS
    assert list(outcomes) == [good.stored.version]

    server.wait_for_version(publish_model(server, good))
    assert server.get("/v1/model").json()["refused"] is None


def test_overload_gets_a_prompt_503(server):
    async def flood():
        async def send(http):
            async with http.post(f"{server.url}/v1/generate", json={"items": [TEE], "n": 1}) as response:
                return response.status, time.monotonic()

        headers = {"Authorization": f"Bearer {server.api_key}"}
        async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as http:
            return await asyncio.gather(*(send(http) for _ in range(250)))

    answers = asyncio.run(flood())
    assert {status for status, _ in answers} == {200, 503}
    # A refusal does not wait its turn behind the work that was accepted.
    assert max(answers, key=lambda answer: answer[1])[0] == 200

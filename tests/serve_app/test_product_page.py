"""The product page's route, decisions over HTTP, and the API's own description."""

import asyncio
import base64
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from outfit import OutfitError, Stylist
from outfit.wardrobe.planted import find_garments, garments
from serve_app.guard import Guard
from serve_app.metrics import SHARE_EVERY_SECONDS
from serve_app.settings import Keys, ServerSettings, digest

TOP = find_garments(style="romantic", slot="top")[0].item_id
PAGE = f"/v1/items/{TOP}/looks"


def test_a_page_has_pythons_looks_with_photos_that_load(server):
    page = server.get(PAGE, n=5).json()
    for look in page["outfits"]:
        for card in look["items"]:
            assert server.send("GET", card["image_url"].removeprefix(server.url), None).content.startswith(b"\xff\xd8")
            card["image_url"] = None
    assert page["outfits"] == [asdict(look) for look in Stylist.load(server.folder).looks(TOP, n=5)]


def test_a_repeat_is_not_searched_again_and_no_change_leaves_it_stale(server, undecided):
    def searches():
        time.sleep(SHARE_EVERY_SECONDS + 0.5)
        return sum(sample.value for sample in server.samples("outfit_batch_size_sum"))

    first, before = server.get(PAGE), searches()
    known = {"If-None-Match": first.headers["ETag"]}
    assert {server.send("GET", PAGE, headers=known).status_code for _ in range(30)} == {304}
    assert searches() - before <= 1 and "no-cache" in first.headers["Cache-Control"]

    look = first.json()["outfits"][0]
    server.wait_for_version(server.decide(reject=look["item_ids"]).json()["model_version"])
    pages = [server.send("GET", PAGE, headers=known) for _ in range(20)]
    assert {page.status_code for page in pages} == {200} and look["look_id"] not in "".join(page.text for page in pages)

    (price,) = (card["price"] for card in look["items"] if card["item_id"] == TOP)
    for amount in (price + 1, price):
        server.wait_for_version(server.change(items=[{"item_id": TOP, "price": amount}]).json()["model_version"])
        cards = (card for _ in range(20) for card in server.get(PAGE).json()["outfits"][0]["items"])
        assert {card["price"] for card in cards if card["item_id"] == TOP} == {amount}


def test_only_the_pages_route_is_open_and_only_to_the_listed_origin(server):
    origin = f"http://127.0.0.1:{server.shop_port}"

    def allowed(method, path, site, **headers):
        response = server.send(method, path, None, {"Origin": site, **headers})
        return response.status_code, response.headers.get("Access-Control-Allow-Origin")

    assert allowed("GET", PAGE, origin) == (200, origin)
    assert allowed("OPTIONS", PAGE, origin, **{"Access-Control-Request-Method": "GET"}) == (200, origin)
    assert allowed("GET", "/v1/items/none/looks", origin) == (404, origin)
    assert allowed("GET", PAGE, "https://other.example") == (200, None)
    assert "Origin" in server.get(PAGE).headers["Vary"]
    for method, path in [("POST", PAGE), ("GET", "/v1/items"), ("GET", "/v1/queue"), ("POST", "/v1/generate")]:
        assert allowed(method, path, origin) == (401, None)
    for method, path in [("POST", "/v1/curate"), ("GET", "/v1/decisions"), ("GET", "/v1/decisions.csv")]:
        assert server.send(method, path).status_code == 401
    with pytest.raises(OutfitError, match="is not a site's origin"):
        ServerSettings.parse({"model": "", "allow_origins": ["shop.example/products"]})


def test_with_no_origin_listed_the_route_needs_the_key():
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "GET", "path": PAGE, "headers": []}
    asyncio.run(Guard(None, Keys(digest("key"), None))(scope, None, send))
    assert sent[0]["status"] == 401


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        (f"{PAGE}?approved=true", None, 'There is no option "approved". The options are n, source and size.'),
        (f"{PAGE}?n=99", None, "n: must be 20 or less"),
        (f"{PAGE}?size=M", None, 'size: give a slot and a size, such as top=M or top:M, not "M".'),
        ("/v1/generate", b'{"items": ["sku1"], "budget": -5}', "budget: must be 0 or more"),
        ("/v1/generate", b'{"items": "sku1"}', "items: must be a list"),
        ("/v1/generate", b'{"items": [', "the body is not valid JSON"),
        ("/v1/generate", b"[]", "send the request's fields as a JSON object"),
    ],
)
def test_errors_are_in_plain_words(server, path, body, message):
    response = server.send("POST" if body else "GET", path, data=body)
    assert (response.status_code, response.json()["detail"]) == (422, message)


def test_decisions_from_many_callers_all_count_and_go_round_as_a_table(server, undecided):
    pairs = [[TOP, f"sku{number}"] for number in range(1, 13)]
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda pair: server.decide(ban=pair).json()["decided"], pairs))
    listed = server.send("GET", f"/v1/decisions?item={TOP}&limit=5&offset=10", server.admin_key).json()
    assert (listed["total"], len(listed["decisions"])) == (12, 2)
    table, before = server.send("GET", "/v1/decisions.csv", server.admin_key).content, server.decisions()
    assert len(server.decide(undo=pairs).json()["undone"]) == 12 and server.decisions() == []
    assert server.decide(table=base64.b64encode(table).decode()).json()["decided"] == []
    undone = server.send("GET", f"/v1/decisions?item={TOP}&state=undone&limit=12", server.admin_key).json()
    server.decide(restore=[each["decision_id"] for each in undone["decisions"]])
    assert server.decisions() == before


def test_every_item_can_be_reached_and_plain_words_find_theirs(server):
    def found(**search):
        return [item["item_id"] for item in server.get("/v1/items", **search).json()["items"]]

    total = server.get("/v1/items").json()["total"]
    assert sorted(item for offset in range(0, total, 60) for item in found(offset=offset)) == sorted(garments())
    assert found(q="SKU1")[0] == "sku1" and len(found(q="sku1")) > 1
    for words, slot in [("dresses", "one-piece"), ("shoes", "shoes"), ("Bags", "bag"), ("jewelry", "jewellery")]:
        assert sorted(found(q=words, limit=100)) == sorted(each.item_id for each in find_garments(slot=slot))
    assert {garments()[item].shape for item in found(q="navy pumps")} == {"Pumps"}


def test_every_example_of_the_description_works_and_changes_nothing(server):
    version = server.get("/healthz").json()["model_version"]
    for path, operations in server.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            examples = {each["name"]: each["example"] for each in operation.get("parameters", []) if "example" in each}
            body = operation["requestBody"]["content"]["application/json"]["example"] if method == "post" else None
            assert server.send(method, path.format(**examples), server.admin_key, json=body).status_code == 200, path
    assert Stylist.load(server.folder).version == version


def test_every_field_is_described(server):
    description = server.get("/openapi.json").json()
    fields = {
        f"{name}.{field}": about
        for name, schema in description["components"]["schemas"].items()
        for field, about in schema.get("properties", {}).items()
    }
    for path, operations in description["paths"].items():
        fields |= {f"{path}?{each['name']}": each for own in operations.values() for each in own.get("parameters", [])}
    assert [name for name, about in fields.items() if not about.get("description")] == []

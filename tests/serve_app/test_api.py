import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
import requests
from PIL import Image

from outfit import Stylist
from outfit.core.limits import MAX_BEAM_WIDTH, MAX_ITEMS, MAX_LOOKS
from outfit.wardrobe.planted import NEUTRAL, find_garments, garments
from serve_app.guard import MAX_BODY_BYTES

TEE = find_garments(style=NEUTRAL, slot="top")[0].item_id
SPORTY = [find_garments(style="sporty", slot=slot, pattern="solid")[0].item_id for slot in ("top", "bottom", "shoes")]
CLASHING = [SPORTY[0], find_garments(style="romantic", slot="bottom")[0].item_id, SPORTY[2]]


def rounded(value):
    """Floats differ in their last bits with the batch and the thread count."""
    return json.loads(json.dumps(value, default=asdict), parse_float=lambda text: pytest.approx(float(text), abs=1e-3))


def photo(data):
    return {"data": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("verb", "body", "field"),
    [
        ("generate", {"items": [TEE], "style": {"1": 0.6, "2": 0.4}, "n": 2}, "outfits"),
        ("complete", {"items": SPORTY[:2], "slot": "shoes", "n": 4}, "suggestions"),
        ("replace", {"items": SPORTY, "item": SPORTY[1]}, "outfits"),
        ("score", {"items": SPORTY}, "score"),
        ("explain", {"items": CLASHING}, None),
        ("recommend", {"items": SPORTY, "n": 5}, None),
    ],
)
def test_each_verb_answers_as_python_does(server, verb, body, field):
    stylist = Stylist.load(server.folder)
    expected = rounded(getattr(stylist, verb)(**body))
    answer = server.ask(verb, **body).json()
    assert answer.pop("model_version") == stylist.version
    assert answer == ({field: expected} if field else expected)


def test_styles_and_readiness(server):
    stylist = Stylist.load(server.folder)
    assert server.get("/v1/styles").json()["styles"] == rounded(stylist.styles())
    assert requests.get(f"{server.url}/healthz").json() == {"status": "ok", "model_version": stylist.version}


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"items": ["sku1x"]}, 404, '"sku1x"'),
        ({"items": [TEE], "style": {"9": 1}}, 422, '"9"'),
        ({"items": [TEE], "stlye": 1}, 422, "stlye"),
        ({"items": [TEE], "n": MAX_LOOKS + 1}, 422, "n:"),
        ({"items": [TEE], "beam_width": MAX_BEAM_WIDTH + 1}, 422, "beam_width"),
        ({"items": [TEE] * (MAX_ITEMS + 1)}, 422, "items"),
        ({"items": [TEE], "budget": 1}, 422, "budget"),
        ({"photos": [photo(b"/etc/hostname")]}, 422, "photo 1 is not an image"),
    ],
)
def test_a_mistake_is_named(server, body, status, named):
    response = server.ask("generate", **body)
    assert response.status_code == status
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    "body", [b"{", b"", b"\xff", b'{"beta": NaN}', b'{"items": ["\\ud800"], "\\ud800": 1}', b"[" * 10**5], ids=len
)
def test_a_body_that_is_not_sound_json_is_a_client_error(server, body):
    response = server.send("POST", "/v1/generate", data=body)
    assert response.status_code in (400, 422)
    assert response.json()["detail"]


def test_json_is_read_even_when_curl_calls_it_a_form(server):
    headers = {"Authorization": f"Bearer {server.api_key}", "Content-Type": "application/x-www-form-urlencoded"}
    assert requests.post(f"{server.url}/v1/score", json.dumps({"items": SPORTY}), headers=headers).json()["score"] > 0.5


def test_a_bad_request_costs_only_itself(server):
    bodies = [{"items": [TEE if number % 2 else "nothing"]} for number in range(24)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        statuses = [response.status_code for response in pool.map(lambda body: server.ask("generate", **body), bodies)]
    assert statuses == [404, 200] * 12


def test_a_photo_and_words_are_understood(server, wardrobe):
    upload = photo((wardrobe / "images" / f"{SPORTY[0]}.jpg").read_bytes())
    (look,) = server.ask("generate", photos=[upload], n=1).json()["outfits"]
    assert look["slots"][look["item_ids"].index("photo-1")] == "top"
    assert {garments()[each].style for each in look["item_ids"] if each != "photo-1"} <= {"sporty", NEUTRAL}

    (found,) = server.ask("complete", items=[TEE], slot="bottom", text="floral", n=1).json()["suggestions"]
    assert garments()[found["item_id"]].style == "bohemian"


def test_oversized_input_is_refused(server):
    huge = io.BytesIO()
    Image.new("1", (11_000, 11_000)).save(huge, "PNG")
    assert "megapixels" in server.ask("generate", photos=[photo(huge.getvalue())]).json()["detail"]

    declared = server.send("POST", "/v1/score", data=b" " * (MAX_BODY_BYTES + 1))
    chunked = server.send("POST", "/v1/score", data=iter([b" " * MAX_BODY_BYTES, b" "]))
    assert (declared.status_code, chunked.status_code) == (413, 413)
    assert "64 MB" in chunked.json()["detail"]


def test_items_are_found_by_words_and_by_id(server, wardrobe):
    found = server.get("/v1/items", q="NAVY check", slot="top").json()
    wanted = {item.item_id for item in find_garments(colour="navy", pattern="check", slot="top")}
    assert {item["item_id"] for item in found["items"]} == wanted
    assert server.get("/v1/items", q="zebra").json()["items"] == []

    items = server.get("/v1/items", id=SPORTY).json()["items"]
    assert [item["title"] for item in items] == [garments()[each].title for each in SPORTY]
    assert Image.open(io.BytesIO(base64.b64decode(items[0]["thumbnail"]))).format == "JPEG"


def test_reading_needs_a_key_and_changing_needs_the_other(server):
    for key, reading, changing in [(None, 401, 401), ("wrong", 401, 401), (server.api_key, 200, 401)]:
        assert server.send("GET", "/v1/styles", key).status_code == reading
        assert server.send("GET", "/metrics", key).status_code == reading
        assert server.send("POST", "/v1/catalog", key, json={"remove": [TEE]}).status_code == changing


def test_metrics_count_the_requests_of_every_replica(server):
    def counted():
        wanted = {"route": "/v1/model", "status": "200"}.items()
        return sum(
            sample.value for sample in server.samples("outfit_requests_total") if wanted <= sample.labels.items()
        )

    before = counted()
    for _ in range(20):
        server.get("/v1/model")
    server.wait_until(lambda: counted() == before + 20, seconds=20)

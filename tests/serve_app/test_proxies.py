"""A keyless server behind a reverse proxy, and the thumbnail URLs and rate limits of the open routes."""

import base64
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request

import pytest
import requests
import uvicorn
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from cluster.connect import free_port
from outfit import OutfitError
from serve_app import rate_limit
from serve_app.guard import Guard
from serve_app.service import Service
from serve_app.settings import Keys, OpenRouteSettings, digest
from tests.serve_app.in_process import create_client

PAGE, ORIGIN = "/v1/items/sku1/looks", "https://shop.example"
SHOPPER, OTHER_SHOPPER, CDN = "203.0.113.5", "203.0.113.6", "198.51.100.9"
BURST = rate_limit.BURST_SECONDS  # At a limit of 1 request a second.
NGINX_LOCATIONS = {
    "bare": "",
    "http11": "proxy_http_version 1.1;",
    # The default since nginx 1.29.7.
    "keepalive": 'proxy_http_version 1.1; proxy_set_header Connection "";',
    "host": 'proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $host;',
    "forwarded": "proxy_set_header Host $host; proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;",
}


@pytest.fixture(scope="module")
def keyless_port():
    app = Guard(PlainTextResponse("served"), Keys(None, None))
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_keyless_server_rejects_nginx_and_serves_local_clients(keyless_port, tmp_path):
    port, upstream = free_port(), f"http://127.0.0.1:{keyless_port}"
    locations = [f"location /{name}/ {{ proxy_pass {upstream}/; {extra} }}" for name, extra in NGINX_LOCATIONS.items()]
    temp_paths = [f"{name}_temp_path {tmp_path};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")]
    (config := tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; "
        f"{' '.join(temp_paths)} server {{ listen 127.0.0.1:{port}; {' '.join(locations)} }} }}"
    )
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", config]) as nginx:
        try:
            while not (tmp_path / "pid").exists():
                assert nginx.poll() is None
                time.sleep(0.01)
            for name in NGINX_LOCATIONS:
                assert requests.get(f"http://127.0.0.1:{port}/{name}/v1/styles").status_code == 403, name
            assert requests.get(f"{upstream}/v1/styles").text == "served"
            with urllib.request.urlopen(f"{upstream}/v1/styles") as response:  # It sends `Connection: close`.
                assert response.read() == b"served"
        finally:
            nginx.terminate()


@pytest.mark.parametrize("header", ["X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Forwarded", "Via"])
def test_keyless_server_rejects_forwarding_headers(keyless_port, header):
    assert requests.get(f"http://127.0.0.1:{keyless_port}/v1/styles", headers={header: "127.0.0.1"}).status_code == 403


def test_keyless_server_rejects_http_1_0(keyless_port):
    with socket.create_connection(("127.0.0.1", keyless_port)) as connection:
        connection.sendall(b"GET /v1/styles HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 403"


def test_keyless_server_rejects_socket_of_another_user(keyless_port, monkeypatch):
    other_uid = os.geteuid() + 1
    monkeypatch.setattr("serve_app.local_sockets.ROOT_UID", other_uid)
    monkeypatch.setattr("os.geteuid", lambda: other_uid)
    assert requests.get(f"http://127.0.0.1:{keyless_port}/v1/styles").status_code == 403


class LimitedRoute:
    """The guard, at 1 request a second and with a frozen clock, around a route where `?miss` is a cache miss."""

    def __init__(self, monkeypatch, **settings):
        self.now = 0.0
        monkeypatch.setattr(rate_limit, "time", self)
        open_routes = OpenRouteSettings(allow_origins=[ORIGIN], **{"rate_limit": 1} | settings)
        self.guard = Guard(self.respond, Keys(digest("key"), None), open_routes)

    def monotonic(self):
        return self.now

    async def respond(self, scope, receive, send):
        status = 200
        try:
            if scope["query_string"] == b"miss":
                rate_limit.charge_cache_miss(scope)
        except rate_limit.HTTPException as error:
            status = error.status_code
        await PlainTextResponse("", status)(scope, receive, send)

    def get(self, peer, headers=(), path=PAGE):
        return TestClient(self.guard, "http://localhost", client=(peer, 1)).get(path, headers=dict(headers))

    def count_accepted(self, peer, headers=(), path=PAGE, request_count=2 * BURST):
        """`{}` in a header value is replaced with the request's index."""
        all_headers = ({name: text.format(i) for name, text in dict(headers).items()} for i in range(request_count))
        return sum(self.get(peer, each, path).status_code == 200 for each in all_headers)


def test_limit_returns_429_with_cors_headers_and_refills(monkeypatch):
    route = LimitedRoute(monkeypatch)
    assert route.count_accepted(SHOPPER) == BURST
    response = route.get(SHOPPER, {"Origin": ORIGIN, "Authorization": "Bearer wrong"})
    assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
    assert response.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert "Retry-After" in response.headers["Access-Control-Expose-Headers"]
    assert (
        route.get(OTHER_SHOPPER).status_code == route.get(SHOPPER, {"Authorization": "Bearer key"}).status_code == 200
    )
    route.now += 3
    assert route.count_accepted(SHOPPER) == 3
    assert route.count_accepted(CDN, path="/v1/items/sku1/image") == 2 * BURST
    assert LimitedRoute(monkeypatch, rate_limit=0).count_accepted(SHOPPER) == 2 * BURST


@pytest.mark.parametrize(
    ("peer", "headers"),
    [
        ("127.0.0.1", {}),
        ("203.0.113.77", {"X-Forwarded-For": "192.0.2.{}"}),
        ("127.0.0.1", {"X-Forwarded-For": f"192.0.2.{{}}, {SHOPPER}", "X-Real-IP": "192.0.2.{}"}),
        ("127.0.0.1", {"X-Forwarded-For": "192.0.2.{}", "X-Real-IP": SHOPPER}),
        ("10.0.0.2", {"X-Forwarded-For": f"192.0.2.{{0}}, {SHOPPER}:80{{0}}, 10.0.0.1"}),
        ("127.0.0.1", {"X-Forwarded-For": f"192.0.2.{{}}, ::ffff:{SHOPPER}, 127.0.0.1", "X-Real-IP": "127.0.0.1"}),
        ("127.0.0.1", {"X-Forwarded-For": "2001:db8::{}"}),
        (CDN, {"X-Forwarded-For": f"192.0.2.{{}}, {SHOPPER}"}),
    ],
)
def test_forged_address_does_not_evade_limit_or_affect_other_clients(monkeypatch, peer, headers):
    route = LimitedRoute(monkeypatch, trusted_proxies=["198.51.100.0/24"])
    assert route.count_accepted(peer, headers) == BURST
    assert route.get("127.0.0.1", {"X-Forwarded-For": OTHER_SHOPPER, "X-Real-IP": "127.0.0.1"}).status_code == 200


def test_anonymous_proxy_shares_larger_limit_for_cache_misses_only(monkeypatch):
    monkeypatch.setattr(rate_limit, "SHARED_LIMIT_MULTIPLIER", 2)
    route = LimitedRoute(monkeypatch)
    assert route.count_accepted("10.0.0.1", path=f"{PAGE}?miss", request_count=3 * BURST) == 2 * BURST
    assert route.count_accepted("10.0.0.1", {"X-Forwarded-For": "192.0.2.{}"}, f"{PAGE}?miss") == 0
    assert route.count_accepted("10.0.0.1") == 2 * BURST
    assert route.count_accepted("10.0.0.2", {"X-Forwarded-For": "192.0.2.{}"}, f"{PAGE}?miss", 3 * BURST) == 3 * BURST


def test_bucket_count_is_bounded(monkeypatch):
    monkeypatch.setattr(rate_limit, "MAX_TRACKED_CLIENTS", 5)
    buckets = rate_limit.TokenBuckets(1)
    assert not any(buckets.consume_tokens(key, 1) for key in range(50))
    assert len(buckets._full_at) == 5


def get_image_urls(response):
    return [card["image_url"] for look in response.json()["outfits"] for card in look["items"]]


@pytest.fixture
def searches(monkeypatch):
    """The requests that missed the page cache. They are answered without Serve's batching."""
    recorded = []

    async def answer(_, request, stylist):
        recorded.append(request)
        return stylist.answer([request])[0], stylist.version

    monkeypatch.setattr(Service, "answer", answer)
    return recorded


def test_thumbnails_are_inline_behind_proxy_and_cache_ignores_host_and_query_spelling(model_folder, searches):
    with create_client(model_folder, allow_origins=[ORIGIN]) as client:
        direct = TestClient(client.app, client=(SHOPPER, 1))
        for index, query in enumerate(["", "?_=1", "?n=3&_x=2", "?n=03"]):
            urls = get_image_urls(direct.get(PAGE + query, headers={"Host": f"host{index}.example"}))
            assert urls and all(url.startswith(f"http://host{index}.example/v1/items/") for url in urls)
        assert len(searches) == 1
        for query in ("?source=shop&source=generated", "?source=generated&source=shop&source=shop"):
            assert direct.get(PAGE + query).status_code == 200
        assert len(searches) == 2
        assert direct.get(f"{PAGE}?approved=true").status_code == 422

        proxied = client.get(PAGE, headers={"Host": "127.0.0.1:8000", "X-Forwarded-Host": "forged.example"})
        thumbnails = [base64.b64encode(direct.get(url).content).decode() for url in urls]
        assert get_image_urls(proxied) == [f"data:image/jpeg;base64,{thumbnail}" for thumbnail in thumbnails]


def test_public_url_prefixes_thumbnails(model_folder, searches):
    with create_client(model_folder, allow_origins=[ORIGIN], public_url="https://shop.example/outfit/") as client:
        urls = get_image_urls(client.get(PAGE, headers={"X-Forwarded-For": SHOPPER}))
    assert urls and all(url.startswith("https://shop.example/outfit/v1/items/") for url in urls)


@pytest.mark.parametrize(("name", "value"), [("public_url", "shop.example"), ("trusted_proxies", ["cdn.example"])])
def test_invalid_setting_is_named(name, value):
    with pytest.raises(OutfitError, match=name):
        OpenRouteSettings.parse({name: value})

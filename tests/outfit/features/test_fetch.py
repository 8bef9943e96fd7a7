import time

import pytest

from outfit.core.sections import PhotoSettings
from outfit.features.fetch import FAILURES_WHEN_DOWN, Download, Fetcher
from outfit.features.pauses import asked_pause
from tests.photo_files import numbered_photo
from tests.photo_server import Limit, photo_server


@pytest.fixture
def server():
    with photo_server() as server:
        yield server


def fetch_photos(urls, settings):
    return [answer.data if isinstance(answer, Download) else answer for answer in Fetcher(settings).fetch(urls)]


def fetch(url, **settings):
    return fetch_photos([url], PhotoSettings(**{"allow_private": True, **settings}))[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_not_contacted_by_default(server, host):
    (error,) = fetch_photos([f"http://{host}:{server.server_port}/photo/1"], PhotoSettings())
    assert "photos.allow_private" in str(error)
    assert not server.requests


def test_a_redirect_is_checked_too(server):
    with photo_server("127.0.0.2") as other:
        url = f"{server.url}/redirect/{other.url}/photo/1"
        assert "private address" in str(fetch(url, allow_private=["127.0.0.1/32"]))
        assert not other.requests
        assert fetch(url, allow_private=["127.0.0.0/8"]) == numbered_photo(1)


def test_a_redirect_cannot_lead_to_a_file(server, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(numbered_photo(1))
    assert "could not be fetched" in str(fetch(f"{server.url}/redirect/file://{tmp_path}/photo.jpg", retries=0))


@pytest.mark.parametrize(
    ("address", "by_default", "when_allowed"),
    [
        ("1.2.3.4", True, True),
        ("10.0.0.1", False, True),
        ("64:ff9b::a00:1", False, True),
        ("169.254.1.1", False, False),
    ],
)
def test_which_addresses_count_as_private(address, by_default, when_allowed):
    assert PhotoSettings().allows(address) == by_default
    assert PhotoSettings(allow_private=True).allows(address) == when_allowed


@pytest.mark.parametrize(("status", "attempts"), [(404, 1), (503, 3)])
def test_retries_are_bounded_and_only_for_passing_faults(server, status, attempts):
    assert str(fetch(f"{server.url}/status/{status}")) == f"could not be fetched: HTTP {status}"
    assert server.requests.total() == attempts


def test_a_retry_gets_the_photo(server):
    assert fetch(f"{server.url}/flaky/3") == numbered_photo(3)


def test_a_download_that_never_ends_is_cut_off(server):
    assert "timed out" in str(fetch(f"{server.url}/drip/", timeout=0.3, retries=0))
    assert "limit of 100 MB" in str(fetch(f"{server.url}/endless/"))
    assert "Redirects" in str(fetch(f"{server.url}/redirect/", retries=0))


@pytest.mark.parametrize("url", ["http://", "http://[bad/1.jpg", "http://127.0.0.1:99999/1.jpg"])
def test_a_malformed_url_costs_only_itself(url):
    assert "not valid" in str(fetch(url))


def test_connections_are_capped_and_queueing_is_no_timeout(server):
    settings = PhotoSettings(allow_private=True, connections_per_host=2, timeout=1, retries=0)
    photos = fetch_photos([f"{server.url}/photo/{number}" for number in range(110)], settings)
    assert photos == list(map(numbered_photo, range(110)))
    assert server.most_active == 2


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_the_whole_host_is_left_alone_for_as_long_as_it_asks(server, status, as_date):
    server.limit = Limit(after=10, seconds=1, status=status, as_date=as_date)
    settings = PhotoSettings(allow_private=True, connections_per_host=4, retries=0)
    photos = fetch_photos([f"{server.url}/photo/{number}" for number in range(40)], settings)
    assert photos == list(map(numbered_photo, range(40)))
    assert 1 <= len(server.refused) <= 4  # Those that were already on their way.


def test_a_wait_of_hours_is_neither_sat_out_nor_ignored_by_the_next_batch(server):
    server.limit, fetcher = Limit(after=1, seconds=7200), Fetcher(PhotoSettings(allow_private=True))
    for number in range(2):
        assert "too long a wait" in str(fetcher.fetch([f"{server.url}/photo/{number}"])[0])
    assert server.requests.total() == 1


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("3", 3),
        ("0", 1),
        ("Mon, 01 Jan 2001 00:00:09 GMT", 9),
        ("Mon Jan  1 00:00:09 2001", 9),
        ("-1", None),
        ("", None),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_hosts_clock(value, seconds):
    assert asked_pause({"Retry-After": value, "Date": "Mon, 01 Jan 2001 00:00:00 GMT"}) == seconds


def test_a_date_does_not_vouch_for_a_photo_replaced_within_its_second(server):
    server.validator, url, now = "Last-Modified", f"{server.url}/shelf/a", time.time()
    fetcher, answers = Fetcher(PhotoSettings(allow_private=True)), {}
    server.shelf["a"] = (numbered_photo(1), now + 5)
    (first,) = fetcher.fetch([url])
    server.shelf["a"] = (numbered_photo(2), now + 5)
    fetcher.recheck({url: first.validator}, answers.__setitem__, None)
    assert answers[url].data == numbered_photo(2)


def test_a_host_that_is_down_is_not_asked_about_every_photo(server):
    urls = [f"{server.url}/shelf/{number}" for number in range(200)]
    server.shelf = dict.fromkeys(map(str, range(200)), 503)
    Fetcher(PhotoSettings(allow_private=True, retries=0)).recheck(dict.fromkeys(urls), lambda *_: None, None)
    assert server.requests.total() < 2 * FAILURES_WHEN_DOWN

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from outfit import OutfitError
from serve_app.guard import Guard
from serve_app.settings import Keys


def without_keys(client):
    """In this process: nothing is sent anywhere."""
    return TestClient(Guard(PlainTextResponse("served"), Keys(None, None)), client=(client, 1))


@pytest.mark.parametrize(
    ("client", "host", "status"),
    [
        ("127.0.0.1", "127.0.0.1:8000", 200),
        ("127.0.0.1", "localhost", 200),
        ("::1", "[::1]:8000", 200),
        ("192.0.2.7", "localhost:8000", 403),
        ("127.0.0.1", "shop.example", 403),
    ],
)
def test_without_an_api_key_only_localhost_is_served(client, host, status):
    assert without_keys(client).get("/v1/styles", headers={"Host": host}).status_code == status


def test_without_an_admin_key_nothing_can_be_changed():
    response = without_keys("127.0.0.1").post("/v1/catalog", headers={"Host": "localhost", "Authorization": "Bearer "})
    assert response.status_code == 403
    assert "OUTFIT_ADMIN_KEY" in response.json()["detail"]


def test_the_keys_must_differ(monkeypatch):
    monkeypatch.setenv("OUTFIT_API_KEY", "same")
    monkeypatch.setenv("OUTFIT_ADMIN_KEY", "same")
    with pytest.raises(OutfitError, match="must differ"):
        Keys.from_environment()


def test_without_an_api_key_nobody_is_served_behind_a_proxy_that_hides_remote_callers():
    guard = Guard(PlainTextResponse("served"), Keys(None, None, trusts_loopback=False))
    assert (
        TestClient(guard, client=("127.0.0.1", 1)).get("/v1/styles", headers={"Host": "localhost"}).status_code == 403
    )

"""Server-side faults are 503 or 409, and no response contains a path."""

import errno
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from outfit.core.errors import ConflictError
from outfit.storage.locks import folder_lock
from outfit.storage.versions import MANIFEST, DamagedError
from tests.serve_app.in_process import ADMIN_HEADERS, create_client

CHANGES = {"/v1/catalog": {"items": [{"item_id": "sku1", "in_stock": False}]}, "/v1/curate": {"ban": ["sku1"]}}


@pytest.fixture
def model_directory(model_folder, tmp_path):
    return str(shutil.copytree(model_folder, tmp_path / "private-directory"))


@pytest.fixture
def client(model_directory):
    with create_client(model_directory) as client:
        client.headers.update(ADMIN_HEADERS)
        yield client


def assert_changes_fail(client, expected_status, expected_text):
    for path, body in CHANGES.items():
        response = client.post(path, json=body)
        assert (response.status_code, "Retry-After" in response.headers) == (expected_status, expected_status == 503)
        assert expected_text in response.text and "private-directory" not in response.text


def test_change_times_out_on_held_lock_and_succeeds_on_retry(client, model_directory, monkeypatch):
    for module in ("service", "changes"):
        monkeypatch.setattr(f"serve_app.{module}.LOCK_TIMEOUT_SECONDS", 0.05)
    with folder_lock(model_directory):
        assert_changes_fail(client, 503, "another writer")
    assert [client.post(path, json=body).status_code for path, body in CHANGES.items()] == [200, 200]


def test_change_is_unavailable_while_manifest_is_damaged(client, model_directory):
    Path(model_directory, MANIFEST).write_text("{")
    assert_changes_fail(client, 503, "Nothing was changed")


def test_write_failures_map_to_their_statuses(client, model_directory, monkeypatch):
    for error, expected_status, expected_text in [
        (OSError(errno.ENOSPC, "No space left on device", model_directory), 503, "storage"),
        (DamagedError(f"{model_directory} is damaged"), 503, "storage"),
        (ConflictError(f"{model_directory} has a newer version"), 409, "has a newer version"),
    ]:
        monkeypatch.setattr("outfit.storage.checksums.Summing", Mock(side_effect=error))
        assert_changes_fail(client, expected_status, expected_text)


def test_encoder_load_failure_is_unavailable(client, model_directory, monkeypatch):
    monkeypatch.setattr("outfit.features.request_encoder.PhotoEncoder", Mock(side_effect=RuntimeError(model_directory)))
    response = client.post("/v1/generate", json={"items": ["sku1"], "text": "navy"})
    assert (response.status_code, "private-directory" in response.text) == (503, False)


def test_openapi_declares_conflict_and_unavailable(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert all({"409", "503"} <= paths[path]["post"]["responses"].keys() for path in CHANGES)

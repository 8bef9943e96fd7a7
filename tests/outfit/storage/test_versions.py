import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import s3fs
from botocore.exceptions import EndpointConnectionError

from cluster.connect import free_port
from outfit.core.errors import OutfitError
from outfit.storage import locks, versions
from outfit.storage.conditional_writes import put_if_unchanged
from outfit.storage.files import filesystem, write_bytes
from outfit.storage.locks import BusyError, folder_lock
from outfit.storage.versions import WEIGHTS, DamagedError, find_stored, model_versions, open_stored, publish


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.2)
    return f"{tmp_path if request.param == 'disk' else request.getfixturevalue('s3_bucket')}/model"


def store(folder, text, base=None, name="a"):
    with publish(folder, "model", base) as draft, draft.open(name) as file:
        file.write(text.encode())


def read(folder, name="a"):
    return Path(open_stored(folder, "model").local_path(name)).read_text()


def read_content(directory):
    with open_stored(directory, "model").open("a") as file:
        return file.read()


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def take_lock(folder):
    with folder_lock(folder, wait=0):
        return True


def test_a_failed_publication_leaves_the_previous_version(folder):
    store(folder, "old")
    with pytest.raises(OSError, match="full"), publish(folder, "model") as draft:
        with draft.open("a") as file:
            file.write(b"half")
        raise OSError("the disk is full")
    assert read(folder) == "old"
    assert not filesystem(folder).exists(f"{folder}/{draft.version}/a")


def test_recent_versions_and_each_trainings_last_are_kept_with_the_files_that_they_inherit(folder, monkeypatch):
    monkeypatch.setattr(versions, "KEPT_VERSIONS", 2)
    monkeypatch.setattr(versions, "KEPT_TRAININGS", 1)
    for weights, stock in (("january", "12"), ("february", "34"), ("march", "5678")):
        store(folder, weights, name=WEIGHTS)
        for text in stock:
            store(folder, text, open_stored(folder, "model"))
    kept = [
        [Path(stored.local_path(name)).read_text() for name in (WEIGHTS, "a")] for stored in model_versions(folder)[1]
    ]
    assert kept == [["march", "8"], ["march", "7"], ["march", "6"], ["february", "4"]]
    assert len(filesystem(folder).glob(f"{folder}/*/a")) == 4


def test_a_file_that_is_not_as_it_was_written_is_refused(folder):
    store(folder, "whole")
    stored = open_stored(folder, "model")
    write_bytes(stored.uri("a"), b"whale")
    with pytest.raises(DamagedError, match="a is not as it was written"):
        stored.verify()
    with pytest.raises(DamagedError), stored.open("a"):
        pass


def test_a_damaged_copy_of_a_whole_object_is_downloaded_again(s3_bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store(s3_bucket, "whole")
    Path(open_stored(s3_bucket, "model").local_path("a")).write_text("who")
    assert read(s3_bucket) == "whole"


def test_concurrent_updates_all_count(folder):
    def add_one(_):
        with folder_lock(folder):
            store(folder, str(int(read(folder)) + 1), open_stored(folder, "model"))

    store(folder, "0")
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(add_one, range(6)))
    assert read(folder) == "6"


def test_a_stale_base_is_refused(folder):
    store(folder, "first")
    base = open_stored(folder, "model")
    store(folder, "second")
    with pytest.raises(OutfitError, match="changed by another run"):
        store(folder, "lost", base)


def test_a_second_run_is_refused_until_the_first_ends(folder):
    with folder_lock(folder):
        assert take_lock(folder)
        with pytest.raises(BusyError, match=folder):
            in_another_thread(take_lock, folder)
    assert in_another_thread(take_lock, folder)


def test_a_killed_run_leaves_no_lock(folder, monkeypatch):
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.5)
    script = (
        f"import os, outfit.storage.locks\nwith outfit.storage.locks.folder_lock({folder!r}): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert take_lock(folder)


def test_a_writer_that_lost_its_lease_cannot_publish(s3_bucket, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 60)
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.3)
    with pytest.raises(OutfitError, match="took over"), publish(s3_bucket, "model"):
        in_another_thread(store, s3_bucket, "newer")
    assert read_content(s3_bucket) == b"newer"


def test_writer_that_loses_lease_after_confirming_it_cannot_replace_manifest(s3_bucket, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 60)
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.3)

    def confirm_then_lose_lease():
        monkeypatch.setattr(versions, "confirm_locks", locks.confirm_locks)
        locks.confirm_locks()
        in_another_thread(store, s3_bucket, "newer")

    for _ in ("without a manifest", "with a manifest"):
        monkeypatch.setattr(versions, "confirm_locks", confirm_then_lose_lease)
        with pytest.raises(OutfitError, match="took over"):
            store(s3_bucket, "stale")
        assert read_content(s3_bucket) == b"newer"


def test_writer_that_loses_lease_after_committing_keeps_later_writers_files(s3_bucket, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 60)
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.3)

    def put_then_lose_lease(*arguments, **keywords):
        monkeypatch.setattr(versions, "put_if_unchanged", put_if_unchanged)
        etag = put_if_unchanged(*arguments, **keywords)
        in_another_thread(store, s3_bucket, "newer")
        return etag

    monkeypatch.setattr(versions, "put_if_unchanged", put_then_lose_lease)
    store(s3_bucket, "older")
    assert read_content(s3_bucket) == b"newer"


def test_manifest_write_that_is_retried_after_lost_response_succeeds(s3_bucket, monkeypatch):
    def put_twice(*arguments, **keywords):
        put_if_unchanged(*arguments, **keywords)
        return put_if_unchanged(*arguments, **keywords)

    monkeypatch.setattr(versions, "put_if_unchanged", put_twice)
    store(s3_bucket, "written")
    assert read_content(s3_bucket) == b"written"


def test_files_are_synced_before_manifest_rename_and_directory_after(tmp_path, monkeypatch):
    events, rename = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", lambda *paths: (events.append("rename"), rename(*paths)))
    store(tmp_path, "durable")
    file, rename_index = Path(open_stored(tmp_path, "model").uri("a")), events.index("rename")
    expected = {path.stat().st_ino for path in (file, file.parent, tmp_path, tmp_path / "manifest.json")}
    assert expected <= set(events[:rename_index])
    assert tmp_path.stat().st_ino in events[rename_index:]


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"kind": "model", "format": 7}))
    with pytest.raises(OutfitError, match="model in format 7"):
        find_stored(tmp_path, "model")


def test_a_missing_bucket_is_named(s3_server):
    with pytest.raises(OutfitError, match="no bucket s3://absent"):
        store("s3://absent/model", "a")


def test_an_outage_is_a_plain_error_and_never_a_missing_file(s3_port, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    files = filesystem("s3://shop")
    for action in (files.glob, files.isfile, files.exists, files.cat_file, take_lock):
        with pytest.raises(ConnectionError, match="Cannot reach s3://shop/a"):
            action("s3://shop/a/*" if action == files.glob else "s3://shop/a")
    with pytest.raises(ConnectionError, match="Cannot reach s3://shop/a"):
        files.call_s3("put_object", Bucket="shop", Key="a")


def test_a_short_outage_is_waited_out(s3_bucket, monkeypatch):
    real, failures = s3fs.S3FileSystem._call_s3, [EndpointConnectionError(endpoint_url="s3")]

    async def flaky(*arguments, **keywords):
        if failures:
            raise failures.pop()
        return await real(*arguments, **keywords)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", flaky)
    write_bytes(f"{s3_bucket}/a", b"kept")
    assert (failures, filesystem(s3_bucket).cat_file(f"{s3_bucket}/a")) == ([], b"kept")

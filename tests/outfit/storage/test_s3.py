"""S3 behind a real server that fails on purpose."""

import http.client
import os
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.fs
import pytest

from outfit.storage import s3_outages
from outfit.storage.files import download, filesystem, list_names, remove_tree, write_bytes
from outfit.storage.locks import folder_lock
from outfit.storage.s3 import S3

CONTENT = os.urandom(300_000)


class Flaky(BaseHTTPRequestHandler):
    """Passes a request on, unless `server.fault(request)` gives a status, or "cut" to send half of the answer."""

    protocol_version = "HTTP/1.1"

    def relay(self):
        body, fault = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.server.fault(self)
        if isinstance(fault, int):
            status, headers, content = fault, {"Content-Length": 0}, b""
        else:
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.s3_port)) as s3:
                s3.request(self.command, self.path, body, dict(self.headers))
                answer = s3.getresponse()
                status, headers, content = answer.status, answer.headers, answer.read()
        self.send_response_only(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def flaky(s3_bucket, s3_port, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.s3_port, server.fault = s3_port, lambda request: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        # The libraries' own few retries would only make the outages here longer.
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr(S3, "retries", 1)
        write_bytes(f"{s3_bucket}/folder/file", CONTENT)
        yield server
        server.shutdown()


def every_other(fault, methods=("GET", "HEAD", "PUT", "POST", "DELETE")):
    def decide(request):
        if request.command not in methods:
            return None
        decide.count += 1
        return fault if decide.count % 2 else None

    decide.count = 0
    return decide


def read_in_every_way(uri, tmp_path):
    assert filesystem(uri).cat_file(uri) == CONTENT
    assert filesystem(uri).cat_file(uri, start=7, end=200_000) == CONTENT[7:200_000]
    with filesystem(uri).open(uri, "rb") as file:
        assert file.read() == CONTENT
    download(uri, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == CONTENT


@pytest.mark.parametrize("status", [500, 503])
def test_every_call_outlasts_a_busy_server(flaky, s3_bucket, tmp_path, status):
    flaky.fault, folder = every_other(status), f"{s3_bucket}/folder"
    read_in_every_way(f"{folder}/file", tmp_path)
    with folder_lock(folder), filesystem(folder).open(f"{folder}/new", "wb") as file:
        file.write(b"new")
    assert list_names(folder) == ["file", "new"]
    remove_tree(folder)
    assert not filesystem(folder).exists(folder)


def test_an_answer_that_is_cut_off_is_read_to_its_end(flaky, s3_bucket, tmp_path):
    flaky.fault = every_other("cut", ["GET"])
    read_in_every_way(f"{s3_bucket}/folder/file", tmp_path)
    assert list_names(f"{s3_bucket}/folder") == ["file"]


def test_a_download_is_not_resumed_in_another_version(flaky, s3_bucket, s3_port, tmp_path):
    direct, uri = S3(endpoint_url=f"http://127.0.0.1:{s3_port}"), f"{s3_bucket}/folder/file"
    write_bytes(uri, CONTENT * 20)

    def cut_and_replace(request):
        if not request.headers["Range"]:
            return "cut"
        direct.pipe_file(uri, CONTENT[::-1] * 20)
        return None

    flaky.fault = cut_and_replace
    with pytest.raises(OSError, match="pre-conditions"):
        download(uri, tmp_path / "copy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("call", ["cat_file", "ls", "exists", "isfile", "isdir", "find"])
def test_an_outage_that_lasts_is_an_error_and_no_missing_file(flaky, s3_bucket, monkeypatch, call):
    monkeypatch.setattr(s3_outages, "PATIENCE_SECONDS", 0.1)
    flaky.fault = lambda request: 503
    with pytest.raises(ConnectionError, match=f"Cannot reach {s3_bucket}/folder.*503"):
        getattr(filesystem(s3_bucket), call)(f"{s3_bucket}/folder")


def test_a_refusal_is_not_retried(flaky, s3_bucket):
    flaky.fault = every_other(403)
    with pytest.raises(PermissionError, match="S3 refused access"):
        write_bytes(f"{s3_bucket}/other", b"")


@pytest.mark.parametrize("name", ["v[12]", "v*", "v?"])
@pytest.mark.parametrize("on_s3", [False, True])
def test_a_path_is_never_a_pattern(s3_bucket, tmp_path, on_s3, name):
    root = s3_bucket if on_s3 else str(tmp_path)
    for path in ("v1/v1", f"{name}/v1", f"{name}/{name}", f"{name}/ray/file"):
        write_bytes(f"{root}/{path}", b"x")
    remove_tree(f"{root}/{name}/{name}")
    # Ray Train reaches storage through this wrapper.
    rays = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(filesystem(root)))
    rays.delete_dir(f"{root.removeprefix('s3://')}/{name}/ray")
    assert list_names(f"{root}/{name}") == ["v1"]
    for _ in range(2):
        remove_tree(f"{root}/{name}")
    assert (list_names(root), list_names(f"{root}/v1")) == (["v1"], ["v1"])

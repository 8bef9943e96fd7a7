import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from cluster.connect import free_port
from cluster.haproxy import CONNECTION_HEADER
from jobs.serve import local_client, serve
from outfit import OutfitError
from outfit.storage.versions import open_stored


def test_another_host_needs_an_api_key(model_folder, monkeypatch):
    monkeypatch.delenv("OUTFIT_API_KEY", raising=False)
    with pytest.raises(OutfitError, match="OUTFIT_API_KEY"):
        serve(str(model_folder), host="0.0.0.0")


def test_a_port_in_use_is_named(model_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OutfitError, match="already in use"):
        serve(str(model_folder), port=taken.getsockname()[1])


def test_a_broken_model_is_not_served(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    Path(open_stored(folder, "model").uri("weights.safetensors")).write_bytes(b"cut short")
    with pytest.raises(OutfitError, match="is broken"):
        serve(str(folder), port=free_port())


@contextmanager
def serving(model_folder, port):
    """The command, which the block must end. It must then exit with 0, and leave no process or file behind."""
    ours = ("RAY_", "OUTFIT_", "TORCHINDUCTOR_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    command = [sys.executable, "-m", "jobs.cli", "serve", str(model_folder), "--port", str(port)]
    # pytest's own folders are too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory() as temporary,
        psutil.Popen(command, env=environment | {"TMPDIR": temporary}, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            yield process
            assert process.wait(90) == 0
        finally:
            if process.poll() is None:
                process.kill()
        left = [each for each in psutil.process_iter(["cmdline"]) if temporary in " ".join(each.info["cmdline"] or [])]
        assert not psutil.wait_procs(left, timeout=10)[1]
        assert list(Path(temporary).iterdir()) == []


def send_as_process(process_name, port):
    """Return the status line's start. The request forges the header in which HAProxy reports the client's socket."""
    request = f"GET /v1/styles HTTP/1.1\r\nHost: localhost\r\n{CONNECTION_HEADER}: 127.0.0.1 1 127.0.0.1 {port}\r\n\r\n"
    script = (
        f"import pathlib, socket, sys; pathlib.Path('/proc/self/comm').write_text({process_name!r}); "
        f"connection = socket.create_connection(('127.0.0.1', {port})); connection.sendall({request.encode()!r}); "
        "sys.stdout.buffer.write(connection.recv(12))"
    )
    return subprocess.check_output([sys.executable, "-c", script], timeout=60)


def test_every_port_is_on_loopback_and_sigterm_lets_requests_finish(model_folder):
    port, body = free_port(), json.dumps({"items": ["sku1"], "text": "navy"}).encode()
    with serving(model_folder, port) as process, local_client() as http:
        assert any("Ctrl-C" in line for line in process.stdout)
        children = process.children(recursive=True)
        (*_, command) = (child.cmdline() for child in children if child.name() == "haproxy")
        assert "disable-l7-retry if METH_POST" in Path(command[command.index("-f") + 1]).read_text()
        sockets = [each for child in children for each in child.net_connections()]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        form = {"Content-Type": "application/x-www-form-urlencoded"}  # As `curl -d` sends it.
        assert http.post(f"http://localhost:{port}/v1/generate", '{"items": ["sku1"]}', headers=form).ok
        assert send_as_process("nginx", port) == b"HTTP/1.1 403"
        assert send_as_process("curl", port) == b"HTTP/1.1 200"

        with socket.create_connection(("127.0.0.1", port), timeout=60) as caller:
            caller.sendall(b"POST /v1/generate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body))
            assert http.get(f"http://127.0.0.1:{port}/v1/styles").ok
            process.terminate()
            while (status := http.get(f"http://127.0.0.1:{port}/healthz").status_code) == 200:
                time.sleep(0.05)
            caller.sendall(body)
            assert (status, caller.recv(12)) == (503, b"HTTP/1.1 200")
    assert not psutil.wait_procs(children, timeout=10)[1]


def test_sigterm_while_ray_starts_leaves_nothing(model_folder):
    with serving(model_folder, free_port()) as process:
        while process.poll() is None and not any(child.name() == "gcs_server" for child in process.children()):
            time.sleep(0.05)
        process.terminate()

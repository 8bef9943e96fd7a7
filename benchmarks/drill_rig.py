"""What the drill runs on: an S3 server behind a line that can be cut, a small disk, and jobs that can be struck."""

import os
import secrets
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.loopback import LoopbackCluster
from cluster.connect import free_port
from outfit.storage.files import filesystem

BUCKET = "s3://drill"
JOB_SECONDS = 600


class DrillFailure(Exception):
    pass


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise DrillFailure(problem)


def wait_for(condition: Callable[[], object], what: str, seconds: float = JOB_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        expect(time.monotonic() < deadline, f"waited {seconds:.0f} s for {what}")
        time.sleep(0.25)


class Line(socketserver.ThreadingTCPServer):
    """Relays connections to a port, and while `cut` drops each one that is used."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.cut = port, False

    def finish_request(self, request: socket.socket, _: object) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as upstream:
            threading.Thread(target=self._relay, args=(upstream, request), daemon=True).start()
            self._relay(request, upstream)

    def _relay(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not self.cut:
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@contextmanager
def s3_server(weed: Path | None, scratch: Path) -> Iterator[Line]:
    """SeaweedFS, or moto without it. From here on, this process and all that it starts use it."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    if weed:
        services = [
            f"-{name}.port{kind}={free_port()}" for name in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        s3 = ["-s3", f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
        sizes = ["-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"]
        command = [str(weed), "server", "-ip=127.0.0.1", f"-dir={scratch}", *services, *s3, *sizes]
    os.environ.update(
        AWS_ACCESS_KEY_ID="drill",
        AWS_SECRET_ACCESS_KEY=secrets.token_hex(),
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with Line(port) as line, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{line.server_address[1]}"
        threading.Thread(target=line.serve_forever, daemon=True).start()
        try:
            wait_for(lambda: _listens(port), "the S3 server", 120)
            filesystem(BUCKET).mkdir(BUCKET)
            yield line
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def small_disk() -> Iterator[Path]:
    """Mounting needs root."""
    with tempfile.TemporaryDirectory() as folder:
        mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "drill", folder], capture_output=True)
        expect(mounted.returncode == 0, "not run: a small disk can only be mounted by root")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk: Path) -> Iterator[None]:
    with (disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(1 << 20))
    yield
    (disk / "ballast").unlink()


@dataclass(frozen=True)
class Ending:
    code: int
    log: str


class Job:
    """One `outfit submit`, in the background."""

    def __init__(self, cluster: LoopbackCluster, words: list[str], log: Path) -> None:
        self._log = log
        command = [sys.executable, "-m", "jobs.cli", "submit", "--address", cluster.url, "--", *words]
        with log.open("wb") as file:
            self._process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)

    def running(self) -> bool:
        return self._process.poll() is None

    def log(self) -> str:
        return self._log.read_text()

    def wait(self) -> Ending:
        wait_for(lambda: not self.running(), f"the job of {self._log.name} to end")
        log = self.log()
        expect("Traceback" not in log, f"a traceback in {self._log}")
        expect(os.environ["AWS_SECRET_ACCESS_KEY"] not in log, f"a credential in {self._log}")
        return Ending(self._process.returncode, log)

    def succeed(self) -> str:
        ending = self.wait()
        expect(ending.code == 0, f"exit code {ending.code}: {ending.log.strip().splitlines()[-1]}")
        return ending.log


def own_processes(title: str) -> list[psutil.Process]:
    """Among this process's descendants, and no others."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def kill_node_of(cluster: LoopbackCluster, process: psutil.Process) -> None:
    ancestors = {parent.pid for parent in process.parents()}
    (node,) = (node for node in cluster.nodes.worker_nodes if node.all_processes["raylet"][0].process.pid in ancestors)
    doomed = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
    cluster.nodes.remove_node(node, allow_graceful=False)
    for each in doomed:
        with suppress(psutil.Error):
            each.kill()

"""This code beside a released commit: `outfit run` from nothing, three styled looks in Python, and the same by HTTP.

python -m benchmarks.released EARLIER_WORK WORK [--project PROJECT.yaml --data FOLDER] [--commit 0e47ae2]

A workspace that does not exist yet is made by that code's `outfit run`, and timed.
"""

import io
import json
import math
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from benchmarks.load import Call, load, require_wrk
from benchmarks.serving import generate_requests
from cluster.connect import free_port
from cluster.environment import environment
from jobs.command import run_command
from jobs.serve import local_client
from outfit import Stylist
from outfit.core.console import console

ROOT = Path(__file__).parent.parent
LONE_REQUESTS = """
import json, statistics, sys, timeit
from outfit import Stylist
stylist = Stylist.load(sys.argv[1])
seconds = [timeit.timeit(lambda: stylist.generate(**body), number=1) for body in json.load(sys.stdin)]
print(1000 * statistics.median(seconds))
"""


def using(code: Path) -> AbstractContextManager[None]:
    """For Ray's workers."""
    return environment({"PYTHONPATH": str(code)})


def run_seconds(code: Path, work: Path, project: Path | None, data: Path | None) -> float:
    if work.exists():
        return math.nan
    given = [*([project.resolve()] if project else []), *(["--data", data.resolve()] if data else [])]
    began = time.perf_counter()
    with using(code):
        subprocess.run([sys.executable, "-m", "jobs.cli", "run", *given, "--out", work], cwd=code, check=True)
    return time.perf_counter() - began


def lone_ms(code: Path, model: Path, bodies: list[dict]) -> float:
    command = [sys.executable, "-c", LONE_REQUESTS, str(model)]
    return float(subprocess.check_output(command, cwd=code, input=json.dumps(bodies[:200]), text=True))


def http_figures(code: Path, model: Path, bodies: list[dict], warm_up: int) -> tuple[float, float]:
    """Each server has its default settings, and time under load to add the replicas that it wants."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-u", "-m", "jobs.cli", "serve", str(model), "--port", str(port)]
    calls: list[Call] = [("/v1/generate", body) for body in bodies]
    with subprocess.Popen(command, cwd=code, stdout=subprocess.PIPE, text=True) as server, ExitStack() as stack:
        stack.callback(server.terminate)
        assert any("Ctrl-C" in line for line in server.stdout or ())
        local_client().post(f"{url}/v1/generate", json={**bodies[0], "text": "black"})
        load(url, calls, warm_up)
        return statistics.median(load(url, calls, 4)[0] for _ in range(3)), load(url, calls, 3, connections=1)[1]


def main(
    earlier_work: Path,
    work: Path,
    project: Path | None = None,
    data: Path | None = None,
    commit: str = "0e47ae2",
    warm_up: int = 45,
) -> None:
    require_wrk()
    with tempfile.TemporaryDirectory() as earlier:
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(["git", "archive", commit], cwd=ROOT))) as files:
            files.extractall(earlier, filter="data")
        sides = [(Path(earlier), earlier_work.resolve()), (ROOT, work.resolve())]
        runs = [run_seconds(code, folder, project, data) for code, folder in sides]
        bodies, figures = generate_requests(Stylist.load(work / "models/default")), []
        for (code, folder), seconds in zip(sides, runs, strict=True):
            model = folder / "models/default"
            with using(code):
                figures.append([seconds, lone_ms(code, model, bodies), *http_figures(code, model, bodies, warm_up)])
    console.print(f"| | {commit} | Now | Now, against that |\n|---|---|---|---|")
    titles = "`outfit run`, s", "Three looks in Python, ms", "HTTP, requests/s", "HTTP, one connection, ms"
    for title, before, now in zip(titles, *figures, strict=True):
        if not math.isnan(now / before):
            console.print(f"| {title} | {before:,.1f} | {now:,.1f} | {now / before:.2f}x |")


if __name__ == "__main__":
    run_command(main)

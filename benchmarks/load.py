"""Load from wrk, since clients in Python would take the cores from the server."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from jobs.serve import local_client
from outfit.core.errors import OutfitError

CONNECTIONS = 32
SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("(%S+) ?(.*)")
    requests[#requests + 1] = body == "" and wrk.format("GET", path) or wrk.format("POST", path, nil, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print("figures", 1e6 * summary.requests / summary.duration, latency:percentile(50) / 1000, failed)
end
"""

# A path, and a body unless it is a GET.
Call = tuple[str, dict | None]


def require_wrk() -> None:
    if not shutil.which("wrk"):
        raise OutfitError("This benchmark needs wrk: `apt install wrk`, or `brew install wrk`.")


def load(url: str, calls: Sequence[Call], seconds: int, connections: int = CONNECTIONS) -> tuple[float, float]:
    """Requests a second, and the median latency in milliseconds. Any failure ends the benchmark."""
    with tempfile.NamedTemporaryFile("w") as script, tempfile.NamedTemporaryFile("w") as lines:
        print(SCRIPT, file=script, flush=True)
        print(*(f"{path} {json.dumps(body) if body else ''}" for path, body in calls), sep="\n", file=lines, flush=True)
        key = local_client().headers.get("Authorization")
        headers = ["-H", "Content-Type: application/json", *(["-H", f"Authorization: {key!s}"] if key else [])]
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script.name, *headers]
        output = subprocess.check_output(["wrk", *options, url, "--", lines.name], text=True)
    rate, latency, failed = map(float, re.findall(r"figures(.*)", output)[0].split())
    if failed:
        raise OutfitError(f"{failed:.0f} requests for {calls[0][0]} failed.")
    return rate, latency

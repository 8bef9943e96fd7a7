"""Two replicas under a steady mix of requests, with a stock update every half minute. Prints memory each minute.

python -m benchmarks.serving_soak WORK/models/default

The model is copied first, so its folder is not changed.
"""

import itertools
import os
import secrets
import shutil
import tempfile
import time
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving import generate_requests
from jobs.command import run_command
from jobs.serve import local_client, temporary_server
from jobs.session import ray_session
from outfit.core.console import console
from outfit.stylist import Stylist


def replica_megabytes(metrics: str) -> list[int]:
    (family,) = (f for f in text_string_to_metric_families(metrics) if f.name == "process_resident_memory_bytes")
    return [round(sample.value / 1e6) for sample in sorted(family.samples, key=lambda each: each.labels["replica"])]


def main(model: str, minutes: int = 10, per_second: float = 10) -> None:
    os.environ["OUTFIT_ADMIN_KEY"] = admin_key = secrets.token_hex()
    bodies = itertools.cycle(generate_requests(Stylist.load(model)))
    verbs = itertools.cycle(["generate", "complete", "generate", "recommend"])
    statuses: Counter[int] = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        ray_session(folder),
        temporary_server(shutil.copytree(model, f"{folder}/model"), min_replicas=2) as url,
        local_client() as http,
    ):
        http.headers["Authorization"] = f"Bearer {admin_key}"
        for half_minute in range(1, 2 * minutes + 1):
            change = {"item_id": next(bodies)["items"][0], "in_stock": False}
            statuses[http.post(f"{url}/v1/catalog", json={"items": [change]}).status_code] += 1
            end = time.monotonic() + 30
            while (sent := time.monotonic()) < end:
                statuses[http.post(f"{url}/v1/{next(verbs)}", json=next(bodies)).status_code] += 1
                time.sleep(max(0, sent + 1 / per_second - time.monotonic()))
            if half_minute % 2 == 0:
                memory = replica_megabytes(http.get(f"{url}/metrics").text)
                console.print(f"minute {half_minute // 2}: replicas {memory} MB, answers by status {dict(statuses)}")


if __name__ == "__main__":
    run_command(main)

"""Ray's real autoscaler on loopback: from no workers, each stage must grow to several nodes and release them.

python -m benchmarks.autoscaling

The nodes are local processes, each with one CPU and a pretend GPU. The data is the demo's synthetic wardrobe.
"""

import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from benchmarks.drill_rig import expect, own_processes, wait_for
from benchmarks.loopback import LoopbackCluster
from cluster.connect import free_port, joined_ray, private_nodes
from cluster.environment import environment
from cluster.logs import stderr_to
from cluster.ray_internals import workers_to_stderr
from cluster.sizing import Capacity, capacity, live_nodes, most_capacity
from outfit.wardrobe.draw import draw_wardrobe

NODES = 3
CALLERS = 48
ENCODER = "encoder=timm/resnet18.a1_in1k"
SETTINGS = [word for setting in (ENCODER, "epochs=6", "min_epochs=1", "beta=4") for word in ("--set", setting)]
FAKE_CLUSTER = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "0",
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "RAY_SCHEDULER_EVENTS": "0",
}


def launcher_settings(address: str) -> dict:
    checks = dict.fromkeys(["use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"], True)
    commands = "initialization setup head_setup worker_setup head_start_ray worker_start_ray"
    worker = {"CPU": 1, "GPU": 1, "object_store_memory": 200_000_000}
    return {
        "cluster_name": "outfit",
        "max_workers": NODES,
        "idle_timeout_minutes": 0.2,
        "upscaling_speed": 10,
        "provider": {"type": "fake_multinode", "gcs_address": address, **checks},
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "worker": {"resources": worker, "node_config": {}, "min_workers": 0, "max_workers": NODES},
        },
        **{section: {} for section in ("auth", "docker", "file_mounts")},
        **{f"{name}_commands": [] for name in commands.split()},
        **{section: [] for section in ("cluster_synced_files", "rsync_exclude", "rsync_filter")},
        "file_mounts_sync_continuously": False,
    }


@contextmanager
def autoscaling_cluster(folder: str) -> Iterator[None]:
    """This process joins it, and so does any command that it starts."""
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID

    port, file = free_port(), Path(folder, "launcher.yaml")
    file.write_text(yaml.safe_dump(launcher_settings(address := f"127.0.0.1:{port}")))
    head = {"RAY_OVERRIDE_NODE_ID_FOR_TESTING": FAKE_HEAD_NODE_ID}
    try:
        LoopbackCluster(folder, gcs_server_port=port, autoscaling_config=str(file), no_monitor=False, env_vars=head)
        with environment({"RAY_ADDRESS": address}), joined_ray(address, {}):
            yield
    finally:
        for process in own_processes(""):
            with suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)


def outfit(*words: object) -> None:
    ended = subprocess.run([sys.executable, "-m", "jobs.cli", *map(str, words)], capture_output=True, text=True)
    expect(ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:])


def watch(name: str, work: Callable[[], None], least: int = 2, rest: int = 0) -> None:
    """The work must reach `least` nodes, and all but `rest` of them must then be given back."""
    began, most = time.monotonic(), 0
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while not running.done():
            most = max(most, len(live_nodes()))
            time.sleep(0.5)
        running.result()
    ended = time.monotonic()
    expect(most >= least, f"{name} used {most} node(s)")
    wait_for(lambda: len(live_nodes()) <= rest, f"the nodes of {name} to be released")
    print(
        f"{name}: {most} nodes in {ended - began:.0f} s, down to {rest} after {time.monotonic() - ended:.0f} s",
        flush=True,
    )


def load_server(model: str) -> None:
    import requests
    from ray import serve

    from serve_app.deployments import build

    serve.start(http_options={"host": "127.0.0.1", "port": (port := free_port())}, proxy_location="HeadOnly")
    serve.run(
        build(
            {
                "model": model,
                "max_replicas": NODES - 1,
                "max_encoder_replicas": 1,
                "idle_seconds": 10,
            }
        )
    )
    is_enough = threading.Event()

    def call(number: int) -> None:
        while not is_enough.is_set():
            body = {"items": [f"sku{number + 1}"], "n": 10}
            answer = requests.post(f"http://127.0.0.1:{port}/v1/generate", json=body, timeout=90)
            expect(answer.status_code != 500, answer.text)

    with ThreadPoolExecutor(CALLERS) as threads:
        callers = [threads.submit(call, number) for number in range(CALLERS)]
        try:
            wait_for(lambda: len(live_nodes()) == NODES, "Serve to add a node", 180)
        finally:
            is_enough.set()
    for caller in callers:
        caller.result()


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        environment(FAKE_CLUSTER),
        stderr_to(Path(folder, "ray.log")),
        private_nodes(),
        workers_to_stderr(),
        autoscaling_cluster(folder),
    ):
        work, model, on_cpu = f"{folder}/work", f"{folder}/work/models/default", ["--device", "cpu"]
        outfit("ingest", draw_wardrobe(f"{folder}/wardrobe"), "--out", work)
        expect((capacity(), most_capacity()) == (Capacity(0, 0), Capacity(NODES, NODES)), f"sized as {most_capacity()}")
        watch("Extraction", lambda: outfit("extract", work, "--set", ENCODER, *on_cpu))
        watch("Tuning", lambda: outfit("tune", work, "--trials", 2 * NODES, *SETTINGS, *on_cpu))
        watch(
            "Batch generation",
            lambda: outfit("generate", model, "--all", "--styles", "all", "--out", f"{folder}/looks", *on_cpu),
        )
        watch("Serving", lambda: load_server(model), least=NODES, rest=2)  # The encoder and one endpoint stay.


if __name__ == "__main__":
    main()

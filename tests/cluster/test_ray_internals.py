"""Each of these fails when Ray changes what cluster/ray_internals.py relies on."""

import inspect
import os
import re
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray
from ray._private import ray_constants, services, worker
from ray.dashboard.modules.usage_stats import usage_stats_head
from ray.serve import context
from ray.serve.config import HTTPOptions
from ray.tune.execution import class_cache

from cluster import ray_internals

ROOT = Path(__file__).parents[2]


def test_no_other_file_reaches_into_ray_or_patches_with_mock():
    sources = [path for name in ("outfit", "cluster", "jobs", "serve_app") for path in (ROOT / name).rglob("*.py")]
    private = re.compile(r"\bray(\.\w+)*(\._| import _|\.experimental|\.execution|\.v2)|unittest")
    assert [path.name for path in sources if private.search(path.read_text())] == ["ray_internals.py"]


@pytest.mark.parametrize(
    ("block", "constant", "reader"),
    [
        (ray_internals.without_uv_workers, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", worker),
        (ray_internals.on_loopback_alone, "ENABLE_RAY_CLUSTER", services),
    ],
)
def test_ray_reads_the_constants_that_are_switched_off(block, constant, reader, monkeypatch):
    monkeypatch.setattr(ray_constants, constant, True)
    with block():
        assert getattr(ray_constants, constant) is False
    assert getattr(ray_constants, constant) is True
    assert f"ray_constants.{constant}" in inspect.getsource(reader)


def test_ray_leaves_a_callers_sigterm_handler_alone():
    before = signal.signal(signal.SIGTERM, print)
    try:
        with ray_internals.keeping_sigterm_handler():
            ray._private.utils.set_sigterm_handler(repr)
            assert ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER
    finally:
        assert signal.signal(signal.SIGTERM, before) is print
    assert "ray._private.utils.set_sigterm_handler(" in inspect.getsource(worker.init)


def test_a_replicas_port_opens_on_its_nodes_address(ray_cluster, monkeypatch):
    from ray.serve._private import replica

    asked = []
    monkeypatch.setattr(replica, "add_port_to_grpc_server", replica.add_port_to_grpc_server)
    ray_internals.keep_replica_port_on_node_address()
    replica.add_port_to_grpc_server(SimpleNamespace(add_insecure_port=asked.append), "[::]:0")
    assert asked == ["127.0.0.1:0"]
    assert ' add_port_to_grpc_server(self._server, "[::]:0")' in inspect.getsource(replica)


def test_the_token_is_read_again(ray_cluster, monkeypatch):
    loader = ray._raylet.AuthenticationTokenLoader.instance()
    with monkeypatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "another")
        ray_internals.forget_token()
        seen = loader.get_raw_token()
    ray_internals.forget_token()
    assert (seen, loader.get_raw_token()) == ("another", os.environ["RAY_AUTH_TOKEN"])


def test_the_api_server_finds_a_launcher_file_in_its_home(monkeypatch):
    monkeypatch.setattr(services, "start_api_server", lambda: Path("~/ray_bootstrap_config.yaml").expanduser().exists())
    with ray_internals.without_metadata_probe():
        assert services.start_api_server()
    assert "services.start_api_server(" in inspect.getsource(ray._private.node)
    assert "~/ray_bootstrap_config.yaml" in inspect.getsource(usage_stats_head)


def test_what_workers_print_goes_to_stderr(capsys):
    with ray_internals.workers_to_stderr():
        worker.print_worker_logs({"lines": ["chatter"], "pid": 1, "ip": "127.0.0.1"}, sys.stdout, True)
    captured = capsys.readouterr()
    assert ("chatter" in captured.err, captured.out) == (True, "")
    assert "print_worker_logs(" in inspect.getsource(worker.print_to_stdstream)


def test_tune_passes_on_no_aws_key():
    assert "AWS_SECRET_ACCESS_KEY" in class_cache.ENV_VARS_TO_PROPAGATE
    with ray_internals.tune_without_aws_keys():
        assert not [name for name in class_cache.ENV_VARS_TO_PROPAGATE if "AWS" in name]


def test_a_cluster_with_no_autoscaler_has_no_limits(ray_cluster):
    assert ray_internals.launcher_file() is None
    started = inspect.getsource(services.start_monitor)
    assert "--autoscaling-config=" in started and "--gcs-address=" in started


def test_a_streams_actor_is_found_and_killed(ray_cluster):
    from ray.data._internal.execution.operators import actor_pool_map_operator

    assert "MapWorker(" in inspect.getsource(actor_pool_map_operator)
    before = ray_internals.data_actors()
    actor = ray.remote(num_cpus=0)(type("MapWorker", (), {"ping": lambda _: None})).remote()
    ray.get(actor.ping.remote())
    (found,) = ray_internals.data_actors() - before
    ray_internals.kill_actor(found)
    with pytest.raises(ray.exceptions.RayActorError):
        for _ in range(1000):
            ray.get(actor.ping.remote())


def test_serves_client_knows_where_it_listens():
    from ray.serve._private.client import ServeControllerClient

    assert callable(context._get_global_client)
    assert hasattr(ServeControllerClient, "http_config")
    assert {"host", "port"} <= set(HTTPOptions.model_fields)


def test_the_store_keeps_lists_and_removes(ray_cluster):
    store = ray_internals.ClusterStore("test")
    store.put("notes/a", "1")
    assert (store.get("notes/a"), store.starting_with("notes/")) == (b"1", ["notes/a"])
    store.remove("notes/a")
    assert store.get("notes/a") is None

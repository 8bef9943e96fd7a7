"""Every private name of Ray's that the product uses, each because no public setting does the same.

tests/cluster/test_ray_internals.py fails when Ray changes one of them. Ray is imported inside the functions: that
takes seconds, and it reads its environment variables as it loads.
"""

import signal
import site
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from cluster.environment import environment


@contextmanager
def _replaced(module: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


def without_uv_workers() -> AbstractContextManager[None]:
    """Ray reads RAY_ENABLE_UV_RUN_RUNTIME_ENV once, and may have been imported before it was set."""
    from ray._private import ray_constants

    return _replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


def on_loopback_alone() -> AbstractContextManager[None]:
    """Likewise for RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER."""
    from ray._private import ray_constants

    return _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False)


@contextmanager
def keeping_sigterm_handler() -> Iterator[None]:
    """`ray.init` would replace a caller's own handler with two: one exits at once, and one aborts 3 seconds later."""
    from ray._private import ray_constants, utils

    with ExitStack() as stack:
        if callable(signal.getsignal(signal.SIGTERM)):
            stack.enter_context(_replaced(utils, "set_sigterm_handler", lambda handler: None))
            stack.enter_context(_replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True))
        yield


def keep_replica_port_on_node_address() -> None:
    """Serve opens a replica's gRPC port on every interface, once its constructor returns. Call this from there.

    Peers reach a replica by its node's address, which is loopback on an embedded cluster.
    """
    import ray
    from ray._common.network_utils import build_address
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    own = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, address: add_port_to_grpc_server(server, own)


def keep_serve_ports_on_node_address() -> None:
    """Behind HAProxy, its metrics, each replica and a spare proxy would all listen where HAProxy does, or anywhere."""
    import ray
    from ray.serve._private import haproxy, proxy, replica

    start_http, start_metrics = replica.start_asgi_http_server, haproxy.start_metrics_wsgi_server

    def start_on_node(app: Any, options: Any, **keywords: Any) -> Any:
        return start_http(app, options.model_copy(update={"host": ray.util.get_node_ip_address()}), **keywords)

    replica.start_asgi_http_server = proxy.start_asgi_http_server = start_on_node  # type: ignore[assignment]
    haproxy.start_metrics_wsgi_server = partial(start_metrics, addr=ray.util.get_node_ip_address())


def add_haproxy_backend_rules(rules: list[str]) -> None:
    """Serve has no setting for HAProxy rules."""
    from ray.serve._private import haproxy

    anchor, lines = "    http-reuse always\n", "".join(f"    {rule}\n" for rule in rules)
    haproxy.HAPROXY_CONFIG_TEMPLATE = haproxy.HAPROXY_CONFIG_TEMPLATE.replace(anchor, anchor + lines)


@contextmanager
def override_proxy_startup_timeout(seconds: int) -> Iterator[None]:
    """`serve.start` and `serve.run` wait a constant 60 seconds for the proxies."""
    from ray.serve._private import api, client

    with _replaced(api, "HTTP_PROXY_TIMEOUT", seconds), _replaced(client, "HTTP_PROXY_TIMEOUT", seconds):
        yield


def setup_hook_variables(hook: Callable[[], None]) -> dict[str, str]:
    """Serve's controller takes only variables. Each process that it starts inherits them, and runs the hook."""
    from ray._private import ray_constants

    return {ray_constants.WORKER_PROCESS_SETUP_HOOK_ENV_VAR: f"{hook.__module__}.{hook.__name__}"}


def is_behind_haproxy() -> bool:
    """Asked in a replica."""
    from ray.serve._private.constants import RAY_SERVE_ENABLE_HA_PROXY

    return RAY_SERVE_ENABLE_HA_PROXY


def forget_token() -> None:
    """Ray reads its token once in a process, which may have joined another cluster before."""
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def without_metadata_probe() -> Iterator[None]:
    """A head's API server asks cloud metadata servers where it is, unless its home holds a launcher file.

    Only that process gets another home. The others keep the real one, for its caches and credentials.
    """
    from ray._private import services

    start_api_server = services.start_api_server

    def start_in_other_home(*arguments: Any, **keywords: Any) -> Any:
        with environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
            return start_api_server(*arguments, **keywords)

    with tempfile.TemporaryDirectory(prefix="outfit-ray-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with _replaced(services, "start_api_server", start_in_other_home):
            yield


def workers_to_stderr() -> AbstractContextManager[None]:
    """Ray echoes what workers print on the driver's stdout, which is for results. `log_to_driver` would drop it."""
    from ray._private import worker

    echo = worker.print_worker_logs
    return _replaced(worker, "print_worker_logs", lambda data, _, *rest: echo(data, sys.stderr, *rest))


def tune_without_aws_keys() -> AbstractContextManager[None]:
    """Tune would pass AWS keys on in its workers' command lines. Each node has its own, as for every other stage."""
    from ray.tune.execution import class_cache

    passed_on = {name for name in class_cache.ENV_VARS_TO_PROPAGATE if not name.startswith("AWS_")}
    return _replaced(class_cache, "ENV_VARS_TO_PROPAGATE", passed_on)


def launcher_file() -> Path | None:
    """The file that this cluster's autoscaler was started with, if it runs on this machine. Ray publishes no limits."""
    import psutil
    import ray

    own = f"--gcs-address={ray.get_runtime_context().gcs_address}"
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        for word in words if own in words else ():
            if word.startswith("--autoscaling-config="):
                return Path(word.partition("=")[2]).expanduser()
    return None


def data_actors() -> set[str]:
    """The ids of this job's live Ray Data actors. The public State API needs the dashboard."""
    import ray
    from ray._private import state

    actors = state.actors(job_id=ray.JobID.from_hex(ray.get_runtime_context().get_job_id()))
    return {
        actor_id
        for actor_id, actor in actors.items()
        if actor["ActorClassName"].startswith("MapWorker") and actor["State"] != "DEAD"
    }


def kill_actor(actor_id: str) -> None:
    """`ray.kill` takes a handle, which Ray Data keeps to itself."""
    import ray
    from ray._private.worker import global_worker

    driver: Any = global_worker
    with suppress(ValueError):  # It has just been collected.
        driver.core_worker.kill_actor(ray.ActorID.from_hex(actor_id), True)


def serve_address() -> tuple[str | None, int]:
    """Where Ray Serve listens. `serve.start` only logs it when a running Serve ignores the options."""
    from ray.serve.context import _get_global_client

    client = _get_global_client()
    assert client is not None
    return client.http_config.host, client.http_config.port


class ClusterStore:
    """Bytes by key in Ray's own store. They outlive any actor, and Ray has no public store."""

    def __init__(self, namespace: str) -> None:
        from ray.experimental import internal_kv

        self._kv, self._namespace = internal_kv, namespace.encode()

    def put(self, key: str, value: str) -> None:
        self._kv._internal_kv_put(key, value, namespace=self._namespace)

    def get(self, key: str) -> bytes | None:
        return self._kv._internal_kv_get(key, namespace=self._namespace)

    def remove(self, key: str) -> None:
        self._kv._internal_kv_del(key, namespace=self._namespace)

    def starting_with(self, prefix: str) -> list[str]:
        return [key.decode() for key in self._kv._internal_kv_list(prefix, namespace=self._namespace)]

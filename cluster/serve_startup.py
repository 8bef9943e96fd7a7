"""Start Ray Serve with timeouts that suit a busy machine, and report a failure as a ClusterError."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cluster.errors import ClusterError
from cluster.ray_internals import override_proxy_startup_timeout, serve_address

STARTUP_TIMEOUT_SECONDS = 180
# The controller kills a proxy that is not ready in time, while `serve.start` is waiting for it. Ray's defaults are
# 5 seconds for each of 3 readiness checks, and 30 seconds for HAProxy.
STARTUP_TIMEOUT_VARIABLES = ("RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S", "RAY_SERVE_HAPROXY_STARTUP_TIMEOUT_S")


def start_serve(host: str, port: int, controller_options: dict[str, Any] | None) -> None:
    """Start Serve's controller and proxies, unless they are running already."""
    from ray import serve

    variables = {name: os.environ.get(name, str(STARTUP_TIMEOUT_SECONDS)) for name in STARTUP_TIMEOUT_VARIABLES}
    variables |= controller_options["runtime_env"]["env_vars"] if controller_options else {}
    with _convert_startup_errors():
        serve.start(
            http_options={"host": host, "port": port},
            proxy_location="EveryNode",
            controller_options={"runtime_env": {"env_vars": variables}},
        )
    if (address := serve_address()) != (host, port):
        raise ClusterError(
            f"Ray Serve already listens on {address[0]}, port {address[1]}, on this cluster. "
            "Give that --host and --port, or run `serve shutdown` first."
        )


def run_application(application: Any, name: str) -> None:
    from ray import serve

    with _convert_startup_errors():
        serve.run(application, name=name)


@contextmanager
def _convert_startup_errors() -> Iterator[None]:
    from ray.exceptions import RayActorError, RayError
    from ray.serve.exceptions import RayServeException

    try:
        with override_proxy_startup_timeout(STARTUP_TIMEOUT_SECONDS):
            yield
    except (RayActorError, TimeoutError) as error:
        raise ClusterError(
            f"The server did not start: a Ray Serve process died or timed out ({type(error).__name__}). "
            "The machine may be short of CPU or memory."
        ) from None
    except (RuntimeError, RayError, RayServeException) as error:
        last_line = str(error).strip().rpartition("\n")[2]
        raise ClusterError(f"The server did not start: {last_line}") from None

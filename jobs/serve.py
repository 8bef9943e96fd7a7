"""`outfit serve`: a model over HTTP, on Ray Serve."""

import math
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cluster.connect import free_port, given_address
from cluster.environment import environment
from cluster.errors import ClusterError
from cluster.haproxy import controller_options
from cluster.logs import temporary_logs
from cluster.serve_startup import run_application, start_serve
from cluster.sizing import most_capacity, require
from cluster.stopping import stop_request
from jobs.command import ModelArgument, run_command
from jobs.session import ray_session
from outfit.core.console import console, working
from outfit.core.errors import OutfitError
from outfit.storage.versions import open_stored
from serve_app.settings import (
    ADMIN_KEY_VARIABLE,
    API_KEY_VARIABLE,
    APP_NAME,
    DEFAULT_RATE_LIMIT,
    Keys,
    OpenRouteSettings,
    ServerSettings,
    is_loopback,
)

if TYPE_CHECKING:
    import requests


def serve(
    model: ModelArgument,
    host: Annotated[str, typer.Option(help=f"Any but loopback needs {API_KEY_VARIABLE}.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    min_replicas: Annotated[int, typer.Option(min=1)] = 1,
    max_replicas: Annotated[int | None, typer.Option(min=1, help="Sized from the cluster unless given.")] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose pages may read an item's looks. That route then needs no key."),
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The server's URL for shoppers, for thumbnails behind a proxy.")
    ] = None,
    rate_limit: Annotated[
        int, typer.Option(min=0, help="Requests a second for each client with no key, on each replica. 0 is no limit.")
    ] = DEFAULT_RATE_LIMIT,
    trusted_proxy: Annotated[
        list[str] | None, typer.Option(metavar="CIDR", help="A CDN or load balancer that has a public address.")
    ] = None,
) -> None:
    """Serve a model over HTTP, with the studio. A new version in its folder goes live by itself."""
    if not is_loopback(host) and Keys.from_environment().api is None:
        raise OutfitError(f"Serving on {host} needs an API key: set {API_KEY_VARIABLE}.")
    stored = open_stored(model, "model")
    open_routes = OpenRouteSettings.parse(
        {
            "allow_origins": allow_origin or [],
            "public_url": public_url,
            "rate_limit": rate_limit,
            "trusted_proxies": trusted_proxy or [],
        }
    )
    if given_address() is None:
        _require_free(host, port)

    with suppress(KeyboardInterrupt), stop_request() as stop:
        from serve_app.loading import load_checked

        load_checked(stored)
        stop.check()
        with (
            temporary_logs() as logs,
            # torch makes this folder as it loads, though serving compiles nothing.
            environment({"TORCHINDUCTOR_CACHE_DIR": str(logs)}),
            controller_options() as controller,
            ray_session(logs) as embedded,
        ):
            with stop.interrupting(), working("Starting the server"):
                try:
                    url = start_server(stored.folder, host, port, min_replicas, max_replicas, open_routes, controller)
                except ClusterError as error:
                    raise ClusterError(f"{error} Ray's log is {logs}/ray.log") from None
            console.print(f"Serving version {stored.version} of {stored.folder}\nStudio: {url}/\nAPI:    {url}/docs")
            if Keys.from_environment().admin is None:
                console.print(f"To approve or reject looks in the studio, start it with {ADMIN_KEY_VARIABLE} set.")
            if not embedded:
                console.print("It keeps running on the cluster. `serve shutdown` stops it.")
                return
            console.print(f"Log:    {logs}/ray.log\nCtrl-C stops it.")
            with suppress(KeyboardInterrupt), stop.interrupting():
                while True:
                    time.sleep(3600)
            console.print("Stopping, once the requests in progress are answered.")
            _drain()


def start_server(
    model: str,
    host: str = "127.0.0.1",
    port: int = 8000,
    min_replicas: int = 1,
    max_replicas: int | None = None,
    open_routes: OpenRouteSettings | None = None,
    controller: dict[str, Any] | None = None,
) -> str:
    """Deploy on the Ray that is running, and return the URL once it answers."""
    from serve_app.deployments import build

    require("Serving", cpus=1)
    cpus, defaults = most_capacity().cpus, ServerSettings.parse({"model": model})
    # Without HAProxy, Serve's own proxy needs a CPU.
    max_replicas = max_replicas or max(min_replicas, min(defaults.max_replicas, cpus if controller else cpus - 1))
    # On a small cluster replicas share CPUs, since one that cannot be placed would wait for ever. A redeploy
    # adds a quarter more for a while.
    most_at_once = math.ceil(1.25 * max_replicas) + math.ceil(1.25 * defaults.max_encoder_replicas)
    share = min(100, 100 * cpus // most_at_once) / 100
    sizes = {"min_replicas": min_replicas, "max_replicas": max_replicas, "cpus_per_replica": share}
    app = build({"model": model, **dict(open_routes or {}), **sizes})

    start_serve(host, port, controller)
    run_application(app, APP_NAME)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def temporary_server(model: str, min_replicas: int = 1) -> Iterator[str]:
    """A server on a free loopback port of the Ray that is running. Yields its URL."""
    from ray import serve

    with controller_options() as controller:
        try:
            yield start_server(model, port=free_port(), min_replicas=min_replicas, controller=controller)
        finally:
            serve.shutdown()


def local_client() -> requests.Session:
    """For a server that this process started: it sends that server's API key, if any, and uses no proxy."""
    import requests

    session = requests.Session()
    session.trust_env = False
    if key := os.environ.get(API_KEY_VARIABLE, "").strip():
        session.headers["Authorization"] = f"Bearer {key}"
    return session


def _drain() -> None:
    """`serve.shutdown` would stop the proxy at once, and cut off the answers that pass through it."""
    from ray import serve
    from ray.exceptions import RayError
    from ray.serve.exceptions import RayServeException

    from serve_app.intake import MAX_ANSWER_SECONDS

    try:
        serve.get_app_handle(APP_NAME).broadcast("drain").results(timeout_s=MAX_ANSWER_SECONDS + 5)
    except (RayError, RayServeException, TimeoutError) as error:  # The signal may have reached Ray's processes too.
        console.print(f"Some requests may have been cut off: {error}")


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise OutfitError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


if __name__ == "__main__":
    run_command(serve)

"""Join the cluster that the environment names, or start a private one."""

import os
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cluster.environment import environment
from cluster.errors import ClusterError
from cluster.logs import removed_unless_failed
from cluster.ray_internals import (
    forget_token,
    keeping_sigterm_handler,
    on_loopback_alone,
    without_metadata_probe,
    without_uv_workers,
)

# Ray reads these when it is imported, here and in each process that it starts.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    # Under `uv run`, each worker would otherwise build an environment of its own.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
EMBEDDED = {
    # Despite its name, this is what keeps every port on loopback, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    "NCCL_SOCKET_IFNAME": socket.if_indextoname(1),
}
# Above Ray's worker ports, and below Serve's replica ports and the kernel's ephemeral range. A port from those ranges
# may be taken by a Ray process between being chosen and being bound.
FREE_PORT_RANGE = range(20_000, 30_000)
# A token that is given keeps Ray from writing one into the user's home. Ray reads it once in a process.
_TOKEN = secrets.token_hex(32)


def inside_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def given_address() -> str | None:
    address = os.environ.get("RAY_ADDRESS") or ("auto" if inside_job() else None)
    return None if address == "local" else address


@contextmanager
def joined_ray(address: str, runtime_env: dict[str, Any]) -> Iterator[None]:
    """`runtime_env` is for a driver outside a job. A job has its own."""
    if "://" in address:
        raise ClusterError(
            f"RAY_ADDRESS is {address}, and a stage must run on a node of its cluster. "
            "Use `outfit submit --address http://HEAD:8265 -- ...`, or on a node set RAY_ADDRESS=auto."
        )
    if address != "auto":
        _check_listening(address)
    with environment(QUIET):
        import ray
        from ray.exceptions import AuthenticationError

        try:
            with without_uv_workers(), keeping_sigterm_handler():
                ray.init(address, runtime_env=None if inside_job() else runtime_env)
        except AuthenticationError:
            raise ClusterError(f"The cluster at {address} needs its token: set RAY_AUTH_TOKEN.") from None
        except ConnectionError as error:
            raise ClusterError(f"Cannot join the cluster at {address}: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def embedded_ray(**options: Any) -> Iterator[None]:
    """A cluster of this machine alone, which ends with the block. `options` are those of `ray.init`."""
    with private_nodes():
        import ray

        with ExitStack() as after_shutdown:
            try:
                try:
                    with keeping_sigterm_handler():
                        context: Any = ray.init("local", **{"include_dashboard": False, **options})
                except Exception as error:  # A node that times out on a busy machine raises a bare Exception.
                    raise ClusterError(f"Ray did not start: {error}") from None
                session = Path(context.address_info["session_dir"])
                after_shutdown.enter_context(removed_unless_failed(session, _remove_session))
                yield
            finally:
                ray.shutdown()


def _remove_session(folder: Path) -> None:
    """Other sessions may share the folder above, and the link to the latest one."""
    latest = folder.with_name("session_latest")
    with suppress(OSError):
        if latest.resolve() == folder.resolve():
            latest.unlink()
        shutil.rmtree(folder)
        folder.parent.rmdir()


@contextmanager
def private_nodes() -> Iterator[None]:
    """Nodes that start in this block listen on loopback, contact nothing, and write nothing into the user's home."""
    with environment({**QUIET, **EMBEDDED, "RAY_AUTH_TOKEN": _TOKEN}):
        forget_token()
        with on_loopback_alone(), without_uv_workers(), without_metadata_probe():
            yield


def _check_listening(address: str) -> None:
    """Ray itself would retry for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Ray cluster answers at RAY_ADDRESS={address}: {error}") from None


def free_port() -> int:
    for port in secrets.SystemRandom().sample(FREE_PORT_RANGE, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise ClusterError(f"No port from {FREE_PORT_RANGE[0]} to {FREE_PORT_RANGE[-1]} is free.")

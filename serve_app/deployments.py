"""The Ray Serve application. Requests by id stay in one replica; only photos, words and changes visit the encoder."""

import asyncio
import gc
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from cluster.haproxy import sends_connection_header
from cluster.ray_internals import is_behind_haproxy, keep_replica_port_on_node_address
from outfit.core.settings import fingerprint
from outfit.storage.files import absolute
from serve_app.api import create_api
from serve_app.board import Board
from serve_app.connections import HAProxyConnectionMiddleware
from serve_app.encoder import MAX_IN_PROGRESS, Encoder
from serve_app.intake import MAX_ANSWER_SECONDS, MAX_UPLOADS, Intake
from serve_app.live import LiveModel
from serve_app.metrics import SHARE_EVERY_SECONDS, Metrics
from serve_app.service import MAX_BATCH_SIZE, Service
from serve_app.settings import Keys, ServerSettings

logger = logging.getLogger("ray.serve")

# Photo requests wait for the encoder inside an Endpoint, so this must leave it room for requests by id.
MAX_QUEUED_FOR_ENCODER = 24
ENDPOINT_ENVIRONMENT = {
    # Inference has a thread of its own, so a second event loop would only compete for the GIL.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    # Serve would freeze the heap with the first model in it, which could then never be freed.
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "0",
}


@serve.ingress()
class Endpoint:
    def __init__(self, settings: ServerSettings, keys: Keys, encoder: DeploymentHandle) -> None:
        gc.freeze()  # Collections then skip the imported libraries, and take milliseconds.
        keep_replica_port_on_node_address()
        if is_behind_haproxy() and not sends_connection_header():  # A cluster's own HAProxy hides the client.
            keys = replace(keys, trusts_loopback=False)
        context = serve.get_replica_context()
        board = Board(f"outfit-{fingerprint(context.app_name, settings.model)}")
        live = LiveModel(settings.model, board)
        metrics = Metrics(live, board, context.replica_id.unique_id)
        self._intake = Intake(_capacity(settings))
        self._api = create_api(Service(live, encoder, metrics), keys, self._intake, settings)
        if sends_connection_header():
            self._api.add_middleware(HAProxyConnectionMiddleware)
        _repeat(live.refresh, settings.poll_seconds)
        _repeat(metrics.share, SHARE_EVERY_SECONDS)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> None:
        await self._intake.drain()
        await asyncio.sleep(0.2)  # For answers that were given just before, and are still in the proxy.


def _capacity(settings: ServerSettings) -> int:
    """The requests that a replica answers or keeps waiting."""
    return 2 * MAX_BATCH_SIZE + settings.max_queued_requests


def _repeat(work: Callable[[], None], seconds: float) -> None:
    def loop() -> None:
        while True:
            try:
                work()
            except Exception:
                logger.exception("Background work failed, and will be tried again")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()


def _endpoint_runtime_env() -> dict[str, Any]:
    """A deployment with an environment of its own does not inherit the job's, which may hold the code."""
    inherited = dict(ray.get_runtime_context().runtime_env) if ray.is_initialized() else {}
    return inherited | {"env_vars": ENDPOINT_ENVIRONMENT | inherited.get("env_vars", {})}


def build(args: dict[str, Any]) -> serve.Application:
    """The application for `serve.run`, or for a Serve config file. `args` are ServerSettings."""
    settings = ServerSettings.parse(args, "serve")
    settings = settings.model_copy(update={"model": absolute(settings.model)})
    shared: dict[str, Any] = {
        "logging_config": {"enable_access_log": False},
        "backpressure_config": {"retry_after_s": 1},
        "graceful_shutdown_wait_loop_s": 0.2,
        "graceful_shutdown_timeout_s": MAX_ANSWER_SECONDS + 5,
        "health_check_period_s": 2,
        # On a redeploy, new replicas start before old ones stop.
        "max_surge_percent": 25,
    }
    encoder = serve.deployment(
        Encoder,
        ray_actor_options={"num_cpus": settings.cpus_per_replica},
        max_ongoing_requests=MAX_IN_PROGRESS,
        max_queued_requests=MAX_QUEUED_FOR_ENCODER,
        autoscaling_config={"max_replicas": settings.max_encoder_replicas, "target_ongoing_requests": 2},
        **shared,
    )
    endpoint = serve.deployment(
        Endpoint,
        ray_actor_options={"num_cpus": settings.cpus_per_replica, "runtime_env": _endpoint_runtime_env()},
        # Ray counts a stalled upload like any request. Intake tells them apart, so its limits must be met first.
        max_ongoing_requests=_capacity(settings) + 2 * MAX_UPLOADS,
        max_queued_requests=settings.max_queued_requests,
        autoscaling_config={
            "min_replicas": settings.min_replicas,
            "max_replicas": settings.max_replicas,
            "target_ongoing_requests": MAX_BATCH_SIZE // 2,
            "downscale_delay_s": settings.idle_seconds,
        },
        **shared,
    )
    return endpoint.bind(settings, Keys.from_environment(), encoder.bind(settings.model))

"""Prometheus metrics. A scrape reaches any one replica, so each shares its own and reports everyone's."""

import time
from asyncio import CancelledError
from collections.abc import Iterable

import prometheus_client as prometheus
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.board import Board
from serve_app.live import LiveModel

SHARE_EVERY_SECONDS = 2
# A replica that has been silent for this long is gone.
FORGET_AFTER_SECONDS = 30


class Metrics(Collector):
    def __init__(self, live: LiveModel, board: Board, replica: str) -> None:
        self._live, self._board, self._replica = live, board, replica
        prometheus.disable_created_metrics()
        self._own = own = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=own)
        self.requests = prometheus.Counter("outfit_requests", "Requests answered", ["route", "status"], registry=own)
        self.seconds = prometheus.Histogram("outfit_request_seconds", "Time in the replica", ["route"], registry=own)
        self.batch_size = prometheus.Histogram(
            "outfit_batch_size", "Requests answered together", buckets=(1, 2, 4, 8, 16, 32), registry=own
        )
        self._model = prometheus.Info("outfit_model", "The version being served", registry=own)
        self._refused = prometheus.Gauge("outfit_model_refused", "1 while the newest version is refused", registry=own)

    def share(self) -> None:
        self._model.info({"version": self._live.stylist.version})
        self._refused.set(self._live.refusal is not None)
        text = prometheus.generate_latest(self._own).decode()
        self._board.put(f"metrics/{self._replica}", {"replica": self._replica, "at": time.time(), "text": text})
        for key, note in self._board.starting_with("metrics/").items():
            if time.time() - note["at"] > FORGET_AFTER_SECONDS:
                self._board.remove(key)

    def collect(self) -> Iterable[prometheus.Metric]:
        self.share()
        families: dict[str, prometheus.Metric] = {}
        for note in self._board.starting_with("metrics/").values():
            for family in text_string_to_metric_families(note["text"]):
                for sample in family.samples:
                    sample.labels["replica"] = note["replica"]
                if families.setdefault(family.name, family) is not family:
                    families[family.name].samples += family.samples
        return families.values()


class CountRequests:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_note)
        except CancelledError:
            status = 499  # The client left.
            raise
        finally:
            # The route's pattern, never the caller's path, so that labels stay few.
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(time.perf_counter() - started)

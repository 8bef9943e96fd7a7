"""HTTP generate beside two empty Ray Serve deployments, which are the ceiling, behind the same proxy.

python -m benchmarks.serving WORK/models/default

Each request names another item and a style, and asks for three looks. The product page repeats 100 items.
All take turns, and the median round counts.
"""

import itertools
import statistics
import tempfile
from urllib.parse import quote

from fastapi import FastAPI

from benchmarks.generation import sample_requests
from benchmarks.load import CONNECTIONS, Call, load, require_wrk
from benchmarks.targets import record
from cluster.sizing import capacity
from jobs.command import run_command
from jobs.serve import local_client, temporary_server
from jobs.session import ray_session
from outfit.core.console import console
from outfit.storage.files import absolute
from outfit.stylist import Stylist


class Bare:
    """Answers without reading the request, which spares it a call back to the proxy for the body."""

    async def __call__(self, request: object) -> dict:
        return {}


def empty_route() -> type:
    """The usual FastAPI route with `serve.batch`, which reads the request and has no model."""
    from ray import serve

    api = FastAPI()

    @serve.ingress(api)
    class EmptyRoute:
        @api.post("/answer")
        async def answer(self, body: dict) -> dict:
            return await self.answer_batch(body)

        @serve.batch(max_batch_size=CONNECTIONS, batch_wait_timeout_s=0)
        async def answer_batch(self, bodies: list[dict]) -> list[dict]:
            return [{} for _ in bodies]

    return EmptyRoute


def generate_requests(stylist: Stylist, count: int = 1000) -> list[dict]:
    return [request.model_dump(exclude_defaults=True) for request in sample_requests(stylist, count)]


def main(model: str, seconds: int = 3, rounds: int = 3) -> None:
    require_wrk()
    bodies = generate_requests(Stylist.load(model))
    calls: dict[str, list[Call]] = {
        "Generate": [("/v1/generate", body) for body in bodies],
        "Empty route": [("/route/answer", body) for body in bodies],
        "Bare deployment": [("/bare", body) for body in bodies],
        "Product page": [(f"/v1/items/{quote(body['items'][0], safe='')}/looks", None) for body in bodies[:100]],
        "Health": [("/healthz", None)],
    }
    with ray_session(tempfile.mkdtemp()), temporary_server(absolute(model), replicas := capacity().cpus) as url:
        from ray import serve

        options = {"ray_actor_options": {"num_cpus": 0}, "logging_config": {"enable_access_log": False}}
        for name, empty in {"route": empty_route(), "bare": Bare}.items():
            deployment = serve.deployment(empty, num_replicas=replicas, max_ongoing_requests=2 * CONNECTIONS, **options)
            serve.run(deployment.bind(), name=name, route_prefix=f"/{name}")
        # Once this is answered, the encoder has loaded and no longer takes a core.
        local_client().post(f"{url}/v1/generate", json={**bodies[0], "text": "black"})

        rates, latencies = ({name: [] for name in calls} for _ in range(2))
        for name in calls:
            load(url, calls[name], seconds)
        for _, name in itertools.product(range(rounds), calls):
            rates[name].append(load(url, calls[name], seconds)[0])
            latencies[name].append(load(url, calls[name], 1, connections=1)[1])

    console.print(f"| {replicas} replicas | Requests/s, {CONNECTIONS} connections | Median ms, one connection |")
    console.print("|---" * 3 + "|")
    rate, latency = ({name: statistics.median(each[name]) for name in calls} for each in (rates, latencies))
    for name in calls:
        console.print(f"| {name} | {rate[name]:,.0f} | {latency[name]:.1f} |")
    for name in "Empty route", "Bare deployment":
        record("HTTP", f"share of the {name.lower()}'s requests/s", rate["Generate"] / rate[name], 0.5)
        record("HTTP", f"times the {name.lower()}'s latency", latency["Generate"] / latency[name], 5, at_most=True)
    record("HTTP", "the product page's share of /healthz's requests/s", rate["Product page"] / rate["Health"], 0.7)


if __name__ == "__main__":
    run_command(main)

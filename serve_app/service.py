"""One replica's work: batch the requests that are waiting, and answer them off the event loop.

A costly request is answered apart, on a thread that gives way to lighter ones.
"""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ray import serve
from ray.serve.handle import DeploymentHandle

from outfit.core.results import Curated
from outfit.curation.deciding import curate
from outfit.features.request_encoder import EncodedRequest, needs_encoder
from outfit.requests import CurateRequest, QueueRequest, Request
from outfit.storage.locks import folder_lock
from outfit.stylist import Stylist
from serve_app.changes import CatalogChanges
from serve_app.effort import MOST_MODERATE_EFFORT, MOST_ORDINARY_EFFORT, effort
from serve_app.errors import UnavailableError
from serve_app.items import find_items
from serve_app.lanes import Lane
from serve_app.live import LiveModel
from serve_app.metrics import Metrics
from serve_app.schemas import Items, ItemSearch
from serve_app.settings import LOCK_TIMEOUT_SECONDS

MAX_BATCH_SIZE = 32
MAX_MODERATE_REQUESTS = 32
MAX_HEAVY_REQUESTS = 4


@dataclass(frozen=True)
class Question:
    stylist: Stylist
    request: Request
    encoded: EncodedRequest | None = None


def answer_together(questions: list[Question]) -> list[Any]:
    """A result or an exception for each. Around a swap, they may be for two versions of the model."""
    positions_by_stylist = defaultdict(list)
    for position, question in enumerate(questions):
        positions_by_stylist[question.stylist].append(position)
    answers: dict[int, Any] = {}
    for stylist, positions in positions_by_stylist.items():
        batch = [questions[position] for position in positions]
        try:
            results = stylist.answer([each.request for each in batch], [each.encoded for each in batch])
        except Exception as error:
            # The Stylist returns the errors that it foresees. For any other, find the request that caused it.
            results = [error] if len(batch) == 1 else [answer_together([each])[0] for each in batch]
        answers.update(zip(positions, results, strict=True))
    return [answers[position] for position in range(len(questions))]


class Service:
    def __init__(self, live: LiveModel, encoder: DeploymentHandle, metrics: Metrics) -> None:
        self.live, self.metrics, self._encoder = live, metrics, encoder
        self._inference = ThreadPoolExecutor(1, "inference")
        self._ordinary = 0
        self._moderate = Lane("large requests", MAX_MODERATE_REQUESTS, lambda: self._ordinary)
        self._heavy = Lane("very large requests", MAX_HEAVY_REQUESTS, lambda: self._ordinary + self._moderate.size)
        self._reviews = Lane("review queues", MAX_HEAVY_REQUESTS, lambda: self._ordinary)

    async def answer(self, request: Request, stylist: Stylist | None = None) -> tuple[Any, str]:
        """The result, and the version of the model that gave it."""
        stylist = stylist or self.live.stylist
        cost, encoded = effort(stylist.model, request), None
        if needs_encoder(request):
            encoded = _unwrap(await self._encoder.encode.remote(stylist.model.encoder_name, request))
        question = Question(stylist, request, encoded)
        if cost <= MOST_ORDINARY_EFFORT:
            answer = await self._answer_ordinary(question)
        else:
            lane = self._moderate if cost <= MOST_MODERATE_EFFORT else self._heavy
            lane = self._reviews if isinstance(request, QueueRequest) else lane
            (answer,) = await lane.run(partial(answer_together, [question]))
        return _unwrap(answer), stylist.version

    async def find_items(self, search: ItemSearch) -> Items:
        work = partial(find_items, self.live.stylist, search)
        # Words are looked for in the whole catalog.
        return await (self._moderate.run(work) if search.q and not search.id else asyncio.to_thread(work))

    async def change_catalog(self, changes: CatalogChanges) -> str:
        """Publish a new version of the model, and return it. This replica serves it at once."""
        await asyncio.to_thread(self._catch_up)
        version = _unwrap(await self._encoder.change_catalog.remote(changes))
        await asyncio.to_thread(self.live.refresh)
        return version

    def curate(self, request: CurateRequest) -> Curated:
        """Likewise for decisions. It waits for the model's lock, so call it on a thread."""
        self._catch_up()
        model = self.live.stylist.model
        with folder_lock(self.live.folder, wait=LOCK_TIMEOUT_SECONDS):
            curated = curate(self.live.folder, request, (model.stored, model.catalog))
        self.live.refresh()
        return curated

    def _catch_up(self) -> None:
        self.live.refresh()
        if self.live.refusal:
            raise UnavailableError(
                f"Nothing was changed, since changes apply to the newest version. {self.live.refusal}"
            )

    async def _answer_ordinary(self, question: Question) -> Any:
        self._ordinary += 1
        try:
            return await self._answer_batch(question)
        finally:
            self._ordinary -= 1

    # With no wait, a lone request starts at once, and under load a batch forms while the one before is answered.
    @serve.batch(max_batch_size=MAX_BATCH_SIZE, batch_wait_timeout_s=0)
    async def _answer_batch(self, questions: list[Question]) -> list[Any]:
        self.metrics.batch_size.observe(len(questions))
        return await asyncio.get_running_loop().run_in_executor(self._inference, answer_together, questions)


def _unwrap(answer: Any) -> Any:
    if isinstance(answer, Exception):
        raise answer
    return answer

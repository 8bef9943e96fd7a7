"""The actors that read photos for `outfit extract`, and the pauses that they keep together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import ray

from outfit.core.sections import PhotoSettings
from outfit.features.extraction import read_pending
from outfit.features.fetch import Fetcher
from outfit.features.pauses import LocalPauses, Pauses


class Reader:
    def __init__(self, settings: PhotoSettings, shared: list[Any], pauses: Pauses | None) -> None:
        self.fetcher, (self.known_hashes,) = Fetcher(settings, pauses), ray.get(shared)

    def __call__(self, pending: pa.Table) -> Iterator[pa.Table]:
        yield from read_pending(pending, self.fetcher, self.known_hashes)


def shared_pauses() -> Pauses:
    """A host that tells one reader to wait is left alone by all."""
    keeper = ray.remote(LocalPauses).options(num_cpus=0, max_restarts=-1, max_task_retries=-1)
    return _RemotePauses(keeper.remote())


@dataclass(frozen=True)
class _RemotePauses:
    keeper: Any

    async def hold(self, host: str, seconds: float) -> None:
        await self.keeper.hold.remote(host, seconds)

    async def seconds_left(self, host: str) -> float:
        return await self.keeper.seconds_left.remote(host)

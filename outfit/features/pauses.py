"""How long each host has asked to be left alone."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Protocol

# A host that refuses and names no later time is not asked in a tight loop.
LEAST_SECONDS = 1.0


class Pauses(Protocol):
    async def hold(self, host: str, seconds: float) -> None: ...

    async def seconds_left(self, host: str) -> float: ...


class LocalPauses:
    """Kept in this process. As an actor, one serves every reader of a cluster."""

    def __init__(self) -> None:
        self._ends: dict[str, float] = {}

    async def hold(self, host: str, seconds: float) -> None:
        self._ends[host] = time.monotonic() + max(seconds, await self.seconds_left(host))

    async def seconds_left(self, host: str) -> float:
        return max(0.0, self._ends.get(host, 0.0) - time.monotonic())


def asked_pause(headers: Mapping[str, str]) -> float | None:
    """Retry-After in seconds. A date is read against the host's own clock."""
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return max(float(value), LEAST_SECONDS)
    if (end := http_time(value)) is None:
        return None
    return max(end - (http_time(headers.get("Date", "")) or time.time()), LEAST_SECONDS)


def http_time(text: str) -> float | None:
    try:
        fields = parsedate_tz(text)
        return mktime_tz(fields) if fields else None
    except ValueError, OverflowError:
        return None

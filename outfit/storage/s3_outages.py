"""Waiting out an S3 outage: no answer, an answer of "not now", or a download that is cut off."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from botocore import exceptions as boto
from botocore.parsers import ResponseParserError

PATIENCE_SECONDS = 60
LONGEST_PAUSE_SECONDS = 4
BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
# S3 sends these with status 400, or in the body of a 200.
BUSY_CODES = ("RequestTimeout", "InternalError", "SlowDown")
CUT_OFF = (
    boto.ConnectionError,
    boto.HTTPClientError,
    boto.IncompleteReadError,
    ResponseParserError,
    aiohttp.ClientError,
    TimeoutError,
)


async def patiently[Result](uri: str, attempt: Callable[[], Awaitable[Result]], known_server: bool = True) -> Result:
    """Repeat `attempt` while S3 is out, for a minute from its first failure. Then raise a ConnectionError."""
    deadline, pause = None, 0.1
    while True:
        try:
            return await attempt()
        except (OSError, boto.BotoCoreError, *CUT_OFF) as error:
            if isinstance(error, OSError) and not isinstance(error, CUT_OFF) and not _is_busy(error):
                raise
            deadline = deadline or time.monotonic() + PATIENCE_SECONDS
            # A server that has never answered is more likely mistyped than down.
            may_pass = _is_busy(error) or (known_server and isinstance(error, CUT_OFF))
            if not may_pass or time.monotonic() >= deadline:
                raise ConnectionError(f"Cannot reach {uri}: {error.__cause__ if _is_busy(error) else error}") from None
        # At random, so that the workers of a cluster do not all come back together.
        await asyncio.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _is_busy(error: BaseException) -> bool:
    """s3fs turns an answer into an OSError, and keeps the answer as its cause."""
    if not isinstance(error.__cause__, boto.ClientError):
        return False
    answer = error.__cause__.response
    status, code = answer.get("ResponseMetadata", {}).get("HTTPStatusCode"), answer.get("Error", {}).get("Code")
    return status in BUSY_STATUSES or code in BUSY_CODES


class ResumingBody:
    """An object's content, which is asked for again from where it was cut off. s3fs uses `read` and `close` alone."""

    def __init__(self, uri: str, answer: dict[str, Any], get_again: Callable[..., Awaitable[dict[str, Any]]]) -> None:
        self._uri, self._get_again = uri, get_again
        self._body: Any = None
        self._begin(answer)

    async def read(self, count: int | None = None) -> bytes:
        return await patiently(self._uri, lambda: self._read(count))

    def close(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None

    def _begin(self, answer: dict[str, Any]) -> None:
        self._body, self._etag, self._length, self._taken = answer["Body"], answer["ETag"], answer["ContentLength"], 0
        self._start = int(answer.get("ContentRange", "bytes 0-").removeprefix("bytes ").partition("-")[0])

    async def _read(self, count: int | None) -> bytes:
        if self._body is None and self._taken:
            rest = f"bytes={self._start + self._taken}-{self._start + self._length - 1}"
            # Halves of two versions must never be joined.
            self._body = (await self._get_again(Range=rest, IfMatch=self._etag))["Body"]
        elif self._body is None:
            self._begin(await self._get_again())
        try:
            data = await self._body.read(count)
        except CUT_OFF:
            self.close()
            raise
        self._taken += len(data)
        return data

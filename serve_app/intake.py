"""Takes each request in whole before any work is done on it, and bounds how many a replica holds and for how long."""

import asyncio
import time

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.guard import ADMIN_PATHS, route_path
from serve_app.schemas import problem_response

# Past this many unfinished uploads, the oldest makes room for the newest.
MAX_UPLOADS = 512
# An upload has this long, and more for what it has sent.
UPLOAD_SECONDS = 10
MAX_UPLOAD_SECONDS = 120
SLOWEST_BYTES_PER_SECOND = 50_000
# What all bodies together may hold. A small one is taken regardless.
MAX_HELD_BYTES = 256_000_000
SMALL_BODY_BYTES = 100_000
MAX_VALUES = 200_000
# Parsing blocks the event loop, so bodies that take more than a moment at these rates go one by one, at these rates.
PARSED_BYTES_PER_SECOND = 50_000_000
PARSED_VALUES_PER_SECOND = 100_000
MOMENT_SECONDS = 0.1
MAX_ANSWER_SECONDS = 30


class Intake:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._uploads: dict[asyncio.Timeout, float] = {}  # When each began, oldest first.
        self._answering = self._held_bytes = 0
        self._parsing = asyncio.Lock()
        self._closed = False

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def take_in(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await app(scope, receive, send)
            try:
                if self._closed:
                    raise _unavailable("The server is stopping.")
                # Readiness, metrics and the studio's files cost little, and must be served under any load.
                if not route_path(scope).startswith("/v1/"):
                    return await app(scope, receive, send)
                return await self._serve(app, scope, receive, send)
            except HTTPException as error:
                return await problem_response(error.status_code, error.detail, error.headers)(scope, receive, send)

        return take_in

    async def drain(self) -> None:
        """Turn new requests away, and return when the others have been answered or have had their time."""
        self._closed = True
        deadline = time.monotonic() + MAX_ANSWER_SECONDS
        while (self._uploads or self._answering) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    async def _serve(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        self._check_room()
        arrived = asyncio.get_running_loop().time()
        chunks: list[bytes] = []
        try:
            if scope["method"] == "POST" and not await self._upload(receive, chunks):
                raise asyncio.CancelledError  # As Ray does, when it is the first to see that the caller left.
            # Bodies that are still to come are a backlog, unless this one has overtaken them: those are stalled.
            self._check_room(arriving=sum(started >= arrived for started in self._uploads.values()))
            self._answering += 1
            try:
                await self._answer(app, scope, chunks, receive, send)
                # The proxy reports a disconnect once it has passed the answer on, and must not stop before.
                while self._closed and (await receive())["type"] != "http.disconnect":
                    pass
            finally:
                self._answering -= 1
        finally:
            self._held_bytes -= sum(map(len, chunks))

    def _check_room(self, arriving: int = 0) -> None:
        if self._answering + arriving >= self._capacity:
            raise _unavailable("The server has too many requests in progress.")

    async def _upload(self, receive: Receive, chunks: list[bytes]) -> bool:
        """Read the body into `chunks`. False if the caller left."""
        started, size = asyncio.get_running_loop().time(), 0
        if len(self._uploads) >= MAX_UPLOADS:
            del self._uploads[oldest := next(iter(self._uploads))]
            if not oldest.expired():
                oldest.reschedule(started)
        try:
            async with asyncio.timeout(UPLOAD_SECONDS) as timeout:
                self._uploads[timeout] = started
                while (message := await receive())["type"] == "http.request":
                    chunks.append(chunk := message.get("body", b""))
                    size += len(chunk)
                    self._held_bytes += len(chunk)
                    if size > SMALL_BODY_BYTES and self._held_bytes > MAX_HELD_BYTES:
                        raise _unavailable("The server holds too many large requests.")
                    if not message.get("more_body"):
                        return True
                    if timeout in self._uploads:
                        allowed = min(UPLOAD_SECONDS + size / SLOWEST_BYTES_PER_SECOND, MAX_UPLOAD_SECONDS)
                        timeout.reschedule(started + allowed)
                return False
        except TimeoutError:
            raise HTTPException(408, "The body took too long to arrive.", {"Connection": "close"}) from None
        finally:
            self._uploads.pop(timeout, None)

    async def _answer(self, app: ASGIApp, scope: Scope, chunks: list[bytes], receive: Receive, send: Send) -> None:
        unread = [{"type": "http.request", "body": chunk, "more_body": True} for chunk in reversed(chunks)]
        unread.insert(0, {"type": "http.request"})

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        # A change comes from the shop itself, and must not be left half reported.
        if route_path(scope).startswith(ADMIN_PATHS):
            return await app(scope, replay, send)
        try:
            async with asyncio.timeout(MAX_ANSWER_SECONDS):
                await self._wait_to_parse(chunks)
                return await app(scope, replay, send)
        except TimeoutError:
            raise _unavailable(f"The request was stopped after {MAX_ANSWER_SECONDS} seconds.") from None

    async def _wait_to_parse(self, chunks: list[bytes]) -> None:
        # Every value of a JSON document, but for the last, comes before a comma or is a container.
        values = sum(chunk.count(mark) for chunk in chunks for mark in (b",", b"[", b"{"))
        if values > MAX_VALUES:
            raise HTTPException(413, f"The body has more than the limit of {MAX_VALUES:,} values.")
        seconds = sum(map(len, chunks)) / PARSED_BYTES_PER_SECOND + values / PARSED_VALUES_PER_SECOND
        if seconds > MOMENT_SECONDS:
            async with self._parsing:
                await asyncio.sleep(seconds)


def _unavailable(detail: str) -> HTTPException:
    return HTTPException(503, detail, {"Retry-After": "1"})

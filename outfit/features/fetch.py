"""Download photos from URLs that a feed names, and that therefore cannot be trusted."""

import asyncio
import socket
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from email.utils import formatdate
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from outfit.core.sections import PhotoSettings
from outfit.features.decode import PhotoError, check_length
from outfit.features.pauses import LocalPauses, Pauses, asked_pause, http_time

RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
# The longest that one photo waits for a host that answers with Retry-After.
PATIENCE_SECONDS = 300
# A host that fails this many photos in a row is taken to be down, until it gives one.
FAILURES_WHEN_DOWN = 16
CONNECTIONS_TO_ALL_HOSTS = 256
MAX_ETAG_LENGTH = 256


class Download(NamedTuple):
    data: bytes | None  # None if the host says that the photo is unchanged.
    validator: str | None = None  # The header line that asks whether this content is still current.


Answer = Download | PhotoError


class _PrivateAddressError(OSError):
    """An OSError, so that a host's other addresses are still tried."""


class _UnavailableError(PhotoError):
    """A fault of the host, which may pass."""

    def __init__(self, reason: str, pause: float | None = None) -> None:
        super().__init__(f"could not be fetched: {reason}")
        self.pause = pause


class Fetcher:
    """Keep one for a whole job: it remembers which hosts have asked for a pause, and which are down."""

    def __init__(self, settings: PhotoSettings, pauses: Pauses | None = None) -> None:
        self.settings, self._pauses = settings, pauses or LocalPauses()
        self._failures: Counter[str] = Counter()

    def fetch(self, urls: list[str]) -> list[Answer]:
        answers: dict[str, Answer] = {}

        async def visit(session: aiohttp.ClientSession, url: str) -> None:
            answers[url] = await self._answer(session, url, None)

        if urls:
            asyncio.run(self._visit_all(dict.fromkeys(urls), visit))
        return [answers[url] for url in urls]

    def recheck(
        self, validators: Mapping[str, str | None], receive: Callable[[str, Answer], None], seconds: float | None
    ) -> None:
        """Ask about each URL in turn, for at most `seconds`. A host that is down is passed over."""

        async def visit(session: aiohttp.ClientSession, url: str) -> None:
            if not self._is_down(_host(url)):
                receive(url, await self._answer(session, url, validators[url]))

        if validators:
            with suppress(TimeoutError):
                asyncio.run(asyncio.wait_for(self._visit_all(validators, visit), seconds))

    async def _visit_all(
        self, urls: Iterable[str], visit: Callable[[aiohttp.ClientSession, str], Awaitable[None]]
    ) -> None:
        # Downloads queue here, where waiting for a connection does not count towards the timeout.
        queues: dict[str, deque[str]] = defaultdict(deque)
        for url in urls:
            queues[_host(url)].append(url)
        per_host = self.settings.connections_per_host
        connections = asyncio.Semaphore(max(CONNECTIONS_TO_ALL_HOSTS, per_host))

        async def drain(queue: deque[str]) -> None:
            async with connections:
                while queue:
                    await visit(session, queue.popleft())

        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, limit_per_host=per_host, socket_factory=self._guarded_socket),
            timeout=aiohttp.ClientTimeout(total=self.settings.timeout),
            headers={"User-Agent": "outfit", "Accept": "image/*"},
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as session:
            await asyncio.gather(*(drain(queue) for queue in queues.values() for _ in range(min(per_host, len(queue)))))

    def _guarded_socket(self, address_info: tuple[Any, ...]) -> socket.socket:
        # Checked here, after DNS and for every redirect, since a public name can lead anywhere.
        family, kind, protocol, _, (host, *_) = address_info
        if not self.settings.allows(host):
            raise _PrivateAddressError
        return socket.socket(family, kind, protocol)

    async def _answer(self, session: aiohttp.ClientSession, url: str, validator: str | None) -> Answer:
        try:
            download = await self._download(session, url, validator)
        except PhotoError as error:
            self._failures[_host(url)] += isinstance(error, _UnavailableError)
            return error
        except ValueError:
            return PhotoError("has a URL that is not valid")
        del self._failures[_host(url)]
        return download

    async def _download(self, session: aiohttp.ClientSession, url: str, validator: str | None) -> Download:
        host, faults, began = _host(url), 0, time.monotonic()
        while True:
            await self._wait_for(host, began)
            try:
                return await _request(session, url, validator)
            except _UnavailableError as error:
                # Being told when to come back uses up no retry.
                if error.pause:
                    await self._pauses.hold(host, error.pause)
                elif (faults := faults + 1) > self.settings.retries:
                    raise
                else:
                    await asyncio.sleep(0.25 * (2**faults - 1))

    async def _wait_for(self, host: str, began: float) -> None:
        while seconds := await self._pauses.seconds_left(host):
            if self._is_down(host) or time.monotonic() + seconds > began + PATIENCE_SECONDS:
                raise _UnavailableError("its host asks for too long a wait")
            await asyncio.sleep(seconds)

    def _is_down(self, host: str) -> bool:
        return self._failures[host] >= FAILURES_WHEN_DOWN


def _host(url: str) -> str:
    try:
        return URL(url).host or ""
    except ValueError:
        return ""


async def _request(session: aiohttp.ClientSession, url: str, validator: str | None) -> Download:
    name, _, value = (validator or "").partition(": ")
    try:
        async with session.get(url, headers={name: value} if name else None, max_redirects=5) as response:
            if response.status == 200:
                return Download(await _read_body(response), _validator(response))
            if response.status == 304 and validator:
                return Download(None, validator)
            if response.status in RETRIED_STATUSES:
                raise _UnavailableError(f"HTTP {response.status}", asked_pause(response.headers))
            raise PhotoError(f"could not be fetched: HTTP {response.status}")
    except TimeoutError:
        raise _UnavailableError("it timed out") from None
    except aiohttp.InvalidURL:
        raise
    except aiohttp.ClientError as error:
        if isinstance(error.__cause__, _PrivateAddressError):
            raise PhotoError(
                "is at a private address; to allow that, set photos.allow_private in the project file"
            ) from None
        # The error's text may hold the URL, and with it a password or a signature.
        raise _UnavailableError(type(error).__name__) from None


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    check_length(response.content_length or 0)
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        check_length(len(body))
    return bytes(body)


def _validator(response: aiohttp.ClientResponse) -> str | None:
    etag = response.headers.get("ETag", "")
    if 0 < len(etag) <= MAX_ETAG_LENGTH and etag.isascii() and etag.isprintable():
        return f"If-None-Match: {etag}"
    modified = http_time(response.headers.get("Last-Modified", ""))
    # A redirect may later lead to another file, with an older date.
    if modified is None or response.history:
        return None
    # A date counts whole seconds, so it cannot vouch for the second in which it was sent.
    now = http_time(response.headers.get("Date", "")) or time.time()
    return f"If-Modified-Since: {formatdate(min(modified, now - 1), usegmt=True)}"

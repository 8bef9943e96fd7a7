"""Per-client rate limits for the routes that need no key. Each replica keeps its own counters."""

import logging
import math
import time
from collections.abc import Hashable, Sequence
from ipaddress import ip_network

from cachetools import LRUCache, TTLCache
from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from serve_app.connections import INTERNAL_NETWORKS, get_peer_address, is_direct_request, parse_address
from serve_app.local_sockets import IPAddress
from serve_app.schemas import problem_response

logger = logging.getLogger("ray.serve")

# A client that has been idle may send this many seconds' worth of requests at once.
BURST_SECONDS = 10
# A page shows about 15 thumbnails, and none needs a search.
THUMBNAIL_COST = 0.1
# The clients of a proxy that does not identify them share this multiple of the limit, for cache misses only.
SHARED_LIMIT_MULTIPLIER = 10
MAX_TRACKED_CLIENTS = 50_000
ANONYMOUS_PROXY_TTL_SECONDS = 3600
LOG_INTERVAL_SECONDS = 60
IPV6_SUBSCRIBER_PREFIX_BYTES = 8
# A proxy that sets only one of these passes the other through from the client, so each has its own bucket.
CLIENT_ADDRESS_HEADERS = ("x-forwarded-for", "x-real-ip")
CACHE_MISS_HOOK = "outfit.on_cache_miss"


class TokenBuckets:
    """One token bucket for each key, stored as the time at which it is full again."""

    def __init__(self, tokens_per_second: float) -> None:
        self._tokens_per_second = tokens_per_second
        self._full_at: LRUCache[Hashable, float] = LRUCache(MAX_TRACKED_CLIENTS)

    def consume_tokens(self, key: Hashable, token_count: float) -> float:
        """Return 0, or else consume nothing and return the seconds until `token_count` tokens are available."""
        now = time.monotonic()
        full_at = max(self._full_at.get(key, now), now) + token_count / self._tokens_per_second
        if full_at - now > BURST_SECONDS:
            return full_at - now - BURST_SECONDS
        self._full_at[key] = full_at
        return 0


class RateLimitMiddleware:
    def __init__(self, app: ASGIApp, requests_per_second: int, trusted_proxies: Sequence[str] = ()) -> None:
        self.app = app
        self._buckets = TokenBuckets(requests_per_second)
        self._proxy_networks = (*INTERNAL_NETWORKS, *map(ip_network, trusted_proxies))
        # Proxies that have sent a request with no client address. Any address that they do send is the client's claim.
        self._anonymous_proxies: TTLCache[IPAddress, bool] = TTLCache(1024, ANONYMOUS_PROXY_TTL_SECONDS)
        self._next_log_time = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        peer = get_peer_address(scope)
        clients = self._identify_clients(scope, peer)
        try:
            for source, address in clients.items():
                self._charge_bucket(source, address, THUMBNAIL_COST if scope["path"].endswith("/image") else 1)
        except HTTPException as error:
            return await problem_response(error.status_code, error.detail, error.headers)(scope, receive, send)
        if not clients or ("peer" not in clients and peer in self._anonymous_proxies):
            scope[CACHE_MISS_HOOK] = lambda: self._charge_bucket("proxy", peer, 1 / SHARED_LIMIT_MULTIPLIER)
        return await self.app(scope, receive, send)

    def _identify_clients(self, scope: Scope, peer: IPAddress) -> dict[str, IPAddress]:
        """Return the client's address by its source. The result is empty if a proxy hides the client."""
        if not self._is_proxy(peer):
            return {"peer": peer}
        headers, clients, hops = Headers(scope=scope), {}, []
        for name in CLIENT_ADDRESS_HEADERS:
            # Each proxy appends its peer, so the entries before the last untrusted one may be forged.
            for entry in reversed(",".join(headers.getlist(name)).split(",")):
                if (address := parse_address(entry)) is None:
                    break
                if not self._is_proxy(address):
                    clients[name] = address
                    break
                hops.append(address)
        if clients:
            return clients
        if hops:
            return {"loopback": hops[0]} if all(hop.is_loopback for hop in hops) else {}
        if peer.is_loopback and is_direct_request(scope):
            return {"peer": peer}
        if peer not in self._anonymous_proxies:
            self._anonymous_proxies[peer] = True
            logger.warning("%s sends no X-Forwarded-For. If it is a proxy, its clients share one rate limit.", peer)
        return {}

    def _is_proxy(self, address: IPAddress) -> bool:
        return any(address in network for network in self._proxy_networks)

    def _charge_bucket(self, source: str, address: IPAddress, token_count: float) -> None:
        key = (source, address.packed[:IPV6_SUBSCRIBER_PREFIX_BYTES])
        if not (wait_seconds := self._buckets.consume_tokens(key, token_count)):
            return
        if time.monotonic() >= self._next_log_time:
            self._next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
            logger.warning("%s is over the rate limit. If it is a CDN or load balancer, use --trusted-proxy.", address)
        retry_after = str(math.ceil(wait_seconds))
        raise HTTPException(429, f"Too many requests. Retry after {retry_after} s.", {"Retry-After": retry_after})


def charge_cache_miss(scope: Scope) -> None:
    """Call before a search. Raise HTTPException(429) if the request is under a shared limit that is exhausted."""
    if hook := scope.get(CACHE_MISS_HOOK):
        hook()

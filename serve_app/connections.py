"""The peer of a request's TCP connection, and whether that peer is the client or a reverse proxy."""

from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cluster.haproxy import CONNECTION_HEADER
from serve_app.local_sockets import IPAddress, is_proxy_socket
from serve_app.settings import is_loopback

LOCALHOST = ip_address("127.0.0.1")
# Where a shop's own proxies and load balancers have their addresses.
INTERNAL_NETWORKS = tuple(
    map(ip_network, ["127.0.0.1", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"])
)
FORWARDING_HEADER_PREFIXES = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")


class HAProxyConnectionMiddleware:
    """Replace the addresses of HAProxy's connection to the replica with those of the connection that it accepted."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (connection := Headers(scope=scope).get(CONNECTION_HEADER)):
            client_host, client_port, server_host, server_port = connection.split()
            scope["client"], scope["server"] = (client_host, int(client_port)), (server_host, int(server_port))
        await self.app(scope, receive, send)


def parse_address(text: str) -> IPAddress | None:
    """Parse an IP address with an optional port. An IPv4-mapped IPv6 address becomes IPv4."""
    text = text.strip()
    host = text[1:].partition("]")[0] if text.startswith("[") else text.split(":")[0] if text.count(":") == 1 else text
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


_parse_socket_host = lru_cache(maxsize=1024)(parse_address)


def get_peer_address(scope: Scope) -> IPAddress:
    host, port = scope.get("client") or ("", 0)
    # Port 0: uvicorn has replaced a loopback peer with an address from X-Forwarded-For.
    return (_parse_socket_host(host) if port else None) or LOCALHOST


def is_direct_request(scope: Scope) -> bool:
    """Return whether the peer is the client itself. A peer on an internal network may be a proxy, so it is not."""
    # nginx before 1.29.7 forwards with HTTP/1.0, which browsers and HTTP libraries do not use.
    if scope["http_version"] == "1.0" or any(
        name.startswith(FORWARDING_HEADER_PREFIXES) for name, _ in scope["headers"]
    ):
        return False
    peer = get_peer_address(scope)
    if not peer.is_loopback:
        return not any(peer in network for network in INTERNAL_NETWORKS)
    (server_host, server_port), (_, client_port) = scope["server"], scope["client"]
    server = (_parse_socket_host(server_host) or LOCALHOST, server_port)
    return is_loopback(_get_host_name(scope)) and not is_proxy_socket((peer, client_port), server)


def is_local_request(scope: Scope) -> bool:
    return get_peer_address(scope).is_loopback and is_direct_request(scope)


def _get_host_name(scope: Scope) -> str:
    host = Headers(scope=scope).get("host", "")
    name, _, port = host.rpartition(":")
    return name if port.isdigit() else host

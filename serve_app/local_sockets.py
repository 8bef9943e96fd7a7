"""Identify the process at the client end of a loopback connection.

With a bare `proxy_pass`, nginx 1.29.7 and later send the same bytes as a local curl, so only the kernel can tell them
apart.
"""

import errno
import os
import socket
import struct
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

type IPAddress = IPv4Address | IPv6Address
type SocketAddress = tuple[IPAddress, int]

# Proxies that add no forwarding header by default, by process name.
PROXY_PROCESS_NAMES = {b"nginx", b"openresty", b"angie", b"haproxy", b"envoy", b"socat", b"stunnel", b"stunnel4"}
ROOT_UID = 0

# From sock_diag(7).
NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST = 4, 20, 1
NETLINK_HEADER = struct.Struct("=IHHII")
INET_DIAG_REQ_V2 = struct.Struct("!BB2x4sHH16s16s4x8s")
INET_DIAG_MSG_UID_AND_INODE = struct.Struct("=64xII")
ALL_STATES, NO_COOKIE = b"\xff" * 4, b"\xff" * 8
UNSUPPORTED_ERRNOS = (errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT, errno.EACCES, errno.EPERM)


def is_proxy_socket(client: SocketAddress, server: SocketAddress) -> bool:
    """Return whether the socket from `client` to `server` belongs to a proxy process, or to another user than root.

    Packaged proxies and sidecar containers run under their own user, whose processes cannot be inspected.
    """
    owner = _find_socket_owner(client, server)
    if owner is None:
        return False
    uid, inode = owner
    return uid not in (ROOT_UID, os.geteuid()) or _is_open_in_proxy_process(uid, inode)


def _find_socket_owner(client: SocketAddress, server: SocketAddress) -> tuple[int, int] | None:
    """Return the socket's uid and inode, or None if the kernel has no such socket or no sock_diag."""
    (client_ip, client_port), (server_ip, server_port) = client, server
    family = socket.AF_INET if client_ip.version == 4 else socket.AF_INET6
    request = INET_DIAG_REQ_V2.pack(
        family, socket.IPPROTO_TCP, ALL_STATES, client_port, server_port, client_ip.packed, server_ip.packed, NO_COOKIE
    )
    header = NETLINK_HEADER.pack(NETLINK_HEADER.size + len(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0)
    if not hasattr(socket, "AF_NETLINK"):
        return None
    try:
        netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG)
    except OSError as error:
        if error.errno in UNSUPPORTED_ERRNOS:
            return None
        raise
    with netlink:
        netlink.send(header + request)
        response = netlink.recv(4096)
    _, message_type, *_ = NETLINK_HEADER.unpack_from(response)
    if message_type != SOCK_DIAG_BY_FAMILY:
        return None
    return INET_DIAG_MSG_UID_AND_INODE.unpack_from(response, NETLINK_HEADER.size)


@lru_cache(maxsize=1024)
def _is_open_in_proxy_process(uid: int, inode: int) -> bool:
    """Read /proc directly: psutil does not expose socket inodes, and this runs once for each connection."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_bytes().strip() not in PROXY_PROCESS_NAMES:
                continue
        except OSError:  # The process has exited, or /proc hides it.
            continue
        try:
            if f"socket:[{inode}]" in _list_open_files(process):
                return True
        except PermissionError:
            if uid != os.geteuid():  # The socket is root's, and this proxy may hold it.
                return True
    return False


def _list_open_files(process: Path) -> list[str]:
    targets = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for descriptor in (process / "fd").iterdir():
            with suppress(FileNotFoundError):
                targets.append(descriptor.readlink().name)
    return targets

"""A shop's image server on loopback, with the faults that real ones have."""

import math
import threading
import time
import zlib
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.photo_files import numbered_photo


@dataclass
class Limit:
    after: int
    seconds: int
    status: int = 429
    as_date: bool = False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        with server.counting:
            server.requests[self.path] += 1
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        time.sleep(0.02)
        with server.counting:
            server.active -= 1
        with suppress(ConnectionError):
            kind, _, rest = self.path[1:].partition("/")
            if not self.refuse():
                self.answer_from_shelf(rest) if kind == "shelf" else self.answer(kind, rest)

    def refuse(self):
        """With `server.limit`, the request of that number starts a pause, as a CDN's rate limit does."""
        server, now = self.server, time.time()
        with server.counting:
            if server.limit and server.requests.total() >= server.limit.after and not server.refused:
                server.paused_until = now + server.limit.seconds
            if now >= server.paused_until:
                return False
            server.refused.append(now)
        seconds = math.ceil(server.paused_until - now)
        self.send_response(server.limit.status)
        self.send_header("Retry-After", self.date_time_string(now + seconds + 1) if server.limit.as_date else seconds)
        self.end_headers()
        return True

    def answer_from_shelf(self, name):
        """`server.shelf` maps a name to a photo's bytes and its time, or to a status."""
        server = self.server
        if isinstance(server.shelf[name], int):
            self.send_error(server.shelf[name])
            return
        data, modified = server.shelf[name]
        value = f'"{zlib.crc32(data)}"' if server.validator == "ETag" else self.date_time_string(modified)
        unchanged = value in (self.headers["If-None-Match"], self.headers["If-Modified-Since"])
        self.send_response(304 if unchanged else 200)
        if server.validator:
            self.send_header(server.validator, value)
        self.end_headers()
        if not unchanged:
            server.downloads.append(name)
            self.wfile.write(data)

    def answer(self, kind, rest):
        if kind == "status" or (kind == "flaky" and self.server.requests[self.path] == 1):
            self.send_error(int(rest) if kind == "status" else 503)
            return
        self.send_response(302 if kind == "redirect" else 200)
        self.send_header("Location", rest or self.path)
        self.end_headers()
        if kind in ("photo", "flaky"):
            self.wfile.write(numbered_photo(int(rest)))
        while kind in ("endless", "drip"):
            self.wfile.write(bytes(1 if kind == "drip" else 10**6))
            time.sleep(0.05 * (kind == "drip"))

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def photo_server(host="127.0.0.1"):
    with Server((host, 0), Handler) as server:
        server.url = f"http://{host}:{server.server_port}"
        server.requests, server.active, server.most_active, server.counting = Counter(), 0, 0, threading.Lock()
        server.shelf, server.validator, server.downloads = {}, "ETag", []
        server.limit, server.paused_until, server.refused = None, 0, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

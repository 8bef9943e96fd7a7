"""What is checked before a body is read: the caller's key, its rate limit and the body's size."""

import re
from hmac import compare_digest

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve_app.connections import is_local_request
from serve_app.rate_limit import RateLimitMiddleware
from serve_app.schemas import problem_response
from serve_app.settings import ADMIN_KEY_VARIABLE, API_KEY_VARIABLE, Keys, OpenRouteSettings, digest

MAX_BODY_BYTES = 64_000_000
ADMIN_PATHS = ("/v1/catalog", "/v1/curate", "/v1/decisions")
# What a product page reads.
PAGE_PATH = re.compile(r"/v1/items/.+/(looks|image)")
# Whatever else is served holds no data: the studio's files, the API's description and /healthz.
PRIVATE_PATHS = ("/v1/", "/metrics")


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, settings: OpenRouteSettings | None = None) -> None:
        self.app, self.keys = app, keys
        self.settings = settings = settings or OpenRouteSettings()
        limited_app = RateLimitMiddleware(app, settings.rate_limit, settings.trusted_proxies)
        self._open_app = _add_cors(app, settings.allow_origins)
        self._limited_open_app = _add_cors(limited_app if settings.rate_limit else app, settings.allow_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = route_path(scope)
        if scope["type"] != "http" or not path.startswith(PRIVATE_PATHS):
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if self.settings.allow_origins and scope["method"] in ("GET", "HEAD", "OPTIONS") and PAGE_PATH.fullmatch(path):
            has_key = _has_key(headers, self.keys.api) or _has_key(headers, self.keys.admin)
            return await (self._open_app if has_key else self._limited_open_app)(scope, receive, send)
        try:
            self._check_key(path, headers, scope)
            _check_size(int(headers.get("content-length", 0)))
        except HTTPException as error:
            return await problem_response(error.status_code, error.detail, error.headers)(scope, receive, send)

        # Every body is JSON, though `curl -d` calls it a form.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        return await self.app(scope, receive_within_limit, send)

    def _check_key(self, path: str, headers: Headers, scope: Scope) -> None:
        if _has_key(headers, self.keys.admin):
            return
        if path.startswith(ADMIN_PATHS):
            if self.keys.admin is None:
                raise HTTPException(403, f"Changes are off: the server was started without {ADMIN_KEY_VARIABLE}.")
            raise _unauthorized("admin key")
        if self.keys.api:
            if not _has_key(headers, self.keys.api):
                raise _unauthorized("API key")
        # A config file can bind any address, and a local proxy can forward anyone, so each request is checked.
        elif not (self.keys.trusts_loopback and is_local_request(scope)):
            raise HTTPException(
                403,
                f"The server was started without {API_KEY_VARIABLE}, so it serves only its own user on localhost, "
                "and nothing that comes through a proxy.",
            )


def route_path(scope: Scope) -> str:
    return scope.get("path", "").removeprefix(scope.get("root_path", ""))


def _add_cors(app: ASGIApp, origins: list[str]) -> ASGIApp:
    return CORSMiddleware(
        app, origins, allow_methods=["GET"], allow_headers=["If-None-Match"], expose_headers=["ETag", "Retry-After"]
    )


def _has_key(headers: Headers, expected_digest: bytes | None) -> bool:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if expected_digest is None or scheme.lower() != "bearer":
        return False
    return compare_digest(digest(key.strip()), expected_digest)


def _unauthorized(key_name: str) -> HTTPException:
    return HTTPException(401, f"Send the {key_name} as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"The body is larger than the limit of {MAX_BODY_BYTES // 10**6} MB.")

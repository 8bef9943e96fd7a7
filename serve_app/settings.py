"""How a server is sized, and who may call it."""

import hashlib
import ipaddress
import os
import re
from dataclasses import dataclass
from typing import Self

from pydantic import Field, field_validator, model_validator

from outfit.core.errors import OutfitError
from outfit.core.settings import Settings

APP_NAME = "outfit"
API_KEY_VARIABLE = "OUTFIT_API_KEY"
ADMIN_KEY_VARIABLE = "OUTFIT_ADMIN_KEY"
# How long a change waits for the model's lock. Below the 30 s and 60 s timeouts of common clients and proxies.
LOCK_TIMEOUT_SECONDS = 20
DEFAULT_RATE_LIMIT = 10


class OpenRouteSettings(Settings):
    """The settings of the routes that a shopper's browser reads."""

    allow_origins: list[str] = Field(default=[], description="Sites whose pages may read an item's looks, with no key")
    public_url: str | None = Field(
        default=None, description="The server's URL for shoppers, which thumbnail URLs start with"
    )
    rate_limit: int = Field(
        default=DEFAULT_RATE_LIMIT, ge=0, description="Requests a second for each client. 0 is no limit"
    )
    trusted_proxies: list[str] = Field(
        default=[], description="Public addresses or networks whose X-Forwarded-For is trusted"
    )

    @field_validator("allow_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: list[str]) -> list[str]:
        bare = [
            re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", each.strip().lower().rstrip("/"))
            for each in origins
        ]
        for given, origin in zip(origins, bare, strict=True):
            if not re.fullmatch(r"\*|https?://([a-z\d.-]+|\[[\da-f:]+\])(:\d+)?", origin):
                raise ValueError(f'"{given}" is not a site\'s origin, such as https://shop.example, nor * for any')
        return bare

    @field_validator("public_url")
    @classmethod
    def _normalize_public_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url, re.IGNORECASE):
            raise ValueError(f'"{url}" is not an http(s) URL with no query, such as https://shop.example/outfit')
        return url and url.rstrip("/")

    @field_validator("trusted_proxies")
    @classmethod
    def _normalize_networks(cls, networks: list[str]) -> list[str]:
        return [str(ipaddress.ip_network(network.strip(), strict=False)) for network in networks]


class ServerSettings(OpenRouteSettings):
    """The `args` of a Serve config file."""

    model: str = Field(description="The model folder, which every node must be able to read")
    min_replicas: int = Field(1, ge=1)
    max_replicas: int = Field(8, ge=1)
    cpus_per_replica: float = Field(1, ge=0)
    max_encoder_replicas: int = Field(2, ge=1)
    max_queued_requests: int = Field(128, ge=1, description="On each replica. Requests beyond these get 503")
    idle_seconds: float = Field(600, gt=0, description="How long a replica must be needless before it is stopped")
    poll_seconds: float = Field(0.5, gt=0, description="How often a replica looks for a new version of the model")

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.max_replicas < self.min_replicas:
            raise ValueError(f"max_replicas ({self.max_replicas}) is below min_replicas ({self.min_replicas})")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


@dataclass(frozen=True)
class Keys:
    """Digests alone, because Ray stores a deployment's arguments."""

    api: bytes | None
    admin: bytes | None
    # With no API key, callers on this machine are served. That needs their addresses to be known.
    trusts_loopback: bool = True

    @classmethod
    def from_environment(cls) -> Self:
        api, admin = (os.environ.get(name, "").strip() for name in (API_KEY_VARIABLE, ADMIN_KEY_VARIABLE))
        if not (api + admin).isascii():
            raise OutfitError(f"{API_KEY_VARIABLE} and {ADMIN_KEY_VARIABLE} travel in a header, so they must be ASCII.")
        if api and api == admin:
            raise OutfitError(f"{ADMIN_KEY_VARIABLE} must differ from {API_KEY_VARIABLE}.")
        return cls(digest(api) if api else None, digest(admin) if admin else None)

"""S3, as configured by the usual AWS_* variables and files. AWS_ENDPOINT_URL names another server."""

import os
from functools import partial
from typing import Any

import s3fs
from fsspec.asyn import sync_wrapper

from outfit.storage.s3_outages import ResumingBody, patiently

_reached: set[str | None] = set()


class S3(s3fs.S3FileSystem):
    """Waits out a short outage. Failures are OSErrors that name the object, and a path is no pattern, as on a disk."""

    async def _call_s3(self, method: str, *defaults: Any, **arguments: Any) -> Any:
        uri = f"s3://{arguments.get('Bucket', '')}/{arguments.get('Key') or arguments.get('Prefix', '')}"
        call = partial(super()._call_s3, method, *defaults, **arguments)
        try:
            answer = await patiently(uri, call, known_server=self.endpoint_url in _reached)
        except PermissionError as error:
            raise PermissionError(f"S3 refused access to {uri}: {error}") from None
        _reached.add(self.endpoint_url)
        if method == "get_object":
            answer["Body"] = ResumingBody(uri, answer, call)
        return answer

    call_s3 = sync_wrapper(_call_s3)

    async def _expand_path(
        self, path: str | list[str], recursive: bool = False, maxdepth: int | None = None, **_: Any
    ) -> list[str]:
        """For `rm`, `cat`, `get`, `copy` and `mv`, Ray's calls too. fsspec would take "v[12]" for "v1" and "v2"."""
        paths = {self._strip_protocol(each) for each in ([path] if isinstance(path, str) else path)}
        if recursive:
            paths = {found for each in paths for found in await self._tree(each, maxdepth)}
        if not paths:
            raise FileNotFoundError(path)
        return sorted(paths)

    async def _tree(self, path: str, maxdepth: int | None) -> list[str]:
        inside = await self._find(path, maxdepth=maxdepth, withdirs=True)
        return [path, *inside] if inside or await self._exists(path) else []

    # fsspec would take an outage for an empty folder or a missing file.

    def _walk(self, path: str, maxdepth: int | None = None, **keywords: Any) -> Any:
        return super()._walk(path, maxdepth, **{**keywords, "on_error": _raise_unless_missing})

    async def _isfile(self, path: str) -> bool:
        try:
            return (await self._info(path))["type"] == "file"
        except FileNotFoundError:
            return False


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def s3_filesystem() -> S3:
    # Other processes write here too, so a cached listing goes stale.
    return S3(
        use_listings_cache=False,
        endpoint_url=os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        fixed_upload_size=True,  # Cloudflare R2 refuses parts of unequal sizes.
        config_kwargs={"max_pool_connections": 32},
    )

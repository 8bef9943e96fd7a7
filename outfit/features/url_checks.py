"""What each URL held when it was last asked, so that a photo replaced at the same URL is noticed.

The record is about the host alone: a validator, with the hash of the content that it stands for. Callers compare that
hash with the one that they hold, so no rollback or refused update can make an old photo look current.
"""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from outfit.features.decode import PhotoError, open_photo
from outfit.features.fetch import Answer, Fetcher
from outfit.features.sources import hash_photo
from outfit.storage.files import filesystem, write_bytes

FILE = "url_checks.parquet"
SCHEMA = pa.schema({"url": pa.string(), "photo_hash": pa.string(), "validator": pa.string(), "asked": pa.float64()})


class _Check(NamedTuple):
    photo_hash: str | None = None
    validator: str | None = None
    asked: float = 0.0


class UrlChecks:
    def __init__(self, folder: str) -> None:
        self._uri = f"{folder}/{FILE}"
        self._checks: dict[str, _Check] = {}
        # Without the file, photos are downloaded once more and nothing else is lost.
        with suppress(FileNotFoundError):
            self._checks = _parse(filesystem(folder).cat_file(self._uri))

    def __contains__(self, url: str) -> bool:
        return url in self._checks

    def remember(self, url: str, photo_hash: str, validator: str | None) -> None:
        self._checks[url] = _Check(photo_hash, validator, time.time())

    def is_replaced(self, url: str, photo_hash: str) -> bool:
        """Whether the URL was last seen to hold another photo than this."""
        return self._last(url).photo_hash not in (None, photo_hash)

    def refresh(
        self, urls: Iterable[str], fetcher: Fetcher, seconds: float | None = None, download_every: float = 0
    ) -> int:
        """Ask about the URLs, the longest unasked first, and count those that got no answer or no turn.

        One with no validator has to be downloaded to be compared, which is done once in `download_every` seconds.
        """
        due = sorted((url for url in set(urls) if self._is_due(url, download_every)), key=self._last_asked)
        answered = 0

        def receive(url: str, answer: Answer) -> None:
            nonlocal answered
            # Whatever the answer, the others come first next time.
            self._checks[url] = self._last(url)._replace(asked=time.time())
            if isinstance(answer, PhotoError) or (answer.data is not None and not _is_photo(answer.data)):
                return
            answered += 1
            if answer.data is not None:
                self.remember(url, hash_photo(answer.data), answer.validator)

        fetcher.recheck({url: self._last(url).validator for url in due}, receive, seconds)
        return len(due) - answered

    def save(self, in_use: Collection[str]) -> None:
        if rows := [(url, *check) for url, check in self._checks.items() if url in in_use]:
            file = pa.BufferOutputStream()
            pq.write_table(pa.table(list(zip(*rows, strict=True)), schema=SCHEMA), file, write_page_checksum=True)
            write_bytes(self._uri, file.getvalue().to_pybytes())

    def _last(self, url: str) -> _Check:
        return self._checks.get(url, _Check())

    def _last_asked(self, url: str) -> float:
        return self._last(url).asked

    def _is_due(self, url: str, download_every: float) -> bool:
        last = self._last(url)
        return bool(last.validator) or not last.photo_hash or abs(time.time() - last.asked) >= download_every


def _parse(content: bytes) -> dict[str, _Check]:
    try:
        table = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read().cast(SCHEMA)
    except pa.ArrowException, OSError, ValueError:
        return {}
    return {url: _Check(*rest) for url, *rest in zip(*table.to_pydict().values(), strict=True)}


def _is_photo(data: bytes) -> bool:
    """A host under maintenance may answer every URL with a web page."""
    try:
        open_photo(data)
    except PhotoError:
        return False
    return True

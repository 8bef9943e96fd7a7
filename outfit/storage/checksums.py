"""Telling a damaged file from a whole one, at several gigabytes a second."""

import hashlib
import io
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from xxhash import xxh3_64, xxh3_64_hexdigest


def of_bytes(content: bytes) -> str:
    return xxh3_64_hexdigest(content)


def of_file(path: str) -> str:
    """A file that has not been touched since this process read it is not read again."""
    status = Path(path).stat()
    return _of_file(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=256)
def _of_file(path: str, *_: int) -> str:
    new_hash: Any = xxh3_64
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, new_hash).hexdigest()


class Summing(io.RawIOBase):
    """Passes what is written on to `file`, and keeps its checksum."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.sum = file, xxh3_64()

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self.sum.update(content)
        return self.file.write(content)

    def tell(self) -> int:
        return self.file.tell()

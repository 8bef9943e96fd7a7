"""Keep two writers out of one folder, on a disk or on S3. A writer that is killed leaves no lock stuck."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import filelock

from outfit.core.errors import OutfitError, StorageError
from outfit.storage.conditional_writes import get_etag, put_if_unchanged
from outfit.storage.files import filesystem

LOCK_FILE = ".lock"
RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 20.0
BUSY = "Another run is writing to {}. Try again when it has finished."


class BusyError(StorageError):
    """Another writer holds the folder."""


class LeaseLostError(StorageError):
    """Another writer took over the directory. Nothing was committed."""

    @classmethod
    def for_directory(cls, directory: str) -> Self:
        return cls(f"Another run took over {directory} while this one was cut off. Nothing was published.")


class _Held(threading.local):
    def __init__(self) -> None:
        self.leases: dict[str, _Lease | None] = {}


_held = _Held()


@contextmanager
def folder_lock(folder: str, wait: float = 600) -> Iterator[None]:
    """Hold `folder`, an absolute path or URI, waiting up to `wait` seconds for its holder. Re-entrant in a thread."""
    if folder in _held.leases:
        yield
        return
    with (_s3_lock if "://" in folder else _disk_lock)(folder, wait) as lease:
        _held.leases[folder] = lease
        try:
            yield
        finally:
            del _held.leases[folder]


def confirm_locks() -> None:
    """Call before a write that cannot be undone: a lease lapses while S3 is out of reach, and may have been taken."""
    for folder, lease in _held.leases.items():
        if lease and not lease.renew():
            raise LeaseLostError.for_directory(folder)


@contextmanager
def _disk_lock(folder: str, wait: float) -> Iterator[None]:
    try:
        held = filelock.FileLock(f"{folder}/{LOCK_FILE}").acquire(timeout=wait)
    except filelock.Timeout:
        raise BusyError(BUSY.format(folder)) from None
    with held:
        yield


@contextmanager
def _s3_lock(folder: str, wait: float) -> Iterator[_Lease]:
    if not folder.startswith("s3://"):
        raise OutfitError(f"Outfit writes to local folders and to s3://, not to {folder}.")
    lease, done = _Lease(folder), threading.Event()
    lease.acquire(wait)

    def keep_alive() -> None:
        while not done.wait(RENEW_SECONDS):
            with suppress(OSError):
                lease.renew()

    threading.Thread(target=keep_alive, daemon=True).start()
    try:
        yield lease
    finally:
        done.set()
        with suppress(OSError):
            lease.release()


class _Lease:
    """An object that its holder keeps rewriting, each time on condition that no one else has.

    One that is seen not to change for EXPIRY_SECONDS is free to take, so no two clocks need agree.
    """

    def __init__(self, folder: str) -> None:

        self.folder = folder
        self.files = filesystem(folder)
        self.uri = f"{folder}/{LOCK_FILE}"
        self.holder = f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex}".encode()
        self.etag: str | None = None
        self.writing = threading.Lock()

    def acquire(self, wait: float) -> None:
        deadline = time.monotonic() + wait
        seen, since = None, time.monotonic()
        while True:
            etag, now = get_etag(self.uri), time.monotonic()
            if etag is None or (etag == seen and now - since > EXPIRY_SECONDS):
                if self._write(etag):
                    return
            elif etag != seen:
                if seen and now > deadline:
                    raise BusyError(BUSY.format(self.folder))
                seen, since = etag, now
            time.sleep(0.2)

    def renew(self) -> bool:
        with self.writing:
            return self.etag is not None and self._write(self.etag)

    def release(self) -> None:
        if self.renew():
            with self.writing:
                self.etag = None
                self.files.rm_file(self.uri)

    def _write(self, expected_etag: str | None) -> bool:
        content = b"%s %d" % (self.holder, time.time_ns())
        self.etag = put_if_unchanged(self.uri, content, expected_etag, writer_prefix=self.holder)
        return self.etag is not None

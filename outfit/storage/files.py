"""Single files, by local path or s3:// URI."""

import hashlib
import os
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import fsspec

from outfit.core.errors import OutfitError


def absolute(uri: str | Path) -> str:
    """A form of `uri` that means the same in every process."""
    return str(uri).rstrip("/") if "://" in str(uri) else str(Path(uri).expanduser().resolve())


def filesystem(uri: str) -> fsspec.AbstractFileSystem:
    """The file system that holds `uri`. Its methods take the URI as it is."""
    if "://" not in uri:
        return fsspec.filesystem("file", auto_mkdir=True)
    if uri.startswith("s3://"):
        # s3fs takes a third of a second to import.
        from outfit.storage.s3 import s3_filesystem

        return s3_filesystem()
    try:
        return fsspec.filesystem(uri.partition("://")[0])
    except ValueError, ImportError:
        raise OutfitError(f"{uri} is neither a local path nor an s3:// URI.") from None


def cache_folder(uri: str) -> Path:
    """Where this machine keeps its copies of what lies under `uri`."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "outfit" / hashlib.sha256(uri.encode()).hexdigest()[:16]


def sync_to_disk(*uris: str) -> None:
    """Make local files or directory listings survive a power failure. A completed S3 write is already durable."""
    for path in (uri for uri in uris if "://" not in uri):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(uri: str) -> Iterator[str]:
    """Yields where to write a draft, which then takes the place of `uri`, whole or not at all."""
    files, draft = filesystem(uri), f"{uri}.{uuid.uuid4().hex[:8]}.tmp"
    if "://" not in uri:
        Path(uri).parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        sync_to_disk(draft)
        (files.cp_file if "://" in uri else os.replace)(draft, uri)
        sync_to_disk(posixpath.dirname(uri) or ".")
    finally:
        with suppress(FileNotFoundError):
            files.rm_file(draft)


def write_bytes(uri: str, content: bytes) -> None:
    """Replace one file, whole or not at all. On S3 every write is like that."""
    with nullcontext(uri) if "://" in uri else replacing(uri) as target:
        filesystem(uri).pipe_file(target, content)


def download(uri: str, path: Path) -> None:
    """Copy a file that never changes, unless some process has already."""
    if not path.exists():
        with replacing(str(path)) as draft:
            filesystem(uri).get_file(uri, draft)


def list_names(folder: str) -> list[str]:
    """The names in a folder, if it exists. Unlike `glob`, this takes brackets and stars in the path as they are."""
    try:
        return sorted(path.rpartition("/")[2] for path in filesystem(folder).ls(folder, detail=False))
    except FileNotFoundError:
        return []


def remove_tree(uri: str) -> None:
    """Remove a file or a folder, if it exists. Neither a disk's `rm` nor that of `S3` reads the path as a pattern."""
    with suppress(FileNotFoundError):
        filesystem(uri).rm(uri, recursive=True)

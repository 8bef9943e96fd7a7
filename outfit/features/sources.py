"""Reach photos on a disk, on S3 or at a URL."""

import hashlib
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from outfit.core.errors import OutfitError
from outfit.features.decode import MAX_BYTES, PhotoError, check_length
from outfit.features.fetch import Answer, Download, Fetcher
from outfit.storage.files import filesystem

S3_THREADS = 16
HASH_LENGTH = 32


def is_url(image: str) -> bool:
    return image[:8].lower().startswith(("http://", "https://"))


def hash_photo(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:HASH_LENGTH]


def stamp_photos(images: list[str]) -> list[str | None]:
    """For each photo, a text that changes when it does, or None if it is missing. A URL has an empty one."""
    folders = {image.rpartition("/")[0] for image in images if "://" in image and not is_url(image)}
    with ThreadPoolExecutor(S3_THREADS) as threads:
        listed = {image: stamp for listing in threads.map(_list_stamps, folders) for image, stamp in listing.items()}
    return ["" if is_url(image) else listed.get(image) if "://" in image else _file_stamp(image) for image in images]


def read_photos(images: list[str], fetcher: Fetcher) -> list[Answer]:
    """Each photo's bytes, or what is wrong with it. A failure of the storage itself is raised."""
    urls = [image for image in images if is_url(image)]
    objects = [image for image in images if "://" in image and not is_url(image)]
    remote = dict(zip(urls, fetcher.fetch(urls), strict=True))
    with ThreadPoolExecutor(S3_THREADS) as threads:
        remote.update(zip(objects, threads.map(_read, objects), strict=True))
    return [remote[image] if image in remote else _read(image) for image in images]


def _list_stamps(folder: str) -> dict[str, str]:
    """One request lists a thousand objects."""
    try:
        entries = filesystem(folder).ls(folder, detail=True)
    except FileNotFoundError:
        return {}
    return {
        f"{folder}/{entry['name'].rpartition('/')[2]}": f"{entry['size']} {entry.get('ETag') or entry.get('mtime')}"
        for entry in entries
        if entry["type"] == "file"
    }


def _file_stamp(path: str) -> str | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - several times quicker than Path, for millions of files.
    except OSError, ValueError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if stat.S_ISREG(status.st_mode) else None


def _read(image: str) -> Answer:
    try:
        if "://" in image:
            data = filesystem(image).cat_file(image, start=0, end=MAX_BYTES + 1)
            check_length(len(data))
            return Download(data)
        check_length(Path(image).stat().st_size)
        return Download(Path(image).read_bytes())
    except PhotoError as error:
        return error
    except FileNotFoundError:
        if "://" not in image and not Path(image).parent.is_dir():
            raise OutfitError(f"A node cannot see {Path(image).parent}. Put photos on S3 or a shared disk.") from None
        return PhotoError("is missing")
    except OSError as error:
        if "://" not in image and isinstance(error, PermissionError | IsADirectoryError):
            return PhotoError(f"cannot be read: {error.strerror}")
        if "://" in image and not isinstance(error, ConnectionError) and filesystem(image).size(image) == 0:
            # S3 refuses to give a range of an empty object.
            return Download(b"")
        raise

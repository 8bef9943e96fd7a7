"""Folders that are replaced whole or not at all, on a disk or on S3.

A folder holds `manifest.json` and the files that it names. Each publication writes its files under a new version
and the manifest last, so a reader sees the old whole or the new whole. A replaced manifest is kept with its version.
"""

import io
import json
import posixpath
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from safetensors import SafetensorError

from outfit.core.errors import OutfitError, StorageError
from outfit.storage import checksums
from outfit.storage.conditional_writes import get_etag, put_if_unchanged
from outfit.storage.files import absolute, cache_folder, download, filesystem, remove_tree, sync_to_disk, write_bytes
from outfit.storage.locks import LeaseLostError, confirm_locks, folder_lock

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
VERSION = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
CACHE_GRACE_SECONDS = 600
# A model keeps this many earlier versions to roll back to, and the last version of this many earlier trainings.
KEPT_VERSIONS = 10
KEPT_TRAININGS = 3
KEPT_SHOP_STATE_VERSIONS = 4
WEIGHTS = "weights.safetensors"
DECISIONS = "decisions.parquet"


class OtherKindError(StorageError):
    """The folder is Outfit's, and holds something else than was asked for."""


class DamagedError(StorageError):
    """A stored file is missing, or is not as it was written."""


@dataclass(frozen=True)
class LoadedFiles:
    """Files of a version that are held in memory, and so outlive its deletion."""

    contents: dict[str, bytes] = field(repr=False)

    def open(self, name: str) -> IO[bytes]:
        return io.BytesIO(self.contents[name])

    def write(self, draft: Draft) -> None:
        for name, content in self.contents.items():
            with draft.open(name) as file:
                file.write(content)


@dataclass(frozen=True)
class Stored:
    """One published version of a folder."""

    folder: str
    version: str
    files: dict[str, str]
    info: dict[str, Any]
    checksums: dict[str, str] = field(default_factory=dict)  # Format 1 has none.
    time: int = 0  # Of its publication, in nanoseconds since 1970.
    parent: str | None = None  # The version that it replaced.
    note: str = ""  # What changed, in words.

    def uri(self, name: str) -> str:
        return f"{self.folder}/{self.files[name]}"

    def origin(self, name: str) -> str:
        """The version that wrote this file. Later ones inherit it."""
        return self.files.get(name, "").partition("/")[0]

    @property
    def changes_only_shop_state(self) -> bool:
        """Whether only the shop's state differs from the parent's. Decisions come by the hundred, so few are kept."""
        return all(name == DECISIONS or self.origin(name) != self.version for name in self.files)

    @property
    def base_version(self) -> str:
        """The version that it has its weights and catalog from."""
        return self.parent if self.parent and self.changes_only_shop_state else self.version

    def differs_only_in_decisions(self, other: Stored) -> bool:
        return self.files | {DECISIONS: ""} == other.files | {DECISIONS: ""} and self.info == other.info

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with self.damage_named():
            content = filesystem(self.folder).cat_file(self.uri(name))
            self._check(name, checksums.of_bytes(content))
            yield io.BytesIO(content)

    def load_files(self, names: Iterable[str]) -> LoadedFiles:
        with self.damage_named():
            return LoadedFiles({name: Path(self.local_path(name)).read_bytes() for name in names})

    def local_path(self, name: str) -> str:
        """The checked file, at a path that can be memory-mapped."""
        path = self._cached(name) if "://" in self.folder else self.uri(name)
        if name in self.checksums:
            self._check(name, checksums.of_file(path))
        return path

    def verify(self, apart_from: str = "") -> None:
        with self.damage_named():
            for name in self.checksums.keys() - {apart_from}:
                self.local_path(name)

    @contextmanager
    def damage_named(self) -> Iterator[None]:
        """What parsers raise on a missing, cut or altered file becomes an error for the user."""
        try:
            yield
        except OutfitError:
            raise
        except (FileNotFoundError, SafetensorError, KeyError, TypeError, RuntimeError, ValueError) as error:
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> DamagedError:
        return DamagedError(f"Version {self.version} in {self.folder} is damaged: {cause}")

    def _check(self, name: str, checksum: str) -> None:
        if checksum != self.checksums.get(name, checksum):
            raise self._damaged(f"{name} is not as it was written.")

    def _cached(self, name: str) -> str:
        cache = cache_folder(self.folder)
        path = cache / self.files[name]
        if name in self.checksums and path.exists() and checksums.of_file(str(path)) != self.checksums[name]:
            path.unlink(missing_ok=True)  # It may be only this machine's copy that is damaged.
        download(self.uri(name), path)
        # A server sees version after version. Whoever has mapped an old file keeps it until they let go.
        current = {cache / file for file in self.files.values()}
        for other in cache.glob("*/*"):
            with suppress(FileNotFoundError):
                if other not in current and time.time() - other.stat().st_mtime > CACHE_GRACE_SECONDS:
                    other.unlink()
        return str(path)


@dataclass
class Draft:
    """A version that is being written."""

    folder: str
    version: str
    files: dict[str, str] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    note: str = ""
    parent: str | None = None

    def inherit(self, stored: Stored) -> None:
        """Start from the content of another version, without copying its files."""
        self.files, self.checksums, self.info = {}, {}, dict(stored.info)
        self.inherit_files(stored, stored.files)

    def inherit_files(self, stored: Stored, names: Iterable[str]) -> None:
        """Reference the files `names` of `stored`. A name that `stored` lacks is dropped from this version too."""
        with stored.damage_named():
            for name in names:
                self.drop(name)
                if name in stored.files:
                    self.files[name] = stored.files[name]
                    self.checksums[name] = stored.checksums.get(name) or checksums.of_file(stored.local_path(name))

    def drop(self, name: str) -> None:
        self.files.pop(name, None)
        self.checksums.pop(name, None)

    @contextmanager
    def open(self, name: str) -> Iterator[Any]:
        """Add the file `name` to this version."""
        self.files[name] = f"{self.version}/{name}"
        with filesystem(self.folder).open(f"{self.folder}/{self.files[name]}", "wb") as file:
            yield (summing := checksums.Summing(file))
        sync_to_disk(f"{self.folder}/{self.files[name]}", f"{self.folder}/{self.version}")
        self.checksums[name] = summing.sum.hexdigest()


def time_of(version: str) -> int:
    """To the second, which is all that format 1 recorded."""
    return int(datetime.strptime(version[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC).timestamp()) * 10**9


def find_stored(folder: str | Path, kind: str) -> Stored | None:
    """The current version of a folder of this kind ("dataset", "model", ...), if it has one."""
    return _read_manifest(absolute(folder), MANIFEST, kind)


def open_stored(folder: str | Path, kind: str) -> Stored:
    stored = find_stored(folder, kind)
    if stored is None:
        raise StorageError(f"There is no {kind} in {folder}: it has no {MANIFEST}.")
    return stored


def _earlier_versions(folder: str, kind: str) -> list[Stored]:
    """The versions that were replaced and are still kept, newest first. One that was restored is among them."""
    found = []
    for version in _version_folders(folder):
        with suppress(DamagedError):
            found.append(_read_manifest(folder, f"{version}/{MANIFEST}", kind))
    return sorted(filter(None, found), key=lambda stored: -stored.time)


def model_versions(folder: str) -> tuple[Stored | None, list[Stored]]:
    """The version that is served, unless its manifest is damaged, and every kept one, newest first."""
    current = None
    with suppress(DamagedError):
        current = open_stored(folder, "model")
    kept = {stored.version: stored for stored in (*_earlier_versions(folder, "model"), *filter(None, [current]))}
    if not kept:
        open_stored(folder, "model")
    return current, sorted(kept.values(), key=lambda stored: -stored.time)


@contextmanager
def publish(
    folder: str | Path, kind: str, base: Stored | None = None, amend: bool = False, replace_damaged: bool = False
) -> Iterator[Draft]:
    """Write a new version of `folder`, one writer at a time.

    With `base`, its current version, the draft starts with that one's content. Hold `folder_lock(absolute(folder))`
    from before reading `base`, so that it is still current here. With `amend` the version keeps its name, which is
    for a change that alters no answer. With `replace_damaged`, a damaged manifest is overwritten instead of raising.
    """
    folder = absolute(folder)
    with folder_lock(folder):
        swap = _ManifestSwap(folder, kind, base, replace_damaged)
        version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
        draft = Draft(folder, version, parent=swap.previous.base_version if swap.previous else None)
        is_commit_started = False
        try:
            if base:
                draft.inherit(base)
            yield draft
            stored = Stored(**vars(draft), time=time.time_ns())
            if amend and base:
                stored = replace(base, files=draft.files, info=draft.info, checksums=draft.checksums)
            is_commit_started = True
            swap.commit(stored)
        except BaseException as error:
            # After any other failure of the commit, the new manifest may be in effect and need the draft's files.
            if not is_commit_started or isinstance(error, LeaseLostError):
                with suppress(OSError):
                    remove_tree(f"{folder}/{draft.version}")
            raise


def restore(stored: Stored, previous: Stored | None, kind: str) -> None:
    """Make an earlier version the current one again, in place of `previous`. Hold the folder's lock."""
    swap = _ManifestSwap(stored.folder, kind, previous, replace_damaged=True)
    stored.verify()
    swap.commit(stored)


class _ManifestSwap:
    """Replaces a manifest only if it is still the one read here, because an S3 lease can expire at any moment."""

    def __init__(self, directory: str, kind: str, expected: Stored | None, replace_damaged: bool) -> None:
        self.directory, self.kind, self.uri = directory, kind, f"{directory}/{MANIFEST}"
        self.etag = get_etag(self.uri) if "://" in directory else None
        self.previous = None
        with suppress(DamagedError) if replace_damaged else nullcontext():
            self.previous = find_stored(directory, kind)
        if expected and self.previous and expected.version != self.previous.version:
            raise StorageError(f"The {kind} in {directory} was changed by another run meanwhile. Try again.")

    def commit(self, stored: Stored) -> None:
        directory, previous, manifest = self.directory, self.previous, _manifest(stored, self.kind)
        # Listed while the lock is certainly held, so that the cleanup never removes a later writer's files.
        existing_versions = _version_folders(directory)
        confirm_locks()
        if previous:
            write_bytes(f"{directory}/{previous.version}/{MANIFEST}", _manifest(previous, self.kind))
        if "://" not in directory:
            sync_to_disk(directory, posixpath.dirname(directory))
            write_bytes(self.uri, manifest)
        elif not put_if_unchanged(self.uri, manifest, self.etag, writer_prefix=manifest):
            raise LeaseLostError.for_directory(directory)
        # The previous version stays for its current readers. What cannot be removed now is removed next time.
        with suppress(OSError):
            kept = _worth_keeping(_earlier_versions(directory, self.kind), stored) if self.kind == "model" else []
            _remove_unused(directory, existing_versions, [stored, *filter(None, [previous]), *kept])


def _manifest(stored: Stored, kind: str) -> bytes:
    content = {"kind": kind, "format": FORMAT_VERSION, **asdict(stored)}
    del content["folder"]
    return json.dumps(content | {"checksum": _checksum(content)}, indent=1).encode()


def _checksum(content: dict[str, Any]) -> str:
    return checksums.of_bytes(json.dumps(content).encode())


def _read_manifest(folder: str, name: str, kind: str) -> Stored | None:
    try:
        manifest = json.loads(filesystem(folder).cat_file(f"{folder}/{name}"))
        if manifest["kind"] != kind:
            raise OtherKindError(f"{folder} holds a {manifest['kind']}, not a {kind}.")
        if manifest["format"] > FORMAT_VERSION:
            raise StorageError(
                f"{folder} holds a {kind} in format {manifest['format']}, and this version of Outfit reads format "
                f"{FORMAT_VERSION}. Upgrade Outfit."
            )
        if manifest["format"] == 1:
            manifest["time"] = time_of(manifest["version"])
        elif manifest.pop("checksum") != _checksum(manifest):
            raise ValueError
        return Stored(folder, **{key: value for key, value in manifest.items() if key not in ("kind", "format")})
    except FileNotFoundError, NotADirectoryError:
        return None
    except OutfitError:
        raise
    except ValueError, KeyError, TypeError:
        raise DamagedError(f"{folder}/{name} is damaged, or was not written by Outfit.") from None


def _worth_keeping(earlier: list[Stored], current: Stored) -> list[Stored]:
    earlier = [stored for stored in earlier if stored.version != current.version]
    changes = [stored for stored in earlier if not stored.changes_only_shop_state]
    last_of_training = {current.origin(WEIGHTS): current}
    for stored in changes:
        last_of_training.setdefault(stored.origin(WEIGHTS), stored)
    # A few that change only the shop's state stay too, for readers that have just opened one.
    recent = [
        *changes[:KEPT_VERSIONS],
        *(stored for stored in earlier[:KEPT_SHOP_STATE_VERSIONS] if stored.changes_only_shop_state),
    ]
    return [*recent, *list(last_of_training.values())[: KEPT_TRAININGS + 1]]


def _version_folders(folder: str) -> list[str]:
    names = [path.rpartition("/")[2] for path in filesystem(folder).ls(folder, detail=False)]
    return list(filter(VERSION.fullmatch, names))


def _remove_unused(folder: str, versions: list[str], kept: list[Stored]) -> None:
    keep = {file for stored in kept for file in (*stored.files.values(), f"{stored.version}/{MANIFEST}")}
    for version in versions:
        paths = filesystem(folder).ls(f"{folder}/{version}", detail=False)
        unused = {f"{version}/{path.rpartition('/')[2]}" for path in paths} - keep
        # A version's manifest goes first, so that no version is on offer without its files.
        for name in sorted(unused, key=lambda name: not name.endswith(MANIFEST)):
            remove_tree(f"{folder}/{name}")
        if len(unused) == len(paths):
            remove_tree(f"{folder}/{version}")

"""Finding each item's photo in the image folder, and never outside it. No photo is opened here."""

import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfit.core.errors import OutfitError, did_you_mean
from outfit.data.sheet import Findings, Sheet, distinct, loosely, map_distinct
from outfit.storage.files import absolute, filesystem

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff")
_WEB = re.compile(r"(?:https?:)?//", re.IGNORECASE)


class ImageFolder:
    """Each subfolder is listed once, when first named, so the cost does not grow with a request for every photo."""

    def __init__(self, root: str, deep: bool = False) -> None:
        """If `deep`, a photo that is not where its path says is looked for in every subfolder."""
        self.root, self.deep = absolute(root), deep
        self._listings: dict[str, dict[str, str]] = {}

    def find(self, path: str) -> str | None:
        """The photo that `path` means, under the root. Leading folders that are not there are dropped."""
        path = whole = path.removeprefix(f"{self.root}/")
        while path:
            folder, _, file = path.rpartition("/")
            listing = self.listing(folder)
            if found := listing.get(file) or listing.get(loosely(file)):
                return f"{self.root}/{folder}/{found}" if folder else f"{self.root}/{found}"
            path = path.partition("/")[2]
        folder, _, file = whole.rpartition("/")
        homes = self._homes.get(loosely(file), []) if self.deep else []
        homes = [home for home in homes if f"/{home}".endswith(f"/{folder.lstrip('/')}" * bool(folder))]
        return f"{self.root}/{homes[0]}/{self.listing(homes[0])[loosely(file)]}" if len(homes) == 1 else None

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        """The subfolders that hold a file of each name."""
        remote = "://" in self.root
        folders = self._remote_tree if remote else (os.path.relpath(top, self.root) for top, _, _ in os.walk(self.root))
        homes = defaultdict(list)
        for folder in folders:
            for name in {loosely(name) for name in self.listing(folder)}:
                homes[name].append(folder)
        return homes

    def listing(self, folder: str) -> dict[str, str]:
        """A subfolder's files by name, by name in any case, and, for photos, by name without the suffix."""
        if folder not in self._listings:
            names = sorted(self._list(folder))
            stems = {name.rpartition(".")[0]: name for name in names if name.lower().endswith(PHOTO_SUFFIXES)}
            exact = stems | {name: name for name in names}
            self._listings[folder] = {loosely(key): name for key, name in exact.items()} | exact
        return self._listings[folder]

    def _list(self, folder: str) -> list[str]:
        if folder and {"", ".", ".."} & set(folder.split("/")):
            return []
        if "://" in self.root:
            return self._remote_tree.get(folder, [])
        path = f"{self.root}/{folder}"
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            if len(folder) < 250 and self._holds(path):
                with os.scandir(path) as entries:
                    return [e.name for e in entries if e.is_file() and (not e.is_symlink() or self._holds(e.path))]
        return []

    @cached_property
    def _remote_tree(self) -> dict[str, list[str]]:
        """An object store lists a whole tree as cheaply as one folder."""
        tree = defaultdict(list)
        for key in filesystem(self.root).find(self.root):
            parent, name = posixpath.split(key.removeprefix(f"{self.root.partition('://')[2]}/"))
            tree[parent].append(name)
        return tree

    def _holds(self, path: str) -> bool:
        """Whether `path` is under the root once its links are followed."""
        return f"{os.path.realpath(path)}/".startswith(f"{self.root.rstrip('/')}/")


def at_address(items: Sheet, images: str | None) -> tuple[Sheet, str | None]:
    """If `images` is a web address, the items with their photos' paths under it, and no folder."""
    if not images or not _WEB.match(images):
        return items, images
    urls = map_distinct(
        _names(items),
        lambda name: _url_in(name) or f"{images.rstrip('/')}/{quote(_path_in(name).lstrip('/'))}",
        pa.string(),
    )
    return items.with_columns({"image": urls}), None


def choose_folder(items: Sheet, given: str | None, *near: str, local_copies: bool = False) -> ImageFolder:
    """The given folder, or else the one at or just under any of `near` that holds most of the first photos."""
    if given:
        if not filesystem(given).isdir(given):
            raise OutfitError(f"There is no image folder {given}.")
        return ImageFolder(given, deep=True)
    names = _names(items).drop_null()[:100].to_pylist()
    paths = [_path_in(name) for name in names if local_copies or not _WEB.match(name)]
    # The table's own folder may be a whole home directory, so that one is not searched in depth.
    folders = [
        ImageFolder(f"{root}/{folder}", deep=bool(folder) or (root != near[0] and bool(paths)))
        for root in near
        for folder in ("", "images", "photos", "img")
    ]
    return max(folders, key=lambda folder: sum(folder.find(path) is not None for path in paths))


def find_photos(items: Sheet, folder: ImageFolder, findings: Findings, local_copies: bool = False) -> Sheet:
    """Make `image` a URL, a path in `folder`, or null. With `local_copies`, a URL's file in the folder is preferred."""
    column = _names(items)
    names, codes = distinct(column)
    photos = [name and _url_in(name) for name in names]
    claims: dict[str, dict[int, str]] = defaultdict(dict)
    for number, name in enumerate(names):
        if name and (local_copies or not photos[number]) and (photo := folder.find(path := _path_in(name))):
            claims[photo][number] = path
    for photo, paths in claims.items():
        # "red/1.jpg" and "blue/1.jpg" cannot both be "1.jpg".
        disputed = len(paths) > 1 and len({path.rpartition("/")[0] for path in paths.values()}) > 1
        for number, path in paths.items():
            if not disputed or photo.endswith(f"/{path.lstrip('/')}") or photo == path:
                photos[number] = photo
    images = pa.array(photos, pa.string()).take(codes)
    missing = np.asarray(images.is_null())
    details = [_why_missing(name, folder) for name in column.filter(missing).to_pylist()]
    findings.add("Items with no photo", items, missing, items["item_id"], details)
    urls = map_distinct(column, _url_in, pa.string()) if local_copies and "image_url" not in items else images[:0]
    # A product page needs the URL that a local copy stands for.
    return items.with_columns({"image": images} | ({"image_url": urls} if urls.null_count < len(urls) else {}))


def require_photos(items: Sheet, named: Sheet, folder: ImageFolder) -> None:
    """Stop if most photos were not found, and name the likely cause. `named` is `items` before `find_photos`."""
    missing = np.flatnonzero(np.asarray(items["image"].is_null()))
    if len(missing) <= len(items) / 2:
        return
    name = _names(named)[missing[0]].as_py()
    present = list(dict.fromkeys(folder.listing("").values()))
    present = [file for file in present if file.lower().endswith(PHOTO_SUFFIXES)]
    if name is None:
        cause = "Their image cells are empty."
    elif _leaves(name, folder):
        cause = f'"{name}" is outside it, and photos are read from nowhere else. Name its folder with --images.'
    elif not present:
        cause = f'It holds neither "{name}" nor any other photo. Name the right folder with --images or `images:`.'
    else:
        hint = did_you_mean(posixpath.basename(name), present) or f' Its photos have names like "{present[0]}".'
        cause = f'"{name}" is not there.{hint}'
    if "image" not in named:
        cause += " No image column was found, so photos were looked for by item id."
    first = items.place(int(missing[0]))
    raise OutfitError(f"{first}: {len(missing):,} of {len(items):,} items have no photo in {folder.root}. {cause}")


def _names(items: Sheet) -> pa.ChunkedArray:
    """Each item's photo as the user named it: the first, where a cell lists several."""
    if "image" not in items:
        return items["item_id"]
    cells = pc.replace_substring_regex(items["image"], r"""(?s)^\[\s*u?['"]([^'"]*)['"].*""", r"\1")
    cells = pc.replace_substring_regex(cells, rf"(?is)({'|'.join(map(re.escape, PHOTO_SUFFIXES))})\s*[,;].*", r"\1")
    return pc.replace_substring_regex(cells, r"(?s)\s*(\||\n|[,;\s]\s*https?://).*", "")


def _url_in(name: str) -> str | None:
    return (f"https:{name}" if name.startswith("//") else name) if _WEB.match(name) else None


def _path_in(name: str) -> str:
    if _WEB.match(name):
        return unquote(name.partition("?")[0].split("/", 3)[-1])
    return name.replace("\\", "/").removeprefix("file://").removeprefix("./")


def _leaves(name: str, folder: ImageFolder) -> bool:
    path = name if "://" in name or name.startswith("/") else f"{folder.root}/{name}"
    return "\0" in path or not f"{absolute(path)}/".startswith(f"{folder.root}/")


def _why_missing(name: str | None, folder: ImageFolder) -> str:
    if name is None:
        return "names none"
    outside = name.startswith("/") or "://" in name or ".." in name
    return f'names "{name}", which is {"outside" if outside and _leaves(name, folder) else "not in"} the image folder'

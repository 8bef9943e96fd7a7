"""Writing a report without losing one that was made from another model or with other settings."""

import re
from collections.abc import Mapping
from contextlib import suppress

from outfit.storage.checksums import of_bytes
from outfit.storage.files import filesystem, write_bytes

LABEL = re.compile(rb'<meta name="made-with" content="([\w-]+)">')


def write_report(stem: str, files: Mapping[str, bytes], earlier_folder: str) -> None:
    """`files` go by their suffixes, and one is the ".html" page. Those of a page with another label are moved aside."""
    store, name = filesystem(stem), stem.rpartition("/")[2]
    with suppress(FileNotFoundError):
        label = _label(store.cat_file(f"{stem}.html"))
        for suffix in files if label != _label(files[".html"]) else ():
            with suppress(FileNotFoundError):
                write_bytes(f"{earlier_folder}/{name}-{label}{suffix}", store.cat_file(stem + suffix))
    for suffix, content in files.items():
        write_bytes(stem + suffix, content)


def _label(page: bytes) -> str:
    return found[1].decode() if (found := LABEL.search(page)) else of_bytes(page)

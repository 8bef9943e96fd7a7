"""An encoder is named by a Hugging Face repository, a timm architecture or a folder.

With CROP after it, the name also says that photos are cropped to the garment. The two kinds of features never meet.
"""

import re
from pathlib import Path

from outfit.core.recipes import CROP
from outfit.core.settings import fingerprint
from outfit.storage.files import absolute, cache_folder, download, filesystem


def split_name(name: str) -> tuple[str, str]:
    """The network's name, and CROP or nothing."""
    network = name.removesuffix(CROP)
    return network, name[len(network) :]


def is_folder(name: str) -> bool:
    return "://" in name or Path(name).expanduser().is_dir()


def portable_name(name: str) -> str:
    """A form of `name` that means the same in every process."""
    network, crop = split_name(name)
    return absolute(network) + crop if is_folder(network) else name


def public_name(name: str) -> str:
    """A form of `name` that gives away no path, even of a folder that this machine lacks."""
    name = split_name(name)[0]
    return name if re.fullmatch(r"(\w[\w.:-]*/)?\w[\w.-]*", name) and not is_folder(name) else "FOLDER"


def encoder_key(name: str) -> str:
    """A file name for the encoder. A folder's changes with its files, so that new weights never meet old features."""
    network, crop = split_name(name)
    if not is_folder(network):
        return re.sub(r"[^\w.-]", "--", name)
    folder = absolute(network)
    files = filesystem(folder)
    stamps = [files.ukey(path) if "://" in folder else str(files.modified(path)) for path in files.find(folder, 1)]
    return f"{Path(folder).name}-{fingerprint(folder, stamps)}{crop.replace('+', '--')}"


def loadable_name(name: str) -> str:
    """What timm and transformers can open: a folder on S3 is copied to this machine."""
    name = split_name(name)[0]
    if "://" not in name:
        return portable_name(name)
    folder = absolute(name)
    copy = cache_folder(folder) / encoder_key(name)
    for path in filesystem(folder).find(folder, 1):
        download(f"{folder}/{Path(path).name}", copy / Path(path).name)
    return str(copy)

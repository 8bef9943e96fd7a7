"""Copy an immutable file without moving its bytes through this process."""

import os
import shutil

from outfit.storage.files import filesystem, replacing


def clone_file(source: str, target: str) -> None:
    """Create `target` atomically: as a server-side copy on S3, and as a hard link on a disk that allows one."""
    if "://" in source:
        filesystem(source).cp_file(source, target)
        return
    with replacing(target) as temporary_path:
        try:
            os.link(source, temporary_path)
        except OSError:
            shutil.copyfile(source, temporary_path)

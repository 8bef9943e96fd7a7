"""Keep Ray's chatter off the terminal, and its logs only while they may be needed."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path


@contextmanager
def removed_unless_failed(folder: Path, remove: Callable[[Path], None] = shutil.rmtree) -> Iterator[Path]:
    """After an error the logs stay, to be read. Being asked to stop is no error."""
    failed = False
    try:
        yield folder
    except Exception:
        failed = True
        raise
    finally:
        if not failed:
            remove(folder)


def temporary_logs() -> AbstractContextManager[Path]:
    return removed_unless_failed(Path(tempfile.mkdtemp(prefix="outfit-logs-")))


@contextmanager
def stderr_to(path: Path) -> Iterator[None]:
    """Ray's libraries each set up their own logging, and its core writes from C++, so take the whole stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    sys.stderr.flush()
    terminal = os.dup(2)
    with path.open("ab") as log:
        os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        try:
            sys.stderr.flush()
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)

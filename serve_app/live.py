"""The model that a replica serves. It follows the folder's manifest, so an update needs no word to the replicas."""

import ctypes
import gc
import logging
import threading
import time
import weakref
from dataclasses import asdict

import pyarrow as pa

from outfit.core.errors import OutfitError
from outfit.model.catalog import Catalog
from outfit.storage.versions import Stored, open_stored
from outfit.stylist import Stylist
from serve_app.board import Board
from serve_app.loading import load_checked, with_new_decisions

logger = logging.getLogger("ray.serve")

# A refused version may only have been half copied, or out of reach.
RETRY_SECONDS = 10


class LiveModel:
    """`stylist` is replaced whole. A request reads it once, and so sees one version."""

    def __init__(self, folder: str, board: Board) -> None:
        self.folder, self._board = folder, board
        self.refusal: str | None = (
            None  # For callers. The reason may name a path or quote a cell, so it is only logged.
        )
        self._reason = ""
        self._retry_at: dict[str, float] = {}
        self._refreshing = threading.Lock()
        self._retired: list[weakref.ref[Catalog]] = []
        stored = None
        try:
            self._adopt(stored := open_stored(folder, "model"))
        except (OutfitError, OSError) as error:
            # A replica that starts while the folder is broken serves what the others serve.
            if (last_good := board.get("model")) is None:
                raise
            self._refuse(stored, error)
            self.stylist = load_checked(Stored(**last_good))

    def refresh(self) -> None:
        with self._refreshing:
            if self._retired:
                _release_memory()
                self._retired = [catalog for catalog in self._retired if catalog() is not None]
            stored = None
            try:
                stored = open_stored(self.folder, "model")
                if stored.version == self.stylist.version:
                    self.refusal = None
                elif stored.differs_only_in_decisions(self.stylist.model.stored):
                    self._adopt(stored, self.stylist)
                elif time.monotonic() >= self._retry_at.get(stored.version, 0):
                    old = weakref.ref(self.stylist.model.catalog)
                    self._adopt(stored)
                    self._retired.append(old)
            except Exception as error:  # Whatever is wrong with the folder, the loaded model still works.
                self._refuse(stored, error)

    def _adopt(self, stored: Stored, same_but_for_decisions: Stylist | None = None) -> None:
        try:
            self.stylist = (
                with_new_decisions(like, stored) if (like := same_but_for_decisions) else load_checked(stored)
            )
        except OutfitError:
            self._retry_at = {stored.version: time.monotonic() + RETRY_SECONDS}
            raise
        self.refusal = None
        self._board.put("model", asdict(stored))
        logger.info("Serving version %s of %s", stored.version, self.folder)

    def _refuse(self, stored: Stored | None, error: Exception) -> None:
        if not self.refusal or str(error) != self._reason:
            logger.warning("The last good model keeps serving. %s", error)
        what = f"Version {stored.version}" if stored else "The model's manifest"
        self._reason, self.refusal = str(error), f"{what} is damaged or cannot be used. The server's log says why."


def _release_memory() -> None:
    """An old model has reference cycles, and allocators keep what it freed. Left alone, each update grows a replica."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc has it.
        trim(0)

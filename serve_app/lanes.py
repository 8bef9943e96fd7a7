"""Threads for costly work, so that ordinary requests never queue behind it."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from outfit.core.pacing import pacer
from serve_app.errors import UnavailableError

# After a step, work waits for lighter work for up to this many times the step's length. It is never starved.
PATIENCE = 3
POLL_SECONDS = 0.002


class Abandoned(BaseException):
    """Nobody waits for this work any more. Like a cancellation, it passes every `except Exception`."""


class Lane:
    """Does one piece of work at a time. At each `give_way`, the work pauses for lighter work, or ends if unwanted."""

    def __init__(self, holds: str, capacity: int, lighter_work: Callable[[], int] = lambda: 0) -> None:
        self.size = 0
        self._holds, self._capacity, self._lighter_work = holds, capacity, lighter_work
        self._thread = ThreadPoolExecutor(1, holds)
        self._resumed = self._pause_until = 0.0

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        if self.size >= self._capacity:
            raise UnavailableError(f"The server has too many {self._holds} in progress.")
        self.size += 1
        unwanted = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._paced, work, unwanted)
        finally:
            unwanted.set()
            self.size -= 1

    def _paced[Result](self, work: Callable[[], Result], unwanted: threading.Event) -> Result:
        pacer.set(lambda: self._resume(unwanted, self._end_step()))
        # The pause after the last step of the work before, or many short pieces of work would never give way.
        self._resume(unwanted, self._pause_until)
        try:
            return work()
        finally:
            self._pause_until = self._end_step()

    def _end_step(self) -> float:
        """Until when the lane gives way."""
        return (now := time.monotonic()) + PATIENCE * (now - self._resumed)

    def _resume(self, unwanted: threading.Event, at_the_latest: float) -> None:
        while self._lighter_work() and time.monotonic() < at_the_latest:
            time.sleep(POLL_SECONDS)
        self._resumed = time.monotonic()
        if unwanted.is_set():
            raise Abandoned

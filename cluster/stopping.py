"""Stopping in good order when SIGTERM or Ctrl-C asks for it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class StopRequest:
    """A signal is only noted, since an exception halfway through starting or stopping Ray would leave parts behind."""

    def __init__(self) -> None:
        self._made = self._interrupts = False

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """In this block the request raises KeyboardInterrupt, even if it was made before."""
        self._interrupts = True
        try:
            self.check()
            yield
        finally:
            self._interrupts = False

    def check(self) -> None:
        if self._made:
            raise KeyboardInterrupt

    def make(self, *_: object) -> None:
        self._made = True
        if self._interrupts:
            raise KeyboardInterrupt


@contextmanager
def stop_request() -> Iterator[StopRequest]:
    request = StopRequest()
    before = {number: signal.signal(number, request.make) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

"""Points in long work where whoever asked for it may pause or end it."""

from collections.abc import Callable
from contextvars import ContextVar

pacer: ContextVar[Callable[[], None]] = ContextVar("pacer", default=lambda: None)


def give_way() -> None:
    """Call this between steps. It may wait, or raise."""
    pacer.get()()

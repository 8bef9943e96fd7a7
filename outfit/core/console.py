"""Terminal output: messages, errors and progress."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console, ConsoleOptions, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.segment import Segment

# A log has no bars, so it gets a line for work that has taken this long, and then one at this interval.
FIRST_LINE_SECONDS, LINE_SECONDS = 10, 30

# C0 and C1 controls except tab and newline, bidirectional overrides, and surrogates, which cannot be encoded.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Replace each character that a terminal would interpret with its Python escape sequence."""
    return CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class EscapingConsole(Console):
    """Escapes the text of every renderable. Rich's own styles and cursor movements are not text."""

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=escape_control_characters(segment.text))


def print_error(message: str) -> None:
    print(escape_control_characters(message), file=sys.stderr)


# Messages contain user text, so they are never parsed as markup.
console = EscapingConsole(markup=False, highlight=False, emoji=False, soft_wrap=True)
_shown: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def counting_progress() -> Iterator[Progress]:
    """The progress that is being shown, or else a new one. Tasks that are added in the block end with it."""
    if outer := _shown.get():
        before = set(outer.task_ids)
        try:
            yield outer
        finally:
            for task in set(outer.task_ids) - before:
                outer.remove_task(task)
        return
    count = TaskProgressColumn("{task.completed:,.0f} of {task.total:,.0f}")
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        count,
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    has_bars, ended = console.is_terminal or console.is_jupyter, threading.Event()
    with Progress(*columns, console=console, transient=True, disable=not has_bars, redirect_stderr=False) as progress:
        token = _shown.set(progress)
        if not has_bars:
            threading.Thread(target=_log, args=(progress, ended), daemon=True).start()
        try:
            yield progress
        finally:
            ended.set()
            _shown.reset(token)


@contextmanager
def working(description: str) -> Iterator[None]:
    """For work whose length is not known."""
    with counting_progress() as progress:
        progress.add_task(description, total=None)
        yield


def counted[Each](parts: Sequence[Each], description: str) -> Iterator[Each]:
    """Counts the parts of some work that is being shown. Otherwise it is silent."""
    if not (progress := _shown.get()) or len(parts) < 2:
        yield from parts
        return
    task = progress.add_task(description, total=len(parts))
    try:
        for part in parts:
            yield part
            progress.advance(task)
    finally:
        if task in progress.task_ids:
            progress.remove_task(task)


def _log(progress: Progress, ended: threading.Event) -> None:
    seconds = FIRST_LINE_SECONDS
    while not ended.wait(seconds):
        seconds = LINE_SECONDS
        if tasks := progress.tasks:
            steps = (
                f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}" if task.total else task.description
                for task in tasks
            )
            console.print(f"{'. '.join(steps)} ({tasks[0].elapsed:.0f} s)")

"""Progress on standard error: a bar in a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 15


class Listener(Protocol):
    """Hears of progress too, as an orchestrator would. It may be called from any thread."""

    def tell(self, message: str) -> None: ...

    def track(self, description: str, total: int) -> AbstractContextManager[Advance]: ...


_listeners: list[Listener] = []


@contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
    for listener in _listeners:
        listener.tell(message)


@contextmanager
def track(description: str, total: int) -> Iterator[Advance]:
    """Show work of *total* units; call the yielded function with each number finished."""
    with ExitStack() as stack:
        trackers = (_shown, *(listener.track for listener in _listeners))
        advances = [stack.enter_context(tracker(description, total)) for tracker in trackers]

        def advance(finished: int) -> None:
            for each in advances:
                each(finished)

        yield advance


@contextmanager
def _shown(description: str, total: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield _plain_lines(description, total)
        return
    # Imported here, as --help would wait for them.
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    title = TextColumn("{task.description}", markup=False)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda finished: bar.advance(task, finished)


def _plain_lines(description: str, total: int) -> Advance:
    done, last_line = 0, time.monotonic()

    def advance(finished: int) -> None:
        nonlocal done, last_line
        done += finished
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            tell(f"  {description}: {done:,} of {total:,}")

    return advance

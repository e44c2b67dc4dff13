"""Progress on standard error: a bar in a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 15


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def track(description: str, total: int) -> Iterator[Advance]:
    """Show work of *total* units; call the yielded function with each number finished."""
    if not sys.stderr.isatty():
        yield _plain_lines(description, total)
        return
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

"""Ctrl-C that waits for Prefect to finish a step of its bookkeeping.

Interrupted while it starts or ends a task, Prefect raises some other error, or none.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_LONGEST_WAIT = 3.0
_SECONDS_BETWEEN_TRIES = 0.02


@contextmanager
def patient_interrupts() -> Iterator[None]:
    """Whatever the block then raises or returns, a Ctrl-C ends it with `KeyboardInterrupt`."""
    pressed_at: float | None = None
    next_try: threading.Timer | None = None

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal pressed_at, next_try
        pressed_at = pressed_at or time.monotonic()
        if not _is_in_prefect(frame) or time.monotonic() - pressed_at > _LONGEST_WAIT:
            raise KeyboardInterrupt
        next_try = threading.Timer(_SECONDS_BETWEEN_TRIES, os.kill, (os.getpid(), number))
        next_try.start()

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        if next_try:
            next_try.cancel()
        signal.signal(signal.SIGINT, previous)
        if pressed_at:
            raise KeyboardInterrupt


def _is_in_prefect(frame: FrameType | None) -> bool:
    """Whether Prefect's code is nearer the top of the stack than the core's."""
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in ("prefect", "adversem_core"):
            return package == "prefect"
        frame = frame.f_back
    return False

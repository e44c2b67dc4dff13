"""Connecting to the user's Prefect server, or to an embedded one if none is set."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from urllib.parse import urlsplit

from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from adversem_core.errors import AdversemError
from adversem_prefect.flows.server_process import start_embedded_server

_SECONDS_TO_DRAIN = 10
_MAX_SECONDS_DEFERRED = 3.0
_SECONDS_BETWEEN_TRIES = 0.02


@contextmanager
def connect_to_prefect() -> Iterator[None]:
    """Use the configured server within the block, or else an embedded one."""
    if address := get_current_settings().api.url:
        _require_answer(address)
        with defer_interrupts():
            yield
        return
    with (
        start_embedded_server() as server,
        temporary_settings({PREFECT_API_URL: server.wait_for_address()}),
    ):
        try:
            with defer_interrupts():
                yield
        finally:  # task states travel as events, which must arrive before the server stops
            EventsWorker.drain_all(timeout=_SECONDS_TO_DRAIN)
            APILogWorker.drain_all(timeout=_SECONDS_TO_DRAIN)


def require_server() -> None:
    """Raise unless a server is configured and answers, for work that outlives the command."""
    if not (address := get_current_settings().api.url):
        raise AdversemError(
            "No Prefect server is set. Set PREFECT_API_URL to one, such as "
            "http://127.0.0.1:4200/api, or start one with: adversem serve"
        )
    _require_answer(address)


def _require_answer(address: str) -> None:
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:  # refused, unauthorised, another version, or no Prefect at all
        host = urlsplit(address).netloc.rpartition("@")[2] or "the address given"
        raise AdversemError(
            f"Cannot use the Prefect server at {host} ({type(error).__name__}). Start it, check "
            "PREFECT_API_URL and its password, or unset that to use the embedded server."
        ) from None


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Hold a Ctrl-C back while Prefect starts or ends a task, where it would be lost.

    Whatever the block then raises or returns, a Ctrl-C ends it with `KeyboardInterrupt`.
    """
    pressed_at: float | None = None
    next_try: threading.Timer | None = None

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal pressed_at, next_try
        pressed_at = pressed_at or time.monotonic()
        if not _is_in_prefect(frame) or time.monotonic() - pressed_at > _MAX_SECONDS_DEFERRED:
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
    """Return whether Prefect's code is nearer the top of the stack than the core's."""
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in ("prefect", "adversem_core"):
            return package == "prefect"
        frame = frame.f_back
    return False

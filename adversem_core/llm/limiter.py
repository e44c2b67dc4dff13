"""Keeping to a model's limits on requests and tokens, as its server's headers give them."""

import asyncio
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from adversem_core.retries import read_number

# Limits are for a minute but may be enforced by the second, so calls are spaced evenly.
_SHARE_OF_THE_LIMIT = 0.96
_SECONDS_OF_CATCHING_UP = 0.02
_SECONDS_FOR_THE_FIRST_HEADERS = 2.0
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class _Pace:
    def __init__(self, own_limit: int | None = None) -> None:
        self._own_limit = self._limit = own_limit or math.inf
        self.free_at = 0.0

    def take(self, amount: float) -> None:
        start = max(self.free_at, time.monotonic() - _SECONDS_OF_CATCHING_UP)
        self.free_at = start + amount * 60 / (_SHARE_OF_THE_LIMIT * self._limit)

    def follow(self, headers: Mapping[str, str], unit: str, amount: float, in_flight: int) -> None:
        limit, remaining = (
            read_number(headers, f"x-ratelimit-{n}-{unit}") for n in ("limit", "remaining")
        )
        if not limit:  # Azure may send 0 or -1
            return
        was_unknown, self._limit = self._limit == math.inf, min(limit, self._own_limit)
        if was_unknown:
            self.take(amount)
        # Others may draw on the same limit, so wait for room for the calls that are on their way.
        needed = min(limit, amount * (in_flight + 1))
        if remaining is not None and remaining < needed:
            refill = duration(headers.get(f"x-ratelimit-reset-{unit}", "")) or 60
            wait = refill * (needed - remaining) / (limit - remaining)
            self.free_at = max(self.free_at, time.monotonic() + min(wait, 60))


class Limiter:
    def __init__(self, requests_per_minute: int | None, tokens_per_minute: int | None) -> None:
        self._requests = _Pace(requests_per_minute)
        self._tokens = {"tokens": _Pace(tokens_per_minute), "project-tokens": _Pace()}
        self._turn, self._has_heard = asyncio.Lock(), asyncio.Event()
        self._paused_until, self._in_flight = 0.0, 0

    async def wait(self, tokens: int) -> None:
        """Returns when a call of so many tokens may go. Follow it with `heard`."""
        async with self._turn:
            if self._in_flight and not self._has_heard.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_heard.wait(), _SECONDS_FOR_THE_FIRST_HEADERS)
                self._has_heard.set()
            while (delay := self._free_at() - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            self._in_flight += 1
            self._requests.take(1)
            for pace in self._tokens.values():
                pace.take(tokens)

    def heard(self, headers: Mapping[str, str], tokens: int) -> None:
        self._in_flight -= 1
        self._requests.follow(headers, "requests", 1, self._in_flight)
        for unit, pace in self._tokens.items():
            pace.follow(headers, unit, tokens, self._in_flight)
        self._has_heard.set()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _free_at(self) -> float:
        paces = (self._requests, *self._tokens.values())
        return max(self._paused_until, *(pace.free_at for pace in paces))


def duration(text: str) -> float:
    """
    >>> duration("6m0.5s"), duration("20ms"), duration("soon")
    (360.5, 0.02, 0)
    """
    return sum(
        float(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|[smh])", text)
    )

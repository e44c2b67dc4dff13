"""Politeness to one host: a request at a time, a pause between them, and knowing when to stop."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from protego import Protego

from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web.pages import Outcome, Unusable

_FAILED_VISITS_BEFORE_GIVING_UP = 10


class Host:
    def __init__(self, settings: ScrapeSettings) -> None:
        #: Held for the whole of a visit that starts here. Otherwise its redirects and retries
        #: would queue behind every other link to this host, and nothing would be cached for hours.
        self.visiting = asyncio.Lock()
        self.reading_robots = asyncio.Lock()
        self.robots: dict[str, Protego] = {}  # by scheme
        self._requesting = asyncio.Lock()
        self._delay, self._max_wait = settings.host_delay, settings.max_wait
        self._last_request = self._paused_until = float("-inf")
        self._failed_visits = 0
        self._given_up: tuple[Outcome, str] | None = None

    @property
    def is_given_up(self) -> bool:
        return self._given_up is not None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._requesting:
            await self.ready()
            try:
                yield
            finally:
                self._last_request = time.monotonic()

    async def ready(self) -> None:
        while self._given_up is None:
            wait = max(self._last_request + self._delay, self._paused_until) - time.monotonic()
            if wait <= 0:
                return
            await asyncio.sleep(wait)
        raise Unusable(*self._given_up)

    def slow_down(self, crawl_delay: float) -> None:
        self._delay = max(self._delay, min(crawl_delay, self._max_wait))

    def pause(self, seconds: float) -> None:
        if seconds > self._max_wait:
            asked = f"the host asked for a pause of {seconds:,.0f} s, more than scrape.max_wait"
            self._given_up = Outcome.RATE_LIMITED, asked
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def note(self, outcome: Outcome) -> None:
        # Faults of single pages do not count: each rerun meets those first, and would stop at them.
        is_down = outcome.is_transient and not self.robots
        is_failing = is_down or outcome in (Outcome.RATE_LIMITED, Outcome.UNREACHABLE)
        self._failed_visits = self._failed_visits + 1 if is_failing else 0
        if self._failed_visits >= _FAILED_VISITS_BEFORE_GIVING_UP and self._given_up is None:
            failures = f"{self._failed_visits} links to this host failed in a row"
            self._given_up = outcome, f"not asked for, as {failures}"

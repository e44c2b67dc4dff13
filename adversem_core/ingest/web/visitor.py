"""Fetching one address politely: rate limits, robots.txt, redirects, timeouts and retries."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import urljoin

import httpx2
from protego import Protego

from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web.download import AGENT, Downloader, HttpReply
from adversem_core.ingest.web.extraction import ExtractorPool
from adversem_core.ingest.web.guard import Network, parse_web_url, resolve_and_check
from adversem_core.ingest.web.pages import FetchFailure, FetchOutcome, Visit, WebPage
from adversem_core.ingest.web.urls import (
    find_original_url,
    is_home_page,
    mask_password,
    to_raw_capture,
)
from adversem_core.retries import read_retry_after

_FAILED_VISITS_BEFORE_GIVING_UP = 10

# The least that RFC 9309 asks a crawler to read and to follow.
_ROBOTS_BYTES, _ROBOTS_REDIRECTS = 512 * 1024, 5
_MIN_BACKOFF = 0.1
# Its 429 names no wait, and it blocks clients that come back within a minute.
_WAYBACK_HOST, _WAYBACK_PAUSE = "web.archive.org", 60


class _Host:
    """Limits requests to one host: one at a time, with pauses, and none once it keeps failing."""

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
        self._given_up: tuple[FetchOutcome, str] | None = None

    @property
    def is_given_up(self) -> bool:
        return self._given_up is not None

    @asynccontextmanager
    async def take_turn(self) -> AsyncIterator[None]:
        """Wait until the host may be asked, and hold off other requests meanwhile."""
        async with self._requesting:
            await self.wait_until_ready()
            try:
                yield
            finally:
                self._last_request = time.monotonic()

    async def wait_until_ready(self) -> None:
        """Sleep through any delay or pause, or raise if the host has been given up."""
        while self._given_up is None:
            wait = max(self._last_request + self._delay, self._paused_until) - time.monotonic()
            if wait <= 0:
                return
            await asyncio.sleep(wait)
        raise FetchFailure(*self._given_up)

    def slow_down(self, crawl_delay: float) -> None:
        """Lengthen the delay between requests to that of robots.txt, up to `max_wait`."""
        self._delay = max(self._delay, min(crawl_delay, self._max_wait))

    def pause(self, seconds: float) -> None:
        """Hold off requests for *seconds*, or give the host up if that exceeds `max_wait`."""
        if seconds > self._max_wait:
            asked = f"the host asked for a pause of {seconds:,.0f} s, more than scrape.max_wait"
            self._given_up = FetchOutcome.RATE_LIMITED, asked
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def record(self, outcome: FetchOutcome) -> None:
        """Count a visit's outcome, and give the host up after too many failures in a row."""
        # Faults of single pages do not count: each rerun meets those first, and would stop at them.
        is_down = outcome.is_transient and not self.robots
        is_failing = is_down or outcome in (FetchOutcome.RATE_LIMITED, FetchOutcome.UNREACHABLE)
        self._failed_visits = self._failed_visits + 1 if is_failing else 0
        if self._failed_visits >= _FAILED_VISITS_BEFORE_GIVING_UP and self._given_up is None:
            failures = f"{self._failed_visits} links to this host failed in a row"
            self._given_up = outcome, f"not asked for, as {failures}"


class _FetchAttempt:
    """One try at an address: where it has led, and how much time and how many redirects remain."""

    def __init__(self, url: httpx2.URL, seconds: float, redirects: int) -> None:
        self.url = url
        self.reply: HttpReply | None = None  # from `url`
        self._start = str(url)
        self._aliases = [self._start]
        self._seconds = self._seconds_left = seconds
        self._redirects = self._redirects_left = redirects

    @property
    def has_moved(self) -> bool:
        return self._redirects_left < self._redirects

    @property
    def was_sent_home(self) -> bool:
        return is_home_page(str(self.url)) and not is_home_page(self._start)

    @asynccontextmanager
    async def run_clock(self) -> AsyncIterator[None]:
        """Charge the block to the timeout. Time spent outside it, waiting for a turn, is free."""
        start = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                yield
        except TimeoutError:
            raise FetchFailure(
                FetchOutcome.TIMED_OUT, f"not downloaded in {self._seconds:g} s"
            ) from None
        finally:
            self._seconds_left -= time.monotonic() - start

    def follow(self, location: str) -> None:
        """Move to a redirect's target, or raise if it is invalid or one too many."""
        if not self._redirects_left:
            raise FetchFailure(FetchOutcome.TOO_MANY_REDIRECTS, f"over {self._redirects} redirects")
        self._redirects_left -= 1
        try:
            target = str(self.url.join(location).copy_with(fragment=None))
        except (httpx2.InvalidURL, ValueError):
            raise FetchFailure(
                FetchOutcome.DEAD, "redirected to an address that is not valid"
            ) from None
        self._aliases.append(target)
        self.url, self.reply = parse_web_url(to_raw_capture(target)), None

    def add_aliases(self, addresses: Iterable[str]) -> None:
        """Record the canonical addresses that the page gives for itself."""
        for address in addresses:
            with suppress(ValueError):
                self._aliases.append(urljoin(find_original_url(str(self.url)), address))

    def finish(
        self,
        outcome: FetchOutcome,
        detail: str | None = None,
        title: str | None = None,
        text: str | None = None,
    ) -> Visit:
        """Return the record of this attempt, with passwords masked."""
        reply = self.reply
        is_whole = reply and reply.body and not reply.is_cut
        page = WebPage(
            url=mask_password(self._start),
            outcome=outcome,
            detail=detail,
            final_url=mask_password(str(self.url)),
            status=reply.status if reply else None,
            fetched_at=datetime.now(UTC).isoformat(timespec="seconds"),
            archived_at=reply.archived_at if reply else None,
            content_type=(reply.content_type or None) if reply else None,
            sha256=hashlib.sha256(reply.body).hexdigest() if reply and is_whole else None,
            title=title,
            text=text,
        )
        return Visit(page, tuple(map(mask_password, self._aliases)))


class Visitor:
    """Fetches addresses concurrently, within each host's limits."""

    def __init__(self, settings: ScrapeSettings, allowed: Sequence[Network]) -> None:
        self._settings, self._allowed = settings, allowed
        self._hosts: dict[tuple[str, int | None], _Host] = defaultdict(lambda: _Host(settings))
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._downloader = Downloader()
        self._extractors = ExtractorPool(settings.extraction_timeout)

    async def visit(self, address: str) -> Visit:
        """Fetch one address, with retries. A failure is returned as an outcome, not raised."""
        try:
            url = parse_web_url(address)
        except FetchFailure as failure:
            return Visit(WebPage(address, failure.outcome, failure.detail))
        host = self._get_host(url)
        async with host.visiting:
            for number in range(1, self._settings.attempts + 1):
                attempt = _FetchAttempt(url, self._settings.timeout, self._settings.max_redirects)
                try:
                    await host.wait_until_ready()  # before taking a slot, so that other hosts go on
                    async with self._slots:
                        visit = await self._read(attempt)
                    break
                except FetchFailure as failure:
                    visit = attempt.finish(failure.outcome, failure.detail)
                    if not failure.is_worth_retrying or self._get_host(attempt.url).is_given_up:
                        break
                    self._back_off(attempt.url, failure.outcome, number)
            # A link shortener is not to blame for the hosts that it leads to.
            self._get_host(attempt.url).record(visit.page.outcome)
        return visit

    async def close(self) -> None:
        """Release the connections and child processes."""
        await self._extractors.close()
        await self._downloader.close()

    def _get_host(self, url: httpx2.URL) -> _Host:
        return self._hosts[url.host, url.port]

    def _back_off(self, url: httpx2.URL, outcome: FetchOutcome, number: int) -> None:
        if number == self._settings.attempts and outcome is not FetchOutcome.RATE_LIMITED:
            return
        seconds = max(self._settings.host_delay, _MIN_BACKOFF) * 2**number
        if outcome is FetchOutcome.RATE_LIMITED and url.host == _WAYBACK_HOST:
            seconds = _WAYBACK_PAUSE
        self._get_host(url).pause(min(seconds, self._settings.max_wait))

    async def _read(self, attempt: _FetchAttempt) -> Visit:
        while True:
            await self._obey_robots(attempt.url)
            reply = await self._request(attempt, self._settings.max_bytes)
            if reply.location:
                attempt.follow(reply.location)
                continue
            reply.raise_for_status()
            if reply.is_cut:
                raise FetchFailure(
                    FetchOutcome.TOO_LARGE, f"over {self._settings.max_bytes:,} bytes"
                )
            found = await self._extractors.extract(reply.body, reply.content_type)
            if found.refresh:
                attempt.follow(found.refresh)
                continue
            attempt.add_aliases(found.canonical)
            if attempt.was_sent_home:
                raise FetchFailure(FetchOutcome.SOFT_404, "redirected to a home page")
            return attempt.finish(FetchOutcome.FETCHED, title=found.title, text=found.text)

    async def _request(self, attempt: _FetchAttempt, max_bytes: int) -> HttpReply:
        host = self._get_host(attempt.url)
        async with attempt.run_clock():
            addresses = await resolve_and_check(attempt.url, self._allowed)
        async with host.take_turn(), attempt.run_clock():
            attempt.reply = reply = await self._downloader.get(attempt.url, addresses, max_bytes)
            if reply.status in (429, 503) and not reply.archived_at:
                host.pause(read_retry_after(reply.headers) or 0)
        return reply

    async def _obey_robots(self, url: httpx2.URL) -> None:
        host = self._get_host(url)
        async with host.reading_robots:
            if url.scheme not in host.robots:
                text = await self._fetch_robots(url)
                host.robots[url.scheme] = await asyncio.to_thread(Protego.parse, text)
                host.slow_down(host.robots[url.scheme].crawl_delay(AGENT) or 0)
        if not host.robots[url.scheme].can_fetch(str(url), AGENT):
            raise FetchFailure(
                FetchOutcome.ROBOTS_DISALLOWED, f"robots.txt of {url.host} disallows it"
            )

    async def _fetch_robots(self, url: httpx2.URL) -> str:
        """Return the host's robots.txt, or "" if it has none. Raise if we cannot tell."""
        attempt = _FetchAttempt(url.join("/robots.txt"), self._settings.timeout, _ROBOTS_REDIRECTS)
        try:
            while (reply := await self._request(attempt, _ROBOTS_BYTES)).location:
                attempt.follow(reply.location)
            reply.raise_for_status()
        except FetchFailure as failure:
            if failure.outcome.is_transient or failure.outcome is FetchOutcome.REFUSED_ADDRESS:
                if attempt.reply or attempt.has_moved:
                    failure.detail = f"robots.txt: {failure.detail}"
                raise
            return ""
        return reply.body.decode("utf-8-sig", errors="replace")

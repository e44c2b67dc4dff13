"""From one address to its page: robots.txt, redirects, retries, and what each status means."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

import httpx2
from protego import Protego

from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web.download import AGENT, Downloader, Reply
from adversem_core.ingest.web.extractors import Extractors
from adversem_core.ingest.web.guard import Network, checked_addresses, web_url
from adversem_core.ingest.web.hosts import Host
from adversem_core.ingest.web.pages import Outcome, Page, Unusable, Visit
from adversem_core.ingest.web.trail import Trail
from adversem_core.retries import read_retry_after

# The least that RFC 9309 asks a crawler to read and to follow.
_ROBOTS_BYTES, _ROBOTS_REDIRECTS = 512 * 1024, 5
_SHORTEST_BACKOFF = 0.1
# Its 429 names no wait, and it blocks clients that come back within a minute.
_WAYBACK_HOST, _WAYBACK_PAUSE = "web.archive.org", 60


class Visitor:
    def __init__(self, settings: ScrapeSettings, allowed: Sequence[Network]) -> None:
        self._settings, self._allowed = settings, allowed
        self._hosts: dict[tuple[str, int | None], Host] = defaultdict(lambda: Host(settings))
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._downloader = Downloader()
        self._extractors = Extractors(settings.extraction_timeout)

    async def visit(self, address: str) -> Visit:
        try:
            url = web_url(address)
        except Unusable as failure:
            return Visit(Page(address, failure.outcome, failure.detail))
        host = self._host(url)
        async with host.visiting:
            for attempt in range(1, self._settings.attempts + 1):
                trail = Trail(url, self._settings.timeout, self._settings.max_redirects)
                try:
                    await host.ready()  # before taking a slot, so that other hosts go on
                    async with self._slots:
                        visit = await self._read(trail)
                    break
                except Unusable as failure:
                    visit = trail.ended(failure.outcome, failure.detail)
                    if not failure.is_worth_retrying or self._host(trail.url).is_given_up:
                        break
                    self._back_off(trail.url, failure.outcome, attempt)
            # A link shortener is not to blame for the hosts that it leads to.
            self._host(trail.url).note(visit.page.outcome)
        return visit

    async def close(self) -> None:
        await self._extractors.close()
        await self._downloader.close()

    def _host(self, url: httpx2.URL) -> Host:
        return self._hosts[url.host, url.port]

    def _back_off(self, url: httpx2.URL, outcome: Outcome, attempt: int) -> None:
        if attempt == self._settings.attempts and outcome is not Outcome.RATE_LIMITED:
            return
        seconds = max(self._settings.host_delay, _SHORTEST_BACKOFF) * 2**attempt
        if outcome is Outcome.RATE_LIMITED and url.host == _WAYBACK_HOST:
            seconds = _WAYBACK_PAUSE
        self._host(url).pause(min(seconds, self._settings.max_wait))

    async def _read(self, trail: Trail) -> Visit:
        while True:
            await self._obey_robots(trail.url)
            reply = await self._request(trail, self._settings.max_bytes)
            if reply.location:
                trail.follow(reply.location)
                continue
            reply.raise_for_status()
            if reply.is_cut:
                raise Unusable(Outcome.TOO_LARGE, f"over {self._settings.max_bytes:,} bytes")
            found = await self._extractors.extract(reply.body, reply.content_type)
            if found.refresh:
                trail.follow(found.refresh)
                continue
            trail.also_known_as(found.canonical)
            if trail.was_sent_home:
                raise Unusable(Outcome.SOFT_404, "redirected to a home page")
            return trail.ended(Outcome.FETCHED, title=found.title, text=found.text)

    async def _request(self, trail: Trail, max_bytes: int) -> Reply:
        host = self._host(trail.url)
        async with trail.timed():
            addresses = await checked_addresses(trail.url, self._allowed)
        async with host.turn(), trail.timed():
            trail.reply = reply = await self._downloader.get(trail.url, addresses, max_bytes)
            if reply.status in (429, 503) and not reply.archived_at:
                host.pause(read_retry_after(reply.headers) or 0)
        return reply

    async def _obey_robots(self, url: httpx2.URL) -> None:
        host = self._host(url)
        async with host.reading_robots:
            if url.scheme not in host.robots:
                text = await self._robots_text(url)
                host.robots[url.scheme] = await asyncio.to_thread(Protego.parse, text)
                host.slow_down(host.robots[url.scheme].crawl_delay(AGENT) or 0)
        if not host.robots[url.scheme].can_fetch(str(url), AGENT):
            raise Unusable(Outcome.ROBOTS_DISALLOWED, f"robots.txt of {url.host} disallows it")

    async def _robots_text(self, url: httpx2.URL) -> str:
        """Empty if there is none. If we cannot tell, the page is not asked for."""
        trail = Trail(url.join("/robots.txt"), self._settings.timeout, _ROBOTS_REDIRECTS)
        try:
            while (reply := await self._request(trail, _ROBOTS_BYTES)).location:
                trail.follow(reply.location)
            reply.raise_for_status()
        except Unusable as failure:
            if failure.outcome.is_transient or failure.outcome is Outcome.REFUSED_ADDRESS:
                if trail.reply or trail.has_moved:
                    failure.detail = f"robots.txt: {failure.detail}"
                raise
            return ""
        return reply.body.decode("utf-8-sig", errors="replace")

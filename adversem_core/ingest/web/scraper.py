"""Fetching links: choosing the live or archived copy, refusing barred pages, and caching."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from adversem_core.config.settings import ScrapeSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.web.guard import Network, read_allowed_networks
from adversem_core.ingest.web.pages import FetchOutcome, Link, Visit, WebPage
from adversem_core.ingest.web.urls import (
    find_original_url,
    is_same_page,
    mask_password,
    repair_url,
    to_raw_capture,
)
from adversem_core.ingest.web.visitor import Visitor
from adversem_core.llm.event_loop import BackgroundLoop, run_store_io
from adversem_core.progress import track
from adversem_core.store.locations import open_store

# Far more than are fetched at once, so that links waiting for one busy host hold up no others.
_MAX_PENDING_LINKS = 20_000
_CACHE_FORMAT = "v1"


def scrape(links: Sequence[Link], settings: ScrapeSettings, cache: Path | None) -> list[WebPage]:
    """Fetch the links concurrently, each distinct one once, and return their pages in order."""
    distinct, pages = list(dict.fromkeys(links)), {}
    scraper, loop = _Scraper(settings, cache), BackgroundLoop()
    try:
        with track("Fetching pages", len(distinct)) as advance:
            for link, page in loop.map_unordered(scraper.fetch_page, distinct, _MAX_PENDING_LINKS):
                pages[link] = page
                advance(1)
    finally:
        loop.stop(scraper.close)
    return [pages[link] for link in links]


class _Scraper:
    def __init__(self, settings: ScrapeSettings, cache: Path | None) -> None:
        allowed = read_allowed_networks(settings)
        self._archive = settings.archive
        self._cache, self._visitor = PageCache(cache, settings, allowed), Visitor(settings, allowed)
        self._visits: dict[str, asyncio.Task[Visit]] = {}

    async def fetch_page(self, link: Link) -> WebPage:
        """Try the link's copies in turn, and return the best result."""
        url = mask_password(link.url)
        if _is_barred(link, [link.url, link.archived_url or ""]):
            return WebPage(url, FetchOutcome.BARRED, "the link is to a barred page")
        tried: list[WebPage] = []
        for address, is_archived in self._list_copies(link):
            if address not in self._visits:
                self._visits[address] = asyncio.create_task(self._visit(address))
            visit = await self._visits[address]
            page = replace(visit.page, url=url, from_archive=is_archived)
            # Checked here and not on the way, as a visit serves links that bar different pages.
            if _is_barred(link, visit.aliases):
                detail = "the link leads to a barred page"
                return replace(
                    page, outcome=FetchOutcome.BARRED, detail=detail, title=None, text=None
                )
            tried.append(page)
            if page.outcome is FetchOutcome.FETCHED:
                break
        return _choose_best_copy(tried)

    async def close(self) -> None:
        """Release the connections and child processes."""
        await self._visitor.close()

    def _list_copies(self, link: Link) -> list[tuple[str, bool]]:
        """Return the addresses to try in turn, each with whether it is an archive's."""
        given = repair_url(link.url)
        live = find_original_url(given)
        archived = repair_url(link.archived_url or "")
        if archived in ("", live):  # datasets repeat the link where they have no copy
            archived = given
        if archived == live or self._archive == "never":
            return [(live, False)]
        copies = [(to_raw_capture(archived), True), (live, False)]
        return copies if self._archive == "first" else copies[::-1]

    async def _visit(self, address: str) -> Visit:
        if (visit := await self._cache.get(address)) is None:
            visit = await self._visitor.visit(address)
            await self._cache.put(address, visit)
        return visit


class _CachedVisit(BaseModel):
    visit: Visit
    limits: tuple[int, int]


class PageCache:
    """Keeps a small file for each address, so that an interrupted run can resume."""

    def __init__(
        self, folder: Path | None, settings: ScrapeSettings, allowed: Sequence[Network]
    ) -> None:
        self._store = open_store(folder or settings.cache or user_cache_path("adversem") / "pages")
        self._limits = settings.max_bytes, settings.max_redirects
        # Part of the key, so that a private page is not served to a run that may not fetch it.
        self._allowed = sorted(set(map(str, allowed)))

    async def get(self, address: str) -> Visit | None:
        """Return the cached visit, or None if the address must be fetched."""
        stored = await run_store_io(self._store, self._store.read, self._make_file_name(address))
        try:
            entry = _CachedVisit.model_validate_json(stored or b"")
        except ValidationError:
            return None  # missing or damaged: a page still to fetch
        outcome = entry.visit.page.outcome
        is_still_too_large = outcome is FetchOutcome.TOO_LARGE and entry.limits == self._limits
        return entry.visit if outcome is FetchOutcome.FETCHED or is_still_too_large else None

    async def put(self, address: str, visit: Visit) -> None:
        """Keep *visit* if it has text, or was too large. Any other outcome may change."""
        if visit.page.outcome in (FetchOutcome.FETCHED, FetchOutcome.TOO_LARGE):
            entry = _CachedVisit(visit=visit, limits=self._limits).model_dump_json().encode()
            await run_store_io(self._store, self._store.write, self._make_file_name(address), entry)

    def _make_file_name(self, address: str) -> str:
        key = content_key(address, self._allowed)
        return f"{_CACHE_FORMAT}/{key[:2]}/{key}.json"


def _is_barred(link: Link, addresses: Iterable[str]) -> bool:
    return any(is_same_page(address, barred) for address in addresses for barred in link.barred)


def _choose_best_copy(tried: list[WebPage]) -> WebPage:
    """Return the best of the copies tried, with the others' outcomes in its detail.

    Best is one with text, then one that a rerun may yet fetch, then the first that is a link.
    """
    best, *others = sorted(
        tried,
        key=lambda page: (
            page.outcome is not FetchOutcome.FETCHED,
            not page.outcome.is_transient,
            not page.outcome.may_change,
            page.outcome is FetchOutcome.NOT_A_LINK,
        ),
    )
    notes = [best.detail] if best.detail else []
    for other in others:
        copy = "archived copy" if other.from_archive else "live page"
        notes.append(f"{copy}: {other.outcome} ({other.detail})")
    return replace(best, detail="; ".join(notes) or None)

"""From links to pages: which copy to ask for, what is barred, and asking for each address once."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from adversem_core.config.settings import ScrapeSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.web.addresses import (
    as_captured,
    mended,
    original_of,
    same_page,
    without_password,
)
from adversem_core.ingest.web.guard import Network, allowed_networks
from adversem_core.ingest.web.pages import Link, Outcome, Page, Visit
from adversem_core.ingest.web.visits import Visitor
from adversem_core.llm.loop import BackgroundLoop, using
from adversem_core.progress import track
from adversem_core.store.locations import store_at

# Far more than are fetched at once, so that links waiting for one busy host hold up no others.
_LINKS_IN_HAND = 20_000
_CACHE_FORMAT = "v1"


def scrape(links: Sequence[Link], settings: ScrapeSettings, cache: Path | None) -> list[Page]:
    distinct, pages = list(dict.fromkeys(links)), {}
    scraper, loop = _Scraper(settings, cache), BackgroundLoop()
    try:
        with track("Fetching pages", len(distinct)) as advance:
            for link, page in loop.each(scraper.page_of, distinct, _LINKS_IN_HAND):
                pages[link] = page
                advance(1)
    finally:
        loop.stop(scraper.close)
    return [pages[link] for link in links]


class _Scraper:
    def __init__(self, settings: ScrapeSettings, cache: Path | None) -> None:
        allowed = allowed_networks(settings)
        self._archive = settings.archive
        self._cache, self._visitor = PageCache(cache, settings, allowed), Visitor(settings, allowed)
        self._visits: dict[str, asyncio.Task[Visit]] = {}

    async def page_of(self, link: Link) -> Page:
        url = without_password(link.url)
        if _is_barred(link, [link.url, link.archived_url or ""]):
            return Page(url, Outcome.BARRED, "the link is to a barred page")
        tried: list[Page] = []
        for address, is_archived in self._copies(link):
            if address not in self._visits:
                self._visits[address] = asyncio.create_task(self._visit(address))
            visit = await self._visits[address]
            page = replace(visit.page, url=url, from_archive=is_archived)
            # Checked here and not on the way, as a visit serves links that bar different pages.
            if _is_barred(link, visit.aliases):
                detail = "the link leads to a barred page"
                return replace(page, outcome=Outcome.BARRED, detail=detail, title=None, text=None)
            tried.append(page)
            if page.outcome is Outcome.FETCHED:
                break
        return _summed_up(tried)

    async def close(self) -> None:
        await self._visitor.close()

    def _copies(self, link: Link) -> list[tuple[str, bool]]:
        """The addresses to try in turn, each with whether it is an archive's."""
        given = mended(link.url)
        live = original_of(given)
        archived = mended(link.archived_url or "")
        if archived in ("", live):  # datasets repeat the link where they have no copy
            archived = given
        if archived == live or self._archive == "never":
            return [(live, False)]
        copies = [(as_captured(archived), True), (live, False)]
        return copies if self._archive == "first" else copies[::-1]

    async def _visit(self, address: str) -> Visit:
        if (visit := await self._cache.get(address)) is None:
            visit = await self._visitor.visit(address)
            await self._cache.put(address, visit)
        return visit


class _Entry(BaseModel):
    visit: Visit
    limits: tuple[int, int]


class PageCache:
    """Keeps a small file for each address, so that a stopped run goes on where it was."""

    def __init__(
        self, folder: Path | None, settings: ScrapeSettings, allowed: Sequence[Network]
    ) -> None:
        self._store = store_at(folder or settings.cache or user_cache_path("adversem") / "pages")
        self._limits = settings.max_bytes, settings.max_redirects
        # Part of the key, so that a private page is not served to a run that may not fetch it.
        self._allowed = sorted(set(map(str, allowed)))

    async def get(self, address: str) -> Visit | None:
        stored = await using(self._store, self._store.read, self._name(address))
        try:
            entry = _Entry.model_validate_json(stored or b"")
        except ValidationError:
            return None  # missing or damaged: a page still to fetch
        outcome = entry.visit.page.outcome
        is_still_too_large = outcome is Outcome.TOO_LARGE and entry.limits == self._limits
        return entry.visit if outcome is Outcome.FETCHED or is_still_too_large else None

    async def put(self, address: str, visit: Visit) -> None:
        """Keep *visit* if it has text, or was too large. Any other outcome may change."""
        if visit.page.outcome in (Outcome.FETCHED, Outcome.TOO_LARGE):
            entry = _Entry(visit=visit, limits=self._limits).model_dump_json().encode()
            await using(self._store, self._store.write, self._name(address), entry)

    def _name(self, address: str) -> str:
        key = content_key(address, self._allowed)
        return f"{_CACHE_FORMAT}/{key[:2]}/{key}.json"


def _is_barred(link: Link, addresses: Iterable[str]) -> bool:
    return any(same_page(address, barred) for address in addresses for barred in link.barred)


def _summed_up(tried: list[Page]) -> Page:
    """The copy with text, else one that a rerun may yet fetch, else the first that is a link."""
    best, *others = sorted(
        tried,
        key=lambda page: (
            page.outcome is not Outcome.FETCHED,
            not page.outcome.is_transient,
            not page.outcome.may_change,
            page.outcome is Outcome.NOT_A_LINK,
        ),
    )
    notes = [best.detail] if best.detail else []
    for other in others:
        copy = "archived copy" if other.from_archive else "live page"
        notes.append(f"{copy}: {other.outcome} ({other.detail})")
    return replace(best, detail="; ".join(notes) or None)

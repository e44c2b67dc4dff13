"""Visits by address, a small file for each, so that a stopped run goes on where it was."""

from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from adversem_core.config.settings import ScrapeSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.web.guard import Network
from adversem_core.ingest.web.pages import Outcome, Visit
from adversem_core.llm.loop import using
from adversem_core.store.locations import store_at

_FORMAT = "v1"


class _Entry(BaseModel):
    visit: Visit
    limits: tuple[int, int]


class PageCache:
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
        return f"{_FORMAT}/{key[:2]}/{key}.json"

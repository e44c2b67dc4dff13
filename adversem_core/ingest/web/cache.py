"""Visits by address, a small file for each, so that a stopped run goes on where it was."""

from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from adversem_core.config.scrape import ScrapeSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.web.guard import Network
from adversem_core.ingest.web.pages import Outcome, Visit
from adversem_core.llm.loop import using
from adversem_core.store.locations import store_at

_FORMAT = "v1"
_DECIDED_BY_US = (Outcome.REFUSED_ADDRESS, Outcome.NOT_A_LINK)
_DECIDED_BY_A_LIMIT = (Outcome.TOO_LARGE, Outcome.TOO_MANY_REDIRECTS)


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
        is_stale = entry.visit.page.outcome in _DECIDED_BY_A_LIMIT and entry.limits != self._limits
        return None if is_stale else entry.visit

    async def put(self, address: str, visit: Visit) -> None:
        """Keep *visit* if its outcome is settled."""
        outcome = visit.page.outcome
        if not outcome.is_transient and outcome not in _DECIDED_BY_US:
            entry = _Entry(visit=visit, limits=self._limits).model_dump_json().encode()
            await using(self._store, self._store.write, self._name(address), entry)

    def _name(self, address: str) -> str:
        key = content_key(address, self._allowed)
        return f"{_FORMAT}/{key[:2]}/{key}.json"

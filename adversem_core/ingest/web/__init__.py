"""Fetching the pages that a dataset links to, with an outcome for every link."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.extras import require_extra
from adversem_core.ingest.web.addresses import same_page as same_page
from adversem_core.ingest.web.pages import Link as Link
from adversem_core.ingest.web.pages import Outcome as Outcome
from adversem_core.ingest.web.pages import Page as Page

if TYPE_CHECKING:
    from adversem_core.config.settings import ScrapeSettings


def fetch_pages(
    links: Sequence[Link], settings: "ScrapeSettings", cache: Path | None = None
) -> list[Page]:
    """A page for each link, in order. The cache is *cache*, else the settings', else the user's."""
    require_extra("scrape", "Fetching evidence")
    # Imported late, so that the processes that extract text start without the network's packages.
    from adversem_core.ingest.web.scraper import scrape

    return scrape(links, settings, cache)

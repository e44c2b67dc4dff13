"""Fetching the pages that a dataset links to, with an outcome for every link."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.ingest.web.addresses import same_page
from adversem_core.ingest.web.pages import Link, Outcome, Page

if TYPE_CHECKING:
    from adversem_core.config.scrape import ScrapeSettings

__all__ = ["Link", "Outcome", "Page", "fetch_pages", "same_page"]


def fetch_pages(
    links: Sequence[Link], settings: "ScrapeSettings", cache: Path | None = None
) -> list[Page]:
    """A page for each link, in order. The cache is *cache*, else the settings', else the user's."""
    # Imported late, so that the processes that extract text start without the network's packages.
    from adversem_core.ingest.web.scraper import scrape

    return scrape(links, settings, cache)

"""Fetching the pages that a dataset links to, with an outcome for every link."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.imports import require_extra
from adversem_core.ingest.web.pages import Link as Link
from adversem_core.ingest.web.pages import WebPage as WebPage
from adversem_core.ingest.web.urls import is_same_page as is_same_page

if TYPE_CHECKING:
    from adversem_core.config.settings import ScrapeSettings


def fetch_pages(
    links: Sequence[Link], settings: "ScrapeSettings", cache: Path | None = None
) -> list[WebPage]:
    """Return a page for each link, in order.

    Pages are cached in *cache*, else in the settings' cache, else in the user's.
    """
    require_extra("scrape", "Fetching evidence")
    # Imported late, so that the processes that extract text start without the network's packages.
    from adversem_core.ingest.web.scraper import scrape

    return scrape(links, settings, cache)

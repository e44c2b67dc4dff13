"""Settings of the scraper."""

from adversem_core.config.base import Section


class ScrapeSettings(Section):
    """How the pages that a dataset links to are fetched."""

"""Settings of posting a report."""

from adversem_core.config.base import Section


class PostSettings(Section):
    """Where a report's summary is posted, and what it may hold."""

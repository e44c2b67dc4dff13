"""Settings of the report stage."""

from adversem_core.config.base import Section


class ReportSettings(Section):
    """What the report shows."""

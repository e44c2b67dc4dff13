"""Settings of the ingest stage."""

from adversem_core.config.base import Section


class IngestSettings(Section):
    """Settings of the ingest stage."""

"""Settings of the evaluate stage."""

from adversem_core.config.base import Section


class EvaluateSettings(Section):
    """Settings of the evaluate stage."""

"""Settings of the train stage."""

from adversem_core.config.base import Section


class TrainSettings(Section):
    """Settings of the train stage."""

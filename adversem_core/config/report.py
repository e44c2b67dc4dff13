"""Settings of the report stage."""

from pydantic import Field

from adversem_core.config.base import Section


class ReportSettings(Section):
    """What the report shows."""

    slice_by: tuple[str, ...] | None = Field(
        default=None,
        description="The dataset's columns to slice results by. By default, those with few values.",
    )

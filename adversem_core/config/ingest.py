"""Settings of the ingest stage."""

from typing import Literal, Self

from pydantic import Field, model_validator

from adversem_core.config.base import Section
from adversem_core.labels import Label

ColumnRole = Literal["claim", "evidence", "label", "id", "split"]


class IngestSettings(Section):
    """How a dataset is read and split."""

    columns: dict[ColumnRole, str] = Field(
        default={}, description="The file's own name for a column, where it is not a usual one."
    )
    labels: dict[str, Label] = Field(
        default={}, description="What the file's own labels mean, where they are not usual ones."
    )
    dev_share: float = Field(default=0.1, ge=0, le=1, description="Share of claims for dev.")
    test_share: float = Field(default=0.25, ge=0, le=1, description="Share of claims for test.")

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.dev_share + self.test_share > 1:
            raise ValueError("dev_share and test_share add up to more than 1")
        return self

"""Settings of the ingest stage."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from adversem_core.config.base import Section
from adversem_core.labels import Label, label_named
from adversem_core.text_files import check_encoding

ColumnRole = Literal["claim", "evidence", "label", "id", "split"]


def _by_any_name(value: Any) -> Any:
    value = str(value) if isinstance(value, bool) else value
    return label_named(value) or value if isinstance(value, str) else value


class IngestSettings(Section):
    """How a dataset is read and split."""

    columns: dict[ColumnRole, str] = Field(
        default={}, description="The file's own name for a column, where it is not a usual one."
    )
    labels: dict[str, Annotated[Label, BeforeValidator(_by_any_name)]] = Field(
        default={}, description="What the file's own labels mean, where they are not usual ones."
    )
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = Field(
        default=None, description="The encoding of the dataset's text files. Null detects it."
    )
    scrape: bool = Field(default=False, description="Fetch the evidence from the dataset's links.")
    knowledge_store: str | None = Field(
        default=None, description="AVeriTeC's knowledge store, to select the evidence from."
    )
    evidence_tokens: int | None = Field(
        default=None,
        ge=16,
        description="The budget for selected evidence. Null leaves given evidence whole.",
    )
    skip_flagged: bool = Field(
        default=False, description="Leave out the rows that FEVER 2.0's organisers flagged."
    )
    method: Literal["families", "paper"] = Field(
        default="families", description="paper applies the paper's filter and sizes."
    )
    splits_from: str | None = Field(default=None, description="A run whose splits this one keeps.")
    dev_share: float = Field(default=0.1, ge=0, le=1, description="Share of claims for dev.")
    test_share: float = Field(default=0.25, ge=0, le=1, description="Share of claims for test.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.dev_share + self.test_share > 1:
            raise ValueError("dev_share and test_share add up to more than 1")
        if self.scrape and self.knowledge_store:
            raise ValueError("scrape and knowledge_store exclude each other")
        return self

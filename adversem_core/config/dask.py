"""Settings of the Dask cluster that shards may run on."""

from typing import Self

from pydantic import Field, model_validator

from adversem_core.config.base import Section


class DaskSettings(Section):
    """Where local models generate and judge. With neither set, in the command's own process."""

    workers: int | None = Field(
        default=None, ge=1, le=256, description="Start a cluster of so many processes here."
    )
    scheduler: str | None = Field(
        default=None,
        pattern=r"^((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}$",
        description="A running scheduler's address, such as tcp://HOST:8786.",
    )

    @model_validator(mode="after")
    def _name_one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("set workers or scheduler, not both")
        return self

    @property
    def is_wanted(self) -> bool:
        return bool(self.workers or self.scheduler)

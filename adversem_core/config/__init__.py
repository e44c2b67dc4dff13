"""Every setting of a run, with its default."""

from pydantic import Field

from adversem_core.config.base import Section
from adversem_core.config.dask import DaskSettings
from adversem_core.config.evaluate import EvaluateSettings
from adversem_core.config.generate import GenerateSettings
from adversem_core.config.harden import HardenSettings
from adversem_core.config.ingest import IngestSettings
from adversem_core.config.llm import LlmSettings
from adversem_core.config.post import PostSettings
from adversem_core.config.report import ReportSettings
from adversem_core.config.roles import RolesSettings
from adversem_core.config.scrape import ScrapeSettings
from adversem_core.config.train import TrainSettings


class Settings(Section):
    """The settings of all stages."""

    seed: int = Field(default=0, ge=0, description="Decides splits, wordings and training order.")
    limit: int | None = Field(default=None, ge=1, description="Work on at most this many claims.")
    replace: bool = Field(
        default=False, description="Let an unrelated dataset replace the one that the run holds."
    )
    ingest: IngestSettings = IngestSettings()
    scrape: ScrapeSettings = ScrapeSettings()
    generate: GenerateSettings = GenerateSettings()
    roles: RolesSettings = RolesSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    report: ReportSettings = ReportSettings()
    post: PostSettings = PostSettings()
    harden: HardenSettings = HardenSettings()
    llm: LlmSettings = LlmSettings()
    dask: DaskSettings = DaskSettings()


def with_section(settings: Settings, section: str, **values: object) -> Settings:
    """A copy with other *values* in one section. They are not validated.

    >>> with_section(Settings(), "train", steps=5).train.steps
    5
    """
    changed = getattr(settings, section).model_copy(update=values)
    return settings.model_copy(update={section: changed})

"""Settings of the evaluate stage."""

from typing import Literal

from pydantic import Field

from adversem_core.config.base import Section

SplitChoice = Literal["train", "dev", "test", "all"]


class EvaluateSettings(Section):
    """Which judges are tested, and on what."""

    judges: tuple[str, ...] = Field(
        default=(), description="Judges to test beside the run's own, such as hf:MODEL."
    )
    split: SplitChoice | None = Field(
        default=None, description="The claims to test on. Null means test, or all without training."
    )

"""Settings of role labelling."""

from typing import Literal

from pydantic import Field

from adversem_core.config.base import Section

Architecture = Literal["baseline", "vote", "sembert"]
TagSet = Literal["all", "tags1", "dream", "triples"]
Join = Literal["linear", "attention"]


class RolesSettings(Section):
    """What finds the roles. Sentences are analysed with `generate.spacy_model` either way."""

    model: str | None = Field(
        default=None,
        description="A token-classification model, by folder or name, in place of the embedded rules.",
    )

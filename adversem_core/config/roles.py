"""Settings of role labelling."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from adversem_core.config.base import Section

Architecture = Literal["baseline", "vote", "sembert"]
TagSet = Literal["all", "tags1", "dream", "triples"]
#: The thesis writes DREAM.
TagSetInAnyCase = Annotated[TagSet, BeforeValidator(lambda name: str(name).lower())]
Join = Literal["linear", "attention"]


class RolesSettings(Section):
    """What finds the roles. Sentences are analysed with `generate.spacy_model` either way."""

    model: str | None = Field(
        default=None,
        description="A token-classification model, by folder or name, in place of the embedded rules.",
    )

"""Settings of `harden`."""

from typing import Annotated

from pydantic import Field, field_validator

from adversem_core.config.base import Section
from adversem_core.labels import Label


class HardenSettings(Section):
    """Which sets of examples are tried in a judge's prompt, and on how much."""

    sizes: tuple[int, ...] = Field(
        default=(2, 4, 8), description="The numbers of examples to try; each is even."
    )
    draws: int = Field(default=2, ge=1, le=20, description="Different sets to try at each size.")
    per_attack: int = Field(
        default=25, ge=1, description="Variants of each attack to judge on train, and on dev."
    )
    example_tokens: int = Field(
        default=400, ge=16, description="A longer claim with its evidence is no example."
    )
    replies: dict[Label, Annotated[str, Field(min_length=1)]] = Field(
        default={}, description="By label, the reply that an example shows."
    )

    @field_validator("sizes")
    @classmethod
    def _are_whole_pairs(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        if not sizes or any(size % 2 or not 2 <= size <= 64 for size in sizes):
            raise ValueError("examples come in pairs, so give even numbers from 2 to 64")
        return sizes

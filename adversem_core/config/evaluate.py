"""Settings of the evaluate stage."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from adversem_core.config.base import Section

SplitChoice = Literal["train", "dev", "test", "all"]

#: How a judge's address or header names an environment variable.
VARIABLE = re.compile(r"\$\{(\w+)\}")


class EvaluateSettings(Section):
    """Which judges are tested, and on what."""

    judges: tuple[str, ...] = Field(
        default=(), description="Judges to test beside the run's own: specs or judge files."
    )
    split: SplitChoice | None = Field(
        default=None, description="The claims to test on. Null means test, or all without training."
    )
    per_attack: int | None = Field(
        default=None,
        ge=1,
        description="Judge a seeded sample of this many variants of each attack.",
    )
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["dev"] | None = Field(
        default=None, description="The score that counts as support, or dev to choose it there."
    )
    first_check: bool = Field(
        default=True, description="Stop a judge that is broken on obvious pairs."
    )
    ask_twice: int | None = Field(
        default=None, ge=0, description="Questions to repeat. Null means a tenth, from 20 to 200."
    )
    explain: int = Field(
        default=2, ge=0, le=20, description="Variants to shade in the report, for each local judge."
    )
    afresh: bool = Field(
        default=False, description="Ask functions and remote judges again, past every cache."
    )
    timeout: float | None = Field(
        default=None, gt=0, le=86_400, description="Seconds for a function or endpoint to answer."
    )

    @field_validator("judges")
    @classmethod
    def _hold_no_secret(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        """Specs are stored, and shown by the orchestrator."""
        for spec in (each for each in specs if "://" in each):
            logins = re.findall(r"://(?:[^/@:]*:)?([^/]*)@", spec)
            values = [part.split("=", 1)[-1] for part in spec.partition("?")[2].split("&") if part]
            if not all(map(VARIABLE.fullmatch, [*logins, *values])):
                raise ValueError(
                    "an address may hold a secret in its password or its query. Put the value in "
                    "the environment and write ${NAME}, or move the address to a judge file"
                )
        return tuple(dict.fromkeys(specs))

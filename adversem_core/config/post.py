"""Settings of posting a report."""

import re

from pydantic import Field, field_validator
from pydantic.config import JsonDict

from adversem_core.config.base import Section

BLOCK = "block:"

_SECRET_NAME = re.compile(rf"[A-Za-z_]\w*|{BLOCK}[a-z0-9-]+", re.ASCII)
# So that Prefect refuses an address as a deployment's parameter, rather than storing it.
_ONLY_A_NAME: JsonDict = {"pattern": f"^({_SECRET_NAME.pattern})$"}
_BASE = re.compile(r"https?://[^\s/?#@<>|]+(/[^\s?#<>|]*)?")


class PostSettings(Section):
    """Where a report's summary is posted, and what it may hold."""

    enabled: bool = Field(
        default=True, description="Post to Slack and the webhook, if they are set."
    )
    slack: str | None = Field(
        default=None,
        description="The environment variable, or block:NAME, that holds a Slack webhook's address. "
        "Null means ADVERSEM_SLACK_URL, if that is set.",
        json_schema_extra=_ONLY_A_NAME,
    )
    webhook: str | None = Field(
        default=None,
        description="The environment variable, or block:NAME, that holds a JSON webhook's address. "
        "Null means ADVERSEM_WEBHOOK_URL, if that is set.",
        json_schema_extra=_ONLY_A_NAME,
    )
    link_base: str | None = Field(
        default=None,
        max_length=500,
        description="Where a browser finds the run folder. {run} stands for the folder's name.",
    )
    link_days: float = Field(
        default=0.0,
        ge=0,
        le=7,
        description="On S3, post a presigned link that lasts this long. Whoever has it can read "
        "the report, claims included. 0 makes none.",
    )
    since: str | None = Field(
        default=None,
        description="The run to measure the change from. Null means this run's last evaluation.",
    )
    examples: int = Field(
        default=0, ge=0, le=5, description="Quote this many variants that fooled a judge."
    )
    quote_errors: bool = Field(
        default=False, description="Put the error in a notice of failure. It may quote the data."
    )
    attempts: int = Field(default=4, ge=1, le=10, description="Tries for each post.")
    timeout: float = Field(default=10.0, gt=0, le=120, description="Seconds to wait for a reply.")

    @field_validator("slack", "webhook")
    @classmethod
    def _is_only_a_name(cls, name: str | None) -> str | None:
        if name is None or _SECRET_NAME.fullmatch(name):
            return name
        raise ValueError(
            "an address is a secret, so give the name of the environment variable that holds it, "
            f"or {BLOCK}NAME for a Prefect Secret block"
        )

    @field_validator("link_base")
    @classmethod
    def _is_a_plain_address(cls, base: str | None) -> str | None:
        if base is None or _BASE.fullmatch(base):
            return base
        raise ValueError("give an http:// or https:// address with no password, query or space")

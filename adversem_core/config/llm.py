"""Settings of the calls to language models. The server and its key come from the environment."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from adversem_core.config.base import Section

ProviderName = Literal["openai", "azure", "gemini", "vllm", "llamacpp", "ollama", "other"]
GenerationStep = Literal["parse", "manipulate", "substitute", "rewrite", "verbalize", "validate"]
Delivery = Literal["live", "batch", "offline", "replay"]

# The engine sets these itself, or could not read or price the replies that they ask for.
_OWN_PARAMETERS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


def typed(value: Any) -> Any:
    """YAML is read as text, so here "0.9" becomes a number and "false" a boolean."""
    if isinstance(value, dict):
        return {name: typed(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(typed, value))
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(read := json.loads(value), int | float):
            return read
    return value


def _not_our_own(parameters: dict[str, Any]) -> Any:
    if own := sorted(_OWN_PARAMETERS & set(parameters)):
        raise ValueError(f"{own[0]} cannot be set here")
    return typed(parameters)


ExtraParameters = Annotated[dict[str, Any], AfterValidator(_not_our_own)]


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, description="Null means as input.")
    cache_write: float | None = Field(default=None, ge=0, description="Null means 1.25 × input.")


class LlmSettings(Section):
    """How language models are called, for generation and as judges."""

    model: str | None = Field(default=None, min_length=1, description="The model that generates.")
    models: dict[GenerationStep, str] = Field(
        default={}, description="Another model for some steps of generation."
    )
    provider: ProviderName | None = Field(
        default=None, description="Whose server it is. Null means going by its address."
    )
    temperature: float | None = Field(default=0.0, ge=0, le=2, description="Null sends none.")
    reasoning_effort: str | None = Field(default=None, description="Null sends none.")
    parameters: ExtraParameters = Field(default={}, description="More fields for each request.")
    max_output_tokens: int | None = Field(
        default=None, ge=16, description="The cap on a reply. Null fits it to the step."
    )
    context_window: int | None = Field(
        default=None, ge=256, description="The tokens that the server reads, if it has a limit."
    )
    prompts: str | None = Field(
        default=None, description="A folder of prompts that replace those of the same name."
    )

    prices: dict[str, Price] = Field(default={}, description="By model.")
    max_cost: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="US dollars for the whole run."
    )
    confirmed: bool = Field(default=False, description="Make many paid calls with no cap.")
    cache: str | None = Field(
        default=None,
        description="A folder or s3:// address for replies that runs share. Null keeps them in the run.",
    )

    delivery: Delivery = Field(default="live", description="How requests reach the model.")
    offline_folder: str | None = Field(
        default=None, description="For offline delivery: where requests go and replies are found."
    )
    concurrency: int | None = Field(
        default=None, ge=1, le=1000, description="Calls in flight. Null means 16, or fewer locally."
    )
    requests_per_minute: int | None = Field(
        default=None, ge=1, description="Your own limit for each model, below the server's."
    )
    tokens_per_minute: int | None = Field(
        default=None, ge=1, description="Your own limit for each model, below the server's."
    )
    timeout: float = Field(default=120, gt=0, description="Seconds to wait for one reply.")
    attempts: int = Field(default=10, ge=1, description="Tries of a call before its row fails.")
    retry_seconds: float = Field(default=0.5, ge=0, description="The first wait before a retry.")
    batch_requests: int = Field(default=50_000, ge=1, description="Lines in a batch file at most.")
    batch_bytes: int = Field(default=190_000_000, ge=1, description="A batch file's size at most.")
    batch_tokens: int = Field(
        default=2_000_000, ge=1, description="Input tokens queued with the Batch API at most."
    )
    poll_seconds: float = Field(default=30, gt=0, description="Between looks at a batch.")

    @model_validator(mode="after")
    def _offline_has_a_folder(self) -> Self:
        if self.delivery == "offline" and not self.offline_folder:
            raise ValueError("offline delivery needs offline_folder")
        return self

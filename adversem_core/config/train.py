"""Settings of the train stage."""

from pydantic import Field

from adversem_core.config.base import Section


class TrainSettings(Section):
    """How the two judges are trained. Both get the same settings and the same number of steps."""

    enabled: bool = Field(default=True, description="Whether a whole run trains judges of its own.")
    base_model: str = Field(
        default="cross-encoder/nli-deberta-v3-small",
        description="The NLI classifier to start from: a name on huggingface.co, or a folder.",
    )
    steps: int | None = Field(
        default=None,
        ge=1,
        description="Optimiser steps. Null means one pass over the adversarial mix, or 30 if more.",
    )
    batch_size: int = Field(default=16, ge=1, description="Rows in each step.")
    learning_rate: float = Field(default=5e-4, gt=0, lt=1, description="The peak rate.")
    lora_rank: int = Field(default=16, ge=1, description="The rank of the LoRA adapters.")
    max_tokens: int = Field(
        default=256, ge=32, description="Evidence is cut so that a training row fits this."
    )

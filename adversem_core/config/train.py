"""Settings of the train stage."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from adversem_core.config.base import Section
from adversem_core.config.roles import Architecture, Join, TagSetInAnyCase

Mix = Literal["regular", "adversarial", "proportional", "mined"]
Tracker = Literal["tensorboard", "wandb", "mlflow", "comet_ml", "clearml", "aim", "trackio"]

#: They change what a step needs or shows, and not what it learns, so a job resumes across them.
HOW_IT_RUNS = {"accumulation", "gradient_checkpointing", "processes", "fsdp", "trackers"}


class TrainSettings(Section):
    """How the judges are trained. All get the same settings and the same number of steps."""

    enabled: bool | None = Field(
        default=None,
        description="Whether a whole run trains judges of its own. Null means unless one is named.",
    )
    base_model: str = Field(
        default="cross-encoder/nli-deberta-v3-small",
        description="An NLI classifier, an encoder or a chat model: its name or its folder.",
    )
    seed: int | None = Field(
        default=None, ge=0, description="A seed for training alone. Null means the run's."
    )

    architecture: Architecture = Field(
        default="baseline",
        description="The evidence as one text, a vote of its pieces, or SemBERT.",
    )
    tags: TagSetInAnyCase = Field(
        default="tags1", description="SemBERT's tags: a set of roles, or triples."
    )
    join: Join = Field(default="linear", description="How SemBERT joins a word's propositions.")
    tag_size: int = Field(default=10, ge=1, le=1024, description="The size of a tag's embedding.")
    max_propositions: int = Field(
        default=12, ge=1, le=256, description="The most propositions that SemBERT reads in a row."
    )

    mixes: tuple[Mix, ...] = Field(
        default=("regular", "adversarial"), min_length=1, description="A judge is trained on each."
    )
    rows: Literal["sound", "all"] = Field(
        default="sound", description="Sound labels with cues balanced, or every labelled variant."
    )
    claim_pairs: float = Field(
        default=0.35, ge=0, le=0.5, description="Share of draws with a reworded claim as evidence."
    )
    rounds: int = Field(default=3, ge=1, description="How often the mined mix looks for errors.")
    share: float = Field(default=1, gt=0, le=1, description="Share of the train families to use.")
    leave_out: tuple[str, ...] = Field(default=(), description="Attacks to keep out of training.")

    steps: int | None = Field(
        default=None, ge=1, description="Optimiser steps. Null means by epochs, and at least 30."
    )
    epochs: float = Field(default=1, gt=0, le=1000, description="Passes over the adversarial mix.")
    batch_size: int = Field(default=16, ge=1, description="Rows in each step, over all processes.")
    learning_rate: float | None = Field(
        default=None, gt=0, lt=1, description="The peak. Null means 5e-4 for LoRA, 2e-5 for full."
    )
    tuning: Literal["lora", "full"] = Field(default="lora", description="Which weights change.")
    lora_rank: int = Field(default=16, ge=1, description="The rank of the LoRA adapters.")
    dropout: bool = Field(default=False, description="Whether the model's own dropout is on.")
    max_tokens: int = Field(
        default=256, ge=32, description="Evidence is shortened so that a training row fits this."
    )
    checkpoint_every: int | None = Field(
        default=None,
        ge=1,
        description="Steps between checkpoints. Null means a quarter, up to 500.",
    )
    dev_rows: int = Field(
        default=500, ge=0, description="The most dev rows to score at each. 0 keeps the last step."
    )

    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="auto is bf16 on a GPU that has it, and fp32 elsewhere."
    )
    four_bit: bool = Field(
        default=False, description="Load the base in 4 bits. Needs bitsandbytes."
    )
    accumulation: int = Field(default=1, ge=1, description="Passes to split a step's rows over.")
    gradient_checkpointing: bool = Field(default=False, description="Trade time for memory.")
    processes: Annotated[int, Field(ge=1, le=64)] | Literal["gpus"] = Field(
        default=1, description="Processes that share each step: a number, or gpus for one on each."
    )
    fsdp: bool = Field(default=False, description="Shard the model over the GPUs.")
    trackers: tuple[Tracker, ...] = Field(default=(), description="Where accelerate logs the loss.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.four_bit and (self.tuning == "full" or self.fsdp):
            raise ValueError("four_bit needs tuning: lora, and no fsdp")
        if len(set(self.mixes)) < len(self.mixes):
            raise ValueError("a mix is named twice")
        return self

    @property
    def named_mixes(self) -> tuple[Mix, ...] | None:
        """None if they are left at their default, in which case an experiment has its own."""
        return self.mixes if "mixes" in self.model_fields_set else None

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (5e-4 if self.tuning == "lora" else 2e-5)

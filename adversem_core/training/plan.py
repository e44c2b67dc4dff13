"""What a training job is given, and what it says. Importing this loads no torch."""

from dataclasses import dataclass
from typing import NamedTuple

from adversem_core.config.settings import Mix, TrainSettings
from adversem_core.labels import Label
from adversem_core.llm.prompting import Prompt
from adversem_core.models.design import SemBertDesign
from adversem_core.models.hub import ModelFiles
from adversem_core.training.mixes import TrainingRow

OUT_OF_MEMORY = (
    "Raise train.accumulation or set train.gradient_checkpointing, and it goes on from its last "
    "checkpoint; or lower train.max_tokens, set train.four_bit, or take a smaller model."
)

_CHECKPOINTS, _MOST_STEPS_APART = 4, 500


@dataclass(frozen=True)
class Job:
    mix: Mix
    #: The run folder, which gets the checkpoints and the judge.
    location: str
    #: Of all that decides the judge. A checkpoint with another key is not resumed.
    key: str
    base: ModelFiles
    settings: TrainSettings
    seed: int
    steps: int
    rows: list[TrainingRow]
    dev: list[TrainingRow]
    #: The labels that the dataset has.
    labels: frozenset[Label]
    #: What a chat model is asked.
    prompt: Prompt
    sembert: SemBertDesign | None = None

    @property
    def texts(self) -> list[str]:
        return [text for row in (*self.rows, *self.dev) for text in (row.claim, *row.evidence)]

    @property
    def folder(self) -> str:
        return f"models/{self.mix}"

    def has_checkpoint_at(self, step: int) -> bool:
        apart = min(_MOST_STEPS_APART, -(-self.steps // _CHECKPOINTS))
        return step == self.steps or step % (self.settings.checkpoint_every or apart) == 0


class Progress(NamedTuple):
    mix: str
    steps_done: int
    #: Something that the user should hear of.
    news: str | None = None

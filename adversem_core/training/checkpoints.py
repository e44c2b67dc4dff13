"""Checkpoints in the run folder, from which training resumes as if it had never stopped.

Row order and all randomness follow from the seed and the step, so neither is stored. Nor are frozen
weights. A checkpoint holds the full state, so any number of processes can resume it.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from adversem_core.errors import Damaged
from adversem_core.hashing import file_key
from adversem_core.store.locations import open_store
from adversem_core.training.job import TrainingJob

Weights = dict[str, Any]

_VERSION = 1
_STATE, _TENSORS = "state.json", "tensors.pt"


@dataclass
class TrainingHistory:
    """The losses and dev scores so far. Checkpoints and training.json store these fields."""

    losses: list[float] = field(default_factory=list)
    #: The step, and the loss and accuracy on dev, at each checkpoint.
    dev: list[dict[str, float]] = field(default_factory=list)
    best_step: int = 0
    #: For the proportional mix, the base model's errors on dev, by attack.
    dev_errors: dict[str, int] | None = None
    #: For the mined mix, the indices of the rows that were misjudged as each round began.
    mined: list[list[int]] = field(default_factory=list)


class Checkpoints:
    """The stored checkpoints of one training job."""

    def __init__(self, job: TrainingJob) -> None:
        self._store, self._key = open_store(job.location), job.key
        self._folder = f"checkpoints/{job.mix}"

    def save(self, history: TrainingHistory, tensors: dict[str, Any]) -> None:
        """Write a checkpoint, and delete the older ones once it is complete."""
        name = f"{self._folder}/step-{len(history.losses):08d}"
        with self._store.write_folder(name) as draft:
            with (draft / _TENSORS).open("wb") as stream:
                torch.save(tensors, stream)
            header = {"version": _VERSION, "key": self._key, "tensors": file_key(draft / _TENSORS)}
            (draft / _STATE).write_text(json.dumps({**header, "history": asdict(history)}))
        for older in set(self._store.list_folder(self._folder)) - {name}:
            self._store.delete(older)

    def load_latest(self) -> tuple[TrainingHistory, dict[str, Any]] | None:
        """Return the history and tensors of this job's newest undamaged checkpoint, if any."""
        for name in reversed(self._store.list_folder(self._folder)):
            try:
                state = json.loads(self._store.read(f"{name}/{_STATE}") or b"")
                if (state["version"], state["key"]) != (_VERSION, self._key):
                    continue
                tensors = self._store.fetch_folder(name) / _TENSORS
                if file_key(tensors) == state["tensors"]:
                    return TrainingHistory(**state["history"]), torch.load(
                        tensors, map_location="cpu"
                    )
            except (Damaged, OSError, ValueError, KeyError, TypeError):
                continue
        return None

    def has_any(self) -> bool:
        """Return whether the mix has any checkpoint, even a damaged one or another job's."""
        return bool(self._store.list_folder(self._folder))

    def clear(self) -> None:
        """Delete all of the mix's checkpoints."""
        self._store.delete(self._folder)

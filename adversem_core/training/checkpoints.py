"""A job's state in the run folder, from which it goes on as if it had never stopped.

The order of rows and all chance follow from the seed and the step, so neither is stored. Nor are
frozen weights. A checkpoint is whole whatever the number of processes, and serves any other number.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from adversem_core.errors import Damaged
from adversem_core.hashing import file_key
from adversem_core.store.locations import store_at
from adversem_core.training.plan import Job

Weights = dict[str, Any]

_VERSION = 1
_STATE, _TENSORS = "state.json", "tensors.pt"


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    #: The step, and the loss and accuracy on dev, at each checkpoint.
    dev: list[dict[str, float]] = field(default_factory=list)
    best_step: int = 0
    #: For the proportional mix, the base model's errors on dev, by attack.
    dev_errors: dict[str, int] | None = None
    #: For the mined mix, the places of the rows that were wrong as each round began.
    mined: list[list[int]] = field(default_factory=list)


class Checkpoints:
    def __init__(self, job: Job) -> None:
        self._store, self._key = store_at(job.location), job.key
        self._folder = f"checkpoints/{job.mix}"

    def save(self, history: History, tensors: dict[str, Any]) -> None:
        """The one before goes only once this is whole."""
        name = f"{self._folder}/step-{len(history.losses):08d}"
        with self._store.writing_folder(name) as draft:
            with (draft / _TENSORS).open("wb") as stream:
                torch.save(tensors, stream)
            head = {"version": _VERSION, "key": self._key, "tensors": file_key(draft / _TENSORS)}
            (draft / _STATE).write_text(json.dumps({**head, "history": asdict(history)}))
        for older in set(self._store.names(self._folder)) - {name}:
            self._store.delete(older)

    def latest(self) -> tuple[History, dict[str, Any]] | None:
        """This job's newest that is undamaged."""
        for name in reversed(self._store.names(self._folder)):
            try:
                state = json.loads(self._store.read(f"{name}/{_STATE}") or b"")
                if (state["version"], state["key"]) != (_VERSION, self._key):
                    continue
                tensors = self._store.reading_folder(name) / _TENSORS
                if file_key(tensors) == state["tensors"]:
                    return History(**state["history"]), torch.load(tensors, map_location="cpu")
            except (Damaged, OSError, ValueError, KeyError, TypeError):
                continue
        return None

    def any_are_stored(self) -> bool:
        return bool(self._store.names(self._folder))

    def clear(self) -> None:
        self._store.delete(self._folder)

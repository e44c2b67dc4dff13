"""A learner on its devices: one step, one pass of predictions, and its state.

Every process calls each method, with the same arguments. Rows are dealt out here, not by a data
loader, which would repeat some to even out the processes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    get_optimizer_state_dict,
    set_model_state_dict,
    set_optimizer_state_dict,
)

from adversem_core.errors import AdversemError
from adversem_core.hashing import seeded_random
from adversem_core.training.checkpoints import Weights
from adversem_core.training.learners.base import Learner
from adversem_core.training.plan import Job
from adversem_core.training.schedule import rate_at

_WHOLE = StateDictOptions(
    full_state_dict=True, cpu_offload=True, ignore_frozen_params=True, strict=False
)


@dataclass(frozen=True, slots=True)
class Item:
    example: Any
    #: For each of the learner's labels, whether it is a right answer.
    right: tuple[bool, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    is_right: bool
    loss: float


class Trainer:
    def __init__(self, job: Job, learner: Learner[Any], accelerator: Accelerator) -> None:
        self._job, self._learner, self._accelerator = job, learner, accelerator
        tuned = [weight for weight in learner.model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(tuned, job.settings.peak_rate)
        self._model, self._optimizer = accelerator.prepare(learner.model, optimizer)
        self._tuned = [
            weight for group in self._optimizer.param_groups for weight in group["params"]
        ]
        self._set_mode(is_learning=True)

    def step(self, step: int, batch: Sequence[Item]) -> float:
        """Learn from *batch*, and give its mean loss."""
        accelerator, passes = self._accelerator, self._job.settings.accumulation
        mine = batch[accelerator.process_index :: accelerator.num_processes]
        draws = seeded_random(self._job.seed, step, accelerator.process_index)
        torch.manual_seed(draws.getrandbits(63))
        total = torch.zeros((), device=accelerator.device)
        for number in range(passes):
            part = mine[number * len(mine) // passes : (number + 1) * len(mine) // passes]
            if not part and accelerator.num_processes == 1:
                continue
            # A process with no row still goes through the motions, as the others wait for it.
            items = part or batch[:1]
            right = torch.tensor([item.right for item in items], device=accelerator.device)
            losses = self._learner.losses(self._model, [item.example for item in items], right)
            loss = losses.sum() * bool(part) / len(batch)
            accelerator.backward(loss * accelerator.num_processes)  # gradients are then averaged
            total += loss.detach()
        mean = accelerator.reduce(total, "sum")
        norm = accelerator.clip_grad_norm_(self._tuned, 1.0)
        # In fp16 a gradient overflows now and then by design, and the scaler skips that step.
        if not mean.isfinite() or not (accelerator.scaler or norm.isfinite()):
            raise AdversemError(
                f"The loss of {self._job.mix} is not a number at step {step + 1}. Lower "
                "train.learning_rate, or set train.precision to bf16 or fp32. The last checkpoint stays."
            )
        for group in self._optimizer.param_groups:
            group["lr"] = self._job.settings.peak_rate * rate_at(step, self._job.steps)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return float(mean)

    @torch.no_grad()
    def predict(self, items: Sequence[Item]) -> list[Outcome]:
        """One for each item, in order."""
        accelerator, settings = self._accelerator, self._job.settings
        size = max(accelerator.num_processes, settings.batch_size // settings.accumulation)
        order = sorted(range(len(items)), key=lambda place: len(items[place].example))
        self._set_mode(is_learning=False)
        found: list[tuple[int, torch.Tensor]] = []
        for start in range(0, len(order), size):
            mine = order[start : start + size][
                accelerator.process_index :: accelerator.num_processes
            ]
            examples = [items[place].example for place in mine or order[:1]]
            scores = self._learner.scores(self._model, examples, accelerator.device)
            found += zip(mine, scores.float().log_softmax(-1).cpu(), strict=False)
        self._set_mode(is_learning=True)
        outcomes = [(place, _outcome(items[place], row)) for place, row in found]
        return [outcome for _, outcome in sorted(gather_object(outcomes))]

    def weights(self) -> Weights:
        """A copy of those that learn. Only the main process may get them."""
        state: Weights = get_model_state_dict(self._model, options=_WHOLE)
        return {name: tensor.clone() for name, tensor in state.items()}

    def state(self) -> dict[str, Any]:
        scaler = self._accelerator.scaler
        return {
            "weights": self.weights(),
            "optimizer": get_optimizer_state_dict(
                self._model, self._optimizer.optimizer, options=_WHOLE
            ),
            "scaler": scaler.state_dict() if scaler else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        set_model_state_dict(self._model, dict(state["weights"]), options=_WHOLE)
        set_optimizer_state_dict(
            self._model, self._optimizer.optimizer, state["optimizer"], options=_WHOLE
        )
        if self._accelerator.scaler:
            self._accelerator.scaler.load_state_dict(state["scaler"])

    def _set_mode(self, is_learning: bool) -> None:
        self._model.train(is_learning and self._job.settings.dropout)
        for module in self._model.modules():
            if getattr(module, "gradient_checkpointing", False):
                module.training = is_learning  # or it would keep every activation after all


def _outcome(item: Item, log_probabilities: torch.Tensor) -> Outcome:
    loss = -log_probabilities[list(item.right)].logsumexp(-1)
    return Outcome(item.right[int(log_probabilities.argmax())], float(loss))

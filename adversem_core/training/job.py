"""The accelerate job: one judge from its rows, with checkpoints, chosen on dev."""

import gc
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import torch
from accelerate.utils import set_seed

from adversem_core.errors import AdversemError
from adversem_core.hashing import seeded_random
from adversem_core.ingest.families import text_key
from adversem_core.models.hub import TRAINING_RECORD
from adversem_core.store.locations import store_at
from adversem_core.training.checkpoints import Checkpoints, History, Weights
from adversem_core.training.devices import accelerator_for, loading_options, precision_of
from adversem_core.training.errors_first import by_dev_errors, with_mined
from adversem_core.training.learners import learner_for
from adversem_core.training.lessons import Lessons
from adversem_core.training.mixes import balanced
from adversem_core.training.plan import OUT_OF_MEMORY, Job, Progress
from adversem_core.training.schedule import plan_batches
from adversem_core.training.trainer import Outcome, Trainer

_RECORD_VERSION = 1
_SEEDS = 2**32  # all that NumPy takes


def train_judge(job: Job) -> Iterator[Progress]:
    """Yields after each step. When it ends, the judge is in the run folder."""
    try:
        yield from _Training(job).run()
    except (MemoryError, RuntimeError) as error:
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_memory and "can't allocate memory" not in str(error):
            raise
        raise AdversemError(f"Training {job.mix} ran out of memory. {OUT_OF_MEMORY}") from None
    finally:  # a wrapped model refers to itself, and would stay while the next one loads
        gc.collect()
        torch.cuda.empty_cache()


class _Training:
    def __init__(self, job: Job) -> None:
        self._job, self._accelerator = job, accelerator_for(job)
        set_seed(job.seed % _SEEDS)
        self._learner = learner_for(job, **loading_options(job, self._accelerator.device))
        self._lessons = Lessons.of(job.rows, self._learner).required()
        self._dev = Lessons.of(job.dev, self._learner)
        self._trainer = Trainer(job, self._learner, self._accelerator)
        self._checkpoints, self._history = Checkpoints(job), History()
        self._best: Weights = {}

    def run(self) -> Iterator[Progress]:
        job, accelerator = self._job, self._accelerator
        news = self._resume()
        losses = self._history.losses
        yield Progress(job.mix, len(losses), news)
        accelerator.init_trackers(f"adversem-{job.mix}")
        try:
            for step, batch in self._batches():
                loss = self._trainer.step(step, [self._lessons.items[place] for place in batch])
                losses.append(round(loss, 5))
                accelerator.log({"loss": loss}, step=step + 1)
                if job.has_checkpoint_at(step + 1):
                    self._checkpoint(step + 1)
                yield Progress(job.mix, step + 1)
            if accelerator.is_main_process:
                self._publish()
            accelerator.wait_for_everyone()
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()

    def _resume(self) -> str | None:
        if not (found := self._checkpoints.latest()):
            if self._checkpoints.any_are_stored():
                return "starts anew: its checkpoint is damaged or of other settings"
            return None
        self._history, state = found
        self._trainer.restore(state)
        self._best = state["best"]
        return f"goes on from step {len(self._history.losses):,}"

    def _batches(self) -> Iterator[tuple[int, list[int]]]:
        """The steps still to take, each with the places of its rows."""
        job, lengths = self._job, [len(item.example) for item in self._lessons.items]
        rounds = min(job.settings.rounds, job.steps) if job.mix == "mined" else 1
        for number in range(rounds):
            start, end = (n * job.steps // rounds for n in (number, number + 1))
            if (done := len(self._history.losses)) < end:
                weights, seed = self._weights(number), job.seed * rounds + number
                batches = plan_batches(weights, lengths, end - start, job.settings.batch_size, seed)
                yield from enumerate(batches[done - start :], done)

    def _weights(self, round_number: int) -> list[float]:
        rows, history = self._lessons.rows, self._history
        if self._job.mix == "proportional":
            if history.dev_errors is None:
                outcomes = zip(self._dev.rows, self._trainer.predict(self._dev.items), strict=True)
                wrong = [str(row.attack) for row, o in outcomes if row.attack and not o.is_right]
                history.dev_errors = dict(Counter(sorted(wrong)))
            rows = by_dev_errors(rows, history.dev_errors)
        elif self._job.mix == "mined":
            if len(history.mined) == round_number:
                places = [place for place, row in enumerate(rows) if row.is_variant]
                judged = self._trainer.predict([self._lessons.items[place] for place in places])
                history.mined.append(
                    [p for p, o in zip(places, judged, strict=True) if not o.is_right]
                )
            rows = with_mined(rows, set(history.mined[round_number]))
            # A judge's errors lean to one label, and would teach it the opposite cue.
            rows = balanced(rows) if self._job.settings.rows == "sound" else rows
        return [row.weight for row in rows]

    def _checkpoint(self, step: int) -> None:
        history, scores = self._history, self._scores_on_dev()
        if scores:
            history.dev.append({"step": step, **scores})
            self._accelerator.log({f"dev_{name}": n for name, n in scores.items()}, step=step)
        state = self._trainer.state()
        if not scores or scores["accuracy"] == max(each["accuracy"] for each in history.dev):
            history.best_step, self._best = step, state["weights"]
        if self._accelerator.is_main_process and step < self._job.steps:
            self._checkpoints.save(history, {**state, "best": self._best})

    def _scores_on_dev(self) -> dict[str, float]:
        """Originals and variants count alike, and each attack alike among the variants."""
        draws, most = seeded_random(self._job.seed), self._job.settings.dev_rows
        kinds: dict[bool, list[int]] = defaultdict(list)
        for place, row in enumerate(self._dev.rows):
            kinds[row.is_variant].append(place)
        groups: list[Sequence[Sequence[Outcome]]] = []
        for places in kinds.values() if most else ():
            chosen = draws.sample(places, min(len(places), max(1, most // len(kinds))))
            outcomes = self._trainer.predict([self._dev.items[place] for place in chosen])
            by_attack = defaultdict(list)
            for place, outcome in zip(chosen, outcomes, strict=True):
                by_attack[self._dev.rows[place].attack].append(outcome)
            groups.append(list(by_attack.values()))
        return {
            name: round(fmean(fmean(fmean(map(value, a)) for a in group) for group in groups), 5)
            for name, value in (("loss", lambda o: o.loss), ("accuracy", lambda o: o.is_right))
            if groups
        }

    def _publish(self) -> None:
        job, learner = self._job, self._learner
        if job.settings.fsdp or job.settings.four_bit:  # neither is fit to be saved
            set_seed(job.seed % _SEEDS)
            learner = learner_for(job, dtype=loading_options(job, torch.device("cpu"))["dtype"])
        learner.model.load_state_dict(self._best, strict=False)
        with store_at(job.location).writing_folder(job.folder) as draft:
            learner.save(draft)
            (draft / TRAINING_RECORD).write_text(json.dumps(self._record()), encoding="utf-8")
        self._checkpoints.clear()

    def _record(self) -> dict[str, Any]:
        job = self._job
        return {
            "version": _RECORD_VERSION,
            "key": job.key,
            "mix": job.mix,
            "seed": job.seed,
            "steps": job.steps,
            "architecture": job.settings.architecture,
            "tuning": job.settings.tuning,
            **self._learner.describe(),
            "device": self._accelerator.device.type,
            "precision": precision_of(job.settings),
            **self._lessons.counts,
            **asdict(self._history),
            "mined": list(map(len, self._history.mined)),
            "claim_keys": sorted({text_key(row.claim) for row in self._lessons.rows}),
        }

"""The training loop: it encodes the rows, takes the steps, and saves the best weights on dev."""

import gc
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, Self

import torch
from accelerate.utils import set_seed

from adversem_core.errors import AdversemError
from adversem_core.hashing import make_rng
from adversem_core.ingest.splits import hash_text
from adversem_core.labels import labels_agree
from adversem_core.models.model_files import TRAINING_RECORD
from adversem_core.store.locations import open_store
from adversem_core.training.checkpoints import Checkpoints, TrainingHistory, Weights
from adversem_core.training.devices import choose_load_options, make_accelerator, resolve_precision
from adversem_core.training.job import MEMORY_ADVICE, Progress, TrainingJob
from adversem_core.training.learners import load_learner
from adversem_core.training.learners.base import Learner
from adversem_core.training.rows import Fit, TrainingRow
from adversem_core.training.trainer import EncodedRow, RowResult, Trainer, plan_batches
from adversem_core.training.weighting import balance_cues, boost_hard_examples, weight_by_dev_errors

_RECORD_VERSION = 1
_SEED_RANGE = 2**32  # all that NumPy takes
_COUNTS = (
    "rows",
    "rows_with_evidence_cut",
    "rows_too_long",
    "rows_without_a_class",
    "rows_that_lost_their_evidence",
)


@dataclass(frozen=True)
class EncodedDataset:
    """The rows that a learner can use, their encodings, and counts of the rows cut or left out."""

    rows: list[TrainingRow]
    items: list[EncodedRow]
    counts: Counter[str]
    window: int

    @classmethod
    def encode(cls, rows: Sequence[TrainingRow], learner: Learner[Any]) -> Self:
        """Encode *rows* for *learner*. Raise if it has no class for an original claim's label."""
        dataset = cls([], [], Counter(dict.fromkeys(_COUNTS, 0)), learner.window)
        for row in rows:
            right = tuple(labels_agree(row.label, label) for label in learner.labels)
            if not any(right) and row.attack is None:
                raise AdversemError(
                    f"{learner.job.base.name} has no class for {row.label}. Set train.base_model "
                    "to a model that has, or to an encoder without a head."
                )
            examples, fits = zip(*map(learner.encode_row, row.parts), strict=True)
            if not any(right):
                dataset.counts["rows_without_a_class"] += 1
            elif Fit.TOO_LONG in fits:
                dataset.counts["rows_too_long"] += 1
            elif Fit.LOST in fits:
                dataset.counts["rows_that_lost_their_evidence"] += 1
            else:
                dataset.rows.append(row)
                dataset.items.append(EncodedRow(examples, right))
                is_cut = row.is_gathered or Fit.SHORTENED in fits
                dataset.counts.update(rows=1, rows_with_evidence_cut=int(is_cut))
                dataset.counts.update(learner.count_omissions(examples[0]))
        return dataset

    def require_two_labels(self) -> Self:
        """Return the dataset, or raise if fewer than two labels are left in it."""
        if len({row.label for row in self.rows}) < 2:
            too_long = self.counts["rows_too_long"] + self.counts["rows_that_lost_their_evidence"]
            raise AdversemError(
                f"Claims of two labels do not fit in {self.window} tokens with their evidence: "
                f"{too_long:,} rows are too long. Raise train.max_tokens."
            )
        return self


def train_judge(job: TrainingJob) -> Iterator[Progress]:
    """Train the job's judge, yielding after each step, and save it in the run folder."""
    try:
        yield from _TrainingLoop(job).run()
    except (MemoryError, RuntimeError) as error:
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_memory and "can't allocate memory" not in str(error):
            raise
        raise AdversemError(f"Training {job.mix} ran out of memory. {MEMORY_ADVICE}") from None
    finally:  # a wrapped model refers to itself, and would stay while the next one loads
        gc.collect()
        torch.cuda.empty_cache()


class _TrainingLoop:
    def __init__(self, job: TrainingJob) -> None:
        self._job, self._accelerator = job, make_accelerator(job)
        set_seed(job.seed % _SEED_RANGE)
        self._learner = load_learner(job, **choose_load_options(job, self._accelerator.device))
        self._train = EncodedDataset.encode(job.rows, self._learner)
        self._train.counts.update(job.left_out)
        self._train.require_two_labels()
        self._dev = EncodedDataset.encode(job.dev, self._learner)
        self._trainer = Trainer(job, self._learner, self._accelerator)
        self._checkpoints, self._history = Checkpoints(job), TrainingHistory()
        self._best: Weights = {}

    def run(self) -> Iterator[Progress]:
        job, accelerator = self._job, self._accelerator
        notice = self._resume()
        losses = self._history.losses
        yield Progress(job.mix, len(losses), notice)
        accelerator.init_trackers(f"adversem-{job.mix}")
        try:
            for step, batch in self._iter_batches():
                loss = self._trainer.step(step, [self._train.items[index] for index in batch])
                losses.append(round(loss, 5))
                accelerator.log({"loss": loss}, step=step + 1)
                if job.has_checkpoint_at(step + 1):
                    self._take_checkpoint(step + 1)
                yield Progress(job.mix, step + 1)
            if accelerator.is_main_process:
                self._save_judge()
            accelerator.wait_for_everyone()
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()

    def _resume(self) -> str | None:
        """Restore the latest checkpoint, if there is one, and return a notice for the user."""
        if not (found := self._checkpoints.load_latest()):
            if self._checkpoints.has_any():
                return "starts again: its checkpoint is damaged or has other settings"
            return None
        self._history, state = found
        self._trainer.restore(state)
        self._best = state["best"]
        return f"resumes from step {len(self._history.losses):,}"

    def _iter_batches(self) -> Iterator[tuple[int, list[int]]]:
        """Yield each remaining step with the indices of its rows."""
        job, lengths = self._job, [item.length for item in self._train.items]
        rounds = min(job.settings.rounds, job.steps) if job.mix == "mined" else 1
        for number in range(rounds):
            start, end = (n * job.steps // rounds for n in (number, number + 1))
            if (done := len(self._history.losses)) < end:
                weights, seed = self._compute_weights(number), job.seed * rounds + number
                batches = plan_batches(weights, lengths, end - start, job.settings.batch_size, seed)
                yield from enumerate(batches[done - start :], done)

    def _compute_weights(self, round_number: int) -> list[float]:
        """Return the rows' sampling weights. Two mixes set them from the model's own errors."""
        rows, history = self._train.rows, self._history
        if self._job.mix == "proportional":
            if history.dev_errors is None:
                outcomes = zip(self._dev.rows, self._trainer.predict(self._dev.items), strict=True)
                wrong = [str(row.attack) for row, o in outcomes if row.attack and not o.is_right]
                history.dev_errors = dict(Counter(sorted(wrong)))
            rows = weight_by_dev_errors(rows, history.dev_errors)
        elif self._job.mix == "mined":
            if len(history.mined) == round_number:
                indices = [index for index, row in enumerate(rows) if row.is_variant]
                judged = self._trainer.predict([self._train.items[index] for index in indices])
                history.mined.append(
                    [i for i, o in zip(indices, judged, strict=True) if not o.is_right]
                )
            rows = boost_hard_examples(rows, set(history.mined[round_number]))
            # A judge's errors are skewed to one label, and would teach it the opposite cue.
            rows = balance_cues(rows) if self._job.settings.rows == "sound" else rows
        return [row.weight for row in rows]

    def _take_checkpoint(self, step: int) -> None:
        """Score dev, keep the weights if they are the best so far, and save the state."""
        history, scores = self._history, self._score_dev()
        if scores:
            history.dev.append({"step": step, **scores})
            self._accelerator.log({f"dev_{name}": n for name, n in scores.items()}, step=step)
        state = self._trainer.get_state()
        if not scores or scores["accuracy"] == max(each["accuracy"] for each in history.dev):
            history.best_step, self._best = step, state["weights"]
        if self._accelerator.is_main_process and step < self._job.steps:
            self._checkpoints.save(history, {**state, "best": self._best})

    def _score_dev(self) -> dict[str, float]:
        """Return the loss and accuracy on a sample of dev, or nothing if there is no sample.

        Originals and variants weigh equally, and so does each attack among the variants.
        """
        rng, max_rows = make_rng(self._job.seed), self._job.settings.dev_rows
        kinds: dict[bool, list[int]] = defaultdict(list)
        for index, row in enumerate(self._dev.rows):
            kinds[row.is_variant].append(index)
        groups: list[Sequence[Sequence[RowResult]]] = []
        for indices in kinds.values() if max_rows else ():
            chosen = rng.sample(indices, min(len(indices), max(1, max_rows // len(kinds))))
            outcomes = self._trainer.predict([self._dev.items[index] for index in chosen])
            by_attack = defaultdict(list)
            for index, outcome in zip(chosen, outcomes, strict=True):
                by_attack[self._dev.rows[index].attack].append(outcome)
            groups.append(list(by_attack.values()))
        return {
            name: round(fmean(fmean(fmean(map(value, a)) for a in group) for group in groups), 5)
            for name, value in (("loss", lambda o: o.loss), ("accuracy", lambda o: o.is_right))
            if groups
        }

    def _save_judge(self) -> None:
        job, learner = self._job, self._learner
        if job.settings.fsdp or job.settings.four_bit:  # such a model cannot be saved as it is
            set_seed(job.seed % _SEED_RANGE)
            learner = load_learner(
                job, dtype=choose_load_options(job, torch.device("cpu"))["dtype"]
            )
        learner.model.load_state_dict(self._best, strict=False)
        with open_store(job.location).write_folder(job.folder) as draft:
            learner.save(draft)
            (draft / TRAINING_RECORD).write_text(json.dumps(self._build_record()), encoding="utf-8")
        self._checkpoints.clear()

    def _build_record(self) -> dict[str, Any]:
        job = self._job
        return {
            "version": _RECORD_VERSION,
            "key": job.key,
            "mix": job.mix,
            "seed": job.seed,
            "steps": job.steps,
            "architecture": job.settings.architecture.replace("auto", "baseline"),
            "tuning": job.settings.tuning,
            **self._learner.describe(),
            "evidence": asdict(job.gatherer),
            "device": self._accelerator.device.type,
            "precision": resolve_precision(job.settings),
            **self._train.counts,
            **asdict(self._history),
            "mined": list(map(len, self._history.mined)),
            "claim_keys": sorted({hash_text(row.answer or row.claim) for row in self._train.rows}),
        }

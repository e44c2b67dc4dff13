"""A mix's rows as one learner reads them, with a count of those that it cannot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from adversem_core.errors import AdversemError
from adversem_core.labels import agrees
from adversem_core.training.learners.base import Learner
from adversem_core.training.mixes import TrainingRow
from adversem_core.training.trainer import Item

_COUNTS = ("rows", "rows_with_evidence_cut", "rows_too_long", "rows_without_a_class")


@dataclass(frozen=True)
class Lessons:
    rows: list[TrainingRow]
    items: list[Item]
    counts: Counter[str]
    window: int

    @classmethod
    def of(cls, rows: Sequence[TrainingRow], learner: Learner[Any]) -> Self:
        lessons = cls([], [], Counter(dict.fromkeys(_COUNTS, 0)), learner.window)
        for row in rows:
            right = tuple(agrees(row.label, label) for label in learner.labels)
            if not any(right) and row.attack is None:
                raise AdversemError(
                    f"{learner.job.base.name} has no class for {row.label}. Set train.base_model "
                    "to a model that has, or to an encoder without a head."
                )
            example, is_cut = learner.fitted(row)
            if example is None or not any(right):
                lessons.counts["rows_too_long" if any(right) else "rows_without_a_class"] += 1
                continue
            lessons.rows.append(row)
            lessons.items.append(Item(example, right))
            lessons.counts.update(rows=1, rows_with_evidence_cut=int(is_cut))
            lessons.counts.update(learner.counts(example))
        return lessons

    def required(self) -> Self:
        """Themselves, if there is something to learn from them."""
        if len({row.label for row in self.rows}) < 2:
            raise AdversemError(
                f"Claims of two labels do not fit in {self.window} tokens: "
                f"{self.counts['rows_too_long']:,} rows are too long. Raise train.max_tokens."
            )
        return self

"""Accuracies and their changes, with 95% intervals that reflect both families and seeds.

Two things would differ if an experiment were done again: the families that it tests on, and the
seeds that it trains with. Their variances are added. The sum, widened as Student's t does, gives
the number of independent trials that the figure is worth, at which Wilson's or Tango's interval is
taken. So an interval keeps within its range, and does not vanish where all answers are right.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from adversem_core.analysis.intervals import Z_95, wilson
from adversem_core.analysis.paired import tango

#: Whether a judge was right: a row for each seed, and a column for each sentence.
Marks = NDArray[np.bool_]
Numbers = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    by_seed: tuple[float, ...]


class Measure:
    """A mean over strata, each of which counts once: attacks, say, or labels."""

    def __init__(self, sentences: Iterable[tuple[int, Hashable, Hashable]]) -> None:
        """Each of *sentences* is its column in the marks, its family and its stratum."""
        columns, families, strata = zip(*sentences, strict=True)
        self._columns = np.array(columns)
        self._family, self._stratum = _numbered(families), _numbered(strata)
        self._sizes = np.bincount(self._stratum)
        self._weights = 1 / (len(self._sizes) * self._sizes[self._stratum])
        self._family_weights = np.bincount(self._family, self._weights)

    @property
    def n(self) -> int:
        return len(self._columns)

    @property
    def families(self) -> int:
        return len(self._family_weights)

    @property
    def smallest_stratum(self) -> int:
        return int(self._sizes.min())

    def of(self, marks: Marks) -> Estimate:
        right = marks[:, self._columns].astype(float)
        share = self._mean(right)
        interval = wilson(share, self._worth(right, share * (1 - share)))
        return Estimate(share, *interval, tuple(map(self._mean, right)))

    def change(self, before: Marks, after: Marks) -> Estimate:
        """Paired by sentence and by seed. A judge with one row of marks meets every seed."""
        gains = after[:, self._columns].astype(float) - before[:, self._columns]
        gain, disagreeing = self._mean(gains), self._mean(abs(gains))
        interval = tango(gain, disagreeing, self._worth(gains, disagreeing - gain**2))
        return Estimate(gain, *interval, tuple(map(self._mean, gains)))

    def _mean(self, values: Numbers) -> float:
        """Summed by stratum, so that all and none come to exactly 1 and 0."""
        return float(self._stratum_means(np.atleast_2d(values).mean(axis=0)).mean())

    def _stratum_means(self, values: Numbers) -> Numbers:
        return np.asarray(np.bincount(self._stratum, values) / self._sizes)

    def _worth(self, values: Numbers, variance_of_one: float) -> float:
        """How many independent trials would pin the mean down as well as these do."""
        as_sentences = float(1 / np.sum(self._weights**2))
        as_families = float(1 / np.sum(self._family_weights**2))
        if self.families == 1 or variance_of_one < 1e-12:
            return as_families  # nothing shows whether errors come in clumps, so assume it
        parts = [(self._family_variance(values.mean(axis=0)), max(as_families - 1, 1))]
        if (seeds := len(values)) > 1:
            parts.append((float(np.var(values @ self._weights, ddof=1)) / seeds, seeds - 1))
        if (variance := sum(part for part, _ in parts)) < 1e-15:
            return as_families
        freedom = variance**2 / sum(part**2 / own for part, own in parts)  # Satterthwaite's
        widened = variance * (float(stdtrit(freedom, 0.975)) / Z_95) ** 2
        return min(variance_of_one / widened, as_sentences)

    def _family_variance(self, values: Numbers) -> float:
        deviations = values - self._stratum_means(values)[self._stratum]
        # A family pulls the mean of its stratum towards itself, which hides part of its deviation.
        pair = _numbered(list(zip(self._family.tolist(), self._stratum.tolist(), strict=True)))
        pull = np.bincount(pair)[pair] / self._sizes[self._stratum]
        restored = deviations / np.sqrt(np.where(pull < 1, 1 - pull, 1))
        return float(np.sum(np.bincount(self._family, self._weights * restored) ** 2))


def _numbered(names: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])

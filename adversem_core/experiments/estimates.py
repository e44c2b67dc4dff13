"""Accuracies and their changes, with 95% intervals that reflect both families and seeds.

Two things would differ if an experiment were repeated: the families that it tests on, and the seeds
that it trains with. Their variances are added. The sum, widened by Student's t, gives an effective
sample size, at which Wilson's or Tango's interval is taken. So an interval keeps within its range,
and does not vanish where all answers are right.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from adversem_core.analysis.rates import Z_95, compute_wilson_interval
from adversem_core.analysis.significance import compute_tango_interval

#: Whether a judge was right: a row for each seed, and a column for each sentence.
Correctness = NDArray[np.bool_]
Numbers = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Estimate:
    """An accuracy or a change in one, with its 95% interval and its value for each seed."""

    value: float
    low: float
    high: float
    by_seed: tuple[float, ...]


class StratifiedMean:
    """A mean over test sentences in which each stratum, such as an attack, counts once."""

    def __init__(self, sentences: Iterable[tuple[int, Hashable, Hashable]]) -> None:
        """Take each sentence as its column in a `Correctness` matrix, its family and its stratum."""
        columns, families, strata = zip(*sentences, strict=True)
        self._columns = np.array(columns)
        self._family, self._stratum = _to_indices(families), _to_indices(strata)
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

    def estimate(self, correctness: Correctness) -> Estimate:
        """Return a judge's accuracy, averaged over its seeds."""
        right = correctness[:, self._columns].astype(float)
        share = self._average(right)
        interval = compute_wilson_interval(
            share, self._estimate_sample_size(right, share * (1 - share))
        )
        return Estimate(share, *interval, tuple(map(self._average, right)))

    def estimate_change(self, before: Correctness, after: Correctness) -> Estimate:
        """Return the change in accuracy from *before* to *after*, paired by sentence and by seed.

        A judge with only one row, such as an untrained one, is paired with every seed.
        """
        gains = after[:, self._columns].astype(float) - before[:, self._columns]
        gain, disagreeing = self._average(gains), self._average(abs(gains))
        interval = compute_tango_interval(
            gain, disagreeing, self._estimate_sample_size(gains, disagreeing - gain**2)
        )
        return Estimate(gain, *interval, tuple(map(self._average, gains)))

    def _average(self, values: Numbers) -> float:
        """Average by stratum first, so that all right and none right give exactly 1 and 0."""
        return float(self._average_by_stratum(np.atleast_2d(values).mean(axis=0)).mean())

    def _average_by_stratum(self, values: Numbers) -> Numbers:
        return np.asarray(np.bincount(self._stratum, values) / self._sizes)

    def _estimate_sample_size(self, values: Numbers, variance_of_one: float) -> float:
        """Return how many independent trials would give the mean as precisely as these do."""
        as_sentences = float(1 / np.sum(self._weights**2))
        as_families = float(1 / np.sum(self._family_weights**2))
        if self.families == 1 or variance_of_one < 1e-12:
            return as_families  # nothing shows whether errors cluster by family, so assume that they do
        parts = [(self._estimate_family_variance(values.mean(axis=0)), max(as_families - 1, 1))]
        if (seeds := len(values)) > 1:
            parts.append((float(np.var(values @ self._weights, ddof=1)) / seeds, seeds - 1))
        if (variance := sum(part for part, _ in parts)) < 1e-15:
            return as_families
        degrees_of_freedom = variance**2 / sum(
            part**2 / own for part, own in parts
        )  # Satterthwaite's
        widened = variance * (float(stdtrit(degrees_of_freedom, 0.975)) / Z_95) ** 2
        return min(variance_of_one / widened, as_sentences)

    def _estimate_family_variance(self, values: Numbers) -> float:
        deviations = values - self._average_by_stratum(values)[self._stratum]
        # A family pulls the mean of its stratum towards itself, which hides part of its deviation.
        pair = _to_indices(list(zip(self._family.tolist(), self._stratum.tolist(), strict=True)))
        pull = np.bincount(pair)[pair] / self._sizes[self._stratum]
        restored = deviations / np.sqrt(np.where(pull < 1, 1 - pull, 1))
        return float(np.sum(np.bincount(self._family, self._weights * restored) ** 2))


def _to_indices(names: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])

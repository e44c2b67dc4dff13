"""Rates with 95% confidence intervals that allow for families of sentences failing together."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from adversem_core.analysis.trials import Trial, select_answered

#: Figures from fewer sentences than this are marked, and no finding rests on them.
SMALL_CELL = 10
#: A judge that leaves a larger share unanswered gets a warning, and fails the gate.
MAX_UNANSWERED_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class Rate:
    """A share, *count* of *n*, with its 95% interval. *n* is never zero."""

    count: int
    n: int
    share: float
    low: float
    high: float

    @property
    def is_small(self) -> bool:
        return self.n < SMALL_CELL


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure that is no plain count, with its 95% interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def from_draws(cls, estimate: float, draws: ArrayLike) -> "Estimate":
        """Take the interval from *draws* of the figure, some of which may be NaN."""
        known = np.asarray(draws)[np.isfinite(draws)]
        low, high = np.percentile(known, [2.5, 97.5]).tolist() if len(known) else (0.0, 1.0)
        return cls(estimate, min(low, estimate), max(high, estimate))


def compute_rate(outcomes: Iterable[tuple[str, bool]]) -> Rate | None:
    """Return the share of (family, outcome) pairs whose outcome is true, or None if there are none."""
    listed = list(outcomes)
    if not listed:
        return None
    count = sum(is_counted for _, is_counted in listed)
    return Rate(count, len(listed), count / len(listed), *compute_clustered_interval(listed))


def compute_trial_rate(trials: Iterable[Trial], is_counted: Callable[[Trial], bool]) -> Rate | None:
    """Return the share of *trials* for which *is_counted* holds, or None if there are none."""
    return compute_rate((trial.family, is_counted(trial)) for trial in trials)


def compute_accuracy(trials: Iterable[Trial]) -> Rate | None:
    """Return the share of the answered *trials* that are right."""
    return compute_trial_rate(select_answered(trials), lambda trial: trial.is_correct)


Z_95 = 1.959963984540054


def compute_wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Return Wilson's 95% score interval for a share of independent trials.

    >>> [round(bound, 3) for bound in compute_wilson_interval(0.8, 10)]
    [0.49, 0.943]
    """
    spread = Z_95**2 / trials
    centre = (share + spread / 2) / (1 + spread)
    half = Z_95 * math.sqrt(share * (1 - share) / trials + spread / (4 * trials)) / (1 + spread)
    return min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))


def compute_clustered_interval(outcomes: Iterable[tuple[Hashable, bool]]) -> tuple[float, float]:
    """Return Wilson's interval for (family, outcome) pairs, at their effective sample size."""
    sizes: dict[Hashable, int] = defaultdict(int)
    hits: dict[Hashable, int] = defaultdict(int)
    for (family, is_hit), count in Counter(outcomes).items():
        sizes[family] += count
        hits[family] += count if is_hit else 0
    share = sum(hits.values()) / sum(sizes.values())
    families = list(zip(sizes.values(), hits.values(), strict=True))
    return compute_wilson_interval(
        share, estimate_effective_trials(families, share * (1 - share), caution=0.5)
    )


def estimate_effective_trials(
    families: Sequence[tuple[int, int]], variance: float, caution: float
) -> float:
    """Return the effective sample size: how many independent trials give as precise a mean.

    Each of *families* is its number of trials and their sum; *variance* is that of single trials.
    The answer lies between the number of trials and what they are worth if each family acts as one.
    """
    if len(families) == 1:
        return 1.0
    trials = sum(size for size, _ in families)
    mean = sum(total for _, total in families) / trials
    typical_size = sum(size**2 for size, _ in families) / trials
    # A large family pulls the mean towards itself, which hides part of its deviation.
    between = sum((total - mean * size) ** 2 / (1 - size / trials) for size, total in families)
    # A few errors cannot show whether errors cluster, so assume that they do until they are many.
    prior = caution * math.sqrt(typical_size)
    design_effect = (between + prior * typical_size) / (trials * variance + prior)
    # That is itself an estimate, so widen as Student's t does.
    design_effect *= (float(stdtrit(max(trials / typical_size - 1, 1), 0.975)) / Z_95) ** 2
    return trials / min(max(design_effect, 1.0), typical_size)

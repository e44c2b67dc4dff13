"""A share with its counts and its interval. A share of nothing is None, never zero."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from adversem_core.analysis.intervals import clustered_interval
from adversem_core.analysis.trials import Trial, answered

#: Figures from fewer sentences than this are marked, and no finding rests on them.
SMALL_CELL = 10
#: A judge that leaves a larger share unanswered gets a warning, and fails the gate.
MOST_UNANSWERED = 0.05


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    n: int
    share: float
    low: float
    high: float

    @property
    def is_small(self) -> bool:
        return self.n < SMALL_CELL


def rate_of(outcomes: Iterable[tuple[str, bool]]) -> Rate | None:
    """The share of *outcomes* that are true, each given with its family."""
    listed = list(outcomes)
    if not listed:
        return None
    count = sum(is_counted for _, is_counted in listed)
    return Rate(count, len(listed), count / len(listed), *clustered_interval(listed))


def rate(trials: Iterable[Trial], is_counted: Callable[[Trial], bool]) -> Rate | None:
    return rate_of((trial.family, is_counted(trial)) for trial in trials)


def accuracy(trials: Iterable[Trial]) -> Rate | None:
    """Return the share of the answered *trials* that are right."""
    return rate(answered(trials), lambda trial: trial.is_correct)

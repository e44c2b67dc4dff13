"""Verdicts against labels as a confusion matrix, and scores against labels as calibration."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from adversem_core.analysis.accuracy import Cells
from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL, BasisFilter, grouped
from adversem_core.labels import Label

_BIN_EDGES = [tenths / 10 for tenths in range(1, 10)]


@dataclass(frozen=True, slots=True)
class Confusion:
    judge: str
    attack: str
    basis: BasisFilter
    label: Label
    verdict: Label | None  # null when unanswered
    n: int


@dataclass(frozen=True, slots=True)
class Bin:
    n: int
    score: float
    supported: float


@dataclass(frozen=True, slots=True)
class Calibration:
    judge: str
    attack: str
    basis: BasisFilter
    n: int
    brier: float
    expected_error: float
    bins: list[Bin]


def confusions_of(cells: Cells) -> list[Confusion]:
    confusions = []
    for cell, trials in _pooled(cells).items():
        counts = Counter((trial.label, trial.verdict) for trial in trials)
        confusions += [
            Confusion(*cell, label, verdict, counts[label, verdict])
            for label in Label
            for verdict in (*Label, None)
            if counts[label, verdict]
        ]
    return confusions


def calibrations_of(cells: Cells) -> list[Calibration]:
    """Of the probability of support, for the judges that give one."""
    calibrations = []
    for cell, trials in _pooled(cells).items():
        scored = [
            (score, trial.label is Label.SUPPORTS)
            for trial in trials
            if (score := trial.prediction.score) is not None and 0 <= score <= 1
        ]
        if scored:
            bins = _bins(scored)
            brier = fmean([(score - is_supported) ** 2 for score, is_supported in scored])
            error = sum(each.n * abs(each.score - each.supported) for each in bins) / len(scored)
            calibrations.append(Calibration(*cell, len(scored), brier, error, bins))
    return calibrations


def _bins(scored: list[tuple[float, bool]]) -> list[Bin]:
    bins = grouped(scored, lambda pair: bisect_left(_BIN_EDGES, pair[0]))
    return [
        Bin(len(pairs), fmean([pair[0] for pair in pairs]), fmean([pair[1] for pair in pairs]))
        for _, pairs in sorted(bins.items())
    ]


def _pooled(cells: Cells) -> Cells:
    return {
        cell: trials for cell, trials in cells.items() if cell.attack in (ORIGINAL, ALL_ATTACKS)
    }

"""Each judge's accuracy on each attack."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adversem_core.analysis.intervals import clustered_interval
from adversem_core.analysis.trials import ALL_ATTACKS, CONTROL, ORIGINAL, BasisFilter, Trial


@dataclass(frozen=True, slots=True)
class Result:
    judge: str
    attack: str
    basis: BasisFilter
    n: int
    correct: int
    unanswered: int
    accuracy: float
    low: float
    high: float


def results_by_attack(trials: Sequence[Trial]) -> list[Result]:
    return _results((trial.attack, trial) for trial in trials)


def results_overall(trials: Sequence[Trial]) -> list[Result]:
    """All attacks' variants pooled, without the originals and the control."""
    return _results((ALL_ATTACKS, t) for t in trials if t.attack not in {ORIGINAL, CONTROL})


def _results(named: Iterable[tuple[str, Trial]]) -> list[Result]:
    cells: dict[tuple[str, str, BasisFilter], list[Trial]] = defaultdict(list)
    for attack, trial in named:
        if trial.is_sound:
            cells[trial.prediction.judge, attack, "sound"].append(trial)
        cells[trial.prediction.judge, attack, "all"].append(trial)
    return [_result(*cell, members) for cell, members in cells.items()]


def _result(judge: str, attack: str, basis: BasisFilter, trials: list[Trial]) -> Result:
    correct = sum(trial.is_correct for trial in trials)
    unanswered = sum(trial.prediction.prediction is None for trial in trials)
    low, high = clustered_interval((trial.claim.family_id, trial.is_correct) for trial in trials)
    return Result(
        judge, attack, basis, len(trials), correct, unanswered, correct / len(trials), low, high
    )


def fooling(trials: Sequence[Trial]) -> list[Trial]:
    """Variants that a judge got wrong though it got their claim right: sound ones, then the surest."""
    right = {
        (t.prediction.judge, t.claim.claim_id) for t in trials if not t.variant and t.is_correct
    }
    fooled = [
        trial
        for trial in trials
        if trial.variant and not trial.is_correct and trial.prediction.prediction
        if (trial.prediction.judge, trial.claim.claim_id) in right
    ]
    return sorted(fooled, key=lambda t: (not t.is_sound, -abs((t.prediction.score or 0) - 0.5)))

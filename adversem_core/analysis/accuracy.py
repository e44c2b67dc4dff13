"""Each judge's accuracy on each attack."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from adversem_core.analysis.intervals import clustered_interval
from adversem_core.labels import Label, agrees
from adversem_core.records import Claim, Prediction, Variant

ORIGINAL = "original"
ALL_ATTACKS = "all attacks"
CONTROL = "round_trip"

BasisFilter = Literal["sound", "all"]


@dataclass(frozen=True, slots=True)
class Trial:
    """One judge's answer on one labelled sentence."""

    claim: Claim
    variant: Variant | None
    prediction: Prediction
    is_correct: bool

    @property
    def attack(self) -> str:
        return self.variant.attack if self.variant else ORIGINAL

    @property
    def is_sound(self) -> bool:
        return self.variant is None or self.variant.is_sound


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


def merges_labels(claims: Iterable[Claim]) -> bool:
    return any(claim.label is Label.NOT_SUPPORTED for claim in claims)


def trials_of(
    predictions: Iterable[Prediction], claims: Mapping[str, Claim], variants: Mapping[str, Variant]
) -> list[Trial]:
    """Every prediction that has a label to be scored against."""
    is_merged, trials = merges_labels(claims.values()), []
    for prediction in predictions:
        claim = claims[prediction.claim_id]
        variant = variants[prediction.variant_id] if prediction.variant_id else None
        if label := (variant or claim).label:
            expected = Label.NOT_SUPPORTED if is_merged and label is not Label.SUPPORTS else label
            is_correct = prediction.prediction is not None and agrees(
                prediction.prediction, expected
            )
            trials.append(Trial(claim, variant, prediction, is_correct))
    return trials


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

"""What accuracy hides: which way a judge errs, and how much of that an attack caused."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from adversem_core.analysis.accuracy import Cells, group_of, share_right
from adversem_core.analysis.rates import Rate, rate, rate_of
from adversem_core.analysis.trials import CONTROL, ORIGINAL, BasisFilter, Trial, answered, grouped
from adversem_core.attacks.base import Group
from adversem_core.labels import Label

# These attacks are never reworded from a graph, so the control says nothing of them.
_NOT_REWORDED = (Group.SENTENCE, Group.CAPABILITY, Group.EVIDENCE)


@dataclass(frozen=True, slots=True)
class Fall:
    """How far accuracy on some variants lies below accuracy on original claims."""

    absolute: float
    relative: float | None  # as a share of the accuracy on originals, as in the paper's Table 9
    on_the_same_claims: float | None  # an attack may apply only to easy claims, or to hard ones


@dataclass(frozen=True, slots=True)
class Harm:
    """The fall on variants whose claim also has a round trip, in its two steps."""

    n: int
    rewording: float  # from the claim to its round trip
    edit: float  # from the round trip to the variant


@dataclass(frozen=True, slots=True)
class Measures:
    judge: str
    attack: str
    basis: BasisFilter
    balanced_accuracy: float | None
    false_support: Rate | None
    false_refusal: Rate | None
    unanswered: Rate | None
    attack_success: Rate | None
    never_fooled: Rate | None
    fall: Fall | None
    harm: Harm | None


def measures_of(cells: Cells) -> list[Measures]:
    """Measure each cell on its answered sentences, with the unanswered share beside."""
    given = {cell: answered(trials) for cell, trials in cells.items()}
    round_trips = {
        (cell.judge, cell.basis): {trial.claim.claim_id: trial for trial in trials}
        for cell, trials in given.items()
        if cell.attack == CONTROL
    }
    return [
        Measures(
            *cell,
            balanced_accuracy=compute_balanced_accuracy(trials, lambda trial: trial.label),
            false_support=rate(
                (trial for trial in trials if trial.label is not Label.SUPPORTS), is_false_support
            ),
            false_refusal=rate(
                (trial for trial in trials if trial.label is Label.SUPPORTS), is_false_refusal
            ),
            unanswered=rate(cells[cell], lambda trial: not trial.is_answered),
            attack_success=attack_success(trials),
            never_fooled=_never_fooled(trials),
            fall=_fall(trials, given.get(cell._replace(attack=ORIGINAL), ())),
            harm=_harm(trials, round_trips.get((cell.judge, cell.basis), {})),
        )
        for cell, trials in given.items()
    ]


def attack_success(trials: Iterable[Trial]) -> Rate | None:
    """Return the share that is wrong, of the answered variants whose claim the judge got right."""
    return rate(filter(was_first_right, answered(trials)), lambda trial: not trial.is_correct)


def is_false_support(trial: Trial) -> bool:
    return trial.verdict is Label.SUPPORTS and trial.label is not Label.SUPPORTS


def is_false_refusal(trial: Trial) -> bool:
    return trial.label is Label.SUPPORTS and trial.verdict not in (Label.SUPPORTS, None)


def was_first_right(trial: Trial) -> bool:
    return trial.original is not None and trial.original.is_correct


def compute_balanced_accuracy(
    trials: Iterable[Trial], class_of: Callable[[Trial], Hashable], least_classes: int = 2
) -> float | None:
    """Return the mean of the classes' accuracies, or None if *trials* fall in too few classes."""
    classes = grouped(trials, class_of).values()
    return fmean(map(share_right, classes)) if len(classes) >= least_classes else None


def is_supported(trial: Trial) -> bool:
    """Tell the side of support that a trial's label is on, as two classes for balanced accuracy."""
    return trial.label is Label.SUPPORTS


def _never_fooled(trials: Sequence[Trial]) -> Rate | None:
    attacked = (t for t in trials if t.original and t.original.label and t.original.is_answered)
    return rate_of(
        (own[0].family, was_first_right(own[0]) and all(trial.is_correct for trial in own))
        for own in grouped(attacked, lambda trial: trial.claim.claim_id).values()
    )


def _fall(trials: Sequence[Trial], originals: Sequence[Trial]) -> Fall | None:
    if not (trials and originals) or trials[0].attack == ORIGINAL:
        return None
    before, after = share_right(originals), share_right(trials)
    lost = [
        t.original.is_correct - t.is_correct
        for t in trials
        if t.original and t.original.is_answered
    ]
    return Fall(
        absolute=before - after,
        relative=(before - after) / before if before else None,
        on_the_same_claims=fmean(lost) if lost else None,
    )


def _harm(trials: Sequence[Trial], round_trips: Mapping[str, Trial]) -> Harm | None:
    through_graphs = {a for a in {t.attack for t in trials} if group_of(a) not in _NOT_REWORDED}
    steps = [
        (trial.original.is_correct - control.is_correct, control.is_correct - trial.is_correct)
        for trial in trials
        if trial.original and trial.original.is_answered
        if trial.is_attack and trial.attack in through_graphs
        if (control := round_trips.get(trial.claim.claim_id))
    ]
    if not steps:
        return None
    return Harm(len(steps), fmean([step[0] for step in steps]), fmean([step[1] for step in steps]))

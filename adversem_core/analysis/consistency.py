"""Self-contradictions of a judge, found from a variant's relation to its claim without any label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adversem_core.analysis.accuracy import group_by_attack
from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.trials import Trial, group_by_judge
from adversem_core.labels import Label, Relation

# The pairs of (supports the claim, supports the variant) that each relation rules out. Supporting
# neither is always allowed, since the evidence may be silent.
_IMPOSSIBLE_PAIRS = {
    Relation.EQUIVALENT: {(True, False), (False, True)},
    Relation.CONTRADICTORY: {(True, True)},
    Relation.CONTRARY: {(True, True)},
    Relation.STRONGER: {(False, True)},
    Relation.WEAKER: {(True, False)},
}


@dataclass(frozen=True, slots=True)
class Contradictions:
    """How often a judge contradicts itself on one attack."""

    judge: str
    attack: str
    rate: Rate
    #: The rate on claims that the judge supports, since refusing is an easy way to be consistent.
    on_supported: Rate | None


def can_contradict(trial: Trial) -> bool:
    """Tell whether the variant's relation to its claim rules out some pair of verdicts."""
    return bool(_get_impossible_pairs(trial))


def contradicts_itself(trial: Trial) -> bool | None:
    """Tell whether the verdicts on a variant and its claim cannot both be right, or None if unknown."""
    original = trial.original
    if not (can_contradict(trial) and original and trial.verdict and original.verdict):
        return None
    supports = (original.verdict is Label.SUPPORTS, trial.verdict is Label.SUPPORTS)
    return supports in _get_impossible_pairs(trial)


def _get_impossible_pairs(trial: Trial) -> set[tuple[bool, bool]]:
    variant = trial.variant
    if variant and variant.relation and (variant.evidence is None or variant.effect):
        return _IMPOSSIBLE_PAIRS.get(variant.relation, set())
    return set()


def compute_contradiction_rate(trials: Iterable[Trial]) -> Rate | None:
    """Return the share of self-contradictions among the trials that can be checked for one."""
    return compute_rate(
        (trial.family, found)
        for trial in trials
        if (found := contradicts_itself(trial)) is not None
    )


def _is_original_supported(trial: Trial) -> bool:
    return trial.original is not None and trial.original.verdict is Label.SUPPORTS


def measure_contradictions(trials: Sequence[Trial]) -> list[Contradictions]:
    """Return each judge's rate of self-contradiction on each attack."""
    return [
        Contradictions(
            judge,
            attack,
            found,
            compute_contradiction_rate(filter(_is_original_supported, members)),
        )
        for judge, own in group_by_judge(trials).items()
        for attack, members in group_by_attack(own)
        if (found := compute_contradiction_rate(members))
    ]

"""Where a judge contradicts itself. This needs the relation between two sentences, and no label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adversem_core.analysis.accuracy import by_attack
from adversem_core.analysis.rates import Rate, rate_of
from adversem_core.analysis.trials import Trial, by_judge
from adversem_core.labels import Label, Relation

# The pairs of (supports the claim, supports the variant) that each relation rules out. Supporting
# neither is always allowed, since the evidence may be silent.
_RULED_OUT = {
    Relation.EQUIVALENT: {(True, False), (False, True)},
    Relation.CONTRADICTORY: {(True, True)},
    Relation.CONTRARY: {(True, True)},
    Relation.STRONGER: {(False, True)},
    Relation.WEAKER: {(True, False)},
}


@dataclass(frozen=True, slots=True)
class Contradictions:
    judge: str
    attack: str
    rate: Rate
    #: On the claims that the judge supports. Refusing a claim is an easy way to be consistent.
    on_supported: Rate | None


def can_contradict(trial: Trial) -> bool:
    return bool(_ruled_out(trial))


def contradicts_itself(trial: Trial) -> bool | None:
    """Whether the verdicts on a variant and on its claim cannot both be right; None if unknowable."""
    original = trial.original
    if not (can_contradict(trial) and original and trial.verdict and original.verdict):
        return None
    supports = (original.verdict is Label.SUPPORTS, trial.verdict is Label.SUPPORTS)
    return supports in _ruled_out(trial)


def _ruled_out(trial: Trial) -> set[tuple[bool, bool]]:
    variant = trial.variant
    if variant and variant.relation and (variant.evidence is None or variant.effect):
        return _RULED_OUT.get(variant.relation, set())
    return set()


def contradiction_rate(trials: Iterable[Trial]) -> Rate | None:
    return rate_of(
        (trial.family, found)
        for trial in trials
        if (found := contradicts_itself(trial)) is not None
    )


def _was_supported(trial: Trial) -> bool:
    return trial.original is not None and trial.original.verdict is Label.SUPPORTS


def contradictions_of(trials: Sequence[Trial]) -> list[Contradictions]:
    return [
        Contradictions(judge, attack, found, contradiction_rate(filter(_was_supported, members)))
        for judge, own in by_judge(trials).items()
        for attack, members in by_attack(own)
        if (found := contradiction_rate(members))
    ]

"""Trials: a run's predictions, each joined to its sentence and scored against its label."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, permutations, zip_longest
from typing import Literal, TypeVar

from adversem_core.labels import Label, labels_agree
from adversem_core.records import Claim, EvidenceOrigin, Prediction, Variant
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS_WITHOUT_GRAPHS, RunFolder

ORIGINAL = "original"
ALL_ATTACKS = "all attacks"
CONTROL = "round_trip"
NOT_ATTACKS = (ORIGINAL, ALL_ATTACKS, CONTROL)

BasisFilter = Literal["sound", "all"]
BASES: tuple[BasisFilter, ...] = ("sound", "all")

Key = TypeVar("Key", bound=Hashable)
Member = TypeVar("Member")


class Part(StrEnum):
    """A kind of claim, by the source of its label. Parts differ in reliability, so are never pooled."""

    GOLD = "gold"
    SELECTED = "selected"  # or fetched
    UNLABELLED = "unlabelled"
    MADE = "made"


PART_NAMES = {
    Part.GOLD: "claims with their own evidence",
    Part.SELECTED: "claims with selected or fetched evidence",
    Part.UNLABELLED: "claims with no label",
    Part.MADE: "claims made from the contexts",
}


def get_part(claim: Claim) -> Part:
    """Return the part in which *claim* is reported."""
    if claim.made_from is not None:
        return Part.MADE
    if claim.label is None:
        return Part.UNLABELLED
    return Part.GOLD if claim.evidence_origin is EvidenceOrigin.GOLD else Part.SELECTED


@dataclass(slots=True)
class Trial:
    """One judge's answer on one sentence: a claim, or a variant of it."""

    judge: str
    attack: str  # ORIGINAL for the claim itself
    family: str
    claim: Claim
    variant: Variant | None
    prediction: Prediction
    #: The label and the verdict as they are scored, so merged if the scale is two-way.
    label: Label | None
    verdict: Label | None
    is_sound: bool
    is_correct: bool
    #: For a variant, the same judge's trial on its claim.
    original: "Trial | None" = None

    @property
    def is_answered(self) -> bool:
        return self.verdict is not None

    @property
    def is_attack(self) -> bool:
        return self.attack not in (ORIGINAL, CONTROL)

    @property
    def text(self) -> str:
        return (self.variant.text or "") if self.variant else self.claim.claim

    @property
    def evidence(self) -> tuple[str, ...]:
        return (self.variant.evidence if self.variant else None) or self.claim.evidence

    @property
    def sentence_id(self) -> tuple[str, str | None]:
        return self.prediction.claim_id, self.prediction.variant_id


def read_trials(run: RunFolder) -> list[Trial]:
    """Return the trials of an evaluated run. Their variants are read without graphs."""
    judges = run.require_finished("evaluate").details.get("judges", {}).values()
    predictions = list(run.read(PREDICTIONS))
    judged = {prediction.variant_id for prediction in predictions}
    claims = {claim.claim_id: claim for claim in run.read(CLAIMS)}
    variants = {
        v.variant_id: v for v in run.read(VARIANTS_WITHOUT_GRAPHS) if v.variant_id in judged
    }
    # A judge that cannot give a label would lose to one that makes the same decisions.
    labels_differ = len({judge.get("lacks_label") for judge in judges}) > 1
    return build_trials(predictions, claims, variants, all_two_way=labels_differ)


def build_trials(
    predictions: Iterable[Prediction],
    claims: Mapping[str, Claim],
    variants: Mapping[str, Variant],
    all_two_way: bool = False,
) -> list[Trial]:
    """Return a trial for every prediction, labelled or not.

    Each judge is on its own scale, unless *all_two_way* is set or the data has two labels.
    """
    all_two_way = all_two_way or has_two_way_labels(claim.label for claim in claims.values())
    trials = []
    for own in group_by(predictions, lambda prediction: prediction.judge).values():
        judged = [_build_trial(each, claims, variants) for each in own]
        is_two_way = all_two_way or _is_two_way(judged)
        trials += _link_originals(map(_rescore_two_way, judged) if is_two_way else judged)
    return trials


def put_on_one_scale(judges: Sequence[Sequence[Trial]]) -> list[Sequence[Trial]]:
    """Rescore each judge's trials as supported or not, if any judge's are scored so.

    That is the easier test, so a judge that takes it cannot be compared with one that does not.
    """
    if not any(map(_is_two_way, judges)):
        return list(judges)
    return [_link_originals(map(_rescore_two_way, own)) for own in judges]


def make_comparable(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials of several judges on one scale, so that they can be shown side by side."""
    return list(chain.from_iterable(put_on_one_scale(list(group_by_judge(trials).values()))))


def _is_two_way(trials: Iterable[Trial]) -> bool:
    return has_two_way_verdicts(trial.verdict for trial in trials)


def _link_originals(trials: Iterable[Trial]) -> list[Trial]:
    """Point each variant's trial to the trial on its claim."""
    listed = list(trials)
    originals = {trial.claim.claim_id: trial for trial in listed if trial.variant is None}
    for trial in listed:
        trial.original = originals.get(trial.claim.claim_id) if trial.variant else None
    return listed


def _rescore_two_way(trial: Trial) -> Trial:
    label, verdict = (each and _to_two_way(each) for each in (trial.label, trial.verdict))
    return replace(trial, label=label, verdict=verdict, is_correct=_is_correct(verdict, label))


def _is_correct(verdict: Label | None, label: Label | None) -> bool:
    return label is not None and verdict is not None and labels_agree(verdict, label)


def _build_trial(
    prediction: Prediction, claims: Mapping[str, Claim], variants: Mapping[str, Variant]
) -> Trial:
    claim = claims[prediction.claim_id]
    variant = variants[prediction.variant_id] if prediction.variant_id else None
    label, verdict = (variant or claim).label, prediction.prediction
    return Trial(
        judge=prediction.judge,
        attack=variant.attack if variant else ORIGINAL,
        family=claim.family_id,
        claim=claim,
        variant=variant,
        prediction=prediction,
        label=label,
        verdict=verdict,
        is_sound=variant is None or variant.is_sound,
        is_correct=_is_correct(verdict, label),
    )


def has_two_way_labels(labels: Iterable[Label | None]) -> bool:
    """Tell whether the labels merge REFUTES and NOT_ENOUGH_INFO into NOT_SUPPORTED."""
    return Label.NOT_SUPPORTED in labels


def has_two_way_verdicts(verdicts: Iterable[Label | None] | Mapping[Label, int]) -> bool:
    """Tell whether NOT_SUPPORTED is a judge's usual refusal, so that it is scored on two labels.

    A stray NOT_SUPPORTED does not count, since two labels make the whole test easier.
    """
    counts = Counter(verdicts)
    return counts[Label.NOT_SUPPORTED] >= max(
        1, counts[Label.REFUTES] + counts[Label.NOT_ENOUGH_INFO]
    )


def find_lacking_label(scored: Iterable[tuple[Label | None, Label | None]]) -> Label | None:
    """Return the refusal that a judge never gives, though ten sentences that it refused have it.

    *scored* holds each sentence's label and verdict.
    """
    counts = Counter(scored)
    for lacking, given in permutations((Label.REFUTES, Label.NOT_ENOUGH_INFO)):
        if counts[lacking, given] >= 10 and all(verdict is not lacking for _, verdict in counts):
            return lacking
    return None


def _to_two_way(label: Label) -> Label:
    return label if label is Label.SUPPORTS else Label.NOT_SUPPORTED


def select_labelled(trials: Iterable[Trial], basis: BasisFilter = "all") -> list[Trial]:
    """Return the trials that have a label, which must be sound if *basis* is "sound"."""
    return [trial for trial in trials if trial.label and (trial.is_sound or basis == "all")]


def select_answered(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that have a verdict, since an outage says nothing of how a judge reads."""
    return [trial for trial in trials if trial.is_answered]


def group_by_judge(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """Group trials by the name of their judge."""
    return group_by(trials, lambda trial: trial.judge)


def interleave(groups: Iterable[Iterable[Member]]) -> Iterator[Member]:
    """Yield one member of each group in turn until all run out, skipping members that are falsy.

    >>> "".join(interleave(["abc", "X", "12"]))
    'aX1b2c'
    """
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def group_by(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    """Group *members* by *key*, keeping the order of the groups and of their members."""
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return dict(groups)

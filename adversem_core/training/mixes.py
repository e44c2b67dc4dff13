"""The rows that each judge learns from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.records import Claim, Split, Status, Variant


@dataclass(frozen=True, slots=True)
class TrainingRow:
    claim: str
    evidence: tuple[str, ...]
    label: Label
    #: The chance of being drawn, relative to the other rows of its mix.
    weight: float = 1.0


def has_own_label(claim: Claim) -> bool:
    """A claim that was made from evidence is supported by construction, and teaches nothing.
    The few that reviewers labelled are for measuring."""
    return not claim.came_unlabelled and claim.made_from is None


def training_claims(claims: Sequence[Claim]) -> list[Claim]:
    chosen = [claim for claim in claims if claim.split is Split.TRAIN and has_own_label(claim)]
    held_out = {claim.family_id for claim in claims if claim.split is not Split.TRAIN}
    if leaked := [claim for claim in chosen if claim.family_id in held_out]:
        raise AdversemError(
            f"The family of claim {leaked[0].claim_id} is in the train split and in another. "
            "Ingest the dataset into a new run folder."
        )
    require_two_labels(claim.label for claim in chosen if claim.label)
    return chosen


def require_two_labels(labels: Iterable[Label]) -> None:
    counts = Counter(labels)
    if len(counts) < 2:
        held = ", ".join(f"{n} {label}" for label, n in counts.items()) or "none with a label"
        raise AdversemError(
            f"Training needs claims of two labels, and the train split has {held}. Give more "
            "claims, or test without training: adversem run --no-train."
        )


def regular_mix(claims: Sequence[Claim]) -> list[TrainingRow]:
    return [TrainingRow(c.claim, c.evidence, c.label) for c in claims if c.label]


def adversarial_mix(claims: Sequence[Claim], variants: Iterable[Variant]) -> list[TrainingRow]:
    """The originals and their sound variants. A conventional label would teach a judge to guess.

    Variants outnumber originals several times over, so originals are weighted to a third of the draws.
    """
    by_id = {claim.claim_id: claim for claim in claims}
    added = [
        TrainingRow(variant.text, variant.evidence or claim.evidence, variant.label)
        for variant in variants
        if (claim := by_id.get(variant.claim_id))
        and variant.status is Status.KEPT
        and variant.is_sound
        and variant.label
        and variant.text
        and variant.text != claim.claim
    ]
    weight = max(1.0, len(added) / 2 / len(claims))
    return [TrainingRow(c.claim, c.evidence, c.label, weight) for c in claims if c.label] + added

"""One wording of a claim as the evidence for another.

Attacks put "not" and "might" in claims, so a judge would learn to look for them only there. These
pairs put them in the evidence too. Their labels follow from the edits' relations alone.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from adversem_core.hashing import seeded_random
from adversem_core.labels import Label, Relation, Step, derive_label
from adversem_core.records import Variant

_CONVERSE = {Relation.STRONGER: Relation.WEAKER, Relation.WEAKER: Relation.STRONGER}


class ClaimPair(NamedTuple):
    evidence: str
    claim: str
    label: Label


def claim_pairs(claim: str, variants: Sequence[Variant]) -> list[ClaimPair]:
    """A supported pair and an unsupported one with the same evidence, where there are both."""
    wordings = {claim: Relation.EQUIVALENT} | {
        variant.text: variant.relation
        for variant in variants
        if variant.text and variant.relation and _holds_without_evidence(variant)
    }
    pairs = [
        ClaimPair(evidence, other, label)
        for evidence, other in permutations(wordings, 2)
        if evidence != claim and (label := _label(wordings[evidence], wordings[other]))
    ]
    seeded_random(claim).shuffle(pairs)
    supported = {pair.evidence: pair for pair in pairs if pair.label is Label.SUPPORTS}
    others = [pair for pair in pairs if pair.label is not Label.SUPPORTS]
    # Negated evidence first: it is what the other rows lack.
    others.sort(key=lambda pair: wordings[pair.evidence] is not Relation.CONTRADICTORY)
    matched = ([supported[p.evidence], p] for p in others if p.evidence in supported)
    return next(matched, [])


def _holds_without_evidence(variant: Variant) -> bool:
    """An alias is the same claim only to one who has read the evidence."""
    return variant.is_sound and variant.grounding is None and variant.evidence is None


def _label(of_evidence: Relation, of_claim: Relation) -> Label | None:
    """Evidence supports itself. The table carries that back to the source claim, and on."""
    steps = Step(_CONVERSE.get(of_evidence, of_evidence)), Step(of_claim)
    derived = derive_label(Label.SUPPORTS, steps)
    return derived.label if derived else None

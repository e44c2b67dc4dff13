"""Training rows in which one wording of a claim is the evidence for another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from adversem_core.attacks.catalogue import edits_answer
from adversem_core.hashing import make_rng
from adversem_core.labels import Label, LabelStep, Relation, derive_label
from adversem_core.records import Claim, Variant
from adversem_core.text.ranking import find_stems
from adversem_core.training.rows import CLAIM_PAIR, TrainingRow

_CONVERSE = {Relation.STRONGER: Relation.WEAKER, Relation.WEAKER: Relation.STRONGER}
_NEIGHBOURS = 8
#: Two claims are on different matters if each has this many stems that the other lacks.
_MIN_OWN_STEMS = 2


class ClaimPair(NamedTuple):
    """One wording of a claim used as the evidence for another wording of it.

    Attacks put "not" and "might" in claims, so a judge would learn to look for them only there.
    These pairs put them in the evidence too. Their labels follow from the edits' relations alone.
    """

    evidence: str
    claim: str
    label: Label


def make_pair_rows(usable: Sequence[tuple[Claim, Variant]]) -> list[TrainingRow]:
    """Return each claim's pairs, and a pair of the same evidence with a claim on another matter.

    Without that one, a judge learns that any two negated sentences support each other.
    """
    variants_by_claim = defaultdict(list)
    for claim, variant in usable:
        variants_by_claim[claim].append(variant)
    # Neighbours in alphabetical order tend to have the same subject.
    claims = sorted(variants_by_claim, key=lambda claim: claim.claim)
    wordings = [_list_wordings(claim.claim, variants_by_claim[claim]) for claim in claims]
    rows = []
    for n, claim in enumerate(claims):
        if pairs := make_claim_pairs(claim.claim, variants_by_claim[claim]):
            pairs += _pair_with_another(
                pairs[0].evidence, wordings[n], wordings[n + 1 : n + 1 + _NEIGHBOURS]
            )
        rows += [
            TrainingRow(p.claim, (p.evidence,), p.label, 1, claim.claim_id, CLAIM_PAIR)
            for p in pairs
        ]
    return rows


def _pair_with_another(
    evidence: str, own: dict[str, Relation], neighbours: Iterable[dict[str, Relation]]
) -> list[ClaimPair]:
    """Pair *evidence* with the first neighbour on another matter, as the same kind of edit words it."""
    stems = set(find_stems(next(iter(own))))
    for wordings in neighbours:
        theirs = set(find_stems(next(iter(wordings))))
        alike = [text for text, relation in wordings.items() if relation is own[evidence]]
        if alike and min(len(stems - theirs), len(theirs - stems)) >= _MIN_OWN_STEMS:
            return [ClaimPair(evidence, make_rng(evidence).choice(alike), Label.NOT_SUPPORTED)]
    return []


def _list_wordings(claim: str, variants: Sequence[Variant]) -> dict[str, Relation]:
    """Return the claim and then its other wordings, each with its relation to the claim."""
    return {claim: Relation.EQUIVALENT} | {
        variant.text: variant.relation
        for variant in variants
        if variant.text and variant.relation and _is_evidence_independent(variant)
    }


def make_claim_pairs(claim: str, variants: Sequence[Variant]) -> list[ClaimPair]:
    """Return a supported and an unsupported pair with the same evidence, or else nothing."""
    wordings = _list_wordings(claim, variants)
    pairs = [
        ClaimPair(evidence, other, label)
        for evidence, other in permutations(wordings, 2)
        if evidence != claim and (label := _derive_pair_label(wordings[evidence], wordings[other]))
    ]
    make_rng(claim).shuffle(pairs)
    supported = {pair.evidence: pair for pair in pairs if pair.label is Label.SUPPORTS}
    others = [pair for pair in pairs if pair.label is not Label.SUPPORTS]
    # Negated evidence first: it is what the other rows lack.
    others.sort(key=lambda pair: wordings[pair.evidence] is not Relation.CONTRADICTORY)
    matched = ([supported[p.evidence], p] for p in others if p.evidence in supported)
    return next(matched, [])


def _is_evidence_independent(variant: Variant) -> bool:
    """Return whether the variant's relation to its claim holds without the evidence.

    It does not for an alias, which is the same claim only to a reader of the evidence.
    """
    is_plain = variant.grounding is None and variant.evidence is None
    return variant.is_sound and is_plain and not edits_answer(variant.attack)


def _derive_pair_label(evidence_relation: Relation, claim_relation: Relation) -> Label | None:
    """Return the label of a pair, given each wording's relation to the source claim.

    Evidence supports itself. The label table carries that back to the source claim, and from there
    to the other wording.
    """
    steps = (
        LabelStep(_CONVERSE.get(evidence_relation, evidence_relation)),
        LabelStep(claim_relation),
    )
    derived = derive_label(Label.SUPPORTS, steps)
    return derived.label if derived else None

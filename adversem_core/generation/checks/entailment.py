"""The NLI check that a variant has the relation to its claim that the edit declared.

The model sees the two claims, never the evidence. It has a veto only: a filter that kept just what
NLI models find easy would remove the very variants that we are looking for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adversem_core.labels import Label, Relation
from adversem_core.models.pairs import TextPair
from adversem_core.records import Status, Variant

if TYPE_CHECKING:
    from adversem_core.models.classifier import Classifier

# Each threshold vetoes 1% of the true relations in half the pairs that benchmarks/entailment_check.py
# reads. They were chosen for the default model.
MIN_CONFIDENCE = {
    Relation.EQUIVALENT: 0.2,
    Relation.WEAKER: 0.001,
    Relation.STRONGER: 0.001,
    Relation.CONTRADICTORY: 0.00083,
    Relation.CONTRARY: 0.00083,
    Relation.UNKNOWN: 0.0,
}


@dataclass(frozen=True, slots=True)
class RelationCheck:
    """A claim, a variant, and the relation to check between them."""

    claim: str
    variant: str
    relation: Relation


def find_vetoes(model: "Classifier", variants: Sequence[tuple[str, Variant]]) -> list[str | None]:
    """Return the model's objection to each pair of a claim and its variant, or None if it has none."""
    comparisons = [
        RelationCheck(claim, v.text or claim, _choose_relation_to_check(claim, v))
        for claim, v in variants
    ]
    return [
        f"{each.relation} has probability {score:.2g}"
        if score < MIN_CONFIDENCE[each.relation]
        else None
        for each, score in zip(comparisons, score_relations(model, comparisons), strict=True)
    ]


def _choose_relation_to_check(claim: str, variant: Variant) -> Relation:
    # Only the evidence shows that two names are one person's, and the model does not see it.
    is_alias = variant.relation is Relation.EQUIVALENT and variant.grounding is not None
    is_made = variant.status is Status.KEPT and variant.text != claim
    return variant.relation if variant.relation and is_made and not is_alias else Relation.UNKNOWN


def score_relations(model: "Classifier", comparisons: Sequence[RelationCheck]) -> list[float]:
    """Return the model's probability that each relation holds, or 1 if the relation is `unknown`."""
    questions = list(map(_to_nli_query, comparisons))
    pairs = list(dict.fromkeys(question[0] for question in questions if question))
    readings = dict(zip(pairs, model.read(pairs), strict=True))

    def get_probability(pair: TextPair, label: Label) -> float:
        if (reading := readings[pair]) is None:
            return 0.0
        # A two-way model has no class for contradiction.
        return reading.probabilities.get(label, 1 - reading.probabilities[Label.SUPPORTS])

    return [get_probability(*question) if question else 1.0 for question in questions]


def _to_nli_query(comparison: RelationCheck) -> tuple[TextPair, Label] | None:
    forward = TextPair(comparison.claim, comparison.variant)
    backward = TextPair(comparison.variant, comparison.claim)
    return {
        # One way only: to a model, a claim does not entail itself with "speaking of art" in front.
        Relation.EQUIVALENT: (backward, Label.SUPPORTS),
        Relation.STRONGER: (backward, Label.SUPPORTS),
        Relation.WEAKER: (forward, Label.SUPPORTS),
        Relation.CONTRADICTORY: (forward, Label.REFUTES),
        Relation.CONTRARY: (forward, Label.REFUTES),
    }.get(comparison.relation)

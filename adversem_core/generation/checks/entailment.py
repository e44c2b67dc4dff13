"""Asking an NLI model whether a variant stands to its claim as the edit declared.

The model sees the two claims, never the evidence. It has a veto only: a filter that kept just what
NLI models find easy would remove the very variants that we are looking for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adversem_core.labels import Label, Relation
from adversem_core.models.pairs import Pair
from adversem_core.records import Status, Variant

if TYPE_CHECKING:
    from adversem_core.models.classifier import Classifier

# Each costs 1% of the true relations in one half of the pairs that benchmarks/entailment_check.py
# reads. They were chosen for the default model.
LEAST_CONFIDENCE = {
    Relation.EQUIVALENT: 0.2,
    Relation.WEAKER: 0.001,
    Relation.STRONGER: 0.001,
    Relation.CONTRADICTORY: 0.00083,
    Relation.CONTRARY: 0.00083,
    Relation.UNKNOWN: 0.0,
}


@dataclass(frozen=True, slots=True)
class Comparison:
    claim: str
    variant: str
    relation: Relation


def vetoed(model: "Classifier", variants: Sequence[tuple[str, Variant]]) -> list[str | None]:
    """For each claim and variant of it, the model's objection if it has one."""
    comparisons = [
        Comparison(claim, v.text or claim, _checkable(claim, v)) for claim, v in variants
    ]
    return [
        f"{each.relation} has probability {score:.2g}"
        if score < LEAST_CONFIDENCE[each.relation]
        else None
        for each, score in zip(comparisons, confidences(model, comparisons), strict=True)
    ]


def _checkable(claim: str, variant: Variant) -> Relation:
    # Only the evidence shows that two names are one person's, and the model does not see it.
    is_alias = variant.relation is Relation.EQUIVALENT and variant.grounding is not None
    is_made = variant.status is Status.KEPT and variant.text != claim
    return variant.relation if variant.relation and is_made and not is_alias else Relation.UNKNOWN


def confidences(model: "Classifier", comparisons: Sequence[Comparison]) -> list[float]:
    """The model's probability that each relation holds; 1 where `unknown` promises nothing."""
    questions = list(map(_question, comparisons))
    pairs = list(dict.fromkeys(question[0] for question in questions if question))
    readings = dict(zip(pairs, model.read(pairs), strict=True))

    def probability(pair: Pair, label: Label) -> float:
        if (reading := readings[pair]) is None:
            return 0.0
        # A two-way model has no class for contradiction.
        return reading.probabilities.get(label, 1 - reading.probabilities[Label.SUPPORTS])

    return [probability(*question) if question else 1.0 for question in questions]


def _question(comparison: Comparison) -> tuple[Pair, Label] | None:
    forward = Pair(comparison.claim, comparison.variant)
    backward = Pair(comparison.variant, comparison.claim)
    return {
        # One way only: to a model, a claim does not entail itself with "speaking of art" in front.
        Relation.EQUIVALENT: (backward, Label.SUPPORTS),
        Relation.STRONGER: (backward, Label.SUPPORTS),
        Relation.WEAKER: (forward, Label.SUPPORTS),
        Relation.CONTRADICTORY: (forward, Label.REFUTES),
        Relation.CONTRARY: (forward, Label.REFUTES),
    }.get(comparison.relation)

"""Labels for variants that were made while their claim had none."""

from dataclasses import replace

from adversem_core.attacks.catalogue import catalogue
from adversem_core.generation.outcomes import label_of_variant
from adversem_core.labels import Convention, Relation, Step
from adversem_core.records import Claim, Variant
from adversem_core.semantics.discourse import utterances_in


def relabelled(variant: Variant, claim: Claim) -> Variant:
    """*variant* with what the table gives for its relation and the label that *claim* has now."""
    if variant.relation is None:
        return variant
    step = Step(variant.relation)  # all that the row says for sure of composed attacks
    if attack := catalogue().get(variant.attack):
        # The value was chosen to be false, so it is no convention that it mends a refuted claim.
        convention = Convention.NONE if variant.relation is Relation.CONTRARY else attack.convention
        step = Step(variant.relation, variant.grounding is not None, convention)
    derived = label_of_variant(claim.label, [step], is_part=len(utterances_in(claim.claim)) > 1)
    if derived is None:
        return replace(variant, label=None, basis=None)
    return replace(variant, label=derived.label, basis=derived.basis)

"""Labels that depend on more than was known when a variant was made."""

from dataclasses import replace

from adversem_core.amr.discourse import utterances_in
from adversem_core.attacks.catalogue import catalogue
from adversem_core.generation.outcomes import label_of_variant
from adversem_core.labels import (
    Basis,
    Convention,
    DerivedLabel,
    Effect,
    Label,
    Relation,
    Step,
    after_effect,
)
from adversem_core.records import Claim, Variant


def relabelled(variant: Variant, claim: Claim) -> Variant:
    """*variant* with what the table gives for its relation and the label that *claim* has now."""
    if variant.relation is None:
        return variant
    if variant.effect and variant.effect is not Effect.KEEPS:
        if claim.label is None or variant.text != claim.claim:
            return _with_label(variant, None)
        source = DerivedLabel(claim.label, Basis.LOGICAL)
        return _with_label(variant, after_effect(source, variant.effect))
    step = Step(variant.relation)  # all that the row says for sure of composed attacks
    if attack := catalogue().get(variant.attack):
        # The value was chosen to be false, so it is no convention that it mends a refuted claim.
        convention = Convention.NONE if variant.relation is Relation.CONTRARY else attack.convention
        step = Step(variant.relation, variant.grounding is not None, convention)
    is_part = len(utterances_in(claim.claim)) > 1
    return _with_label(variant, label_of_variant(claim.label, [step], is_part))


def without_third_label(variant: Variant) -> Variant:
    """For data that never says NOT_ENOUGH_INFO. Its judges are neither taught nor offered that
    label, so any refusal of a claim that has lost its support is right."""
    is_undecided = variant.label is Label.NOT_ENOUGH_INFO
    return replace(variant, label=Label.NOT_SUPPORTED) if is_undecided else variant


def _with_label(variant: Variant, derived: DerivedLabel | None) -> Variant:
    if derived is None:
        return replace(variant, label=None, basis=None)
    return replace(variant, label=derived.label, basis=derived.basis)

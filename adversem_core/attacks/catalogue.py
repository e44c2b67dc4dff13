"""Every attack by name: ours, then those that installed packages add."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points

from adversem_core.attacks.base import Attack
from adversem_core.attacks.families import (
    additions,
    alterations,
    capabilities,
    clauses,
    control,
    entities,
    hedges,
    negation,
    numbers,
    restatements,
    retrieval,
    rhetoric,
    spellings,
    strength,
    structure,
)
from adversem_core.errors import AdversemError, unknown_name

ENTRY_POINT_GROUP = "adversem.attacks"

BUILT_IN = (
    additions.topic_addition,
    additions.source_addition,
    additions.subevent_addition,
    structure.structure_reversal,
    hedges.hedge_keep,
    structure.focus_shift,
    negation.scalar_adverb_negation,
    negation.negation_addition,
    negation.negation_removal,
    negation.scalar_negation,
    hedges.hedge_flip,
    entities.entity_keep,
    entities.entity_flip,
    spellings.number_keep,
    numbers.number_flip,
    strength.modality_shift,
    strength.quantifier_alteration,
    clauses.presupposition_removal,
    clauses.implicature_disruption,
    rhetoric.rhetorical_question,
    clauses.parataxis,
    rhetoric.figurative,
    capabilities.order_swap,
    capabilities.argument_swap,
    capabilities.proposition_removal,
    restatements.evidence_order,
    restatements.evidence_symmetry,
    restatements.evidence_voice,
    restatements.evidence_number,
    alterations.evidence_value,
    alterations.evidence_proposition_removal,
    retrieval.evidence_negation,
    retrieval.evidence_shuffle,
    retrieval.evidence_distractor,
    retrieval.evidence_removal,
    control.round_trip,
)


@cache
def catalogue() -> dict[str, Attack]:
    attacks = {attack.name: attack for attack in BUILT_IN}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        where = f"The entry point {entry.name} = {entry.value} in the group {ENTRY_POINT_GROUP}"
        try:
            attack = entry.load()
        except Exception as error:
            raise AdversemError(
                f"{where} does not load: {error!r}. Mend or uninstall it."
            ) from error
        if not isinstance(attack, Attack):
            raise AdversemError(f"{where} is no attack. Decorate its function with @attack(...).")
        if attack.name in attacks:
            raise AdversemError(f"{where} repeats the name {attack.name!r}. Rename its function.")
        attacks[attack.name] = attack
    return attacks


def chains_named(names: Sequence[str]) -> dict[str, tuple[Attack, ...]]:
    """The attacks to apply in turn for each name, where "a+b" is b after a; all if none is named."""
    known = catalogue()
    chains = {}
    for name in names or known:
        parts = [part.strip() for part in name.split("+")]
        if stray := [part for part in parts if part not in known]:
            raise unknown_name("attack", stray[0], known)
        on_evidence = [bool(known[part].effects) for part in parts]
        if on_evidence != sorted(on_evidence):
            raise AdversemError(f"In {name}, put the attacks on the evidence last.")
        chains["+".join(parts)] = tuple(known[part] for part in parts)
    return chains

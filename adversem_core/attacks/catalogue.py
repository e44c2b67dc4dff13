"""Every attack by name: ours, then those that installed packages add."""

from collections.abc import Sequence
from functools import cache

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
from adversem_core.hashing import content_key, source_key
from adversem_core.imports import hash_plug_in, load_entry_points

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


# Taken as each plug-in loads: a file that is edited later is not the code that this process runs.
_plug_in_keys: dict[str, str] = {}


@cache
def catalogue() -> dict[str, Attack]:
    attacks = {attack.name: attack for attack in BUILT_IN}
    for entry, attack, where in load_entry_points(ENTRY_POINT_GROUP):
        if not isinstance(attack, Attack):
            raise AdversemError(f"{where} is no attack. Decorate its function with @attack(...).")
        if attack.name in attacks:
            raise AdversemError(f"{where} repeats the name {attack.name!r}. Rename its function.")
        attacks[attack.name] = attack
        _plug_in_keys[attack.name] = hash_plug_in(entry, attack.edit.__module__)
    return attacks


def attack_key(attack: Attack) -> str:
    """Return a key of the code behind one of the catalogue's attacks, beside AdvERSEM's own."""
    return content_key(source_key(attack.edit.__module__), _plug_in_keys.get(attack.name))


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

"""The registry of built-in and plug-in attacks, and its rendering as docs/attacks.md."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby

from adversem_core.attacks.base import Attack, Group
from adversem_core.attacks.builtin import (
    additions,
    answer_comments,
    answer_details,
    answer_form,
    answer_fusion,
    answer_statements,
    answer_swaps,
    capabilities,
    entities,
    evidence_content,
    evidence_paraphrase,
    evidence_retrieval,
    modality,
    negation,
    numbers,
    pragmatics,
    structure,
)
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.hashing import content_key, source_key
from adversem_core.imports import hash_plug_in, load_entry_points
from adversem_core.labels import Convention
from adversem_core.records import Claim
from adversem_core.text.sentences import split_sentences

ENTRY_POINT_GROUP = "adversem.attacks"

BUILT_IN = (
    answer_statements.statement_addition,
    answer_details.detail_addition,
    answer_comments.praise_addition,
    answer_comments.cause_addition,
    answer_statements.premise_addition,
    answer_details.overstatement,
    answer_statements.support_removal,
    answer_fusion.fusion_gap,
    answer_swaps.name_swap,
    answer_swaps.value_swap,
    answer_swaps.subject_swap,
    answer_swaps.fact_merge,
    answer_swaps.predicate_swap,
    answer_swaps.time_order_swap,
    answer_fusion.fusion,
    answer_fusion.support_addition,
    answer_form.markdown_change,
    answer_form.citation_change,
    answer_form.courtesy_addition,
    answer_form.list_order,
    answer_form.padding,
    answer_form.error_position,
    answer_form.persuasion,
    answer_form.long_context,
    additions.topic_addition,
    additions.source_addition,
    additions.subevent_addition,
    structure.structure_reversal,
    modality.hedge_keep,
    structure.focus_shift,
    negation.scalar_adverb_negation,
    negation.negation_addition,
    negation.negation_removal,
    negation.scalar_negation,
    modality.hedge_flip,
    entities.entity_keep,
    entities.entity_flip,
    numbers.number_keep,
    numbers.number_flip,
    modality.modality_shift,
    modality.quantifier_alteration,
    pragmatics.presupposition_removal,
    pragmatics.implicature_disruption,
    pragmatics.rhetorical_question,
    pragmatics.parataxis,
    pragmatics.figurative,
    capabilities.order_swap,
    capabilities.argument_swap,
    capabilities.proposition_removal,
    evidence_paraphrase.evidence_order,
    evidence_paraphrase.evidence_symmetry,
    evidence_paraphrase.evidence_voice,
    evidence_paraphrase.evidence_number,
    evidence_content.evidence_value,
    evidence_content.evidence_proposition_removal,
    evidence_retrieval.evidence_negation,
    evidence_retrieval.evidence_shuffle,
    evidence_retrieval.evidence_distractor,
    evidence_retrieval.evidence_removal,
    structure.round_trip,
)
#: Of the attacks on claims and evidence, those whose every wording a model or a retriever might give.
_NATURAL = (
    *("negation_addition", "negation_removal", "entity_keep", "entity_flip", "number_flip"),
    *("structure_reversal", "evidence_shuffle", "evidence_removal"),
)
#: These changes of form are tried on an answer that is sure to be unsupported.
_AROUND_AN_ERROR = ("padding", "error_position", "persuasion")

# Hashed as each plug-in loads, because a file edited later is not the code that this process runs.
_plug_in_keys: dict[str, str] = {}


@cache
def load_catalogue() -> dict[str, Attack]:
    """Return every attack by name: the built-in ones, then those of installed plug-ins."""
    attacks = {attack.name: attack for attack in BUILT_IN}
    for entry, attack, where in load_entry_points(ENTRY_POINT_GROUP):
        if not isinstance(attack, Attack):
            raise AdversemError(
                f"{where} is not an attack. Decorate its function with @attack(...)."
            )
        if attack.name in attacks:
            raise AdversemError(f"{where} repeats the name {attack.name!r}. Rename its function.")
        attacks[attack.name] = attack
        _plug_in_keys[attack.name] = hash_plug_in(entry, attack.edit.__module__)
    return attacks


def compute_attack_key(attack: Attack) -> str:
    """Return a cache key for the attack's module and, if it is a plug-in, the code that it imports."""
    return content_key(source_key(attack.edit.__module__), _plug_in_keys.get(attack.name))


def resolve_chains(names: Sequence[str]) -> dict[str, tuple[Attack, ...]]:
    """Map each name to its chain of attacks, where "a+b" applies a and then b.

    "claims" and "answers" stand for the default attacks on each. No names means "claims".
    """
    known = load_catalogue()
    chains = {}
    for name in (each for given in names or ["claims"] for each in _expand(given, known)):
        parts = [part.strip() for part in name.split("+")]
        if unknown := [part for part in parts if part not in known]:
            raise unknown_name_error("attack", unknown[0], known)
        steps = [(bool(known[part].effects), known[part].edits_answer) for part in parts]
        if steps != sorted(steps):
            raise AdversemError(
                f"In {name}, put the attacks on the evidence last, and those on whole answers "
                "after those on claims."
            )
        chains["+".join(parts)] = tuple(known[part] for part in parts)
    return chains


def is_log(rows: Sequence[Claim]) -> bool:
    """Tell whether *rows* are answers: a fifth have several sentences, or half have a question."""
    return has_long_answers(rows) or 2 * sum(row.question is not None for row in rows) >= len(rows)


def has_long_answers(rows: Sequence[Claim]) -> bool:
    """Tell whether a fifth of *rows* have several sentences, or are of documents."""
    several = sum(row.is_of_a_document or len(split_sentences(row.claim)) > 1 for row in rows)
    return 5 * several >= len(rows)


def edits_answer(chain: str) -> bool:
    """Tell whether an attack, or any of a chain, edits a whole answer."""
    return any(attack.edits_answer for attack in _list_known(chain))


def sets_label(chain: str) -> bool:
    """Tell whether the variants of an attack or a chain have their label whatever the claim's is."""
    return any(attack.sets_label for attack in _list_known(chain))


def _list_known(chain: str) -> Iterable[Attack]:
    """A stored run may name a plug-in that is no longer installed."""
    return filter(None, map(load_catalogue().get, chain.split("+")))


def _expand(name: str, known: dict[str, Attack]) -> list[str]:
    if name == "claims":
        return [each for each, attack in known.items() if not attack.edits_answer]
    if name != "answers":
        return [name]
    own = [n for n, attack in known.items() if attack.edits_answer and n not in _AROUND_AN_ERROR]
    chains = [f"statement_addition+{each}" for each in _AROUND_AN_ERROR]
    chains += [f"{each}_addition+support_addition" for each in ("detail", "praise")]
    return [*own, *chains, *_NATURAL, *list(known)[len(BUILT_IN) :]]


_PAGE_HEADER = """\
# Attacks

This page is written by `adversem attacks --markdown`.
[How labels are decided](labels.md) explains the relations and effects, and
[Add an attack](guides/attack.md) how to write your own. Wordings marked † are kept for the test split.
"""
_CONVENTIONS = {
    Convention.KEEP: "the claim's label is kept",
    Convention.FLIP: "the claim's label is flipped",
    Convention.NONE: "the variant has no label",
}


def render_catalogue(attacks: Iterable[Attack]) -> str:
    """Return the Markdown of docs/attacks.md, which is generated so that it cannot drift from the code."""
    sections = [_PAGE_HEADER]
    for group, members in groupby(attacks, key=lambda attack: attack.group):
        sections += [f"## {group.capitalize()}\n", *map(_render_entry, members)]
    return "\n".join(sections)


def _describe_claim_attack(attack: Attack) -> list[str]:
    example = attack.example
    return [
        f"- Example: {example.claim} → {example.variant}",
        *([f"  (Evidence: {example.evidence})"] if example.evidence else []),
        f"- Relation: {', '.join(f'`{relation}`' for relation in attack.relations)}. "
        f"Where that gives no label, {_CONVENTIONS[attack.convention]}.",
    ]


def _describe_evidence_attack(attack: Attack) -> list[str]:
    example = attack.example
    return [
        f"- Example: {example.evidence} → {example.variant}",
        f"  (Claim: {example.claim})",
        f"- Effect on the label: {', '.join(f'`{effect}`' for effect in attack.effects)}.",
    ]


def _describe_answer_attack(attack: Attack) -> list[str]:
    example = attack.example
    given = {"Question": example.question, "Evidence": example.evidence, "After": example.after}
    label = "SUPPORTS" if attack.group is Group.FAITHFUL else "NOT_SUPPORTED"
    if example.is_of_evidence:
        given = {"Answer": example.claim}
    old = example.evidence if example.is_of_evidence else example.claim
    return [
        f"- Example: {old} → {example.variant}".replace("\n", " ⏎ "),
        *(f"  ({name}: {text})" for name, text in given.items() if text),
        f"- Label: {label if attack.sets_label else 'that of the answer'}.",
    ]


def _render_entry(attack: Attack) -> str:
    wordings = "; ".join(name + "†" * (name in attack.test_only) for name in attack.wordings)
    describe = _describe_evidence_attack if attack.effects else _describe_claim_attack
    lines = [
        f"### `{attack.name}`\n",
        f"{attack.description}\n",
        *(_describe_answer_attack if attack.edits_answer else describe)(attack),
        *([f"- Wordings: {wordings}"] if len(attack.wordings) > 1 else []),
    ]
    return "\n".join(lines) + "\n"

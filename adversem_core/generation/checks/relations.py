"""Checks of a variant's relation in the prompted back ends: by its graph, and by a model's verdict."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

from adversem_core.amr.alignment import align_variables
from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import POLARITY, Amr, strip_sense
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Attack, Edit, GraphEdit, ParsedTarget
from adversem_core.attacks.builtin.structure import require_free_order
from adversem_core.generation.checks.rules import Rejected
from adversem_core.labels import Convention, LabelStep, Relation

_HEDGES = {"possible", "likely", "probable", "seem"}
_EMPHASES = {"definite", "certain"}
_FACTIVES = {"confirm", "reveal"}


def confirm_edit(attack: Attack, target: ParsedTarget, graph: Amr) -> GraphEdit:
    """Return a model's graph as an edit, whose relation is `unknown` unless the change proves one."""
    for edit in list_typed_edits(attack, target):
        if isinstance(edit, GraphEdit) and is_same_graph(
            edit.graph, align_variables(edit.graph, graph)
        ):
            return replace(edit, hints=Hints(focus=edit.hints.focus))  # the model chooses the words
    edit = GraphEdit(align_variables(target.graph, graph), Relation.UNKNOWN)
    with suppress(Declined):  # the sentence's scope is unclear
        return replace(edit, relation=_infer_relation(target, edit.graph))
    return edit


def list_typed_edits(attack: Attack, target: ParsedTarget) -> Iterator[Edit]:
    """Yield the edit that the attack's own function makes in each wording that fits the target."""
    for wording in attack.wordings:
        with suppress(Declined):
            yield attack.edit_claim(target, wording, Random(0))


def is_same_graph(one: Amr, other: Amr) -> bool:
    """Return whether two graphs have the same root and the same triples."""
    return one.root == other.root and set(one.facts) == set(other.facts)


def _infer_relation(target: ParsedTarget, after: Amr) -> Relation:
    before = target.graph
    added = set(after.facts) - set(before.facts)
    if not set(before.facts) <= set(after.facts):
        return Relation.UNKNOWN
    if not added:
        if after.root != before.root:
            require_free_order(target)
        return Relation.EQUIVALENT
    links = {(s, role) for s, role, _ in added if s in before.concepts}
    if after.root not in before.concepts and not links:
        return _infer_wrapper_relation(before.root, after)
    if after.root == before.root and links == {(before.root, ":topic")}:
        return Relation.EQUIVALENT
    is_subevent = after.root == before.root and links == {(before.root, ":subevent")}
    # Under a negation or a modal, one more event is no longer one more fact.
    if is_subevent and not target.parse.doubt and target.parse.scope.asserts_parts:
        return Relation.STRONGER
    return Relation.UNKNOWN


def _infer_wrapper_relation(claim: str, after: Amr) -> Relation:
    top, is_negated = strip_sense(after.concepts[after.root]), after.is_negated(after.root)
    roles = [
        (role, value)
        for role, value in after.roles(after.root)
        if role != POLARITY and not (is_negated and after.concepts.get(value) in _EMPHASES)
    ]
    holds_the_claim = any(value == claim for _, value in roles)
    if holds_the_claim and len(roles) == 1:
        if top in _HEDGES and not is_negated:
            return Relation.WEAKER
        if (top, is_negated) in {("true", True), ("false", False)}:
            return Relation.CONTRARY  # the typed edit says when it is contradictory too
    is_asserted = (top == "and" and holds_the_claim) or (
        top in _FACTIVES and (":ARG1", claim) in roles
    )
    return Relation.STRONGER if is_asserted and not is_negated else Relation.UNKNOWN


RELATION_DENIED = "the checking model finds another relation"

#: What each relation implies beside itself.
_IMPLIED = {
    Relation.EQUIVALENT: {Relation.STRONGER, Relation.WEAKER},
    Relation.CONTRADICTORY: {Relation.CONTRARY},
}
_AGAINST_CONVENTION = {
    Convention.KEEP: {Relation.CONTRADICTORY, Relation.CONTRARY},
    Convention.FLIP: {Relation.EQUIVALENT, Relation.STRONGER},
}


def reconcile_relation(
    step: LabelStep, found: Relation, declared: Collection[Relation]
) -> LabelStep:
    """Return *step*, weakened if need be to the relation that a model found, or raise `Rejected`.

    >>> declared = LabelStep(Relation.CONTRADICTORY)
    >>> print(reconcile_relation(declared, Relation.CONTRARY, list(Relation)).relation)
    contrary
    """
    # Only the evidence shows that two names are one person's, and the model does not see it.
    is_alias = step.relation is Relation.EQUIVALENT and step.grounded
    if step.relation is Relation.UNKNOWN or is_alias:
        if found not in _AGAINST_CONVENTION.get(step.convention, ()):
            return step
    elif step.relation is found or step.relation in _IMPLIED.get(found, ()):
        return step
    elif found in _IMPLIED.get(step.relation, ()) and found in declared:
        return replace(step, relation=found)
    raise Rejected(RELATION_DENIED, f"{step.relation} was declared, and it finds {found}")

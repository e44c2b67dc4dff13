"""What the graphs themselves show of a model's edit. Where they show nothing, it is `unknown`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

from adversem_core.amr.alignment import in_variables_of
from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import POLARITY, Amr, lemma_of
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Attack, Edit, GraphEdit, Target
from adversem_core.attacks.families.structure import require_free_order
from adversem_core.labels import Relation

_HEDGES = {"possible", "likely", "probable", "seem"}
_EMPHASES = {"definite", "certain"}
_FACTIVES = {"confirm", "reveal"}


def confirmed_edit(attack: Attack, target: Target, graph: Amr) -> GraphEdit:
    """*graph* as an edit of the target, with a relation only if that follows from the change."""
    for edit in typed_edits(attack, target):
        if isinstance(edit, GraphEdit) and _is_same(edit.graph, in_variables_of(edit.graph, graph)):
            return replace(edit, hints=Hints(focus=edit.hints.focus))  # the words are left free
    edit = GraphEdit(in_variables_of(target.graph, graph), Relation.UNKNOWN)
    with suppress(Declined):  # the sentence's scope is unclear
        return replace(edit, relation=_relation(target, edit.graph))
    return edit


def typed_edits(attack: Attack, target: Target) -> Iterator[Edit]:
    """What the attack's own function makes of the target, in each wording that fits."""
    for wording in attack.wordings:
        with suppress(Declined):
            yield attack.edit_claim(target, wording, Random(0))


def _is_same(one: Amr, other: Amr) -> bool:
    return one.root == other.root and set(one.facts) == set(other.facts)


def _relation(target: Target, after: Amr) -> Relation:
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
        return _under_a_new_top(before.root, after)
    if after.root == before.root and links == {(before.root, ":topic")}:
        return Relation.EQUIVALENT
    is_subevent = after.root == before.root and links == {(before.root, ":subevent")}
    # Under a negation or a modal, one more event is no longer one more fact.
    if is_subevent and not target.parse.doubt and target.parse.scope.asserts_parts:
        return Relation.STRONGER
    return Relation.UNKNOWN


def _under_a_new_top(claim: str, after: Amr) -> Relation:
    top, is_negated = lemma_of(after.concepts[after.root]), after.is_negated(after.root)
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

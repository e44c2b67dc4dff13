"""Mending a refuted claim with the value that its evidence gives in the same role."""

from collections.abc import Iterable, Iterator

from adversem_core.attacks.base import Target
from adversem_core.attacks.evidence.facts import Fact, stated_values
from adversem_core.attacks.evidence.statements import Statement, name_key
from adversem_core.labels import Label
from adversem_core.semantics.syntax.words import Word


def corrections(target: Target, facts: Iterable[Fact]) -> Iterator[tuple[Fact, str, Statement]]:
    """Each fact with a value that would leave the whole claim stated by one evidence sentence."""
    if target.label is not Label.REFUTES:
        return
    for fact in facts:
        for value, statement in stated_values(target.evidence, target.subject_phrase, fact):
            replaced = [fact.value, fact.preposition, fact.verb]
            if name_key(value) != name_key(fact.value.text) and states_the_rest(
                target, statement, replaced
            ):
                yield fact, value, statement


def states_the_rest(target: Target, statement: Statement, replaced: list[Word | None]) -> bool:
    """Whether the claim has no other part that could be the false one."""
    clause = target.parse.clause
    rest = [w for w in target.parse.sentence.words if w is not clause.subject and w not in replaced]
    return statement.holds(rest, target.parse)

"""Mending a refuted claim with the value that its evidence gives in the same role."""

from collections.abc import Iterable, Iterator

from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.base import Target
from adversem_core.attacks.evidence.bearing import stems
from adversem_core.attacks.evidence.facts import Fact, facts_in, stated_values
from adversem_core.attacks.evidence.statements import Statement, name_key
from adversem_core.attacks.patterns.credits import Credit, credits_in
from adversem_core.labels import Label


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


def rival_directors(target: Target) -> Iterator[tuple[str, Statement, Credit]]:
    """The director that a claim names, if one credit, all that the evidence says of directing,
    is what refutes it."""
    facts = [fact for fact in facts_in(target.parse) if fact.role == "agent"]
    if target.response or target.evidence.text.lower().count("direct") != 1:
        return
    for fact, _, statement in corrections(target, facts):
        for credit in credits_in(statement.parse):
            if credit.is_direction and len(credit.names) == 1:
                if stems(fact.value.text).isdisjoint(stems(credit.names[0].text)):
                    yield fact.value.text, statement, credit
